"""The fields that every game's state starts with, and the few rules about them."""

import enum

import numpy as np

from tabletop.jit import Array, Record, compiled, record_dtype

MAX_SEATS = 6
MAX_LEGAL = 32


class Status(enum.IntEnum):
    """How a seat stands."""

    PLAYING = 0
    TERMINATED = 1
    TRUNCATED = 2


COMMON_FIELDS = [
    ("seat", np.int64),  # who is to decide
    ("playing", np.int64),  # how many seats are not yet paid; 0 when the game is over
    ("turn", np.int64),  # turns finished
    ("num_legal", np.int64),
    ("legal", np.uint8, (MAX_LEGAL,)),  # the legal actions, in rising order
    ("status", np.int8, (MAX_SEATS,)),
    ("won", np.int8, (MAX_SEATS,)),
    ("chance", np.int8),  # the kind of die or draw that the game waits for, or 0 at a decision
    ("returns", np.float64, (MAX_SEATS,)),
    ("dice", np.uint64, (MAX_SEATS,)),  # each seat's own random stream
]
COMMON = record_dtype(COMMON_FIELDS)


@compiled
def zero_record(records: Array, row: int) -> None:
    records[row : row + 1].view(np.int64)[:] = 0


@compiled
def copy_record(source: Array, row: int, target: Array, place: int) -> None:
    """Copy it in words. A GPU would copy the record itself a byte at a time."""
    old, new = source[row : row + 1].view(np.int64), target[place : place + 1].view(np.int64)
    for index in range(len(old)):
        new[index] = old[index]


@compiled
def allow(state: Record, action: int) -> None:
    """Add to the legal actions."""
    state.legal[state.num_legal] = action
    state.num_legal += 1


@compiled
def is_legal(state: Record, action: int) -> bool:
    for index in range(state.num_legal):
        if state.legal[index] == action:
            return True
    return False


@compiled
def pay(state: Record, seat: int, reward: float) -> None:
    """End the game for one seat."""
    state.returns[seat] = reward
    state.status[seat] = Status.TERMINATED
    state.playing -= 1


@compiled
def truncate(state: Record, setup: Record) -> None:
    """Cut the game off. Those still in are paid nothing."""
    for seat in range(setup.players):
        if state.status[seat] == Status.PLAYING:
            state.status[seat] = Status.TRUNCATED
    state.playing = 0


@compiled
def seat_after(setup: Record, seat: int, steps: int) -> int:
    """The seat that is `steps` places clockwise from `seat`, for less than a full round."""
    ahead = seat + steps
    return ahead - setup.players if ahead >= setup.players else ahead


@compiled
def steps_between(setup: Record, seat: int, other: int) -> int:
    """How many places clockwise `other` sits from `seat`."""
    return other - seat + setup.players if other < seat else other - seat
