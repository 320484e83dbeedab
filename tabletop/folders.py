"""A folder of results belongs to one process at a time."""

import contextlib
import errno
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


def locked(file: Path, if_taken: str) -> filelock.AcquireReturnProxy:
    """Take a lock at once. On a disk that has no locks, such as some network disks, the file
    itself is the lock."""
    try:
        try:
            return filelock.FileLock(file, thread_local=False).acquire(blocking=False)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            soft = file.with_name(f"{file.name}.soft")
            if_taken += f"; if none is, delete {soft}"
            return filelock.SoftFileLock(soft, thread_local=False).acquire(blocking=False)
    except filelock.Timeout:
        raise Taken(if_taken) from None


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
    with locked(path / ".lock", f"another process is working in {path}"):
        check()
        yield
