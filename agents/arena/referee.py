"""Plays a chunk of an arena. A bot that fails forfeits that one game, and the rest go on."""

import contextlib
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.arena.outcomes import NO_FORFEIT, Outcomes, by_game
from agents.bots.base import Bot, Unavailable, overrides
from agents.bots.guard import Overrun, calling, deadline
from agents.bots.moves import Move, Rounds, as_actions, in_rounds, out_of_turn
from agents.envs.seating import Seating
from agents.user_code.running import seeded_globals
from tabletop.game import FORFEITED
from tabletop.jit import Array
from tabletop.pool import Pool, whole_numbers
from tabletop.rng import derive_seed, held_out_seeds
from tabletop.ruleset import Data, Ruleset
from tabletop.view import View

FAILURES = (Exception, Overrun)


@dataclass
class Chunk:
    outcomes: Outcomes
    actions: Array
    """This holds all games' actions, one game after another."""
    lengths: Array
    seconds: Array
    """This and `moves` have one entry for each bot."""
    moves: Array
    failures: list[Data]
    """Each bot's first failure is kept, with its `bot`, `game` and `traceback`."""
    files: dict[str, str | None] = field(default_factory=dict)
    """These are the user's files that the bots opened, as `agents.identity` records them."""
    scores: Array | None = None
    """(games, seats): the final points, for a game that has any."""
    luck: Array | None = None
    """(games, seats): the reward that is owed to luck, once it has been measured."""
    usage: Array | None = None
    """(bots, counts): the `COUNTS` of the language models, if any played."""


class Referee(Seating):
    def __init__(
        self, ruleset: Ruleset, size: int, bots: list[Bot], move_time: float | None
    ) -> None:
        super().__init__(ruleset, size)
        for bot in bots:
            self.add(bot)
        self.move_time = move_time
        self.seconds, self.moves = np.zeros(len(bots)), np.zeros(len(bots), np.int64)
        self.forfeited_by = np.full(size, NO_FORFEIT, np.int8)
        self.failures: dict[int, tuple[int, str]] = {}
        self.history: list[tuple[Array, Array]] = []
        self._unready: set[int] = set()

    def reset_bot(self, number: int, slot: int) -> None:
        """A bot that cannot get ready forfeits at its first decision."""
        try:
            self._timed(number, 1, self.bots[number].reset, slot)
        except FAILURES:
            self._unready.add(slot)
            self._blame(number, slot // self.pool.ruleset.num_players)

    def play(self, number: int, rows: Array) -> None:
        rounds = None
        if overrides(self.bots[number], "act_batch") and not self._unready:
            rounds = self._ask_all(number, rows)
        if rounds is None:
            answers = zip(rows.tolist(), self.pool.views(rows), strict=True)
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
        views = self.pool.views(rows)
        try:
            moves = self._timed(number, len(rows), self.bots[number].act_batch, views)
            return in_rounds(moves, len(rows))
        except Unavailable:
            raise
        except FAILURES:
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
        except FAILURES:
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
            failed[numbers] = bad = late | ~pool.are_legal(at, actions)
            if bad.any() and number not in self.failures:
                first = bad.argmax()
                action, move = int(actions[first]), numbers[first]
                error = pool.ruleset.illegal(pool.states[at[first]], action)
                error = out_of_turn(action, seats[move]) if late[first] else error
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
                if self.move_time is None:
                    return method(argument)
                with deadline(self.move_time * moves, self.move_time, sys._getframe()):
                    return method(argument)
        finally:
            self.seconds[number] += time.perf_counter() - start


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """With one thread, torch's sums come out the same in every process."""
    with contextlib.ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def play_chunk(
    ruleset: Ruleset,
    bots: list[Bot],
    seatings: Array,
    seeds: range,
    seed: int,
    move_time: float | None,
) -> Chunk:
    size = len(seeds) * len(seatings)
    referee = Referee(ruleset, size, bots, move_time)
    for number, bot in enumerate(bots):
        bot.reseed(derive_seed(seed, "bot", number, seeds.start))
    rows = referee.pool.all_rows
    game_seeds = held_out_seeds(seed, seeds.start, seeds.stop).repeat(len(seatings))
    with seeded_globals(derive_seed(seed, "globals", seeds.start)), _one_thread():
        referee.deal(rows, game_seeds, np.tile(seatings, (len(seeds), 1)))
        referee.advance(rows)
    return Chunk(
        Outcomes.of(ruleset, referee.pool.states, referee.forfeited_by),
        *by_game(referee.history, size),
        referee.seconds,
        referee.moves,
        [
            {"bot": number, "game": seeds.start * len(seatings) + row, "traceback": text}
            for number, (row, text) in referee.failures.items()
        ],
        scores=ruleset.scores(referee.pool.states),
    )
