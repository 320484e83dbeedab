"""Runs the user's own code: imports it by name, seeds it, and says where it failed."""

import contextlib
import functools
import hashlib
import importlib
import importlib.util
import inspect
import os
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from tabletop.errors import InputError, shown, unknown

FOLDER = "_huerta_working_folder"
_PACKAGES = "tabletop", "farming_env", "compost_env", "agents", "train", "huerta"
_NOT_THE_USERS = [
    *(Path(__file__).resolve().parents[1] / package for package in _PACKAGES),
    Path(os.__file__).resolve().parent,
    *map(Path, ("/dev", "/etc", "/proc", "/sys", "/usr/share")),
]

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
        module = (
            _run_file(path.resolve()) if source.endswith(".py") else _import(source, Path.cwd())
        )
    vars(module).update(folder)
    return module


@contextlib.contextmanager
def in_own_folder(owner: dict[str, Any]) -> Iterator[None]:
    """Let the user's code keep any working folder that it changes to, and give ours back.

    `owner` holds the variables of its bot or module, where that folder is noted.
    """
    ours = os.getcwd()  # noqa: PTH109
    if FOLDER in owner:
        with contextlib.suppress(OSError):  # it may be gone, or on another machine
            os.chdir(owner[FOLDER])
    try:
        yield
    finally:
        theirs = None
        with contextlib.suppress(OSError):
            theirs = os.getcwd()  # noqa: PTH109
        if theirs != ours:
            os.chdir(ours)
        owner.pop(FOLDER, None)
        if theirs not in (ours, None):
            owner[FOLDER] = theirs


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
    code = path.read_bytes()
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
            defined = _definition(given)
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


def _definition(thing: Any) -> Any:
    """Return the class or function behind a class, function, partial or instance."""
    while isinstance(thing, functools.partial):
        thing = thing.func
    return thing if inspect.isclass(thing) or inspect.isroutine(thing) else type(thing)


def module_of(thing: Any) -> ModuleType | None:
    return sys.modules.get(_definition(thing).__module__)


def source_file(thing: Any) -> Path | None:
    """Return the file that defines a class or function. One from a notebook has none."""
    file = getattr(module_of(thing), "__file__", None)
    return Path(file).absolute() if file and file.endswith(".py") and Path(file).is_file() else None


def file_digest(thing: Any) -> str | None:
    file = source_file(thing)
    return hashlib.sha256(file.read_bytes()).hexdigest() if file else None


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


def _code_of(thing: Any) -> CodeType | None:
    """Return the code that runs when the user's class, function or module is called."""
    defined = _definition(thing)
    if inspect.isclass(defined):
        entry = "forward" if hasattr(defined, "forward") else "__call__"
        defined = getattr(defined, entry if type(thing) is defined else "__init__")
    return getattr(inspect.unwrap(defined), "__code__", None)


def located(culprit: Any, line: int | None = None) -> str:
    """Name a plug-in with its file and line."""
    code, name = _code_of(culprit), _definition(culprit).__qualname__
    return f"{code.co_filename}, line {line or code.co_firstlineno}: {name}" if code else name


def fault(culprit: Any, problem: str, line: int | None = None) -> InputError:
    return InputError(f"{located(culprit, line)} {problem}")


@contextlib.contextmanager
def blaming(culprit: Any) -> Iterator[None]:
    """Turn whatever a plug-in raises into one line that names its deepest line in its own file."""
    module = module_of(culprit)
    try:
        with in_own_folder(vars(module) if module else {}):
            yield
    except (Exception, SystemExit) as error:
        code, frames = _code_of(culprit), traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if code and frame.filename == code.co_filename]
        raise fault(culprit, f"raised {described(error)}", lines[-1] if lines else None) from error


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Users' code often draws from the global generators. Seed those, and put them back after."""
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield
