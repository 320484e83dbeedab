"""The game loop behind every measurement: eval, arena, bench, exploit and a run's own tables."""

import contextlib
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.arena.play.outcomes import NO_FORFEIT, Outcomes
from agents.bots.base import Bot, BuiltIn, Unavailable, label_of, overrides
from agents.bots.guard import Overrun, calling, deadline
from agents.bots.language_model.bot import models_among
from agents.bots.moves import Move, Rounds, as_actions, in_rounds, out_of_turn, spelled_out
from agents.bots.population import Population
from agents.envs.seating import Seating
from agents.loading.identity import is_users
from agents.user_code.running import seeded_globals
from tabletop.errors import InputError
from tabletop.game import FORFEITED
from tabletop.jit import Array
from tabletop.play.pool import Pool, whole_numbers
from tabletop.play.view import View, Views
from tabletop.rng import derive_seed, held_out_seeds
from tabletop.ruleset import Data, Ruleset
from tabletop.system.signals import pass_on_if_stop

MoveTimes = Mapping[int, float | None]
"""A bot that has a limit on its moves has it under its number."""
FAILURES = (Exception, Overrun)
BARRED = "it opened an offer in a game in which it is barred from trading"
AT_ONCE = 1024
"""So many games on seeds of their own are played together."""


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


class Referee(Seating):
    """A referee plays games between bots to their end. A bot that fails raises its error."""

    def __init__(self, ruleset: Ruleset, bots: list[Bot], bot_at: Array) -> None:
        super().__init__(ruleset, len(bot_at))
        for bot in bots:
            self.add(bot)
        self.bot_at[:] = bot_at
        self.forfeited_by = np.full(len(bot_at), NO_FORFEIT, np.int8)
        self.history = history = list[tuple[Array, Array]]()
        self.watcher = lambda rows, actions: history.append((rows, actions))

    def run(self, game_seeds: Array, seed: int) -> None:
        """The global generators get `seed`, so that a bot that draws from them repeats."""
        for bot in self.bots:
            if isinstance(bot, BuiltIn):
                bot.load_weights(self.pool.ruleset)  # or torch would come too late to be set up
        # Threads wait for each other's seeded code, so games that wait for a server do without.
        is_remote = models_among(self.bots) and not any(map(is_users, self.bots))
        with contextlib.nullcontext() if is_remote else seeded_globals(seed), _one_thread():
            self.deal(self.pool.all_rows, game_seeds, self.bot_at)
            self.advance(self.pool.all_rows)

    def outcomes(self) -> Outcomes:
        return Outcomes.of(self.pool.ruleset, self.pool.states, self.forfeited_by)

    def members(self) -> Array | None:
        names, slots = np.full(self.bot_at.shape, "", object), np.arange(self.bot_at.size)
        for number, bot in enumerate(self.bots):
            if isinstance(bot, Population):
                own = self.bot_at == number
                names[own] = bot.names_in(slots[own.ravel()], self.pool.ruleset)
        return names.astype(str) if names.any() else None

    def actions(self) -> tuple[Array, Array]:
        """Return all actions, one game after another, and how many each game has."""
        rows, actions = map(np.concatenate, zip(*self.history, strict=True))
        order = np.argsort(rows.astype(np.uint16), kind="stable")
        return actions[order].astype(np.int16), np.bincount(rows, minlength=len(self.bot_at))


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
        """Offers to a `barred` bot are declined for it, and its views have none to make."""
        super().__init__(ruleset, bots, bot_at)
        self.move_times, self.barred = move_times, barred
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

    def _decline_offers(self, rows: Array) -> Array:
        """Return the rows that have no offer to decline."""
        macros = self.pool.ruleset.macros
        asked = self.pool.masks(rows)[:, macros.decline]
        self.history.append((rows[asked], np.full(asked.sum(), macros.decline)))
        self.pool.step(*self.history[-1])
        return rows[~asked]

    def _views(self, number: int, rows: Array) -> Views:
        views = self.pool.views(rows)
        return views.without_offers() if number in self.barred else views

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

    def _are_barred(self, number: int, actions: Array) -> Array:
        """A bot may know the actions that open an offer, though its view does not list them."""
        if number not in self.barred:
            return np.zeros(len(actions), np.bool_)
        return np.isin(actions, self.pool.ruleset.macros.sequences[:, 0])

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


def play_once_each(
    ruleset: Ruleset, bots: list[Bot], bot_at: Array, seed: int, barred: tuple[int, ...] = ()
) -> Iterator[tuple[Array, Referee]]:
    """Play a deal for each row of `bot_at`. Yield the seeds and the games, some at a time."""
    for number, bot in enumerate(bots):
        bot.reseed(derive_seed(seed, "bot", number))
    for start in range(0, len(bot_at), AT_ONCE):
        table = ruleset, bots, bot_at[start : start + AT_ONCE]
        referee = ArenaReferee(*table, {}, barred) if barred else Referee(*table)
        game_seeds = held_out_seeds(seed, start, start + len(referee.bot_at))
        referee.run(game_seeds, derive_seed(seed, "globals", start))
        for number, (_, trace) in getattr(referee, "failures", {}).items():
            raise InputError(f"bot {label_of(bots[number])}: {trace.splitlines()[-1]}")
        yield game_seeds, referee
