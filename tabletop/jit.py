"""The decorators of compiled code, and the records that it works on.

With `NUMBA_DISABLE_JIT=1` both decorators leave plain Python.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numba.extending import overload, register_jitable

from tabletop.system.cache import JIT_OPTIONS, KernelCache
from tabletop.system.compiler import HelperCompiler, KernelCompiler

Record: TypeAlias = Any
"""One element of a structured array. Its fields read as attributes."""
Array: TypeAlias = np.ndarray[Any, Any]
"""Any NumPy array."""

wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""Widen a small field. Plain Python would wrap it round, and Numba compile once for each width."""

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it can do without reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Make a function callable from compiled code. Called from Python, it runs as Python."""
    _mark(function)
    return register_jitable(pipeline_class=HelperCompiler, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """`compiled`, for a function whose many arrays take longer to pass than to use."""
    _mark(function)
    setattr(function, JIT_OPTIONS, options := _OPTIONS | {"forceinline": True})
    return register_jitable(pipeline_class=HelperCompiler, **options)(function)


def compiled_as(substitute: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have compiled code call `substitute` in place of a function that does the same."""

    def register(function: Function) -> Function:
        overload(function, jit_options=_OPTIONS, strict=False)(lambda *types: substitute)
        return function

    return register


def kernel(function: Function, nogil: bool = False) -> Function:
    """Make an entry point: a function that Python calls, compiled once and cached on disk."""
    if numba.config.DISABLE_JIT:
        return function
    _mark(function)
    dispatcher = numba.njit(pipeline_class=KernelCompiler, nogil=nogil, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def threaded_kernel(function: Function) -> Function:
    """An entry point that lets other threads run meanwhile, which makes each call dearer."""
    return kernel(function, nogil=True)


def _mark(function: Any) -> None:
    """A factory makes one function for each game. Their symbols and cache files must differ."""
    setattr(function, JIT_OPTIONS, _OPTIONS)
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    callees = [value for value in enclosed if hasattr(value, JIT_OPTIONS)]
    if callees:
        function.__qualname__ = (
            f"{function.__name__}.{callees[0].__module__}.{callees[0].__qualname__}"
        )


class _Record(np.void):  # type: ignore[misc]
    """Each field is a property of this class. NumPy's own `record` is much slower to read."""


def _field(name: str) -> property:
    return property(
        operator.itemgetter(name), lambda record, value: record.__setitem__(name, value)
    )


def record_dtype(fields: Sequence[tuple[Any, ...]]) -> np.dtype[Any]:
    """A structured dtype whose fields read as attributes, in plain Python too.

    Numba has no arrays of bools inside records, so rows of flags are int8.
    """
    taken = [name for name, *_ in fields if hasattr(np.void, name)]
    assert not taken, f"in plain Python, NumPy's own attribute would hide the field {taken}"
    for name, *_ in fields:
        setattr(_Record, name, _field(name))
    return np.dtype((_Record, np.dtype(list(fields), align=True)), align=True)


def from_bytes(data: bytes, dtype: np.dtype[Any]) -> Array:
    """Records from their bytes. Far quicker than `.copy()`, and it keeps the very same dtype."""
    return np.frombuffer(bytearray(data), dtype)


def joined_records(arrays: Sequence[Array]) -> Array:
    """The same as `np.concatenate`, which would copy records field by field."""
    if (dtype := arrays[0].dtype).names is None:
        return np.concatenate(arrays)
    return np.concatenate([each.view(np.uint8) for each in arrays]).view(dtype)
