"""A disk cache for compiled code that notices an edit to anything the code was built from.

Numba's own cache watches only the file of the outermost function, so it would go on playing an
old rule after an edit to another file.
"""

import contextlib
import enum
import functools
import hashlib
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from tabletop.system.atomic import write_atomically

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
    if isinstance(value, Dispatcher):
        yield repr(value.targetoptions).encode()
        value = value.py_func
    if isinstance(value, FunctionType):
        if not _is_library(value.__module__) and value not in seen:
            seen.add(value)
            yield from _function_parts(value, seen)
        yield value.__qualname__.encode()
    elif isinstance(value, ModuleType):
        if not _is_library(value.__name__) and (value, names) not in seen:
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
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value))).encode()
    else:
        yield repr((value, getattr(value, "_fields", None))).encode()


def _is_library(module: str | None) -> bool:
    """Any other function may be compiled, however it was registered with Numba."""
    return (module or "").partition(".")[0] in {
        "numba",
        "numba_cuda",
        "numpy",
        *sys.stdlib_module_names,
    }


def _names_in(code: CodeType) -> tuple[str, ...]:
    """Return the names that a function looks up, in its inner functions too."""
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return sum(inner, code.co_names)


def _function_parts(function: FunctionType, seen: set[Any]) -> Iterator[bytes]:
    names = _names_in(function.__code__)
    yield repr(getattr(function, JIT_OPTIONS, None)).encode()
    yield from _parts(function.__code__, names, seen)
    yield from _parts(function.__defaults__, names, seen)
    for cell in function.__closure__ or ():
        yield from _parts(cell.cell_contents, names, seen)
    for name in names:
        yield from _parts(function.__globals__.get(name), names, seen)


class _Files:
    """Each compiled signature has one file, named by a hash of all that went into it.

    There is no index that could point at other code, and a damaged file is only a miss.
    """

    def __init__(self, folder: str, name: str, stamp: str) -> None:
        self._folder, self._name, self._stamp = Path(folder), name, _hash(stamp.encode())

    def _file(self, key: Any) -> Path:
        return self._folder / f"{self._name}.{self._stamp}.{_hash(repr(key).encode())}.nbc"

    def load(self, key: Any) -> Any:
        try:
            checksum, _, content = self._file(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return pickle.loads(content) if checksum == _hash(content).encode() else None

    def save(self, key: Any, data: Any) -> None:
        for file in self._folder.iterdir():  # earlier versions of this kernel only take up room
            if file.name.startswith(f"{self._name}.") and self._stamp not in file.name:
                file.unlink(missing_ok=True)
        content = serialize.dumps(data)
        write_atomically(self._file(key), _hash(content).encode() + b"\n" + content)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fingerprinted_files(cache: Any, function: Any, *more: Any) -> _Files:
    """Return the files for one of Numba's caches. `more` is what else went into the code."""
    compiler = numba.__version__, np.__version__, numba.config.BOUNDSCHECK, numba.config.OPT
    # Numba's own name is long enough to pass Windows' limit on a path.
    name = f"{function.__name__[:24]}-{_hash(cache._impl.filename_base.encode())[:8]}"
    return _Files(cache.cache_path, name, f"{fingerprint(function)} {(*compiler, *more)}")


class _FingerprintedCache(caching.FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = fingerprinted_files(self, function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that it can compile, SciPy included, which loading does
        not need. That would take longer than importing Numba."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
        return None

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, Any]:
        return [repr(each) for each in signature], codegen.magic_tuple()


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
            announce_compiling()
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the game
            self._disk.save_overload(signature, result)


@functools.cache
def announce_compiling() -> None:
    print("Huerta is compiling its engine for this machine; later runs reuse it.", file=sys.stderr)
