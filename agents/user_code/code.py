"""What a user's code is: its file and the modules that it imports from beside it.

Plug-ins, algorithms and bots are all known in this way. Code that has no file, as in a notebook, is
known by its source.
"""

import ast
import contextlib
import hashlib
import inspect
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from agents.user_code import snapshot
from agents.user_code.locating import definition, import_root, is_users_file, source_file
from tabletop.errors import InputError

ANYWAY = "if that makes no difference, add --reuse-anyway"
_accepting = ContextVar("accepting_changes", default=False)


class Code(NamedTuple):
    root: Path | None
    """The folder from which the files are imported."""
    files: list[Path]
    """The file that defines it, and then the others."""
    digest: str

    @classmethod
    def of(cls, thing: Any) -> "Code":
        """`thing` is a class, a function or an instance."""
        if (file := source_file(thing)) is None:
            sources = "\n".join(_sources(definition(thing), set()))
            return cls(None, [], hashlib.sha256(sources.encode()).hexdigest())
        root, files = import_root(thing), [file]
        for each in files if is_users_file(file) else []:
            files += sorted(set(_imported_by(each, root)) - set(files))
        content = b"\0".join(map(snapshot.read, files))
        return cls(root, files, hashlib.sha256(content).hexdigest())

    @property
    def of_first_file(self) -> str:
        """Earlier releases knew code by this hash alone, and stored arenas still name it."""
        return hashlib.sha256(snapshot.read(self.files[0])).hexdigest() if self.files else ""

    def is_as_stored(self, digest: str | None) -> bool:
        return digest in (None, self.digest, self.of_first_file)


@contextlib.contextmanager
def accepting_changes(anyway: bool = True) -> Iterator[None]:
    """With `anyway`, changed code is used inside this context, and results say so."""
    token = _accepting.set(anyway or _accepting.get())
    try:
        yield
    finally:
        _accepting.reset(token)


def refuse_or_note(change: str, advice: str = ANYWAY) -> str:
    """Refuse a change to the user's code or, where changes are accepted, return it as a caveat."""
    if not _accepting.get():
        raise InputError(f"{change}; {advice}")
    return change


def _imported_by(file: Path, root: Path) -> Iterator[Path]:
    """Yield the files under `root` that any import statement of a file names."""
    try:
        statements = list(ast.walk(ast.parse(snapshot.read(file))))
    except (SyntaxError, ValueError):  # it fails when it is imported
        return
    for node in statements:
        if isinstance(node, ast.Import):
            start, names = root, [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1] if 0 < node.level < len(file.parts) else root
            names = [f"{node.module or ''}.{each.name}".lstrip(".") for each in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            for path in (start.joinpath(*parts[: count + 1]) for count in range(len(parts))):
                candidates = path.with_name(f"{path.name}.py"), path / "__init__.py"
                yield from (each for each in candidates if each.is_file() and is_users_file(each))


def _sources(thing: Any, seen: set[int]) -> Iterator[str]:
    """Yield the source of a class or a function, and of all that it names in its own module."""
    thing = getattr(thing, "__func__", getattr(thing, "fget", thing))
    if isinstance(thing, bool | int | float | str):
        yield repr(thing)
    elif (
        id(thing) not in seen and isinstance(thing, type | FunctionType) and not source_file(thing)
    ):
        seen.add(id(thing))
        if isinstance(thing, type):
            members = (
                each
                for name, each in vars(thing).items()
                if not name.startswith("__") or callable(each)
            )
            parts = [*thing.__bases__, *members]
        else:
            yield from _instructions(thing.__code__)
            parts = [thing.__globals__.get(name) for name in _names_in(thing.__code__)]
            parts += thing.__defaults__ or ()
        for part in parts:
            yield from _sources(part, seen)


def _instructions(code: CodeType) -> Iterator[str]:
    try:
        yield inspect.getsource(code)
    except OSError:  # it was typed at a prompt, or made by exec
        yield repr((code.co_code, code.co_names))
        for constant in code.co_consts:
            yield from (
                _instructions(constant) if isinstance(constant, CodeType) else [repr(constant)]
            )


def _names_in(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
