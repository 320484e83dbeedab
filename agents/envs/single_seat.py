"""Seated games as a single-agent environment sees them: one reward and one ending for each."""

import contextlib
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import DependencyNotInstalled

from agents.envs.core import Check, Opponents, SeatedGames, seats_the_caller
from agents.envs.seating import CALLER
from agents.loading.pools import SELF
from tabletop.aec import unit_box
from tabletop.errors import InputError
from tabletop.fields import Fields
from tabletop.jit import Array
from tabletop.log import events_since
from tabletop.play.rendering import METADATA, RECENT, Renderer
from tabletop.ruleset import Data
from tabletop.state import Status

LARGE_SEED = 2**63 - 2**32
"""Gymnasium stacks Python ints as int64. So from here up, which leaves room for the seeds of the
other rows, an environment tells every `game_seed` as a NumPy uint64."""


def _let_names_through_conversions() -> None:
    """Gymnasium's NumpyToTorch and ArrayConversion fail on text, and `info` has bots' names."""
    from gymnasium.wrappers.array_conversion import array_conversion

    convert = array_conversion.dispatch(np.ndarray)

    def convert_numbers(value: Any, *target: Any, **named: Any) -> Any:
        is_text = isinstance(value, str) or value.dtype.kind in "OU"
        return value if is_text else convert(value, *target, **named)

    array_conversion.register(str, convert_numbers)
    array_conversion.register(np.ndarray, convert_numbers)


with contextlib.suppress(DependencyNotInstalled):  # then nobody can use those wrappers
    _let_names_through_conversions()


class SingleSeat(SeatedGames):
    """The caller has one seat in each game, or several seats of one team."""

    def set_opponents(self, opponents: Opponents, check: Check = lambda bots: None) -> None:
        if seats_the_caller(opponents) and not self.ruleset.cooperative:
            raise InputError(
                f"opponents={SELF!r} is for co-op and solo, where all are paid alike; "
                "for self-play among rivals, use agents.batch"
            )
        super().set_opponents(opponents, check)

    def statuses(self, rows: Array) -> Array:
        return self.pool.states["status"][rows, self.seats[rows]]

    def rewards(self, rows: Array) -> Array:
        """Return the learner's rewards in games that have ended for it."""
        returns = self.pool.states["returns"][rows, : self.ruleset.num_players]
        played = self._seating.bot_at[rows] == CALLER
        # All the learner's seats are paid alike, but for the -1 of a forfeit.
        return np.where(played, returns, np.inf).min(axis=1)

    def observe(self, rows: Array) -> Array:
        """Observe from the seat that is to decide or, after the end, from the learner's own."""
        ended = self.statuses(rows) != Status.PLAYING
        seats = np.where(ended, self.seats[rows], self.pool.states["seat"][rows])
        return self.pool.observe(rows, seats)

    def info(self, row: int) -> Data:
        seat, state = int(self.seats[row]), self.pool.states[row]
        seed = self.game_seeds[row]
        info: Data = {"seat": seat, "game_seed": seed if self._seed > LARGE_SEED else int(seed)}
        info["opponents"] = tuple(self.labels(row).tolist())
        if state.status[seat] == Status.PLAYING:  # recorders need the same keys at every step
            return info | self.ruleset.blank_info
        return info | self.ruleset.final_info(state, seat)

    def no_actions(self) -> Array:
        """Return the `action_mask` of a game that has ended."""
        return np.zeros(self.num_actions, np.int8)

    def sight(self, row: int) -> tuple[Data, list[Data]]:
        """Return the table as the learner sees it, and the latest events: what is drawn."""
        pool, ruleset, rows, events = self.pool, self.ruleset, np.array([row]), []
        seen = ruleset.concealed(pool.states, rows, self.seats[rows])[0]
        if pool.keeps_events:
            start = max(int(pool.logs["count"][row]) - RECENT, 0)
            events = [ruleset.event(numbers) for numbers in events_since(pool.logs, row, start)]
        return ruleset.table(seen, int(self.seats[row])), events


class WithState:
    """Gives a single-seat environment the layout and the space of its `state()`."""

    _games: SingleSeat

    @property
    def state_fields(self) -> Fields:
        return self._games.ruleset.state_fields

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of one game's state."""
        return unit_box(self.state_fields.size)


class WithPictures:
    """Lets an environment of many games render each of them. A window shows only the first."""

    _games: SingleSeat
    _renderer: Renderer | None = None
    render_mode: str | None = None

    def _start_rendering(self, render_mode: str | None) -> None:
        self.render_mode, self._renderer = render_mode, Renderer(self._games.ruleset, render_mode)
        if render_mode is not None:
            self._games.pool.keep_events()

    def _frames(self, rows: Iterable[int]) -> list[Any]:
        renderer = self._renderer or Renderer(self._games.ruleset, None)
        shown = [0] if self.render_mode in (None, "human") else rows
        return [renderer.render(*self._games.sight(row), METADATA["render_fps"]) for row in shown]

    def _stop_rendering(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
