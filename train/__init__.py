"""Huerta's trainer. `ppo.py` is an algorithm, `Learner` is any other, and `learn` runs one."""

import importlib
from typing import TYPE_CHECKING, Any

from train.attackers import attack
from train.launch import learn
from train.runs.settings import Settings

if TYPE_CHECKING:
    from train.ppo_setup.hooks.base import AuxiliaryLoss
    from train.ppo_setup.hooks.rewards import Transitions
    from train.ppo_setup.rollout import Minibatch
    from train.runs.learner import Learner

__all__ = ["AuxiliaryLoss", "Learner", "Minibatch", "Settings", "Transitions", "attack", "learn"]

_NEED_TORCH = {
    "AuxiliaryLoss": "ppo_setup.hooks.base",
    "Minibatch": "ppo_setup.rollout",
    "Transitions": "ppo_setup.hooks.rewards",
    "Learner": "runs.learner",
}


def __getattr__(name: str) -> Any:
    """Torch takes seconds to import, so mistakes in the settings are caught before it is."""
    if name in _NEED_TORCH:
        return getattr(importlib.import_module(f"train.{_NEED_TORCH[name]}"), name)
    raise AttributeError(f"module 'train' has no attribute {name!r}")
