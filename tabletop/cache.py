"""A disk cache for compiled code that notices an edit to anything the code was built from.

Numba's own cache watches only the file of the outermost function, so it would go on playing an
old rule after an edit to another file.
"""

import contextlib
import enum
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import caching
from numba.core.runtime import rtsys

JIT_OPTIONS = "_jit_options"
"""The attribute that marks a function as ours to compile, and holds its compiler options."""


def fingerprint(function: Any) -> str:
    """A hash of a function's code, of all that it calls, and of every constant that they freeze."""
    digest = hashlib.sha256()
    for part in _parts(function, (), set()):
        digest.update(part)
    return digest.hexdigest()


def _parts(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[bytes]:
    """Describe `value`. `names` are those that the code which refers to it can look up."""
    if isinstance(value, FunctionType):
        if hasattr(value, JIT_OPTIONS) and value not in seen:
            seen.add(value)
            yield from _function_parts(value, seen)
        yield value.__qualname__.encode()
    elif isinstance(value, ModuleType):
        if value is not np and (value, names) not in seen:
            seen.add((value, names))
            for name in names:
                yield from _parts(vars(value).get(name), names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        yield from _parts(value.co_consts, names, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype.descr}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, enum.EnumType):
        yield repr(value.__members__).encode()
    else:
        yield repr(value).encode()


def _function_parts(function: FunctionType, seen: set[Any]) -> Iterator[bytes]:
    names = function.__code__.co_names
    yield repr(getattr(function, JIT_OPTIONS)).encode()
    yield from _parts(function.__code__, names, seen)
    yield from _parts(function.__defaults__, names, seen)
    for cell in function.__closure__ or ():
        yield from _parts(cell.cell_contents, names, seen)
    for name in names:
        yield from _parts(function.__globals__.get(name), names, seen)


class _FingerprintedCache(caching.FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, source_stamp=fingerprint(function)
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that it can compile, SciPy included, which loading does
        not need. That would take longer than importing Numba."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
        return None

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, Any]:
        return signature, codegen.magic_tuple()


class KernelCache(caching.NullCache):
    """Opens the disk cache at a kernel's first call, and does without if nothing is writable."""

    def __init__(self, function: Any) -> None:
        self._function = function

    @functools.cached_property
    def _disk(self) -> Any:
        try:
            return _FingerprintedCache(self._function)
        except RuntimeError:
            return caching.NullCache()

    def load_overload(self, signature: Any, context: Any) -> Any:
        loaded = self._disk.load_overload(signature, context)
        if loaded is None:
            _announce_compiling()
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the game
            self._disk.save_overload(signature, result)


@functools.cache
def _announce_compiling() -> None:
    print("Huerta is compiling its engine for this machine; later runs reuse it.", file=sys.stderr)
