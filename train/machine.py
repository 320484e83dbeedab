"""Settings of the process that make training on a CPU quicker."""

import contextlib
import ctypes
import os
import sys

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MEGABYTE = 2**20


def default_threads() -> int:
    """A small network gains nothing from more than a few."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, 4)


def tune_process(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments for unused inputs decay into slow denormals
    if sys.platform == "linux":
        # glibc hands each large tensor back to the system, and pays page faults for the next.
        with contextlib.suppress(AttributeError):
            libc = ctypes.CDLL(None)
            libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)
            libc.mallopt(_M_TRIM_THRESHOLD, 512 * _MEGABYTE)
