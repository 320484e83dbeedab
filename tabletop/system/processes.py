"""Keeps the working folder from hiding modules in the Python processes that Huerta starts.

Such a process starts with `-c` or `-m`, which put that folder first on its path. A `random.py`
or an `agents/` there would then stand in for the real one.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

SAFE_PATH = "PYTHONSAFEPATH"
_MARK = "huerta"
_starting = threading.Lock()


@contextlib.contextmanager
def starting_safely() -> Iterator[None]:
    with _starting:
        os.environ.setdefault(SAFE_PATH, _MARK)
        try:
            yield
        finally:
            started_safely()


def started_safely() -> None:
    """Call this in the new process too, so that a bot's own programs start as usual."""
    if os.environ.get(SAFE_PATH) == _MARK:
        del os.environ[SAFE_PATH]
