"""Freezes the files that bots are made of, so that one command measures one bot.

Inside `frozen()`, code and weights keep the contents that they had when they were first read,
however often a bot is loaded, and in worker processes too.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

Snapshot = dict[Path, bytes]
_current: ContextVar[Snapshot | None] = ContextVar("snapshot", default=None)


@contextlib.contextmanager
def frozen() -> Iterator[None]:
    """A command that runs inside another shares its snapshot."""
    outer = _current.get()
    token = _current.set({} if outer is None else outer)
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Snapshot:
    files = _current.get()
    return {} if files is None else files


def read(path: Path) -> bytes:
    files, path = current(), path.absolute()
    sys.audit("open", path, "r", os.O_RDONLY)  # a stored arena notes the file at every load
    if path not in files:
        target = path.resolve()
        files[path] = files[target] = files[target] if target in files else path.read_bytes()
    return files[path]


def forget(path: Path) -> None:
    """A file that the command itself writes is read anew."""
    for each in (path.absolute(), path.resolve()):
        current().pop(each, None)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(read(Path(self.path)), self.path)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None or Path(spec.origin).resolve() not in current():
            return None
        spec.loader = _Loader(name, spec.origin)
        return spec


def adopt(files: Snapshot) -> None:
    """Give a worker process its command's snapshot, from which it then imports modules too."""
    _current.set(files)
    sys.meta_path.insert(0, _Finder())
