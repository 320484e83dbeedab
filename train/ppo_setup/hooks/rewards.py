"""The hooks behind a user's reward function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.envs.batch import SeatedStep
from agents.nn.checks import checked_tensor
from agents.nn.spec import Spec
from agents.user_code.running import blaming
from tabletop.jit import Array
from train.opponents.mix import Mix
from train.ppo_setup.hooks.base import Games, Hook
from train.ppo_setup.rollout import NO_STEP, Rollout


@dataclass(frozen=True)
class Transitions:
    """A reward function gets B decisions at once, as tensors on the CPU that it must not change."""

    observations: Tensor
    """(B, F): what the seat saw when it decided."""
    actions: Tensor
    """(B,) int64."""
    next_observations: Tensor
    """(B, F): what the same seat saw at its next decision, or at its game's end."""
    rewards: Tensor
    """(B,): what the game paid it in between, which is 0 until the end."""
    dones: Tensor
    """(B,) bool: the game ended for that seat."""
    spec: Spec


class NextObservations(Hook):
    """Records each decision's next observation, for the user's reward and loss."""

    def __init__(self, games: Mix) -> None:
        self._games = games

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        games, length = self._games, len(rollout.actions)
        self._following = np.empty((length, games.size, games.spec.observation_size), np.float32)
        self._trajectory_of, self._step = rollout.trajectory_of.cpu().numpy(), 0
        self._seats = np.empty((length, games.size), np.int64)
        self._open_steps = np.full((games.size, games.num_players), NO_STEP)
        """(N, trajectories): the step of each unpaid trajectory's latest decision."""

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        rows, seats = np.arange(games.size), games.seats()
        self._close(rows, seats)
        self._seats[self._step] = seats
        self._open_steps[rows, self._trajectory_of[seats]] = self._step
        self._step += 1
        return {}

    def after_step(self, games: Games, step: SeatedStep) -> None:
        self._close(*np.nonzero(step.seat_done))

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        self._close(*np.nonzero(self._open_steps != NO_STEP))
        rollout.extras["next_observations"] = torch.from_numpy(self._following)

    def _close(self, rows: Array, seats: Array) -> None:
        """Record what follows the open decision, if any, in each of these seats' trajectories."""
        trajectories = rows, self._trajectory_of[seats]
        steps = self._open_steps[trajectories]
        at = steps[steps != NO_STEP], rows[steps != NO_STEP]
        self._following[at] = self._games.last_seen(at[1], self._seats[at])
        self._open_steps[trajectories] = NO_STEP


class RewardFunction(Hook):
    """Replaces the game's rewards with those of a user's function."""

    def __init__(self, function: Callable[[Transitions], Any], spec: Spec) -> None:
        self._function, self._spec = function, spec

    @torch.no_grad()
    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        following = rollout.extras["next_observations"]
        tensors = rollout.observations, rollout.actions, following, rollout.rewards, rollout.dones
        flat: list[Any] = [each.flatten(0, 1).cpu() for each in tensors]
        with blaming(self._function):
            rewards = self._function(Transitions(*flat, spec=self._spec))  # type: ignore[misc]
            if isinstance(rewards, np.ndarray):
                rewards = torch.from_numpy(rewards.copy())
        rewards = checked_tensor(self._function, "rewards", rewards, (rollout.rewards.numel(),))
        rollout.rewards[:] = rewards.reshape(rollout.rewards.shape).clone()
