"""Imports the user's code by its name."""

import contextlib
import hashlib
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from agents.user_code import snapshot
from agents.user_code.locating import definition, file_digest, module_of, source_file
from agents.user_code.running import described, in_own_folder
from tabletop.errors import InputError, shown, unknown

DELIVERED: dict[str, str] = {}
"""On a cluster's worker, this maps each path that the user named to the worker's own copy."""


def delivered(value: Any) -> Any:
    return DELIVERED.get(value, value) if isinstance(value, str) else value


def import_source(source: str, kind: str) -> ModuleType:
    """Import `file.py` or `module`. An error calls the file by its `kind`, such as "bot"."""
    path = Path(os.path.expanduser(delivered(source)))  # noqa: PTH111
    if source.endswith(".py") and not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"there is no {kind} file {path.absolute()}")
    folder: dict[str, Any] = {}
    with _explaining_import(source), in_own_folder(folder):
        module = _run_file(path) if source.endswith(".py") else _import(source, Path.cwd())
    vars(module).update(folder)
    return module


def import_game(source: str) -> None:
    """Import a module that registers a game. Compiled code cannot be sent to worker processes, so
    even a `file.py` is imported under its own name, by which they can import it too."""
    path = Path(source).expanduser().absolute()
    with _explaining_import(source), in_own_folder({}):
        _import(*((path.stem, path.parent) if source.endswith(".py") else (source, Path.cwd())))


@contextlib.contextmanager
def _explaining_import(source: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f", line {f.lineno}" for f in frames if f.name == "<module>"), "")
        raise InputError(f"cannot load {source}{line}: {described(error)}") from error


def _import(name: str, folder: Path) -> ModuleType:
    """`folder` is searched last. The `huerta` command would not search the current one at all."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    code, path = snapshot.read(path), path.resolve()
    name = f"huerta_bot_{hashlib.sha256(bytes(path) + code).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        if str(path.parent) not in sys.path:  # so that it can import the files beside it
            sys.path.append(str(path.parent))
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(code, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # another process could not import it
    return sys.modules[name]


class Plugin:
    """A user's class or function, given as itself or as `file.py:Name` or `module:Name`.

    A name is imported only by `load`, so that reading a configuration runs no code.
    """

    def __init__(self, given: Any, kind: str) -> None:
        self.kind, self._object = kind, given if callable(given) else None
        self._digest = file_digest(given) if callable(given) else None
        if callable(given):
            defined = definition(given)
            in_package = getattr(module_of(defined), "__package__", None)
            file = None if in_package else source_file(defined)
            self.source, self.object_name = str(file or defined.__module__), defined.__name__
            return
        source, _, name = given.strip().rpartition(":") if isinstance(given, str) else ("", "", "")
        if not source or not name or name.startswith(("/", "\\")):
            raise InputError(f"must be file.py:Name or module:Name, not {shown(given)}")
        if source.endswith(".py"):
            source = os.path.abspath(os.path.expanduser(delivered(source)))  # noqa: PTH100, PTH111
        self.source, self.object_name = source, name

    @classmethod
    def of(cls, given: Any, kind: str) -> "Plugin":
        return given if isinstance(given, Plugin) else cls(given, kind)

    @property
    def name(self) -> str:
        return f"{self.source}:{self.object_name}"

    @property
    def digest(self) -> str | None:
        """This is the hash of its file when it was loaded, or None if it has no file."""
        self.load()
        return self._digest

    def load(self) -> Callable[..., Any]:
        if self._object is None:
            module = import_source(self.source, self.kind)
            if not callable(found := getattr(module, self.object_name, None)):
                own = [
                    name
                    for name, value in vars(module).items()
                    if callable(value) and getattr(value, "__module__", None) == module.__name__
                ]
                raise InputError(f"{self.source}: {unknown(self.kind, self.object_name, own)}")
            self._object, self._digest = found, file_digest(found)
        return self._object
