"""Finds the files and lines that the user's classes and functions come from."""

import functools
import inspect
import os
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

PRIVATE = "huerta_user_"
"""The package of a user's folder has a name that starts so."""
_PACKAGES = "tabletop", "farming_env", "compost_env", "agents", "train", "huerta"
_NOT_THE_USERS = [
    *(Path(__file__).resolve().parents[2] / package for package in _PACKAGES),
    Path(os.__file__).resolve().parent,
    *map(Path, ("/dev", "/etc", "/proc", "/sys", "/usr/share")),
]


def definition(thing: Any) -> Any:
    """Return the class or function behind a class, function, partial or instance."""
    while isinstance(thing, functools.partial):
        thing = thing.func
    return thing if inspect.isclass(thing) or inspect.isroutine(thing) else type(thing)


def module_of(thing: Any) -> ModuleType | None:
    return sys.modules.get(definition(thing).__module__)


def source_file(thing: Any) -> Path | None:
    """Return the file that defines a class or function. One from a notebook has none."""
    file = getattr(module_of(thing), "__file__", None)
    return Path(file).absolute() if file and file.endswith(".py") and Path(file).is_file() else None


def import_root(thing: Any) -> Path:
    """Return the folder from which the file of a class or function was imported."""
    file, name = source_file(thing), definition(thing).__module__
    assert file is not None
    depth = name.count(".") - name.startswith(PRIVATE) + (file.name == "__init__.py")
    return file.parents[min(depth, len(file.parents) - 1)]


def is_users_file(path: Path) -> bool:
    """Huerta's own files, installed packages, caches and the system's files are not the user's."""
    path = path.resolve()
    installed = {"site-packages", "dist-packages", "__pycache__"} & set(path.parts)
    return not (installed or path.suffix == ".nbc" or any(map(path.is_relative_to, _NOT_THE_USERS)))


def code_of(thing: Any) -> CodeType | None:
    """Return the code that runs when the user's class, function or module is called."""
    defined = definition(thing)
    if inspect.isclass(defined):
        entry = "forward" if hasattr(defined, "forward") else "__call__"
        defined = getattr(defined, entry if type(thing) is defined else "__init__")
    return getattr(inspect.unwrap(defined), "__code__", None)


def located(culprit: Any, line: int | None = None) -> str:
    """Name a plug-in with its file and line."""
    code, name = code_of(culprit), definition(culprit).__qualname__
    return f"{code.co_filename}, line {line or code.co_firstlineno}: {name}" if code else name
