"""Shares a network's work among a CPU's cores, by splitting its rows into shards.

The shards are the same for any number of threads, and so are the results.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from agents.nn.policies.network import Output
from train.runs.machine import in_threads

SHARD_ROWS = 1024
"""A smaller shard would spend too much of its time in Python, where threads take turns."""


def _in_shards(
    function: Callable[..., Any], threads: int, rows: int, *tensors: Tensor
) -> list[Any]:
    shards = (each.tensor_split(max(len(each) // rows, 1)) for each in tensors)
    return in_threads([partial(function, *shard) for shard in zip(*shards, strict=True)], threads)


def sharded_policy(policy: Callable[..., Output], threads: int) -> Callable[..., Output]:
    """With gradients, a call is part of a shard already."""
    playing = torch.no_grad()(policy)

    def sharded(*inputs: Tensor) -> Output:
        if torch.is_grad_enabled():
            return policy(*inputs)
        outputs = _in_shards(playing, threads, SHARD_ROWS // 2, *inputs)
        return Output(*map(torch.cat, zip(*outputs, strict=True)))

    return sharded


def sharded_gradients(gradients: Callable[..., Any], threads: int) -> Callable[..., Any]:
    """A loss is a mean over decisions, so its gradient is the mean of those of even shards."""

    def sharded(*inputs: Tensor) -> Any:
        of_shards, metrics = zip(*_in_shards(gradients, threads, SHARD_ROWS, *inputs), strict=True)
        means = [*map(_mean, zip(*of_shards, strict=True))]
        return means, {name: _mean([each[name] for each in metrics]) for name in metrics[0]}

    return sharded


def _mean(terms: Any) -> Tensor | None:
    """A parameter that the tables of a run do not use has no gradient."""
    return None if terms[0] is None else sum(terms[1:], terms[0]) / len(terms)
