"""Shares the rows of a compiled loop among threads."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

MAX_THREADS = 256


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads start only when they are needed, and do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "huerta")


def edges_of(size: int, threads: int) -> list[int]:
    threads = max(min(threads, size), 1)
    return [size * thread // threads for thread in range(threads + 1)]


def in_spans(work: Callable[[slice], None], size: int, threads: int) -> None:
    """Call `work` with each thread's span of the rows, and wait for all."""
    own, *others = itertools.starmap(slice, itertools.pairwise(edges_of(size, threads)))
    jobs = [_helpers(os.getpid()).submit(work, span) for span in others]
    try:
        work(own)
    finally:
        for job in jobs:
            job.result()
