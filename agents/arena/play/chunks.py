"""Plays one chunk of an arena, in which bots are timed and a failure forfeits only its game."""

import sys
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.arena.play.outcomes import Outcomes
from agents.arena.play.referee import BARRED, Referee
from agents.bots.base import Bot, BuiltIn, Unavailable, overrides
from agents.bots.guard import Overrun, calling, deadline
from agents.bots.moves import Move, Rounds, as_actions, in_rounds, out_of_turn, spelled_out
from agents.bots.population import Population
from tabletop.errors import InputError
from tabletop.game import FORFEITED
from tabletop.jit import Array
from tabletop.play.pool import Pool, whole_numbers
from tabletop.play.view import View
from tabletop.rng import derive_seed, held_out_seeds
from tabletop.ruleset import Data, Ruleset
from tabletop.system.signals import pass_on_if_stop

MoveTimes = Mapping[int, float | None]
"""A bot that has a limit on its moves has it under its number."""
FAILURES = (Exception, Overrun)


@dataclass
class Chunk:
    outcomes: Outcomes
    actions: Array
    """All games' actions, one game after another."""
    lengths: Array
    seconds: Array
    """By bot, as `moves` is."""
    moves: Array
    failures: list[Data]
    """Each bot's first failure is kept, with its `bot`, `game` and `traceback`."""
    files: dict[str, str | None] = field(default_factory=dict)
    """The user's files that the bots opened, with their hashes."""
    values: str | None = None
    """The version of the value network that measured the outcomes' luck."""
    usage: Array | None = None
    """(bots, counts): the `COUNTS` of the language models, if any played."""


class ArenaReferee(Referee):
    """Times the bots. One that fails forfeits that one game, and the rest go on."""

    def __init__(
        self,
        ruleset: Ruleset,
        bots: list[Bot],
        bot_at: Array,
        move_times: MoveTimes,
        barred: tuple[int, ...] = (),
    ) -> None:
        super().__init__(ruleset, bots, bot_at, barred)
        self.move_times = move_times
        self.seconds, self.moves = np.zeros(len(bots)), np.zeros(len(bots), np.int64)
        self.failures: dict[int, tuple[int, str]] = {}
        self._unready: set[int] = set()

    def reset_bot(self, number: int, slot: int) -> None:
        """A bot that cannot get ready forfeits at its first decision."""
        try:
            self._timed(number, 1, self.bots[number].reset, slot)
        except FAILURES as error:
            pass_on_if_stop(error)
            self._unready.add(slot)
            self._blame(number, slot // self.pool.ruleset.num_players)

    def play(self, number: int, rows: Array) -> None:
        if number in self.barred and not len(rows := self._decline_offers(rows)):
            return
        rounds = None
        if overrides(self.bots[number], "act_batch") and not self._unready:
            rounds = self._ask_all(number, rows)
        if rounds is None:
            answers = zip(rows.tolist(), self._views(number, rows), strict=True)
            moves = [self._ask_one(number, row, view) for row, view in answers]
            rounds = in_rounds(moves, len(rows))
        self.moves[number] += len(rows)
        failed = self._illegal_moves(number, rows, rounds)
        rounds[0][1][failed] = FORFEITED
        self.forfeited_by[rows[failed]] = self.pool.states["seat"][rows[failed]]
        for step, (numbers, actions) in enumerate(rounds):
            played = ~failed[numbers] if step else slice(None)
            self.history.append((rows[numbers[played]], actions[played]))
            self.pool.step(*self.history[-1])

    def _ask_all(self, number: int, rows: Array) -> Rounds | None:
        """Return None if the bot failed in unknown games: it is then asked game by game."""
        views, bot = self._views(number, rows), self.bots[number]
        try:
            if isinstance(bot, BuiltIn) and (
                whole := self._timed(number, len(rows), bot.whole_moves, views)
            ):
                return spelled_out(*whole)
            moves = self._timed(number, len(rows), self.bots[number].act_batch, views)
            return in_rounds(moves, len(rows))
        except Unavailable:
            raise
        except FAILURES as error:
            pass_on_if_stop(error)
            if len(rows) > 1:
                return None
            self._blame(number, int(rows[0]))
            return in_rounds([FORFEITED], 1)

    def _ask_one(self, number: int, row: int, view: View) -> Move:
        if view.slot in self._unready:
            return FORFEITED
        try:
            actions = as_actions(self._timed(number, 1, self.bots[number].act, view))
            whole_numbers(actions, "its actions")  # a number may be too large for an array
        except Unavailable:
            raise
        except FAILURES as error:
            pass_on_if_stop(error)
            self._blame(number, row)
            return FORFEITED
        return actions if len(actions) > 1 else actions[0]

    def _illegal_moves(self, number: int, rows: Array, rounds: Rounds) -> Array:
        """Tell which moves cannot be played to their end.

        Lists are tried on copies: once one had overrun, another seat would be the one to forfeit.
        """
        pool, failed = self.pool, np.zeros(len(rows), np.bool_)
        seats = pool.states["seat"][rows]
        if len(rounds) > 1:
            pool = Pool(pool.ruleset, pool.states.take(rows))
        for numbers, actions in rounds:
            numbers, actions = numbers[~failed[numbers]], actions[~failed[numbers]]
            at = rows[numbers] if pool is self.pool else numbers
            late = pool.states["seat"][at] != seats[numbers]
            barred = self._are_barred(number, actions)
            failed[numbers] = bad = late | barred | ~pool.are_legal(at, actions)
            if bad.any() and number not in self.failures:
                first = bad.argmax()
                action, move = int(actions[first]), numbers[first]
                error = pool.ruleset.illegal(pool.states[at[first]], action)
                error = out_of_turn(action, seats[move]) if late[first] else error
                error = InputError(BARRED) if barred[first] else error
                self.failures[number] = int(rows[move]), f"ValueError: {error}\n"
            if pool is not self.pool:
                pool.step(at[~bad], actions[~bad])
        return failed

    def _blame(self, number: int, row: int) -> None:
        if number not in self.failures:
            self.failures[number] = row, traceback.format_exc(limit=-20)[-10_000:]

    def _timed(self, number: int, moves: int, method: Callable[[Any], Any], argument: Any) -> Any:
        start = time.perf_counter()
        try:
            with calling(self.bots[number]):
                if (limit := self.move_times.get(number)) is None:
                    return method(argument)
                with deadline(limit * moves, limit, sys._getframe()):
                    return method(argument)
        finally:
            self.seconds[number] += time.perf_counter() - start


def play_chunk(
    ruleset: Ruleset,
    bots: list[Bot],
    seatings: Array,
    seeds: range,
    seed: int,
    move_times: MoveTimes,
    barred: tuple[int, ...] = (),
    draw_seeds: int | None = None,
) -> Chunk:
    """Play each of these deals in every seating."""
    referee = ArenaReferee(ruleset, bots, np.tile(seatings, (len(seeds), 1)), move_times, barred)
    for number, bot in enumerate(bots):
        bot.reseed(derive_seed(seed, "bot", number, seeds.start))
        if draw_seeds and isinstance(bot, Population):
            _fix_members(bot, number, seatings, seeds, seed, draw_seeds)
    game_seeds = held_out_seeds(seed, seeds.start, seeds.stop).repeat(len(seatings))
    referee.run(game_seeds, derive_seed(seed, "globals", seeds.start))
    failures = [
        {"bot": number, "game": seeds.start * len(seatings) + row, "traceback": text}
        for number, (row, text) in referee.failures.items()
    ]
    outcomes = referee.outcomes()._replace(members=referee.members())
    return Chunk(outcomes, *referee.actions(), referee.seconds, referee.moves, failures)


def _fix_members(
    bot: Population, number: int, seatings: Array, seeds: range, seed: int, block: int
) -> None:
    """Members are drawn for fixed blocks of deals, so that they depend on no chunk."""
    own, first, draws = (seatings == number).ravel(), seeds.start - seeds.start % block, []
    for start in range(first, seeds.stop, block):
        slots = np.flatnonzero(np.tile(own, min(block, seeds.stop - start)))
        draws += bot.draws_after(derive_seed(seed, "bot", number, start), slots.tolist())
    bot.coming_draws = iter(draws[(seeds.start - first) * own.sum() :])
