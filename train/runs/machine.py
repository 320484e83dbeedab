"""Settings of the process that make training on a CPU quicker."""

import contextlib
import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch

from tabletop.system.threads import in_spans

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_MEGABYTE = 2**20

Result = TypeVar("Result")


@contextlib.contextmanager
def tuned_process(threads: int) -> Iterator[None]:
    """Torch's settings are put back afterwards, for the sake of a program that calls `learn`."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments for unused inputs decay into slow denormals
    if sys.platform == "linux":
        # glibc hands each large tensor back to the system, and pays page faults for the next.
        with contextlib.suppress(AttributeError):
            libc = ctypes.CDLL(None)
            libc.mallopt(_M_MMAP_MAX, 0)
            libc.mallopt(_M_TRIM_THRESHOLD, 512 * _MEGABYTE)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


def in_threads(jobs: Sequence[Callable[[], Result]], threads: int) -> list[Result]:
    """Share jobs among plain threads. Those sleep while they wait, where torch's own would spin,
    so a busy machine costs them little."""
    results: list[Any] = [None] * len(jobs)

    def work(span: slice) -> None:
        if span.start:  # each thread has its own setting, and the caller's is in `tuned_process`
            torch.set_flush_denormal(True)
        results[span] = [job() for job in jobs[span]]

    in_spans(work, len(jobs), threads)
    return results
