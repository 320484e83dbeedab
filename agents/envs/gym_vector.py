"""One seat of many games as a native Gymnasium `VectorEnv`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from agents.envs.core import Opponents
from agents.envs.single_seat import SingleSeat, WithPictures, WithState
from agents.registry import ruleset_for
from tabletop.aec import unit_box
from tabletop.errors import InputError, unknown
from tabletop.jit import Array
from tabletop.play.batch import MAX_GAMES
from tabletop.play.pool import whole_numbers
from tabletop.play.rendering import METADATA
from tabletop.rng import checked_seed
from tabletop.ruleset import Data
from tabletop.schema import checked_whole
from tabletop.state import Status

MODES = {mode.value: mode for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)}


class SeatVectorEnv(WithState, WithPictures, VectorEnv[Array, Array, Array]):
    """`gymnasium.make_vec` gives this. Its `info` has the keys of `seat_env`'s, stacked."""

    _step_limit: int | None = None

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        opponents: Opponents = "heuristic",
        seat: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        whole_offers: bool = False,
        **options: Any,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        if not isinstance(mode, str) or mode not in MODES:
            raise InputError(unknown("autoreset_mode", mode, MODES))
        ruleset = ruleset_for(game, options)
        self.num_envs = checked_whole(num_envs, 1, MAX_GAMES, "num_envs")
        self._games = SingleSeat(ruleset, self.num_envs, opponents, seat, None, whole_offers)
        self.metadata = METADATA | {"autoreset_mode": MODES[mode]}
        self.observation_fields = ruleset.observation_fields
        self.single_observation_space = unit_box(self.observation_fields.size)
        self.single_action_space = gymnasium.spaces.Discrete(self._games.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rows = self._games.pool.all_rows
        self._ended: Array | None = None
        self._start_rendering(render_mode)
        if max_episode_steps not in (None, -1):  # as in `gymnasium.make`, -1 means no limit
            self._step_limit = checked_whole(max_episode_steps, 1, 2**62, "max_episode_steps")
            self._lengths = np.zeros(self.num_envs, np.int64)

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
        self._games.deal(self._rows, position=self._games.ruleset.position_in(options))
        self._ended = np.zeros(self.num_envs, np.bool_)
        if self._step_limit:
            self._lengths[:] = 0
        if self.render_mode == "human":
            self.render()
        return self._games.observe(self._rows), self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Data]:
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset() to start the games")
        games, playing = self._games, self._rows[~self._ended]
        ended = games.step(whole_numbers(actions, "actions", self.num_envs)[playing], playing)
        games.deal(self._rows[self._ended])
        rewards, statuses = np.zeros(self.num_envs), games.statuses(self._rows)
        rewards[ended] = games.rewards(ended)
        terminated, truncated = statuses == Status.TERMINATED, statuses == Status.TRUNCATED
        if self._step_limit:
            self._lengths[playing] += 1
            truncated |= (self._lengths >= self._step_limit) & ~terminated
            self._lengths[terminated | truncated] = 0
        self._ended = terminated | truncated
        finals: Data = {}
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            for row in (ended := np.flatnonzero(self._ended)).tolist():
                last = {
                    "final_obs": games.observe(np.array([row]))[0],
                    "final_info": games.info(row) | {"action_mask": games.no_actions()},
                }
                finals = self._add_info(finals, last, row)
            games.deal(ended)
            self._ended[:] = False
        if self.render_mode == "human":
            self.render()
        return games.observe(self._rows), rewards, terminated, truncated, finals | self._info()

    def action_masks(self) -> Array:
        """Return (N, A) bools. A row that has ended ignores its next action, so it allows all."""
        masks = self._games.masks(self._rows)
        masks[slice(None) if self._ended is None else self._ended] = True
        return masks

    def render(self) -> tuple[Any, ...] | None:
        """Return each table as its learner sees it."""
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset() to start the games")
        frames = self._frames(range(self.num_envs))
        return None if self.render_mode in (None, "human") else tuple(frames)

    def close_extras(self, **_: Any) -> None:
        self._stop_rendering()

    def state(self) -> Array:
        """Return (N, S): each whole table in absolute seat order, secrets included."""
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset() to start the games")
        return self._games.pool.overviews()

    def _info(self) -> Data:
        games = self._games
        info: Data = {
            "action_mask": self.action_masks().view(np.int8),
            "seat": games.seats.copy(),
            "game_seed": games.game_seeds.astype(np.int64),
            "opponents": games.labels(self._rows),
        }
        over, blanks = games.statuses(self._rows) != Status.PLAYING, games.ruleset.blank_info
        for key, blank in blanks.items():
            kind = type(blank) if isinstance(blank, int | float) else object
            info[key] = np.full(self.num_envs, blank, kind)
        for row in np.flatnonzero(over).tolist():
            last = games.info(row)
            for key in blanks:
                info[key][row] = last[key]
        return info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
