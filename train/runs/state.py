"""Splits a learner's nested state into tensors and JSON, and joins it again."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from tabletop.errors import InputError


def split(state: Any, tensors: dict[str, Tensor], path: str = "") -> Any:
    """Put copies of the tensors into `tensors`, named by their paths. Return the rest as JSON."""
    if isinstance(state, dict) and all(isinstance(key, str | int) for key in state):
        return {"dict": [[k, split(each, tensors, f"{path}/{k}")] for k, each in state.items()]}
    if isinstance(state, list | tuple):
        items = [split(each, tensors, f"{path}/{n}") for n, each in enumerate(state)]
        return {"list" if isinstance(state, list) else "tuple": items}
    name = path[1:] if path[1:] not in tensors else f"{path[1:]}#{len(tensors)}"
    if isinstance(state, Tensor):
        tensors[name] = state.detach().to("cpu", copy=True)
        return {"tensor": name}
    if isinstance(state, np.ndarray) and state.dtype.kind in "biuf":
        tensors[name] = torch.from_numpy(state.copy())
        return {"array": name}
    state = state.item() if isinstance(state, np.generic) else state
    if state is None or isinstance(state, str | int | float):
        return state
    raise InputError(f"{path[1:]} is a {type(state).__name__}")


def joined(layout: Any, tensors: dict[str, Tensor]) -> Any:
    if not isinstance(layout, dict):
        return layout
    [(kind, content)] = layout.items()
    if kind == "dict":
        return {key: joined(each, tensors) for key, each in content}
    if kind in ("list", "tuple"):
        items = [joined(each, tensors) for each in content]
        return items if kind == "list" else tuple(items)
    return tensors[content] if kind == "tensor" else tensors[content].numpy()
