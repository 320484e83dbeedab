"""A game in plain words. Prompts, the terminal and the browser table all take theirs from here."""

from typing import Any, NamedTuple, Protocol

Table = dict[str, Any]
NO_WIN_LEFT = "no_win_left"
"""A table that is shown to a person gets this key once a search has proved its team lost."""


class Decision(Protocol):
    """What words need of a `View`, which itself needs words."""

    ruleset: Any
    seat: int

    @property
    def table(self) -> Table: ...
    @property
    def events(self) -> list[Table]: ...
    @property
    def legal_actions(self) -> list[int]: ...
    def offers(self) -> list[Any]: ...
    def first_offer(self) -> Any: ...
    def partners(self) -> dict[int, int]: ...
    def action_name(self, action: int) -> str: ...
    def render(self) -> str: ...


class Standing(NamedTuple):
    seat: int
    place: int | None
    """Seats that tie share a place. A team has none, and nor has a game that no seat won."""
    score: int
    sum: str
    """How the score adds up."""


class Ending(NamedTuple):
    headline: str
    reasons: list[str]
    standings: list[Standing]
    """The best comes first."""
    unit: str = "points"

    def lines(self) -> list[str]:
        scores = [
            f"  {f'{each.place}. ' if each.place else ''}seat {each.seat}, "
            f"{self.unit}: {each.score} ({each.sum})"
            for each in self.standings
        ]
        return [self.headline, *self.reasons, *scores]


class Guide:
    """Each method has a default, so a game needs no guide to be played."""

    def rules(self, table: Table) -> dict[str, str]:
        """Return the rules in force, by topic. They include the powers that are on this table."""
        return {}

    def facts(self, table: Table) -> list[str]:
        """Return what a player needs to know beyond the rendered table."""
        return []

    def offers_left(self, table: Table) -> int | None:
        """Return how many offers may still be opened this turn, or None if the game has none."""
        return None

    def dangers(self, table: Table) -> list[str]:
        """Return the ways in which everybody could still lose."""
        return []

    def is_lost(self, table: Table) -> bool:
        """Tell whether a team has lost, or can no longer win."""
        return False

    def warning(self, before: Table, after: Table) -> str:
        """Warn a rival against a move, from the tables before it and at its next die or draw."""
        return ""

    def notice(self, table: Table) -> str:
        """Return what no player should overlook."""
        return ""

    def silent_effects(
        self, before: Table, chosen: bool, events: list[Table], after: Table
    ) -> list[tuple[int, int, str]]:
        """Tell what happened with no event of its own between two decisions.

        The first was `chosen`, or else forced. Each has its place among the events, and a seat.
        """
        return []

    def decision(self, table: Table) -> str:
        """Tell the seat that is to decide what the decision is about."""
        return "Choose a move."

    def why_forced(self, table: Table) -> tuple[str, str]:
        """Say why the decision has only one action: of its seat, and to its player."""
        return "Only one move is legal.", "You have only one legal move."

    def ending(self, table: Table) -> Ending | None:
        """Explain how the game ended, if it has."""
        return None

    def choice_words(self, option: str, value: Any) -> str:
        """Say what a value in `Ruleset.choices` does."""
        return ""

    def reworded(self, phrase: str, table: Table) -> str:
        """Put a player's phrase into the words of the actions' names, where it differs."""
        return phrase

    def offer_in(self, phrase: str, view: Decision) -> list[int] | None:
        """Return the actions of the offer that a phrase states. An illegal offer raises."""
        return None


def listed(words: list[str], last: str = "and") -> str:
    """Join words as a sentence does: "a, b and c"."""
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if words[1:] else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if abs(count) == 1 else 's'}"


def ranked(keys: list[Any], placed: bool = True) -> list[tuple[int, int | None]]:
    """Return each seat with its place, if any is `placed`, from the largest key down."""
    places = [(seat, 1 + sum(other > key for other in keys)) for seat, key in enumerate(keys)]
    return [
        (seat, place if placed else None)
        for seat, place in sorted(places, key=lambda pair: pair[1])
    ]
