"""One seat of many games as a native Stable-Baselines3 `VecEnv`."""

import itertools
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from agents.envs.core import Opponents
from agents.envs.single_seat import SingleSeat, WithPictures, WithState
from tabletop.aec import unit_box
from tabletop.errors import InputError, unknown
from tabletop.jit import Array
from tabletop.play.batch import MAX_GAMES
from tabletop.play.pool import whole_numbers
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole
from tabletop.state import Status


class SeatVecEnv(WithState, WithPictures, VecEnv):
    def __init__(
        self,
        ruleset: Ruleset,
        size: int,
        opponents: Opponents,
        seat: int | None,
        seed: int | None,
        render_mode: str | None = None,
        whole_offers: bool = False,
    ) -> None:
        size = checked_whole(size, 1, MAX_GAMES, "num_envs")
        self.games = SingleSeat(ruleset, size, opponents, seat, seed, whole_offers)
        self.observation_fields = ruleset.observation_fields
        self._rows = self.games.pool.all_rows
        self._lengths = np.zeros(size, np.int64)
        self._next_seed: int | None = None
        self._started = False
        self._start_rendering(render_mode)
        observations = unit_box(self.observation_fields.size)
        super().__init__(size, observations, spaces.Discrete(self.games.num_actions))

    @property
    def _games(self) -> SingleSeat:  # type: ignore[override]
        return self.games  # released pickles have this name

    def set_opponents(self, opponents: Opponents) -> None:
        """The new opponents apply to each row from its next game."""
        self.games.set_opponents(opponents)

    def seed(self, seed: int | None = None) -> list[int]:
        """The seed applies at the next reset. One seed opens the streams of all rows."""
        self._next_seed = checked_seed(seed)
        return [self._next_seed] * self.num_envs

    def set_options(self, options: list[Data] | Data | None = None) -> None:
        """A `position` applies at the next reset, to all rows or to each. No other option does."""
        for each in options if isinstance(options, list) else [options]:
            for key in each or {}:
                if key != "position":
                    raise InputError(unknown("reset option", key, ["position"]))
        if isinstance(options, list) and len(options) != self.num_envs:
            raise InputError(f"set_options got {len(options)} entries for {self.num_envs} rows")
        super().set_options(options)

    def reset(self) -> Array:
        """Deal every row anew, from the `position` that `set_options` gave it, if any."""
        if self._next_seed is not None:
            self.games.reseed(self._next_seed)
            self._next_seed = None
        positions = [(options or {}).get("position") for options in self._options]
        self._reset_options()
        for position, rows in itertools.groupby(self._rows, lambda row: positions[row]):
            self.games.deal(np.array(list(rows)), position=position)
        self._lengths[:] = 0
        self._started = True
        self.reset_infos = self.reset_infos.copy()
        self._describe(self._rows)
        return self.games.observe(self._rows)

    def step_async(self, actions: Array) -> None:
        if not self._started:
            raise RuntimeError("call reset() before step()")
        self._actions = whole_numbers(actions, "actions", self.num_envs)

    def step_wait(self) -> tuple[Array, Array, Array, list[Data]]:
        games = self.games
        ended = games.step(self._actions)
        self._lengths += 1
        rewards, dones = np.zeros(self.num_envs, np.float32), np.zeros(self.num_envs, np.bool_)
        rewards[ended], dones[ended] = games.rewards(ended), True
        masks = self.action_masks().view(np.int8)
        infos = [
            {**info, "action_mask": mask}
            for info, mask in zip(self.reset_infos, masks, strict=True)
        ]
        endings = zip(ended.tolist(), games.observe(ended), games.statuses(ended), strict=True)
        for row, observation, status in endings:
            infos[row] = games.info(row) | {
                "action_mask": games.no_actions(),
                "terminal_observation": observation,
                "TimeLimit.truncated": bool(status == Status.TRUNCATED),
                "episode": {"r": float(rewards[row]), "l": int(self._lengths[row])},
            }
        self._lengths[ended] = 0
        games.deal(ended)
        self._describe(ended)
        return games.observe(self._rows), rewards, dones, infos

    def _describe(self, dealt: Array) -> None:
        for row, mask in zip(dealt.tolist(), self.games.masks(dealt).view(np.int8), strict=True):
            self.reset_infos[row] = self.games.info(row) | {"action_mask": mask}

    def action_masks(self) -> Array:
        """Return (N, A) bools."""
        return self.games.masks(self._rows)

    def state(self) -> Array:
        """Return (N, S): each whole table in absolute seat order, secrets included."""
        if not self._started:
            raise RuntimeError("call reset() before state()")
        return self.games.pool.overviews()

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """The rows are not separate environments, so a method runs once, for all of them."""
        rows = list(self._get_indices(indices))
        if method_name == "render":
            return (
                self._frames(rows) if self.render_mode != "human" else self._frames([0]) * len(rows)
            )
        by_row = method_name in ("action_masks", "state")
        if not by_row:
            self._refuse_some(rows, method_name)
        result = getattr(self, method_name)(*arguments, **keywords)
        return [result[row] if by_row else result for row in rows]

    def _refuse_some(self, rows: list[int], name: str) -> None:
        if sorted({self._rows[row] for row in rows}) != self._rows.tolist():
            raise InputError(f"{name} applies to all rows of a vec_env at once; leave indices out")

    def get_images(self) -> list[Any]:
        return self._frames(range(self.num_envs))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._refuse_some(list(self._get_indices(indices)), attr_name)
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._stop_rendering()
