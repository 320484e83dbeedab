"""Imports the user's code by its name."""

import contextlib
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import Any

from agents.user_code.code import Code
from agents.user_code.folders import import_file, import_module, trusting
from agents.user_code.locating import PRIVATE, definition, module_of, source_file
from agents.user_code.running import described, in_own_folder
from tabletop.errors import InputError, shown, unknown
from tabletop.system.signals import pass_on_if_stop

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
    with _explaining_import(source), in_own_folder(folder), _trusting(source):
        module = import_file(path) if source.endswith(".py") else import_module(source, Path.cwd())
    vars(module).update(folder)
    return module


def import_game(source: str) -> None:
    """Import a module that registers a game. Compiled code cannot be sent to worker processes, so
    even a `file.py` is imported under its own name, by which they can import it too."""
    path = Path(source).expanduser().absolute()
    with _explaining_import(source), in_own_folder({}), _trusting(source):
        import_module(
            *((path.stem, path.parent) if source.endswith(".py") else (source, Path.cwd()))
        )


def _trusting(source: str) -> AbstractContextManager[None]:
    """A plug-in's path has been made absolute since the user gave it."""
    relative = [os.path.relpath(source)] if source.endswith(".py") else []
    return trusting(*(f"{each}:" for each in (source, *relative)))


@contextlib.contextmanager
def _explaining_import(source: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        pass_on_if_stop(error)
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f", line {f.lineno}" for f in frames if f.name == "<module>"), "")
        raise InputError(f"cannot load {source}{line}: {described(error)}") from error


class Plugin:
    """A user's class or function, given as itself or as `file.py:Name` or `module:Name`.

    A name is imported only by `load`, so that reading a configuration runs no code.
    """

    def __init__(self, given: Any, kind: str) -> None:
        self.kind, self._object = kind, given if callable(given) else None
        self._code = Code.of(given) if callable(given) else None
        if callable(given):
            defined = definition(given)
            package = getattr(module_of(defined), "__package__", None) or PRIVATE
            file = source_file(defined) if package.startswith(PRIVATE) else None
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
    def code(self) -> Code:
        """Its code as it was when it was loaded."""
        self.load()
        assert self._code is not None
        return self._code

    @property
    def digest(self) -> str:
        return self.code.digest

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
            self._object, self._code = found, Code.of(found)
        return self._object
