"""The log of what happened in public. Rules append numbers; a `Ruleset` puts them into words."""

import numpy as np

from tabletop.jit import Array, Record, compiled, record_dtype
from tabletop.state import MAX_SEATS

CAPACITY = 512
"""A log keeps this many of the latest events."""
FORFEIT = -1
"""The kind of event that an illegal action leaves. A game numbers its own kinds from 0."""
NOBODY = -1
REFEREE = -2
"""An observer who knows every secret, but not what chance has in store."""

LOG = record_dtype(
    [
        ("on", np.bool_),
        ("count", np.int64),  # events so far, including those that no longer fit
        ("decided_at", np.int64, (MAX_SEATS,)),  # the count at each seat's last decision
        ("events", np.int32, (CAPACITY, 6)),  # kind, seat and four details
    ]
)


def new_logs(count: int, on: bool) -> Array:
    """A log for each of `count` games, or one that is off for all of them to share."""
    logs = np.zeros(count if on else 1, LOG)
    logs["on"] = on
    return logs


@compiled
def log_of(logs: Array, row: int) -> Record:
    return logs[min(row, len(logs) - 1)]


@compiled
def clear(log: Record) -> None:
    log.count = 0
    log.decided_at[:] = 0


@compiled
def note(log: Record, kind: int, seat: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> None:
    if log.on:
        event = log.events[log.count % CAPACITY]
        event[0], event[1], event[2], event[3], event[4], event[5] = kind, seat, a, b, c, d
        log.count += 1


def events_since(logs: Array, row: int, start: int) -> list[list[int]]:
    """The events of one game from number `start` on, as far as the log still holds them."""
    count = int(logs["count"][row])
    numbers = np.arange(max(start, count - CAPACITY), count)
    return logs["events"][row][numbers % CAPACITY].tolist()
