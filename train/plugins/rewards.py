"""The hooks behind a user's reward function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.envs.batch import SeatedStep
from agents.nn.network import checked_tensor
from agents.nn.spec import Spec
from agents.user_code.running import blaming
from tabletop.jit import Array
from train.opponents.mix import Mix
from train.plugins.hooks import NO_STEP, Games, Hook, Rollout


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
        self._rollout = rollout
        rollout.extras["next_observations"] = np.empty_like(rollout.observations)

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        self._record(self._rollout.games, self._games.seats())
        return {}

    def after_step(self, games: Games, step: SeatedStep) -> None:
        self._record(*np.nonzero(step.seat_done))

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        self._record(*np.nonzero(rollout.open_steps != NO_STEP))

    def _record(self, rows: Array, seats: Array) -> None:
        """Record what follows the open decision, if any, in each of these seats' trajectories."""
        rollout = self._rollout
        steps = rollout.open_steps[rows, rollout.trajectory_of[seats]]
        at = steps[steps != NO_STEP], rows[steps != NO_STEP]
        rollout.extras["next_observations"][at] = self._games.last_seen(at[1], rollout.seats[at])


class RewardFunction(Hook):
    """Replaces the game's rewards with those of a user's function."""

    def __init__(self, function: Callable[[Transitions], Any], spec: Spec) -> None:
        self._function, self._spec = function, spec

    @torch.no_grad()
    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        following = rollout.extras["next_observations"]
        arrays = rollout.observations, rollout.actions, following, rollout.rewards, rollout.dones
        flat: list[Any] = [torch.from_numpy(array).flatten(0, 1) for array in arrays]
        with blaming(self._function):
            rewards = self._function(Transitions(*flat, spec=self._spec))  # type: ignore[misc]
            if isinstance(rewards, np.ndarray):
                rewards = torch.from_numpy(rewards.copy())
        rewards = checked_tensor(self._function, "rewards", rewards, (rollout.rewards.size,))
        rollout.rewards[:] = rewards.cpu().numpy().reshape(rollout.rewards.shape)
