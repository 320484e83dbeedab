"""CUDA graphs. A small network's kernels take less time than Python needs to launch them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves


@dataclass
class _Call:
    arguments: list[Any]
    result: Any
    graph: torch.cuda.CUDAGraph | None = None


class Replayed:
    """Runs a function once as it is, and from then on as a graph of the kernels that it launched.

    So the function must launch the same kernels whenever its tensors have the same shapes and its
    other arguments are the same. Any other tensor that it reads must stay at its address. Every
    such call returns the same tensors, overwritten.
    """

    def __init__(self, function: Callable[..., Any], device: torch.device) -> None:
        self._function, self._device = function, device
        self._calls: dict[tuple[Any, ...], _Call] = {}

    def __call__(self, *arguments: Any) -> Any:
        key = tuple(each.shape if isinstance(each, Tensor) else each for each in arguments)
        if (call := self._calls.get(key)) is None:
            own = [each.clone() if isinstance(each, Tensor) else each for each in arguments]
            self._calls[key] = call = _Call(own, self._function(*own))
            return call.result
        _copy(arguments, call.arguments)
        with torch.cuda.device(self._device):
            if call.graph is None:
                call.graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(call.graph, stream=torch.cuda.Stream()):
                    _copy(self._function(*call.arguments), call.result)
            call.graph.replay()
        return call.result


def _copy(source: Any, target: Any) -> None:
    old, new = (
        [t for t in tree_leaves(each) if isinstance(t, Tensor)] for each in (source, target)
    )
    if old:
        torch._foreach_copy_(new, old)
