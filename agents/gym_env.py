"""One seat of a game as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from agents.single_seat import Opponents, SingleSeat
from tabletop.aec import RENDER_MODES, checked_render_mode, unit_box
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.rng import checked_seed
from tabletop.ruleset import FIRST_ROW, Data, Ruleset, as_action
from tabletop.state import Status


class SeatEnv(gymnasium.Env[Array, Any]):
    metadata = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012

    def __init__(
        self, ruleset: Ruleset, opponents: Opponents, seat: int | None, render_mode: str | None
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.observation_fields = ruleset.observation_fields
        self.observation_space = unit_box(self.observation_fields.size)
        self.action_space = gymnasium.spaces.Discrete(ruleset.num_actions)
        self._games = SingleSeat(ruleset, 1, opponents, seat, None)
        self._in_play = False

    def set_opponents(self, opponents: Opponents) -> None:
        """Applies from the next game."""
        self._games.set_opponents(opponents)

    def reset(self, *, seed: int | None = None, options: Data | None = None) -> tuple[Array, Data]:
        """Deal the game of `seed`, or the next if that ends before the learner's first decision."""
        if options and "position" in options:
            raise InputError("seat_env cannot start from a position; env() and Game can")
        seeds = None
        if seed is not None:
            seed = checked_seed(seed)
            self._games.reseed(seed)
            seeds = np.array([seed], np.uint64)
        super().reset(seed=seed)
        self._games.deal(FIRST_ROW, seeds)
        self._in_play = True
        return self._games.observe(FIRST_ROW)[0], self._games.info(0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Data]:
        if not self._in_play:
            raise gymnasium.error.ResetNeeded("call reset() to start a game")
        games = self._games
        self._in_play = not len(
            games.step(np.array([max(min(as_action(action), 2**62), -(2**62))]))
        )
        status = int(games.statuses(FIRST_ROW)[0])
        reward = 0.0 if self._in_play else float(games.rewards(FIRST_ROW)[0])
        ending = status == Status.TERMINATED, status == Status.TRUNCATED
        return games.observe(FIRST_ROW)[0], reward, *ending, games.info(0)

    def action_masks(self) -> Array:
        """(A,) bool; all false once the game has ended for the learner."""
        return self._games.pool.masks(FIRST_ROW)[0] & self._in_play

    def render(self) -> Any:
        """The table as the learner sees it."""
        if self.render_mode is None:
            return None
        ruleset, seats = self._games.ruleset, self._games.seats
        seen = ruleset.concealed(self._games.pool.states, FIRST_ROW, seats)
        return ruleset.as_text(ruleset.table(seen[0], int(seats[0])))
