"""Compostate Bien in plain words, for prompts, the terminal and the browser table."""

import re
from typing import Any

from compost_env.catalog import Catalog
from compost_env.rules.state import ORGANICS_TO_END
from compost_env.table import maker_of
from compost_env.words import ending, rulebook, silent_effects, terms
from compost_env.words.glossary import card_words
from compost_env.words.render import card_with_cost
from tabletop.guide import NO_WIN_LEFT, Decision, Ending, Guide, counted
from tabletop.ruleset import Data

_OFFER = r"(?: it| this| that)?(?: offer| trade| deal)?"
_NOT = r"(?:do not|don t|not|won t)"
SAME = {
    "trade": {r"roll(?: both)?(?: dice)?|(?:stop|end|done|finish)(?: trading)?": "roll"},
    "answer offer": {
        rf"yes|y|deal|agree|(?:yes )?(?:accept|take){_OFFER}": "accept",
        rf"no|n|no deal|(?:no )?(?:decline|reject|refuse|{_NOT} accept){_OFFER}": "decline",
    },
    "reroll": {r"keep(?: them| both| dice)*": "keep", r"re roll": "reroll"},
    "compost": {rf"pass|skip|no|nothing|compost nothing|{_NOT} compost(?: anything)?": "decline"},
}
"""By decision, these are patterns for what players also say, each with our word for it."""


class CompostGuide(Guide):
    def __init__(self, catalog: Catalog, options: Any) -> None:
        self._catalog, self._options = catalog, options

    def rules(self, table: Data) -> dict[str, str]:
        return rulebook.rules(self._catalog, self._options, table)

    def offers_left(self, table: Data) -> int | None:
        most = int(self._catalog.setup.max_offers)
        return most - table["offers_opened"] if most else None

    def facts(self, table: Data) -> list[str]:
        box, facts = self._catalog.box, []
        if (left := self.offers_left(table)) is not None and table["decision"] != "over":
            facts.append(f"Seat {table['turn_of']} has {counted(left, 'offer')} left this turn.")
        if notice := self.notice(table):
            facts.append(notice)
        if table["predator"] and (every := box.predators[table["predator"]].eats_every):
            meal = table["turn"] + every - 1 - table["turn"] % every
            facts.append(f"The predator eats next at the end of turn {meal}.")
        supply = ", ".join(f"{count} {name}" for name, count in table["supply"].items())
        covered = [
            f"Covered in space {space}: {'; '.join(map(card_with_cost, pile[-2::-1]))}."
            for space, pile in enumerate(table["bin"])
            if pile[1:]
        ]
        return [*facts, f"The supply has {supply}.", *covered]

    def dangers(self, table: Data) -> list[str]:
        if not table["team"] or table["decision"] == "over":
            return []
        hungry, deck = ending.unserved(table), counted(len(table["deck"]), "card")
        decks = f"The deck has {deck}, and the team loses if a turn finds it empty."
        if lost := ending.hopeless(table):
            seats, menus = ending.seats_named(lost), _own_menus(lost)
            return [f"The team can no longer win: {seats} cannot compost from {menus} any more."]
        if self.is_lost(table):
            return ["The team can no longer win, whatever it plays, rolls and draws."]
        if hungry:
            seats, menus = ending.seats_named(hungry), _own_menus(hungry)
            return [f"To win, the team needs {seats} to compost from {menus}.", decks]
        return [decks]

    def is_lost(self, table: Data) -> bool:
        if not table["team"] or table["winners"]:
            return False
        return table["decision"] == "over" or NO_WIN_LEFT in table or bool(ending.hopeless(table))

    def warning(self, before: Data, after: Data) -> str:
        """`after` is an imagined table, so its secrets must not count."""
        seat, players = before["seat"], before["players"]
        cards = after["players"][seat]["composted"]
        is_fifth = len(players[seat]["composted"]) < len(cards) == ORGANICS_TO_END
        if not is_fifth or before["last_round_turns"]:
            return ""
        if after["decision"] == "over" and not self._options.deals_menus:
            return "" if seat in after["winners"] else "This ends the game, and you lose."
        in_bin = {card["organic"]: card["points"] for pile in before["bin"] for card in pile}
        score = players[seat]["score"] + in_bin[cards[-1]["organic"]]
        if all(score >= each["score"] for each in players[:seat] + players[seat + 1 :]):
            return ""
        effect = "begins the last round" if self._options.last_round else "ends the game"
        return f"This {effect} while you are behind."

    def notice(self, table: Data) -> str:
        if not (turns := table["last_round_turns"]):
            return ""
        return f"The last round has {counted(turns, 'turn')} left."

    silent_effects = staticmethod(silent_effects.silent_effects)

    def decision(self, table: Data) -> str:
        drawn = table["drawn"]
        card = drawn and f"{drawn} ({card_words(self._catalog.box, drawn)})"
        return {
            "cover": f"The bin is full. Put {card} on an organic, which cannot be composted while "
            "it is covered.",
            "anchor": f"Anchor {card} to an organic. The change stays with that organic, whoever "
            "composts it.",
            "trade": "Trade if you wish, and then roll. After the roll you may compost, but not "
            "trade.",
            "build offer": "Add to your offer, and then send it or withdraw it.",
            "answer offer": self._offer_words(table),
            "reroll": "Keep both dice, or roll one of them again.",
            "compost": "Pay an organic's cost to take its points, or keep your resources.",
        }.get(table["decision"], "")

    def _offer_words(self, table: Data) -> str:
        """Word an offer from the side of the seat that answers it."""
        if not (offer := table["offer"]):
            return ""
        get, give = (
            " and ".join(f"{count} {name}" for name, count in offer[side].items() if count)
            for side in ("give", "get")
        )
        kind = "a counter-offer" if "counters" in offer else "an offer"
        words = f"Seat {maker_of(table)} makes you {kind}. "
        words += f"If you accept, you give {give} and get {get}."
        if (left := self._options.counter_offers - offer.get("counters", 0)) > 0:
            words += " You may make a counter-offer in its place"
            words += "." if left > 1 else ", which can only be accepted or declined."
        return words

    def why_forced(self, table: Data) -> tuple[str, str]:
        seat = f"Seat {table['seat']}"
        if table["decision"] == "compost":
            cards = "a card" if table["webbed"] is None else "a card outside the web"
            return f"{seat} cannot afford {cards}.", f"You cannot afford {cards}."
        if table["decision"] == "trade":
            return (
                f"{seat} has no trade to make, and rolls.",
                "You have no trade to make, and roll.",
            )
        if table["decision"] == "anchor":
            return ("Only one organic can take the event.",) * 2
        return ("The offer can go no further, and is withdrawn.",) * 2

    def ending(self, table: Data) -> Ending | None:
        return ending.ending(self._catalog, table) if table["decision"] == "over" else None

    def choice_words(self, option: str, value: Any) -> str:
        return rulebook.choice_words(self._options, option, value)

    def reworded(self, phrase: str, table: Data) -> str:
        patterns = SAME.get(table["decision"], {}).items()
        return next((word for pattern, word in patterns if re.fullmatch(pattern, phrase)), phrase)

    def offer_in(self, phrase: str, view: Decision) -> list[int] | None:
        stated = terms.terms_in(phrase, view)
        return stated and terms.actions_for(stated, view)


def _own_menus(seats: list[int]) -> str:
    return "their own menus" if seats[1:] else "its own menu"
