"""Checks on a user's modules, and on the tensors that they return."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from agents.user_code.running import fault
from tabletop.play.pool import Pool
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset


def refuse_instance(plugin: Any) -> None:
    """Each run makes its own modules, from its own seed."""
    if isinstance(plugin, nn.Module):
        raise fault(plugin, "must be given as its class, not as an instance")


def checked_tensor(culprit: Any, name: str, value: Any, shape: tuple[int, ...]) -> Tensor:
    """Return a result of the user's code as float32, or refuse a wrong shape or a NaN."""
    expected = f"must return {name} of shape {tuple(shape)}"
    if not isinstance(value, Tensor):
        raise fault(culprit, f"{expected} as a tensor, not {type(value).__name__}")
    if value.shape != shape:
        raise fault(culprit, f"{expected}, not {tuple(value.shape)}")
    if not (value := value.float()).isfinite().all():
        found = "NaN" if value.isnan().any() else "infinity"
        raise fault(culprit, f"{expected} in finite numbers, not {found}")
    return value


def real_positions(ruleset: Ruleset, count: int = 64) -> Views:
    """Return decisions from games of random play, each a little further on than the last."""
    pool, rng = Pool.empty(ruleset, count, events=True), np.random.default_rng(0)
    pool.deal(pool.all_rows, np.arange(count, dtype=np.uint64))
    for first in range(1, count):
        rows = pool.all_rows[first:]
        masks = pool.masks(rows)
        pool.step(rows, (rng.random(masks.shape) * masks).argmax(1))
        ended = rows[pool.states["playing"][rows] == 0]
        pool.deal(ended, ended.astype(np.uint64))
    return pool.views(pool.all_rows)
