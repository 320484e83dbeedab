"""Huerta's trainer. `ppo.py` is the algorithm, and `learn` runs it from Python."""

import pkgutil
from typing import TYPE_CHECKING, Any

from train.attackers import attack
from train.launch import learn

if TYPE_CHECKING:
    from train.hooks import AuxiliaryLoss, Minibatch
    from train.rewards import Transitions

__all__ = ["AuxiliaryLoss", "Minibatch", "Transitions", "attack", "learn"]

_NEED_TORCH = {"AuxiliaryLoss": "hooks", "Minibatch": "hooks", "Transitions": "rewards"}


def __getattr__(name: str) -> Any:
    """Torch takes seconds to import, so mistakes in the settings are caught before it is."""
    if name not in _NEED_TORCH:
        raise AttributeError(f"module 'train' has no attribute {name!r}")
    return pkgutil.resolve_name(f"train.{_NEED_TORCH[name]}:{name}")
