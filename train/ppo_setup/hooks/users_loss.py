"""Puts a user's function or class behind the `AuxiliaryLoss` hook, and checks what it returns."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.envs.batch import SeatedStep
from agents.nn.checks import checked_tensor, refuse_instance
from agents.nn.spec import Spec
from agents.user_code.running import blaming, fault
from tabletop.errors import shown
from tabletop.jit import Array
from train.ppo_setup.hooks.base import AuxiliaryLoss, Games
from train.ppo_setup.rollout import Minibatch, Rollout


class UsersLoss(AuxiliaryLoss):
    """A class is made with the spec. Any method of `AuxiliaryLoss` that it has is called."""

    name = "loss"

    def __init__(self, given: Callable[..., Any], spec: Spec) -> None:
        super().__init__()
        refuse_instance(given)
        is_class = inspect.isclass(given)
        with blaming(given):
            self.inner: Any = given(spec) if is_class else given
        self.optimizer = getattr(self.inner, "optimizer", None)
        if isinstance(rng := getattr(self.inner, "rng", None), np.random.Generator):
            self.rng = rng

    def _call(self, method: str, *arguments: Any) -> Any:
        if not hasattr(self.inner, method):
            return None
        with blaming(function := getattr(self.inner, method)):
            return function(*arguments)

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._call("before_rollout", rollout, progress)

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        returned = self._call("collect", games, actions.copy())
        if returned is not None and not isinstance(returned, dict):
            found = type(returned).__name__
            raise fault(self.inner.collect, f"must return a dict of arrays, not {found}")
        return {name: self._row(name, a, games.size) for name, a in (returned or {}).items()}

    def _row(self, name: str, value: Any, size: int) -> Array:
        """Check one collected array. Floats become float32, as the network's are."""
        with blaming(self.inner.collect):
            array = torch.as_tensor(value).detach().cpu()
        shape = self._shapes.setdefault(name, (size, *array.shape[1:]))
        checked = checked_tensor(self.inner.collect, repr(name), array, shape)
        return (checked if array.is_floating_point() else array).numpy()

    def after_step(self, games: Games, step: SeatedStep) -> None:
        self._call("after_step", games, step)

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        self._call("after_rollout", rollout, progress)

    def forward(self, batch: Minibatch) -> Tensor:
        with blaming(self.inner):
            loss = self.inner(batch)
            batch.metrics.update(
                {k: torch.as_tensor(v).reshape(()) for k, v in batch.metrics.items()}
            )
        if isinstance(loss, int | float):
            loss = batch.values.new_tensor(loss)
        batch.metrics["auxiliary_loss"] = loss = checked_tensor(self.inner, "a loss", loss, ())
        return loss

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        metrics = self._call("after_update", rng) or {}
        try:
            return {str(name): float(value) for name, value in metrics.items()}
        except (AttributeError, TypeError, ValueError, RuntimeError):
            problem = f"must return a dict of numbers, not {shown(metrics)}"
            raise fault(self.inner.after_update, problem) from None
