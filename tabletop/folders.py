"""A folder of results belongs to one process at a time."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from tabletop.errors import InputError


class Taken(InputError):
    """The folder is in use, or holds something else."""


def is_unused(path: Path) -> bool:
    """Hidden files do not count. Nor does an empty config.yaml, which a full disk could leave."""
    files = (file for file in path.glob("*") if not file.name.startswith("."))
    unfinished = (file.name == "config.yaml" and not file.stat().st_size for file in files)
    return not path.is_file() and all(unfinished)


@contextlib.contextmanager
def holding(path: Path, check: Callable[[], None]) -> Iterator[None]:
    """Make a folder and lock it. `check` raises if it may not be used.

    It is called before the lock, so that a stranger's folder gets no lock file, and again under it.
    """
    check()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from None
    try:
        lock = filelock.FileLock(path / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise Taken(f"another process is working in {path}") from None
    with lock:
        check()
        yield
