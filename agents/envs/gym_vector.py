"""One seat of many games as a native Gymnasium `VectorEnv`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from agents.envs.core import Opponents
from agents.envs.single_seat import SingleSeat, WithState
from agents.registry import ruleset_for
from tabletop.aec import unit_box
from tabletop.batch import MAX_GAMES
from tabletop.errors import InputError, unknown
from tabletop.jit import Array
from tabletop.pool import whole_numbers
from tabletop.rng import checked_seed
from tabletop.ruleset import Data
from tabletop.schema import checked_whole
from tabletop.state import Status

MODES = {mode.value: mode for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)}


class SeatVectorEnv(WithState, VectorEnv[Array, Array, Array]):
    """`gymnasium.make_vec` gives this. Its `info` has the keys of `seat_env`'s, stacked."""

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        opponents: Opponents = "heuristic",
        seat: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        if not isinstance(mode, str) or mode not in MODES:
            raise InputError(unknown("autoreset_mode", mode, MODES))
        ruleset = ruleset_for(game, options)
        self.num_envs = checked_whole(num_envs, 1, MAX_GAMES, "num_envs")
        self.metadata = {"autoreset_mode": MODES[mode], "render_modes": []}
        self.observation_fields = ruleset.observation_fields
        self.single_observation_space = unit_box(self.observation_fields.size)
        self.single_action_space = gymnasium.spaces.Discrete(ruleset.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._games = SingleSeat(ruleset, self.num_envs, opponents, seat, None)
        self._rows = self._games.pool.all_rows
        self._ended: Array | None = None

    def set_opponents(self, opponents: Opponents) -> None:
        """The new opponents apply to each row from its next game."""
        self._games.set_opponents(opponents)

    def reset(self, *, seed: int | None = None, options: Data | None = None) -> tuple[Array, Data]:
        """One seed opens the streams of all rows. `options` may hold a `position` for them all."""
        if "reset_mask" in (options := options or {}):
            raise InputError("the vector environment does not take a reset_mask")
        if seed is not None:
            seed = checked_seed(seed)
            self._games.reseed(seed)
        super().reset(seed=seed)
        self._games.deal(self._rows, position=options.get("position"))
        self._ended = np.zeros(self.num_envs, np.bool_)
        return self._games.observe(self._rows), self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Data]:
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset() to start the games")
        games, playing = self._games, self._rows[~self._ended]
        ended = games.step(whole_numbers(actions, "actions", self.num_envs)[playing], playing)
        games.deal(self._rows[self._ended])
        rewards, statuses = np.zeros(self.num_envs), games.statuses(self._rows)
        rewards[ended], self._ended = games.rewards(ended), statuses != Status.PLAYING
        info: Data = {}
        for row in ended.tolist():
            last = games.info(row)
            if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
                last = {"final_obs": games.observe(np.array([row]))[0], "final_info": last}
            info = self._add_info(info, last, row)
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            games.deal(ended)
            self._ended[:] = False
        endings = statuses == Status.TERMINATED, statuses == Status.TRUNCATED
        return games.observe(self._rows), rewards, *endings, info | self._info()

    def action_masks(self) -> Array:
        """Return (N, A) bools. A row that has ended ignores its next action, so it allows all."""
        masks = self._games.pool.masks(self._rows)
        masks[self._games.statuses(self._rows) != Status.PLAYING] = True
        return masks

    def state(self) -> Array:
        """Return (N, S): each whole table in absolute seat order, secrets included."""
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset() to start the games")
        return self._games.pool.overviews()

    def _info(self) -> Data:
        games = self._games
        info = {
            "action_mask": self.action_masks().view(np.int8),
            "seat": games.seats.copy(),
            "game_seed": games.game_seeds.astype(np.int64),
            "opponents": games.labels(self._rows),
        }
        return info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
