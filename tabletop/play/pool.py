"""Many games in one array, stepped row by row. Batches, training and the arena build on it."""

from typing import Any

import numpy as np

from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.kernels import episode_seeds, legal_rows, mask_rows
from tabletop.log import LOG, events_since, new_logs
from tabletop.play.view import Views
from tabletop.rng import checked_seed
from tabletop.ruleset import Ruleset
from tabletop.storage.files import opened
from tabletop.storage.layouts import migrated


class Pool:
    """An array of games. Rows, seats and actions are int64 arrays, and the caller checks ranges."""

    def __init__(self, ruleset: Ruleset, states: Array, events: bool = False) -> None:
        self.ruleset = ruleset
        self.states = states
        self.logs = new_logs(len(states), on=events)
        self.all_rows = np.arange(len(states))

    @classmethod
    def empty(cls, ruleset: Ruleset, size: int, events: bool = False) -> "Pool":
        return cls(ruleset, np.zeros(size, ruleset.state_dtype), events)

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self.states = migrated(self.states.tobytes(), self.states.dtype, self.ruleset.state_dtype)
        self.logs = migrated(self.logs.tobytes(), self.logs.dtype, LOG)

    @property
    def keeps_events(self) -> bool:
        return bool(self.logs["on"][0])

    def keep_events(self) -> None:
        """Start to log, if this pool does not yet."""
        if not self.keeps_events:
            self.logs = new_logs(len(self.states), on=True)

    def deal(self, rows: Array, seeds: Array, position: Any = None) -> None:
        """Start new games, afresh or from a position. A position that is refused changes none."""
        ruleset = self.ruleset
        if position is None:
            ruleset.kernels.deal_rows(self.states, ruleset.setups, self.logs, rows, seeds)
            return
        with opened(position) as data:
            states = [ruleset.from_position(data, seed).tobytes() for seed in seeds.tolist()]
        self.states[rows] = np.frombuffer(b"".join(states), ruleset.state_dtype)
        if self.keeps_events:
            self.logs["count"][rows] = self.logs["decided_at"][rows] = 0

    def are_legal(self, rows: Array, actions: Array) -> Array:
        legal = np.empty(len(rows), np.bool_)
        legal_rows(self.states, rows, actions, legal)
        return legal

    def check(self, rows: Array, actions: Array) -> None:
        """Raise for the first illegal action."""
        if not (legal := self.are_legal(rows, actions)).all():
            index = legal.argmin()
            error = self.ruleset.illegal(self.states[rows[index]], int(actions[index]))
            raise InputError(f"game {rows[index]}: {error}" if len(self.states) > 1 else str(error))

    def step(self, rows: Array, actions: Array, moves: int = 0) -> None:
        """Play an action in each row. An illegal one forfeits its game.

        If there are more `moves` than the game has actions, the rest are its whole offers.
        """
        ruleset = self.ruleset
        ruleset.kernels.step_rows(self.states, ruleset.setups, self.logs, rows, actions, moves)

    def begin(self, rows: Array, seeds: Array) -> None:
        """Start new games that stop at each die and draw. `advance` plays them."""
        ruleset = self.ruleset
        ruleset.kernels.begin_rows(self.states, ruleset.setups, self.logs, rows, seeds)

    def advance(self, rows: Array, moves: Array, begun: bool = True) -> None:
        """Play a possible outcome or a legal action in each row, up to the next die or draw."""
        ruleset = self.ruleset
        ruleset.kernels.advance_rows(self.states, ruleset.setups, self.logs, rows, moves, begun)

    def sample(self, rows: Array, seeds: Array) -> Array:
        """Return the outcomes that come next in games that were dealt from these seeds."""
        ruleset, outcomes = self.ruleset, np.empty(len(rows), np.int64)
        ruleset.kernels.sample_rows(self.states, ruleset.setups, rows, seeds, outcomes)
        return outcomes

    def observe(self, rows: Array, seats: Array, out: Array | None = None) -> Array:
        ruleset = self.ruleset
        if out is None:
            out = np.empty((len(rows), ruleset.observation_fields.size), np.float32)
        ruleset.kernels.observe_rows(self.states, ruleset.setups, rows, seats, out)
        return out

    def masks(self, rows: Array) -> Array:
        out = np.empty((len(rows), self.ruleset.num_actions), np.bool_)
        mask_rows(self.states, rows, out)
        return out

    def overviews(self) -> Array:
        out = np.zeros((len(self.states), self.ruleset.state_fields.size), np.float32)
        self.ruleset.kernels.overview_rows(self.states, self.ruleset.setups, out)
        return out

    def views(self, rows: Array, with_events: bool = True) -> Views:
        """The views of the seats that are to decide."""
        seats = self.states["seat"][rows]
        events = None
        if with_events and self.keeps_events:
            starts = self.logs["decided_at"][rows, seats].tolist()
            events = [events_since(self.logs, *at) for at in zip(rows, starts, strict=True)]
        seen = self.ruleset.concealed(self.states, rows, seats)
        return Views(self.ruleset, seen, seats, self.slots(rows, seats), events)

    def slots(self, rows: Array, seats: Array) -> Array:
        return rows * self.ruleset.num_players + seats


def stream_seeds(seed: int, rows: Array, episodes: Array) -> Array:
    """The seeds of some rows' games in the stream of games that `seed` opens."""
    seeds = np.empty(len(rows), np.uint64)
    episode_seeds(np.uint64(seed), rows, episodes, seeds)
    return seeds


def whole_numbers(values: Any, what: str, count: int | None = None) -> Array:
    """`values` as a fresh, flat int64 array, of `count` numbers if that is given."""
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and array.size:
        raise InputError(f"{what} must be whole numbers, not {array.dtype}")
    if array.ndim != 1 or count not in (None, len(array)):
        raise InputError(f"{what} must have the shape ({count or 'n'},), not {array.shape}")
    return array.astype(np.int64)


def checked_seeds(seeds: Any, count: int) -> Array:
    """One seed for each of `count` rows, as uint64."""
    if not hasattr(seeds, "__len__") or len(seeds) != count:
        raise InputError(f"seeds must list one seed for each of the {count} rows")
    if (
        isinstance(seeds, np.ndarray)
        and seeds.ndim == 1
        and seeds.dtype.kind in "iu"
        and (seeds >= 0).all()
    ):
        return seeds.astype(np.uint64)
    return np.array([checked_seed(-1 if seed is None else seed) for seed in seeds], np.uint64)


def indices(values: Any, what: str, limit: int, count: int | None = None) -> Array:
    """`whole_numbers` that are each from 0 to `limit` - 1."""
    array = whole_numbers(values, what, count)
    outside = array[(array < 0) | (array >= limit)]
    if len(outside):
        raise InputError(f"{what} must be from 0 to {limit - 1}, not {outside[0]}")
    return array
