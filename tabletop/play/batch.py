"""Thousands of games in one call."""

from typing import Any, NamedTuple

import numpy as np

from tabletop.errors import InputError
from tabletop.jit import Array, from_bytes
from tabletop.kernels import Stream
from tabletop.log import LOG
from tabletop.play.macros import Macros, macros_for
from tabletop.play.pool import Pool, checked_seeds, indices, stream_seeds, whole_numbers
from tabletop.play.selection import Names, Selection, checked_names, selection_of
from tabletop.play.view import Views
from tabletop.rng import checked_seed
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_whole
from tabletop.system.memory import require_memory
from tabletop.system.threads import MAX_THREADS, edges_of, in_spans

MAX_GAMES = 2**22


class Step(NamedTuple):
    """After a restart, rewards and flags describe the old game and the other fields the new."""

    observation: Array
    """(N, F) float32, for the seat that is to decide."""
    action_mask: Array
    """(N, A) bool."""
    seat: Array
    """(N,) int64."""
    game_seed: Array
    """(N,) int64: `env.reset(seed=...)` deals the same game."""
    rewards: Array
    """(N, players) float32."""
    seat_done: Array
    """(N, players) bool. A seat is done once, when it is paid."""
    terminated: Array
    """(N,) bool."""
    truncated: Array
    """(N,) bool."""


class Games:
    """What can be read of some games, whether they are in play or finished."""

    _pool: Pool
    _names: Names = None
    _threads = 1

    @property
    def pool(self) -> Pool:
        """The pool holds the real states, secrets included. It is for Huerta's own code."""
        return self._pool

    @property
    def selection(self) -> Selection:
        return selection_of(self._pool.ruleset, self._names)

    def __len__(self) -> int:
        return len(self._pool.states)

    def by_rules(self) -> list[tuple[Ruleset, Array]]:
        """Return the rules with their rows. Only a run on card sets has several at once."""
        return [(self._pool.ruleset, self._pool.all_rows)]

    def observe(self, seats: Any) -> Array:
        """(N, F): what one seat sees in every game, or each of N seats in its own."""
        if np.ndim(seats) == 0:
            seats = np.full(len(self), seats)
        seats = indices(seats, "seats", self._pool.ruleset.num_players, len(self))
        return self._observe(seats)

    def _observe(self, seats: Array, out: Array | None = None) -> Array:
        pool = self._pool
        if self._names is None:
            return pool.observe(pool.all_rows, seats, out)
        return self.selection.observe(pool.states, seats, self._threads, out)

    def state(self) -> Array:
        """(N, S): each whole table in absolute seat order."""
        return self._pool.overviews()

    def scores(self) -> Array:
        """(N, players): each seat's points, as the seat that is to decide knows them."""
        ruleset, states = self._pool.ruleset, self._pool.states
        if ruleset.has_secrets:
            scores = ruleset.scores(states, states["seat"].copy())
        elif (scores := ruleset.scores(states)) is None:
            raise InputError(f"{ruleset.name} has no scores")
        return np.asarray(scores, np.int64)


class Finished(Games):
    """The games that ended in the last step, as they stood at their end."""

    def __init__(self, pool: Pool, rows: Array, names: Names = None) -> None:
        self._pool, self._names = pool, names
        self.rows = rows
        """Their rows in the batch, in rising order."""

    @property
    def returns(self) -> Array:
        """(K, players): each seat's reward, or NaN for a bot's seat that would have played on."""
        states, seats = self._pool.states, slice(self._pool.ruleset.num_players)
        return np.where(states["status"][:, seats] != 0, states["returns"][:, seats], np.nan)


class GamesInPlay(Games):
    """Games that wait for decisions. Every kind of batch offers the same views of them."""

    _steps = 0
    _first_viewed: Array | None = None
    """For each slot, this has the episode and the step in which it was first viewed."""

    def __init__(self, pool: Pool, fields: Any = None) -> None:
        self._names = checked_names(pool.ruleset, fields)
        self._pool, self.ruleset = pool, pool.ruleset
        self.num_players, self.num_actions = self.ruleset.num_players, self.ruleset.num_actions
        self.observation_fields = selection_of(self.ruleset, self._names).fields
        self.state_fields = self.ruleset.state_fields

    def views(self, rows: Any = None) -> Views:
        """What the seats that are to decide know: in all games, or those that `rows` picks."""
        if rows is None:
            rows = self._pool.all_rows
        elif np.asarray(rows).dtype == np.bool_ and np.shape(rows) == (len(self),):
            rows = np.flatnonzero(rows)
        views = self._pool.views(rows := indices(rows, "rows", len(self)))
        if self._first_viewed is None:
            self._first_viewed = np.full((2, len(self) * self.num_players), -1)
        (episode, step), episodes = self._first_viewed, self._episode_numbers()[rows]
        fresh = episode[views.slots] != episodes
        episode[views.slots[fresh]], step[views.slots[fresh]] = episodes[fresh], self._steps
        views.fields, views.threads = self._names, self._threads
        views.new_game = step[views.slots] == self._steps
        return views

    def count_step(self) -> None:
        self._steps += 1

    def _episode_numbers(self) -> Array:
        """Return a number for each row that changes when the row is dealt anew."""
        raise NotImplementedError


def checked_deals(seeds: Any, count: int) -> Array:
    if ((seeds := checked_seeds(seeds, count)) >= 2**63).any():
        raise InputError("seeds must be below 2^63 here, since game_seed is an int64")
    return seeds


def require_room(ruleset: Ruleset, size: int, events: bool, what: str) -> None:
    per_game = 2 * ruleset.state_dtype.itemsize + 4 * ruleset.observation_fields.size
    per_game += LOG.itemsize if events else 0
    require_memory(size * per_game, f"{size:,} games at once", f"lower {what}")


class Batch(GamesInPlay):
    """Games that step together. A finished game restarts in the same step."""

    _unseeded = False
    macros: Macros | None = None

    def __init__(
        self,
        ruleset: Ruleset,
        size: int,
        seed: int | None,
        copy: bool,
        events: bool,
        threads: int,
        fields: Any = None,
        whole_offers: bool = False,
    ) -> None:
        size = checked_whole(size, 1, MAX_GAMES, "the number of games")
        self._threads = checked_whole(threads, 1, MAX_THREADS, "threads")
        require_room(ruleset, size, events, "the size")
        self._seed, self._unseeded = checked_seed(seed), seed is None
        super().__init__(Pool.empty(ruleset, size, events), fields)
        self.macros = macros_for(ruleset, whole_offers)
        self.num_actions = (self.macros or ruleset).num_actions
        self._episodes = np.zeros(size, np.int64)
        self._ended = Pool.empty(ruleset, size)
        self._ended_rows = np.zeros(0, np.int64)
        self._reused = None if copy else self._new_step()
        self._started = False
        self._deal()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """A released batch kept its threads' spans, and no seeds."""
        vars(self).update(saved)
        if "_edges" in saved:
            self._threads = len(vars(self).pop("_edges")) - 1
            self._game_seeds = stream_seeds(self._seed, self._pool.all_rows, self._episodes)

    def reset(self, seed: int | None = None, *, seeds: Any = None) -> Step:
        """Deal every game anew. Without a seed, the stream of games goes on.

        `seeds` has a deal for each row. The games that follow those come from the stream.
        """
        seeds = None if seeds is None else checked_deals(seeds, len(self))
        if seed is not None or self._unseeded:  # so copies made before the first reset differ
            self._seed, self._unseeded = checked_seed(seed), False
            self._episodes[:] = 0
        elif self._started:
            self._episodes += 1
        self._started, self._first_viewed = True, None
        self._ended_rows = self._ended_rows[:0]
        pool, out = self._pool, self._reused or self._new_step()
        out.game_seed[:] = self._deal(seeds)
        out.seat[:] = pool.states["seat"]
        self._observe(out.seat, out.observation)
        rows = pool.all_rows
        out.action_mask[:] = self.macros.masks(pool, rows) if self.macros else pool.masks(rows)
        for array in (out.rewards, out.seat_done, out.terminated, out.truncated):
            array[:] = 0
        return out

    def step(self, actions: Any) -> Step:
        """Play one action in every game. If any is refused, no game changes."""
        if not self._started:
            raise RuntimeError("call reset() before step()")
        pool, ruleset = self._pool, self.ruleset
        actions = whole_numbers(actions, "actions", len(self))
        if self.macros:
            actions = self.macros.checked(pool, pool.all_rows, actions)
        elif not ruleset.forfeits:
            pool.check(pool.all_rows, actions)
        out = self._reused or self._new_step()
        selection = self.selection
        games = pool.states, selection.setups, pool.logs, actions
        kept = self.stream, self._ended.states

        def work(span: slice) -> None:
            observing: Any = selection.places, selection.new_scratch(), out
            ruleset.kernels.step_batch(span.start, span.stop, *games, *kept, *observing)

        in_spans(work, len(self), self._threads)
        self.count_step()
        self._ended_rows = np.flatnonzero(out.terminated | out.truncated)
        return out

    @property
    def stream(self) -> Stream:
        return Stream(np.uint64(self._seed), self._episodes, self._game_seeds)

    @property
    def finished(self) -> Finished:
        """The games that the last step ended."""
        edges = edges_of(len(self), self._threads)
        counts = np.diff(np.searchsorted(self._ended_rows, edges))
        spans = zip(edges, counts, strict=False)
        ended = b"".join(self._ended.states[start : start + n].tobytes() for start, n in spans)
        pool = Pool(self.ruleset, from_bytes(ended, self.ruleset.state_dtype))
        return Finished(pool, self._ended_rows.copy(), self._names)

    def _episode_numbers(self) -> Array:
        return self._episodes

    def _deal(self, seeds: Array | None = None) -> Array:
        if seeds is None:
            seeds = stream_seeds(self._seed, self._pool.all_rows, self._episodes)
        self._game_seeds = seeds
        self._pool.deal(self._pool.all_rows, seeds)
        return seeds

    def _new_step(self) -> Step:
        size = len(self)
        return Step(
            observation=np.empty((size, self.observation_fields.size), np.float32),
            action_mask=np.empty((size, self.num_actions), np.bool_),
            seat=np.empty(size, np.int64),
            game_seed=np.empty(size, np.int64),
            rewards=np.empty((size, self.num_players), np.float32),
            seat_done=np.empty((size, self.num_players), np.bool_),
            terminated=np.empty(size, np.bool_),
            truncated=np.empty(size, np.bool_),
        )
