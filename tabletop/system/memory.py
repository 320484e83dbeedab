"""Refuses work that cannot fit in this machine's memory, before any of it is begun."""

import contextlib
import os
import sys
from pathlib import Path

from tabletop.errors import InputError

_SMALL = 2**27
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def memory_limit() -> int | None:
    """Return the least of the machine's, the container's and the process's limits, in bytes."""
    if sys.platform == "win32":  # there a failed allocation raises MemoryError in good time
        return None
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, what: str, advice: str) -> None:
    if needed > _SMALL and (limit := memory_limit()) and needed > limit:
        problem = f"{what} would need about {needed / 1e9:,.1f} GB of memory"
        raise InputError(f"{problem}, and there are {limit / 1e9:,.1f}; {advice}")
