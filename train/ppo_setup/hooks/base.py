"""How anything joins PPO. Hooks play with the games as arrays, and see the rollout as tensors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.envs.batch import SeatedStep
from agents.nn.spec import Spec
from tabletop.jit import Array
from tabletop.play.tensors import TensorStep
from train.opponents.mix import Mix
from train.ppo_setup.rollout import Rollout

Games = Mix
"""Hooks are shown these N games. docs/training.md says what they may ask of them."""


class Hook:
    """PPO calls these methods in this order. A checkpoint keeps `state_dict()` under `name`."""

    name = ""
    rng: np.random.Generator | None = None
    """A checkpoint keeps this generator's state too."""

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        """The rollout is about to be filled."""

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        """The actions are about to be played. Return arrays with one row for each game."""
        return {}

    def after_step(self, games: Games, step: SeatedStep) -> None:
        """The actions were played, and the bots have answered."""

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        """The rollout's rewards may still be changed: the advantages come next."""

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        """The network was updated. Return any metrics to log."""
        return {}

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        """A checkpoint keeps the state of each under its name."""
        return {}

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> Any:
        """Take back what `state_dict` gave."""


class AuxiliaryLoss(nn.Module, Hook):
    """A term that is added to PPO's loss. Its parameters are trained and saved with the network's.

    A subclass defines `forward(batch)`, which returns a scalar with its weight already applied.
    """

    optimizer: torch.optim.Optimizer | None = None
    """A loss that sets this trains its parameters itself. Its learning rate follows the run's."""

    def __init__(self, spec: Spec | None = None) -> None:
        super().__init__()

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        return {f"{self.name}_adam": self.optimizer} if self.optimizer else {}


class Hooks:
    """Calls all the hooks of a run, and steps its games on tensors with the hooks looking on."""

    def __init__(self, hooks: list[Hook], games: Mix, device: torch.device) -> None:
        self.each, self._games, self._device = hooks, games, device

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        self._rollout, self._step = rollout, 0
        rollout.clear_for_hooks()
        for hook in self.each:
            hook.before_rollout(rollout, progress)

    def look(self) -> TensorStep:
        return self._as_tensors(self._games.look())

    def step(self, actions: Tensor) -> TensorStep:
        played = actions.cpu().numpy()
        for hook in self.each:
            for name, array in hook.collect(self._games, played).items():
                self._rollout.add_extra(self._step, name, torch.from_numpy(array))
        self._step += 1
        step = self._games.step(played)
        for hook in self.each:
            hook.after_step(self._games, step)
        return self._as_tensors(step)

    def _as_tensors(self, step: SeatedStep) -> TensorStep:
        arrays = (getattr(step, name) for name in TensorStep._fields)
        return TensorStep(*(torch.from_numpy(array).to(self._device) for array in arrays))

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        for hook in self.each:
            hook.after_rollout(rollout, progress)
            rollout.extras = {name: self._tensor(each) for name, each in rollout.extras.items()}
            rollout.advantages = self._tensor(rollout.advantages)
            rollout.returns = self._tensor(rollout.returns)

    def _tensor(self, values: Any) -> Any:
        """A hook may give arrays."""
        return None if values is None else torch.as_tensor(values, device=self._device)

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        metrics = dict(self._rollout.metrics)
        for hook in self.each:
            metrics |= hook.after_update(rng)
        return metrics
