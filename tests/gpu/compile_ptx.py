"""Compiles each kernel of a game for a GPU, with none at hand: python -m tests.gpu.compile_ptx GAME

The batches are those of users, on tensors of the CPU. Each launch compiles, and runs nothing.
"""

import sys
from types import SimpleNamespace

import numpy as np
import torch

import agents
from agents.envs.tensors import GpuSeatedBatch
from agents.registry import entry_for
from agents.settings import game_named
from tabletop.play import cuda
from tabletop.play.batch import Batch
from tabletop.play.gpu_batch import GpuBatch

H100, CPU = (9, 0), torch.device("cpu")


def compile_in_place_of_launch(kernel, device, count, *arguments):
    from numba import cuda as numba_cuda
    from numba.cuda.typing.typeof import typeof

    types = typeof(count), typeof(cuda._as_arrays(arguments))
    ptx, _ = numba_cuda.compile_ptx(kernel.function, types, cc=H100)
    assert ".visible .entry" in ptx
    print(kernel.function.__qualname__, len(ptx), flush=True)
    return ptx


def host_array(tensor, shape, dtype):
    return tensor.numpy().reshape(-1).view(dtype).reshape(shape)


def launch_every_kernel(name):
    entry, actions = entry_for(name), np.zeros(2, np.int64)
    ruleset = entry.game.ruleset_type.create()
    whole_offers = ruleset.macros is not None
    bare = GpuBatch(Batch(ruleset, 2, 0, True, False, 1, None, whole_offers), CPU)
    bare.reset(), bare.step(actions), bare.observe(0), bare.state()
    for opponents in [entry.reference_bots] if whole_offers else [entry.reference_bots, "self"]:
        seated = GpuSeatedBatch(agents.batch(name, 2, opponents, 0), CPU)
        seated.reset(), seated.step(actions)


if __name__ == "__main__":
    from numba.cuda import dispatcher

    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=H100)
    cuda.CudaKernel.__call__, cuda._array = compile_in_place_of_launch, host_array
    for name in sys.argv[1:]:
        launch_every_kernel(game_named(name))
