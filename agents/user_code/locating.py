"""Finds the files and lines that the user's classes and functions come from."""

import functools
import hashlib
import inspect
import os
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from agents.user_code import snapshot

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


def file_digest(thing: Any) -> str | None:
    file = source_file(thing)
    return hashlib.sha256(snapshot.read(file)).hexdigest() if file else None


def is_users_file(path: Path) -> bool:
    """Huerta's own files, installed packages, caches and the system's files are not the user's."""
    path = path.resolve()
    installed = {"site-packages", "dist-packages", "__pycache__"} & set(path.parts)
    return not (installed or path.suffix == ".nbc" or any(map(path.is_relative_to, _NOT_THE_USERS)))


def users_modules(thing: Any) -> list[tuple[Path, Path]]:
    """Return the file that defines `thing`, and those imported from beside it, each with the folder
    that it is imported from. There are none for Huerta's own code or an installed package's."""
    module = module_of(thing)
    if module is None or (file := _module_file(module)) is None or not is_users_file(file):
        return []
    root = file.parents[module.__name__.count(".") + (file.name == "__init__.py")]
    imported = filter(None, map(_module_file, list(sys.modules.values())))
    return sorted({(root, f) for f in imported if f.is_relative_to(root) and is_users_file(f)})


def _module_file(module: Any) -> Path | None:
    name = vars(module).get("__file__") if hasattr(module, "__dict__") else None
    if not isinstance(name, str) or not name.endswith(".py") or "site-packages" in name:
        return None
    return Path(name).resolve() if os.path.isfile(name) else None  # noqa: PTH113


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
