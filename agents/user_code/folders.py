"""Imports a user's file, with the modules beside it, apart from everybody else's.

Each folder becomes a package of its own, so two bots may each have a `strategy.py`.
"""

import builtins
import contextlib
import hashlib
import importlib.util
import itertools
import re
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from agents.user_code import snapshot
from agents.user_code.locating import PRIVATE, is_users_file
from tabletop.errors import InputError, for_shell

_START = r"(?<![\w./\\-])(\./)?"
"""A name does not start in the middle of another path."""
_distrusted: ContextVar[tuple[Path, ...]] = ContextVar("distrusted", default=())
_named: ContextVar[str] = ContextVar("named", default="")
_packages: dict[str, "_Package"] = {}
_appended: list[str] = []


@contextlib.contextmanager
def distrusting(folders: list[Path], named: str) -> Iterator[None]:
    """Run no code that lies in these folders, but for what the user has `named` in this text."""
    tokens = _distrusted.set(tuple(folders)), _named.set(named)
    if _Guard not in sys.meta_path:
        sys.meta_path.insert(0, _Guard)
    try:
        yield
    finally:
        _distrusted.reset(tokens[0])
        _named.reset(tokens[1])


@contextlib.contextmanager
def trusting(*spellings: str) -> Iterator[None]:
    """What the user has named may run, and may import what lies beside it."""
    named = any(re.search(_START + re.escape(each), _named.get()) for each in spellings)
    token = _distrusted.set(() if named else _distrusted.get())
    try:
        yield
    finally:
        _distrusted.reset(token)


def check_trusted(file: Path) -> None:
    for folder in _distrusted.get():
        if file.absolute().is_relative_to(folder.absolute()) or file.resolve().is_relative_to(
            folder.resolve()
        ):
            problem = f"a run folder runs no code by itself, and {file} lies in this one"
            config = for_shell(folder / "config.yaml")
            raise InputError(f"{problem}; if you trust it, add --config {config}")


class _Guard:
    """Stands first among the finders, and refuses a module that lies in a distrusted folder."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> None:
        spec = PathFinder.find_spec(name, path) if _distrusted.get() else None
        if spec and spec.origin and _is_users(spec):
            check_trusted(Path(spec.origin))


def _is_users(spec: ModuleSpec) -> bool:
    """A folder may hold the very environment that Huerta runs in."""
    origin = Path(str(spec.origin))
    return is_users_file(origin) or not any(map(origin.is_relative_to, sys.path[1:]))


class _Package:
    """The modules of one folder, as they were when it was first imported from."""

    _numbers = itertools.count()

    def __init__(self, folder: Path) -> None:
        self.folder, self.sources = folder, dict[Path, bytes]()
        digest = hashlib.sha256(bytes(folder)).hexdigest()[:12]
        self.name = f"{PRIVATE}{digest}_{next(self._numbers)}"
        spec = ModuleSpec(self.name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[self.name], _packages[self.name] = importlib.util.module_from_spec(spec), self
        cloudpickle.register_pickle_by_value(sys.modules[self.name])  # no other process has it
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(_Guard in sys.meta_path, _Finder)
        if str(folder) not in sys.path:  # for pickles, and for imports by `importlib`
            sys.path.append(str(folder))
            _appended.append(str(folder))

    @property
    def is_current(self) -> bool:
        return all(f.is_file() and snapshot.read(f) == read for f, read in self.sources.items())

    def has(self, name: str) -> bool:
        """Tell whether a top-level name means a module of this folder.

        Python's own and installed ones come first, and so does this very one if the user's program
        has imported it already.
        """
        if f"{self.name}.{name}" in sys.modules:
            return True
        own = PathFinder.find_spec(name, [str(self.folder)])
        if own is None or name in sys.stdlib_module_names:
            return False
        other = getattr(sys.modules.get(name), "__spec__", None) or PathFinder.find_spec(name)
        if other is None or other.origin is None:
            return own.origin is not None or name not in sys.modules
        if own.origin is None or not is_users_file(Path(other.origin)):
            return False
        return name not in sys.modules or not Path(other.origin).samefile(own.origin)

    def importing(
        self, name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """Stands in for `__import__` in this folder's modules."""
        top = name.partition(".")[0]
        if level or not self.has(top):
            return builtins.__import__(name, scope, local, fromlist, level)
        module = builtins.__import__(f"{self.name}.{name}", scope, local, fromlist or ["__name__"])
        return module if fromlist else sys.modules[f"{self.name}.{top}"]


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        package, file = _packages[self.name.partition(".")[0]], Path(self.path)
        check_trusted(file)
        package.sources[file] = source = snapshot.read(file)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": package.importing}
        exec(compile(source, file, "exec"), vars(module))


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in _packages else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def import_file(file: Path) -> ModuleType:
    """Once any module of its folder has been edited, all of them are imported afresh."""
    check_trusted(file)
    snapshot.read(file)
    file = file.resolve()
    known = [each for each in _packages.values() if each.folder == file.parent][-1:]
    package = known[0] if known and known[0].is_current else _Package(file.parent)
    name = f"{package.name}.{file.stem.replace('.', '_')}"
    if name not in sys.modules:
        importlib.invalidate_caches()
        loader = _Loader(name, str(file))
        spec = importlib.util.spec_from_file_location(name, file, loader=loader)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def import_module(name: str, folder: Path) -> ModuleType:
    """`folder` is searched after all but other users' folders. The `huerta` command would not
    search the current one at all."""
    if str(folder) in _appended:
        _appended.remove(str(folder))
        with contextlib.suppress(ValueError):
            sys.path.remove(str(folder))
    if str(folder) not in sys.path:
        theirs = [number for number, each in enumerate(sys.path) if each in _appended]
        sys.path.insert(min(theirs, default=len(sys.path)), str(folder))
    return importlib.import_module(name)
