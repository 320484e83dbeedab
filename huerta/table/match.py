"""One game between a person and bots, or a recorded one, with every moment of it at hand."""

from collections.abc import Sequence
from typing import NamedTuple

from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming
from agents.bots.moves import checked_in
from huerta.table import offers
from tabletop.errors import InputError
from tabletop.game import Game
from tabletop.rng import derive_seed

PERSON = "you"


class Line(NamedTuple):
    moves: int
    """How many had been played once it had happened."""
    text: str


class Match:
    def __init__(self, game: Game, seats: Sequence[Bot | None] = ()) -> None:
        """Go on from where `game` stands. The person has the seats that are None."""
        if "chance" in (record := game.record()):
            raise InputError("this record has explicit chance, so it can only be told in words")
        self.ruleset, self.seats = game.ruleset, list(seats)
        self.names = [PERSON if bot is None else label_of(bot) for bot in seats]
        self.game = type(game).from_record(record, moves=0)
        self._start = self.game.clone()
        self.actions: list[int] = []
        self.lines = [Line(0, event["text"]) for event in self.game.events()]
        for action in record["actions"]:
            self._play(action)
        for seat, bot in enumerate(seats):
            if bot is not None:
                bot.check(self.ruleset)
                bot.reseed(derive_seed(record["seed"], "bot", seat))
                with blaming(bot):
                    bot.reset(seat)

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
        """The seat from which the person looks at a moment of the game, if they have one."""
        return game.seat if game.seat in self.own_seats else next(iter(self.own_seats), None)

    def at(self, moves: int) -> Game:
        game = self._start.clone()
        for action in self.actions[:moves]:
            game.replay(action)
        return game

    def play(self, move: int | offers.Terms) -> None:
        """The person's. One that is refused changes nothing."""
        if self.waits_for != "person":
            raise InputError("it is not your decision")
        actions = offers.steps(move, self.game.view()) if isinstance(move, offers.Terms) else move
        for action in checked_in(self.game, actions):
            self._play(action)

    def play_bot(self) -> None:
        """Let a bot decide until something has happened: a whole offer takes several decisions."""
        told = len(self.lines)
        while self.waits_for == "bot" and len(self.lines) == told:
            bot = self.seats[self.game.seat]
            assert bot is not None
            with blaming(bot):
                actions = checked_in(self.game, bot.act(self.game.view()))
            for action in actions:
                self._play(action)

    def _play(self, action: int) -> None:
        told = self.game.num_events
        self.game.replay(action)
        self.actions.append(action)
        self.lines += [Line(len(self.actions), event["text"]) for event in self.game.events(told)]
