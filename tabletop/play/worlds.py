"""The simulator: batches of imagined games that can be copied, stepped and expanded.

Worlds are made from views, which hold no secrets, so nothing here can show one.
"""

import functools
from typing import Any

import numpy as np

from tabletop.errors import InputError
from tabletop.fields import Fields
from tabletop.jit import Array
from tabletop.log import new_logs
from tabletop.play.macros import NO_ACTION
from tabletop.play.pool import Pool, checked_seeds, indices, stream_seeds, whole_numbers
from tabletop.play.selection import Names, checked_names, selection_of
from tabletop.play.view import Views
from tabletop.rng import checked_seed, imagined
from tabletop.ruleset import Ruleset
from tabletop.state import Status
from tabletop.system.memory import require_memory
from tabletop.system.threads import in_spans


class _States:
    def __init__(self, pool: Pool, names: Names, threads: int) -> None:
        self._pool, self._names, self._threads = pool, names, threads
        self.ruleset = pool.ruleset

    def __len__(self) -> int:
        return len(self._pool.states)

    @property
    def states(self) -> Array:
        """(N,): the records that compiled code reads."""
        return self._pool.states

    @property
    def observation_fields(self) -> Fields:
        return selection_of(self.ruleset, self._names).fields

    @property
    def seat(self) -> Array:
        """(N,): the seat that is to decide, or whose turn it is."""
        return self._pool.states["seat"].copy()

    @property
    def done(self) -> Array:
        """(N,) bool: the game is over for all."""
        return self._pool.states["playing"] == 0

    @property
    def truncated(self) -> Array:
        """(N,) bool: the game was cut off at `max_turns`."""
        return (self._pool.states["status"] == Status.TRUNCATED.value).any(1)

    @property
    def playing(self) -> Array:
        """(N, players) bool: the seat is not yet paid."""
        return self._pool.states["status"][:, : self.ruleset.num_players] == Status.PLAYING.value

    @property
    def returns(self) -> Array:
        """(N, players): each paid seat's reward, and 0 for the others."""
        return self._pool.states["returns"][:, : self.ruleset.num_players].copy()

    def observe(self, seats: Any = None, fields: Any = None) -> Array:
        """(N, F): what one seat sees in every world, or each of N seats in its own.

        By default these are the seats that are to decide, and the worlds' own fields.
        """
        seats = (
            self.seat
            if seats is None
            else np.full(len(self), seats)
            if np.ndim(seats) == 0
            else seats
        )
        seats = indices(seats, "seats", self.ruleset.num_players, len(self))
        names = self._names if fields is None else checked_names(self.ruleset, fields)
        return selection_of(self.ruleset, names).observe(self._pool.states, seats, self._threads)

    def _rows(self, rows: Any) -> Array:
        """Rows are given by their numbers, or as a bool for each."""
        if rows is None:
            return self._pool.all_rows
        if np.asarray(rows).dtype == np.bool_ and np.shape(rows) == (len(self),):
            return np.flatnonzero(rows)
        return indices(rows, "rows", len(self))

    def _require_room(self, count: int, what: str) -> None:
        each = self.ruleset.state_dtype.itemsize + 4 * self.observation_fields.size + 32
        require_memory(count * each, f"{count:,} {what}", "take fewer worlds at a time")

    def _copies(self, rows: Any) -> Pool:
        self._require_room(len(rows := self._rows(rows)), "worlds")
        return Pool(self.ruleset, self._pool.states.take(rows))


class Worlds(_States):
    """N games that wait for a decision, or are over. They never restart."""

    @classmethod
    def imagined(
        cls, ruleset: Ruleset, seen: Array, seed: Any, names: Names, threads: int
    ) -> "Worlds":
        if np.ndim(seed):
            seeds = checked_seeds(seed, len(seen))
        else:
            rows = np.arange(len(seen))
            seeds = stream_seeds(checked_seed(seed), rows, np.zeros_like(rows))
        return cls.dealt(ruleset, seen, imagined(seeds), names, threads)

    @classmethod
    def dealt(
        cls, ruleset: Ruleset, seen: Array, seeds: Array, names: Names, threads: int
    ) -> "Worlds":
        if seen["chance"].any():
            raise InputError("a game is imagined from a decision, and this one waits for chance")
        pool = Pool(ruleset, seen.take(np.arange(len(seen))))
        imagine = ruleset.kernels.imagine_rows
        in_spans(lambda at: imagine(pool.states[at], ruleset.setups, seeds[at]), len(seen), threads)
        return cls(pool, names, threads)

    @property
    def action_mask(self) -> Array:
        """(N, A) bool, which is all false in a world that is over."""
        return self._pool.masks(self._pool.all_rows)

    def views(self, rows: Any = None) -> Views:
        """Return what the seats that are to decide know, in all worlds or in some `rows`."""
        self._require_room(len(rows := self._rows(rows)), "views")
        views = self._pool.views(rows)
        views.fields, views.threads = self._names, self._threads
        return views

    def take(self, rows: Any) -> "Worlds":
        """Return copies of some worlds, with repeats. Each has the same cards and dice to come."""
        return Worlds(self._copies(rows), self._names, self._threads)

    def step(self, moves: Any, rows: Any = None) -> None:
        """Play a move in each world, or in each of some `rows`, up to its next decision.

        A whole offer is sent, and its partner is then to answer. A refusal changes no world.
        """
        pool, macros, rows = self._pool, self.ruleset.macros, self._rows(rows)
        macros = macros and macros.largest
        moves = whole_numbers(moves, "moves", len(rows))
        if len(rows) and np.bincount(rows).max() > 1:
            raise InputError("rows must not name a world twice")
        if len(over := rows[pool.states["playing"][rows] == 0]):
            raise InputError(f"world {over[0]} is over; step the others with rows=~worlds.done")
        whole = np.zeros(len(moves), np.bool_)
        if macros:
            whole = (moves >= macros.first) & (moves < macros.num_actions)
        pool.check(rows[~whole], moves[~whole])
        if whole.any():
            legal = macros.masks(pool, rows[whole])[np.arange(whole.sum()), moves[whole]]
            if not legal.all():
                row, move = rows[whole][legal.argmin()], moves[whole][legal.argmin()]
                raise InputError(f"world {row}: the whole offer {move} cannot be sent there")
        play = functools.partial(macros.play, pool) if macros else pool.step
        in_spans(lambda at: play(rows[at], moves[at]), len(rows), self._threads)

    def afterstates(self, offers: Any = True, larger: bool = False) -> "Afterstates":
        """Return where every legal move leads, before the next die or draw.

        A whole offer is one move, taken as accepted. `offers=False`, or a bool for each world,
        leaves offers out. `larger=True` adds the larger offers to the small ones.
        """
        pool, macros = self._pool, self.ruleset.macros
        macros = macros.largest if macros and larger else macros
        if np.asarray(offers).dtype != np.bool_ or np.shape(offers) not in ((), (len(self),)):
            raise InputError(f"offers must be true or false, or {len(self)} such values")
        masks = macros.masks(pool, pool.all_rows) if macros else self.action_mask
        if macros:
            masks[:, macros.first :] &= np.reshape(offers, (-1, 1))
        return self.after(masks)

    def after(self, masks: Array) -> "Afterstates":
        """Return the afterstates of the moves in a mask. They must be legal."""
        pool, ruleset = self._pool, self.ruleset
        parents, moves = np.divmod(masks.ravel().nonzero()[0], masks.shape[1])
        self._require_room(len(parents), "afterstates")
        after, plays = np.empty(len(parents), ruleset.state_dtype), _plays(type(ruleset))

        def work(at: slice) -> None:
            arguments = new_logs(1, on=False), parents[at], moves[at], plays, after[at]
            ruleset.kernels.expand_rows(pool.states, ruleset.setups, *arguments)

        in_spans(work, len(parents), self._threads)
        return Afterstates(Pool(ruleset, after), self._names, self._threads, parents, moves)


@functools.cache
def _plays(rules: type[Ruleset]) -> Array:
    """Return the actions that each move stands for, with the answer to an offer."""
    own = np.arange(rules.num_actions)[:, None]
    if rules.macros is None:
        return own
    macros = rules.macros.largest
    offers = np.pad(macros.sequences, ((0, 0), (0, 1)), constant_values=macros.accept)
    return np.vstack(
        [np.pad(own, ((0, 0), (offers.shape[1] - 1, 0)), constant_values=NO_ACTION), offers]
    )


class Afterstates(_States):
    """M positions, each one move on from a world. Those of one world stand together, in order."""

    def __init__(
        self, pool: Pool, names: Names, threads: int, parents: Array, moves: Array
    ) -> None:
        super().__init__(pool, names, threads)
        self.parents = parents
        """(M,): the row of each one's world."""
        self.moves = moves
        """(M,): its action, or its number among the whole offers, which follow the actions."""

    @property
    def waits_for(self) -> Array:
        """(M,) str: the kind of die or draw that comes next, or "decision", or "nothing"."""
        kinds = np.array([*self.ruleset.kernels.waits, "nothing"])
        return kinds[np.where(self.done, -1, self._pool.states["chance"])]

    def resolve(self, rows: Any = None) -> Worlds:
        """Return worlds in which their own dice and cards have come, up to the next decision."""
        pool = self._copies(rows)
        waiting = pool.all_rows
        while len(waiting := waiting[pool.states["chance"][waiting] != 0]):
            pool.advance(waiting, pool.sample(waiting, np.zeros(len(waiting), np.uint64)))
        return Worlds(pool, self._names, self._threads)


def run_starts(parents: Array) -> Array:
    """Return the first row of each parent. A parent's rows must stand together, in order."""
    starts = np.ones(len(parents), np.bool_)
    starts[1:] = parents[1:] != parents[:-1]
    return starts.nonzero()[0]
