"""The slots of a server may share one context, so that requests that each fit fail together."""

import contextlib
import sys
import threading
from collections.abc import Iterator


class Queue:
    """Lets fewer requests go to a server at once, each time that they have crowded it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._room, self._running, self._most_running = sys.maxsize, 0, 0

    @contextlib.contextmanager
    def turn(self) -> Iterator[int]:
        """Wait for room, and yield how much there is in all."""
        with self._changed:
            self._changed.wait_for(lambda: self._running < self._room)
            self._running += 1
            self._most_running, room = max(self._most_running, self._running), self._room
        try:
            yield room
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def narrow(self, room: int) -> bool:
        """Halve the `room` in which a request failed. Tell whether another try may fare better."""
        with self._changed:
            self._room = min(self._room, max(min(room, self._most_running) // 2, 1))
        return room > 1


_queues: dict[str, Queue] = {}


def queue_for(url: str) -> Queue:
    return _queues.setdefault(url, Queue())
