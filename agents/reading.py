"""An observation as the shared network reads it: by seat, by item, and by pair of the two.

A reading is worked out from the observation alone, in compiled code, and has no weights.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tabletop.fields import Field, Fields
from tabletop.jit import Array, kernel

ROLES = Field("roles", (3,), "1 if it is in play; for each of two seats that matter most")
"""The first field of a seat."""
PRESENT = Field("present", (1,), "1")
"""The first field of an item or a plan."""


class Reading(NamedTuple):
    """An item is a space of the bin, or a crop. The observer's seat comes first.

    What is absent is all 0. Short axes lead, because torch sums over those several times as fast.
    """

    table: Any
    """(N,). A field with the name of one of the observation's is a copy of it."""
    seats: Any
    """(seats, N)."""
    items: Any
    """(items, N)."""
    pairs: Any
    """(items, seats, N)."""
    plans: Any
    """(plans, N): runs of actions. Their last field flags the `plan_actions` that they go on by."""


class Reader:
    """One game's readings. `read(seen, desk, quick, out, row)` fills a row of a blank one. A quick
    reading, as in training, may look at fewer plans.

    `seat_actions` holds, for each kind of score that a seat gets and each seat, the actions that
    the score adds to. `item_actions` does so for items.
    """

    def __init__(
        self,
        read: Callable[..., None],
        observation: Fields,
        layout: Reading,
        desk: np.dtype[Any],
        seat_actions: list[list[list[int]]],
        item_actions: list[list[list[int]]],
        plans: int = 0,
        plan_actions: Sequence[int] = (),
    ) -> None:
        self.layout, self.plans, self.plan_actions = layout, plans, plan_actions
        self.seat_actions, self.item_actions = seat_actions, item_actions
        self._observation, self._desk = observation, desk

        @kernel
        def read_rows(observations: Array, desks: Array, quick: bool, out: Reading) -> None:
            for row in range(len(observations)):
                read(observations[row], desks[0], quick, out, row)

        self._read_rows = read_rows

    def __call__(self, observations: Array, quick: bool) -> Reading:
        """Each part as plain numbers, along a last axis. It has only seats that some game has."""
        size, items = len(observations), len(self.item_actions[0])
        observations = np.ascontiguousarray(observations, np.float32)
        seats = max(int(observations[:, self._observation["seated"]].any(axis=0).sum()), 2)
        shapes = (size,), (seats, size), (items, size), (items, seats, size), (self.plans, size)
        parts = zip(shapes, self.layout, strict=True)
        out = Reading(*(np.zeros(shape, fields.dtype) for shape, fields in parts))
        records = observations.view(self._observation.dtype)[:, 0]
        self._read_rows(records, np.zeros(1, self._desk), quick, out)
        for name in self.layout.table.keys() & self._observation.keys():
            out.table[name] = records[name]
        return Reading(*(part[..., None].view(np.float32) for part in out))
