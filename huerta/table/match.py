"""One game between a person and bots, or a recorded one, with every moment of it at hand."""

import bisect
import contextlib
import itertools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming_bot, check_can_play
from agents.bots.moves import Move, checked_in
from tabletop.errors import InputError, printable
from tabletop.game import Game, Handover
from tabletop.play.view import View
from tabletop.rng import derive_seed
from tabletop.ruleset import Data

PERSON = "you"


class Line(NamedTuple):
    moves: int
    """So many had been played once it had happened."""
    speaker: str
    """The player who then had the seat that the line is about, if it is about one."""
    text: str
    answers: int | None = None
    """It tells how an offer of this seat's was answered."""
    is_offer: bool = False


class Stop(NamedTuple):
    """A point at which a game can be looked at: a decision, even one with only one action."""

    moves: int
    lines: int
    """So many lines have been told by then."""
    forced: int | None = None
    """So many forced decisions came between the latest move and this one, if it is forced too."""
    reason: str = ""


class Match:
    def __init__(self, game: Game, seats: Sequence[Bot | None] = ()) -> None:
        """Go on from where `game` stands. The person has the seats that are None."""
        if "chance" in (record := game.record()):
            raise InputError("this record has explicit chance, so it can only be told in words")
        self.ruleset, self._seed = game.ruleset, record["seed"]
        self.game = type(game).from_record(record, moves=0)
        self._start = self.game.clone()
        self.seats: list[Bot | None] = list(seats)
        self.sources: list[str | None] = []
        """The lobby has each seat's bot under these names, if it dealt the game."""
        self.first_sources: list[str | None] = []
        """The same at the deal, before any hand-over."""
        self._unready = set[int]()
        self.opened = time.time()
        self.actions: list[int] = []
        self.lines: list[Line] = []
        self.steps: list[Stop] = []
        self._table: Data = {}
        """The table at the latest step, if a person plays."""
        self._own_move = 0
        """The person's latest move had this many before it."""
        if seats and not self.game.names:
            self.game.names = [PERSON if bot is None else label_of(bot) for bot in seats]
        handovers, self.game.handovers = self.game.handovers, []
        self._add_step(self.game, 0)
        for action in [*record["actions"], None]:
            for each in (each for each in handovers if each.move == len(self.actions)):
                self._rename(each.seat, each.name)
            if action is not None:
                self._play(action)
        for seat, bot in enumerate(seats):
            self.hand_over(seat, bot)

    @property
    def names(self) -> list[str]:
        """The players who have the seats now."""
        return self.game.names_after(len(self.actions))

    def names_at(self, number: int) -> list[str]:
        """A hand-over comes after the forced steps that follow a move."""
        step = self.steps[number]
        return self.game.names_after(step.moves - (step.forced is not None))

    @property
    def own_seats(self) -> list[int]:
        return [seat for seat, bot in enumerate(self.seats) if bot is None]

    @property
    def waits_for(self) -> str | None:
        """`person`, `bot`, or None if the game is over or is only a record."""
        if self.game.done or not self.seats:
            return None
        return "person" if self.seats[self.game.seat] is None else "bot"

    def viewer(self, game: Game) -> int | None:
        """Return the seat from which the person looks at a moment of the game, if they have one."""
        return game.seat if game.seat in self.own_seats else next(iter(self.own_seats), None)

    def speakers(self, lines: int | None = None) -> list[str]:
        """Return, for each of the first lines, the name of the player that it is about."""
        return [printable(line.speaker) for line in self.lines[:lines]]

    def answer(self, lines: int) -> str:
        """Tell how the person's latest offer was answered, until their next move or any offer."""
        for line in reversed(self.lines[:lines]):
            if line.moves <= self._own_move or line.is_offer:
                break
            if line.answers in self.own_seats:
                return line.text
        return ""

    def step_after(self, moves: int) -> int:
        """Return the number of the step at which the next move was chosen."""
        return bisect.bisect_right(self.steps, moves, key=lambda step: step.moves) - 1

    def tells(self, number: int) -> bool:
        """Tell whether a step shows anything new. Building an offer does not."""
        step = self.steps[number]
        return not number or step.forced is not None or step.lines > self.steps[number - 1].lines

    def at(self, number: int) -> Game:
        """Return a copy of the game at a step."""
        step, game = self.steps[number], self._start.clone()
        for action in self.actions[: step.moves - (step.forced is not None)]:
            game.replay(action)
        if step.forced is None:
            return game
        passed = game.forced_after(self.actions[step.moves - 1])
        return next(itertools.islice(passed, step.forced, None))

    def hand_over(self, seat: int, bot: Bot | None, is_other: bool = False) -> None:
        """Give a seat to the person, or to a bot, which starts with an empty memory.

        Two bots may have one label, so `is_other` says that this is not the seat's earlier one.
        """
        if bot is not None:
            check_can_play(bot, self.ruleset)
            self._unready.add(seat)
        self.seats[seat], name = bot, PERSON if bot is None else label_of(bot)
        if (is_other or name != self.names[seat]) and not self.game.done:
            self._rename(seat, name)

    def _rename(self, seat: int, name: str) -> None:
        """The moves so far stay those of the player who made them."""
        moves, before = len(self.actions), self.names[seat]
        self.game.handovers = [*self.game.handovers, Handover(move=moves, seat=seat, name=name)]
        self.lines.append(Line(moves, "", f"Seat {seat} passes from {before} to {name}."))
        self.steps[-1] = self.steps[-1]._replace(lines=len(self.lines))

    def play(self, move: Move) -> None:
        """Play the person's move. One that is refused changes nothing."""
        if self.waits_for != "person":
            raise InputError("it is not your decision")
        self.extend(checked_in(self.game, move))

    def has_played(self, moves: int, move: Callable[[View], Move]) -> bool:
        """Tell whether the person's move after so many was the one that `move` makes there."""
        if moves not in range(len(self.actions)):
            return False
        game = self.at(self.step_after(moves))
        with contextlib.suppress(InputError):
            actions = checked_in(game, move(game.view())) if game.seat in self.own_seats else None
            return actions == self.actions[moves : moves + len(actions or [])]
        return False

    def play_bot(self) -> None:
        self.extend(self.question()())

    def question(self) -> Callable[[], list[int]]:
        """Return a call that asks the bot that is to decide, until something would happen.

        It works on a copy, so it may run in another thread and be given up.
        """
        game, seat = self.game.clone(), self.game.seat
        bot, unready = self.seats[seat], seat in self._unready
        assert bot is not None
        self._unready.discard(seat)

        def ask() -> list[int]:
            told, actions = game.num_events, list[int]()
            with blaming_bot(bot):
                if unready:
                    bot.reseed(derive_seed(self._seed, "bot", seat))
                    bot.reset(seat)
                while game.num_events == told and game.seat == seat and not game.done:
                    for action in checked_in(game, bot.act(game.view())):
                        game.step(action)
                        actions.append(action)
            return actions

        return ask

    def extend(self, actions: list[int]) -> None:
        for action in actions:
            self._play(action)

    def _play(self, action: int) -> None:
        told, passed = self.game.num_events, list(self.game.forced_after(action))
        if self.game.seat in self.own_seats:
            self._own_move = len(self.actions)
        self.game.replay(action)
        self.actions.append(action)
        for number, game in enumerate(passed):
            self._add_step(game, told, number)
            told = game.num_events
        self._add_step(self.game, told)

    def _add_step(self, game: Game, told: int, forced: int | None = None) -> None:
        """The log also keeps what befell the person with no event, and why a move was forced."""
        moves, reason, guide = len(self.actions), "", self.ruleset.guide
        events, names = game.events(told), dict(enumerate(self.names))
        lines = [
            Line(
                moves,
                names.get(each["seat"], ""),
                each["text"],
                each.get("maker"),
                each["kind"] == "offer",
            )
            for each in events
        ]
        if self.own_seats:
            table = game.view().table
            if self.steps:
                chosen = self.steps[-1].forced is None
                for at, seat, text in reversed(
                    guide.silent_effects(self._table, chosen, events, table)
                ):
                    if seat in self.own_seats:
                        lines.insert(at, Line(moves, names[seat], text))
            self._table = table
        self.lines += lines
        if forced is not None:
            own = game.seat in self.own_seats
            reason = guide.why_forced(game.view().table)[own]
            if own:
                self.lines.append(Line(moves, "", reason))
        self.steps.append(Stop(moves, len(self.lines), forced, reason))
