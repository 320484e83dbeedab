"""Games as one learner sees them: its opponents' moves are part of the environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.bot import Bot
from agents.loading import BotSource, load
from agents.seating import CALLER, Seating
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.pool import stream_seeds
from tabletop.rng import checked_seed, derive_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.state import Status

Opponents = BotSource | Sequence[BotSource]
SELF = "self"
"""In place of opponents in a cooperative game: the learner plays every seat."""
MAX_DEALS = 1000


class SingleSeat:
    """The core of `seat_env` and `vec_env`. Between calls, every game waits for the learner."""

    def __init__(
        self, ruleset: Ruleset, size: int, opponents: Opponents, seat: int | None, seed: int | None
    ) -> None:
        self.ruleset = ruleset
        self._seating = Seating(ruleset, size)
        self.pool = self._seating.pool
        self.seats = np.zeros(size, np.int64)
        """The learner's seat in each game."""
        self.game_seeds = np.zeros(size, np.uint64)
        self.odds: Array | None = None
        """If set, one opponent has all other seats of a game, drawn with these probabilities."""
        self._fixed_seat = None if seat is None else ruleset.checked_seat(seat)
        self._episodes = np.zeros(size, np.int64)
        self._choices = np.zeros(0, np.int64)
        self.reseed(checked_seed(seed))
        self.set_opponents(opponents)

    def reseed(self, seed: int) -> None:
        self._seed = seed
        self._episodes[:] = 0
        self.rng = np.random.default_rng(derive_seed(seed, "seating"))
        self._bots_seeded = 0
        for number in np.unique(self._choices[self._choices != CALLER]):
            self._seed_bot(self._seating.bots[number])

    def _seed_bot(self, bot: Bot) -> None:
        bot.reseed(derive_seed(self._seed, "opponent", self._bots_seeded))
        self._bots_seeded += 1

    def set_opponents(self, opponents: Opponents) -> None:
        """From the next game on, each other seat goes to one of these, drawn at random."""
        sources = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        if not sources:
            raise InputError("opponents must name at least one bot")
        if sources == [SELF]:
            if not self.ruleset.cooperative:
                raise InputError(
                    f"opponents={SELF!r} is for co-op and solo, where all are paid alike"
                )
            self._choices = np.array([CALLER])
            return
        bots = [load(source, self.ruleset.name) for source in sources]  # type: ignore[arg-type]
        for bot in bots:
            bot.check(self.ruleset)
        self._dismiss_idle_bots()
        numbers: dict[int, int] = {}
        for bot in bots:
            if id(bot) not in numbers:
                numbers[id(bot)] = self._seating.add(bot)
                self._seed_bot(bot)
        self._choices = np.array([numbers[id(bot)] for bot in bots])

    def _dismiss_idle_bots(self) -> None:
        seating = self._seating
        taken = seating.bot_at != CALLER
        seated, seating.bot_at[taken] = np.unique(seating.bot_at[taken], return_inverse=True)
        seating.bots = [seating.bots[number] for number in seated]

    def deal(self, rows: Array, seeds: Array | None = None) -> None:
        """Start new games. One that ends before the learner's first decision is dealt again."""
        for _ in range(MAX_DEALS):
            if seeds is None:
                seeds = stream_seeds(self._seed, rows, self._episodes[rows])
            self._episodes[rows] += 1
            self.game_seeds[rows] = seeds
            self._seating.deal(rows, seeds, self._draw_seats(rows))
            self._seating.advance(rows)
            rows, seeds = rows[self.statuses(rows) != Status.PLAYING], None
            if not len(rows):
                return
        raise InputError(f"the learner had no decision in {MAX_DEALS} games; raise max_turns")

    def _draw_seats(self, rows: Array) -> Array:
        players, agents = self.ruleset.num_players, np.array(self.ruleset.agent_of_seat)
        drawn = self.rng.integers(players, size=len(rows))
        self.seats[rows] = drawn if self._fixed_seat is None else self._fixed_seat
        bot_at = self._choices[self.rng.integers(len(self._choices), size=(len(rows), players))]
        if self.odds is not None:
            bot_at[:] = self.rng.choice(self._choices, len(rows), p=self.odds)[:, None]
        bot_at[agents[self.seats[rows], None] == agents] = CALLER
        return bot_at

    def step(self, actions: Array, rows: Array | None = None) -> Array:
        """Play an action in each game, and let the others answer. Return the rows that ended."""
        rows = self.pool.all_rows if rows is None else rows
        if not self.ruleset.forfeits:
            self.pool.check(rows, actions)
        self.pool.step(rows, actions)
        self._seating.advance(rows)
        return rows[self.statuses(rows) != Status.PLAYING]

    @property
    def opponents(self) -> list[Bot]:
        return self._seating.bots

    def opponent_in(self, rows: Array) -> Array:
        """For each game, the number in `opponents` of one that sits in it."""
        return self._seating.bot_at[rows].max(axis=1)

    def arrays(self) -> dict[str, Array]:
        """The games in play, as live arrays. With the generators, they are all the state."""
        return {
            "states": self.pool.states.view(np.uint8),
            "seats": self.seats,
            "seeds": self.game_seeds.view(np.int64),
            "episodes": self._episodes,
            "bot_at": self._seating.bot_at,
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        """An opponent's memory is not saved, so it starts the games in play afresh."""
        for name, array in self.arrays().items():
            array[:] = arrays[name]
        self._seating.reset_bots(self.pool.all_rows)

    def statuses(self, rows: Array) -> Array:
        return self.pool.states["status"][rows, self.seats[rows]]

    def rewards(self, rows: Array) -> Array:
        """The learner's rewards in games that have ended for it."""
        returns = self.pool.states["returns"][rows, : self.ruleset.num_players]
        played = self._seating.bot_at[rows] == CALLER
        # All the learner's seats are paid alike, but for the -1 of a forfeit.
        return np.where(played, returns, np.inf).min(axis=1)

    def observe(self, rows: Array) -> Array:
        """From the seat that is to decide or, in a game that has ended, from the learner's own."""
        ended = self.statuses(rows) != Status.PLAYING
        seats = np.where(ended, self.seats[rows], self.pool.states["seat"][rows])
        return self.pool.observe(rows, seats)

    def info(self, row: int) -> Data:
        seat = int(self.seats[row])
        info: dict[str, Any] = {"seat": seat, "game_seed": int(self.game_seeds[row])}
        state = self.pool.states[row]
        if state.status[seat] != Status.PLAYING:
            info |= self.ruleset.final_info(state, seat)
        return info
