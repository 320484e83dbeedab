"""A folder of results: a manifest says what it holds, and one process holds it at a time."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import filelock

from tabletop.errors import InputError


class Taken(InputError):
    """The folder is in use, or holds something else."""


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


class ResultsFolder:
    """A run, an arena, a benchmark or a dataset. The same command may go on in its own folder."""

    kind: ClassVar[str]
    manifest_name: ClassVar[str]
    advice: ClassVar[str] = "choose another folder"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.manifest_file = self.path / self.manifest_name

    @property
    def is_begun(self) -> bool:
        """An empty manifest, which a full disk could leave, does not count."""
        return self.manifest_file.is_file() and self.manifest_file.stat().st_size > 0

    @property
    def is_unused(self) -> bool:
        """Hidden files do not count."""
        files = {file for file in self.path.glob("*") if not file.name.startswith(".")}
        return not (self.path.is_file() or self.is_begun or files - {self.manifest_file})

    def difference(self, wanted: Any) -> str | None:
        """Name a setting in which the folder's results differ from those that are wanted."""
        raise NotImplementedError

    def check(self, wanted: Any) -> None:
        """Refuse a folder that holds anything but an earlier part of the wanted results."""
        if not self.is_begun and not self.is_unused:
            raise Taken(f"{self.path} is not empty, and holds no {self.kind}; {self.advice}")
        if self.is_begun and (key := self.difference(wanted)):
            problem = f"{self.path} holds another {self.kind}, which differs in its {key}"
            raise Taken(f"{problem}; {self.advice}")

    @contextlib.contextmanager
    def held(self, wanted: Any) -> Iterator[None]:
        """Make the folder and lock it. A stranger's is refused before it gets a lock file."""
        self.check(wanted)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {self.path}: {error.strerror}") from None
        with locked(self.path / ".lock", f"another process is working in {self.path}"):
            self.check(wanted)
            yield
