"""One game between a person and bots, or a recorded one, with every moment of it at hand."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming, check_can_play
from agents.bots.moves import Move, checked_in
from tabletop.errors import InputError, printable
from tabletop.game import Game
from tabletop.rng import derive_seed

PERSON = "you"


class Line(NamedTuple):
    moves: int
    """So many had been played once it had happened."""
    seat: int | None
    text: str


class Moment(NamedTuple):
    """A moment to look at is a decision, even one that has only one action."""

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
        self._unready = set[int]()
        if seats:
            self.game.names = [PERSON] * len(seats)
        for seat, bot in enumerate(seats):
            if bot is not None:
                self.hand_over(seat, bot)
        self.actions: list[int] = []
        self.lines: list[Line] = []
        self.steps: list[Moment] = []
        self._add_step(self.game, 0)
        for action in record["actions"]:
            self._play(action)

    @property
    def names(self) -> list[str]:
        return list(self.game.names)

    @property
    def own_seats(self) -> list[int]:
        return [seat for seat, bot in enumerate(self.seats) if bot is None]

    @property
    def waits_for(self) -> str | None:
        """This is `person`, `bot`, or None if the game is over or is only a record."""
        if self.game.done or not self.seats:
            return None
        return "person" if self.seats[self.game.seat] is None else "bot"

    def viewer(self, game: Game) -> int | None:
        """Return the seat from which the person looks at a moment of the game, if they have one."""
        return game.seat if game.seat in self.own_seats else next(iter(self.own_seats), None)

    def speakers(self, lines: int | None = None) -> list[str]:
        """Return, for each of the first lines, the name of the player that it is about."""
        names = dict(enumerate(map(printable, self.names)))
        return [
            names.get(-1 if line.seat is None else line.seat, "") for line in self.lines[:lines]
        ]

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

    def hand_over(self, seat: int, bot: Bot) -> None:
        """Give a seat to a bot, which starts with an empty memory."""
        check_can_play(bot, self.ruleset)
        bot.reseed(derive_seed(self._seed, "bot", seat))
        self.seats[seat] = bot
        self.game.names = [label_of(bot) if n == seat else old for n, old in enumerate(self.names)]
        self._unready.add(seat)

    def play(self, move: Move) -> None:
        """Play the person's move. One that is refused changes nothing."""
        if self.waits_for != "person":
            raise InputError("it is not your decision")
        self.extend(checked_in(self.game, move))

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
            with blaming(bot):
                if unready:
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
        self.game.replay(action)
        self.actions.append(action)
        for number, game in enumerate(passed):
            self._add_step(game, told, number)
            told = game.num_events
        self._add_step(self.game, told)

    def _add_step(self, game: Game, told: int, forced: int | None = None) -> None:
        """The log keeps the reasons for the person's own forced moves."""
        moves, reason = len(self.actions), ""
        self.lines += [Line(moves, event["seat"], event["text"]) for event in game.events(told)]
        if forced is not None:
            own = game.seat in self.own_seats
            reason = self.ruleset.guide.why_forced(game.view().table)[own]
            if own:
                self.lines.append(Line(moves, None, reason))
        self.steps.append(Moment(moves, len(self.lines), forced, reason))
