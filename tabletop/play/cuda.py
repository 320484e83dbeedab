"""All that knows numba-cuda: it runs a compiled function on a GPU, with one thread for each row.

With `NUMBA_ENABLE_CUDASIM=1` the same launches run in plain Python, on tensors of the CPU.
"""

import contextlib
import functools
import hashlib
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tabletop.system.cache import announce_compiling, fingerprinted_files

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs what NumPy 2.5 has dropped

from numba import cuda  # noqa: E402

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)
THREADS = 64


class Typed(NamedTuple):
    """A tensor that a kernel is to see as a flat array of this type, such as a game's states."""

    tensor: Tensor
    dtype: np.dtype[Any]


class CudaKernel:
    """Calls `function(row, room, *arguments)` for each row.

    `room` is so many 64-bit words of the thread's own. The GPU interleaves those of neighbouring
    threads, so they read a field of their states together, which they cannot in a batch's rows.
    """

    def __init__(self, function: Callable[..., None], room: int, **variant: Any) -> None:
        """Functions from one factory differ by their `variant`, and each has a cache file."""

        def for_each_row(count: int, arguments: tuple[Any, ...]) -> None:
            row = cuda.grid(1)
            if row < count:
                function(row, cuda.local.array(room, np.int64), *arguments)

        name = hashlib.sha256(f"{function.__qualname__} {variant}".encode()).hexdigest()[:12]
        for_each_row.__qualname__ = f"{function.__name__}_{name}"
        self.function, self._dispatcher = for_each_row, cuda.jit(for_each_row)
        if not SIMULATED:
            with contextlib.suppress(RuntimeError):  # no folder is writable
                self._dispatcher._cache = _cache_type()(for_each_row)

    def __call__(self, device: torch.device, count: int, *arguments: Any) -> None:
        """Launch on torch's stream, so that nothing has to wait."""
        shape, arrays = (-(-count // THREADS), THREADS), _as_arrays(arguments)
        if SIMULATED:
            self._dispatcher[shape](count, arrays)
            return
        with torch.cuda.device(device), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")
            stream = _stream(torch.cuda.current_stream().cuda_stream)
            self._dispatcher[(*shape, stream)](count, arrays)


@functools.cache
def _stream(handle: int) -> Any:
    return cuda.external_stream(handle)


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Tensor):
        return _array(value, tuple(value.shape), _numpy_type(value.dtype))
    if isinstance(value, Typed):
        return _array(value.tensor, (value.tensor.nbytes // value.dtype.itemsize,), value.dtype)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_as_arrays, value))
    return value


@functools.cache
def _numpy_type(dtype: torch.dtype) -> np.dtype[Any]:
    return torch.empty(0, dtype=dtype).numpy().dtype


def _array(tensor: Tensor, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    assert tensor.is_contiguous()
    if SIMULATED:
        return tensor.numpy().reshape(-1).view(dtype).reshape(shape)
    return _array_at(tensor.data_ptr(), shape, dtype)


@functools.lru_cache(1024)
def _array_at(address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """Wrapping memory is slow, and torch hands out the same addresses again and again."""
    if 0 in shape:
        return cuda.device_array(shape, dtype)
    plain = np.dtype(np.uint8) if dtype.names else dtype
    sizes = (shape[0] * dtype.itemsize,) if dtype.names else shape
    interface = {"shape": sizes, "typestr": plain.str, "data": (address, False), "version": 3}
    array = cuda.from_cuda_array_interface(interface, sync=False)
    return array.view(dtype) if dtype.names else array


@functools.cache
def _cache_type() -> type:
    from numba.cuda.dispatcher import CUDACache

    class FingerprintedCache(CUDACache):
        """The library's own would miss an edit to a rule, which lies in another file."""

        def __init__(self, function: Any) -> None:
            super().__init__(function)
            self._cache_file = fingerprinted_files(self, function, version("numba-cuda"))

        def _index_key(self, signature: Any, codegen: Any) -> Any:
            return repr(signature), codegen.magic_tuple()

        def load_overload(self, signature: Any, context: Any) -> Any:
            if (loaded := super().load_overload(signature, context)) is None:
                announce_compiling()
            return loaded

        def save_overload(self, signature: Any, kernel: Any) -> None:
            with contextlib.suppress(OSError):  # a full disk costs the cache, not the game
                super().save_overload(signature, kernel)

    return FingerprintedCache
