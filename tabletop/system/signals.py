"""Requests to stop: long work meets them at a point of its own, and nobody is blamed for them."""

import contextlib
import inspect
import itertools
import os
import signal
import threading
import traceback
from collections.abc import Iterator
from typing import Any

STOPPING = b"\nStopping once the work in hand is saved. Ask again to stop at once.\n"


@contextlib.contextmanager
def stopping_gently() -> Iterator[threading.Event]:
    """Ctrl-C or a polite kill sets the event. A second one interrupts at once."""
    asked = threading.Event()

    def stop(*_: Any) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()
        with contextlib.suppress(OSError):
            os.write(2, STOPPING)  # print() fails in a handler that has interrupted a print()

    main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, stop) for n in (signal.SIGINT, signal.SIGTERM) if main}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def pass_on_if_stop(error: BaseException) -> None:
    """Raise an error again if a signal's handler raised it, and not the code that it interrupted.

    A handler is known by its arguments: a signal, and the frame before its own. An alarm is no
    request from outside, but a limit that the code has set itself.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    requests = signal.valid_signals() - {getattr(signal, "SIGALRM", None)}
    for interrupted, frame in itertools.pairwise(frames):
        given = inspect.getargvalues(frame)
        arguments = [given.locals.get(name) for name in given.args]
        arguments += given.locals.get(given.varargs or "", ())
        for number, place in itertools.pairwise(arguments):
            if place is interrupted and isinstance(number, int) and number in requests:
                raise error
