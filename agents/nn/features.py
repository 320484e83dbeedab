"""The hand-made features that the shared network reads: by seat, by item, and by pair of the two.

Compiled code works them out from the observation alone. They have no weights.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tabletop.fields import Field, Fields
from tabletop.jit import Array, kernel

ROLES = Field("roles", (3,), "1 if it is in play; for each of two seats that matter most")
"""A seat's features start with this field."""
PRESENT = Field("present", (1,), "1")
"""An item's or a plan's features start with this field."""


class FeatureArrays(NamedTuple):
    """The features of N observations. An item is a space of the bin, or a crop.

    The observer's seat comes first, and what is absent is all 0. Short axes lead, because torch
    sums over those several times as fast.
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


class Features:
    """One game's features. The module that defines `write` must name this object `FEATURES`.

    Saved weights depend on every constant in the features, so the weights file records `version`,
    and a released version never changes.

    `write(seen, scratch, quick, out, row)` fills one row of blank `FeatureArrays`. With `quick`,
    as in training, it may look at fewer plans. `seat_actions` holds, for each kind of score that
    a seat gets and each seat, the actions that the score adds to. `item_actions` does so for items.
    """

    def __init__(
        self,
        version: int,
        write: Callable[..., None],
        observation: Fields,
        layout: FeatureArrays,
        scratch: np.dtype[Any],
        seat_actions: list[list[list[int]]],
        item_actions: list[list[list[int]]],
        plans: int = 0,
        plan_actions: Sequence[int] = (),
    ) -> None:
        self.version, self.layout = version, layout
        self.plans, self.plan_actions = plans, plan_actions
        self.seat_actions, self.item_actions = seat_actions, item_actions
        self._observation, self._scratch = observation, scratch
        self._seated = observation["seated"]
        copied = [name for name in layout.table if name in observation]
        self._copied_to, self._copied_from = (
            np.r_[tuple(fields[name] for name in copied)] for fields in (layout.table, observation)
        )
        self.__module__ = write.__module__

        @kernel
        def write_rows(
            observations: Array, scratches: Array, quick: bool, out: FeatureArrays
        ) -> None:
            for row in range(len(observations)):
                write(observations[row], scratches[0], quick, out, row)

        self._write_rows = write_rows

    def __reduce__(self) -> str:
        """Copies and pickles refer to this object by name, since it holds compiled code."""
        return "FEATURES"

    def __call__(self, observations: Array, quick: bool) -> FeatureArrays:
        """Return each part as plain numbers along a last axis, with only the seats in use."""
        size, items = len(observations), len(self.item_actions[0])
        observations = np.ascontiguousarray(observations[:, : self._observation.size], np.float32)
        seats = max(int(np.count_nonzero(observations[:, self._seated].any(axis=0))), 2)
        shapes = (size,), (seats, size), (items, size), (items, seats, size), (self.plans, size)
        parts, records = [], []
        for shape, fields in zip(shapes, self.layout, strict=True):
            parts.append(part := np.zeros((*shape, fields.size), np.float32))
            records.append(np.ndarray(shape, fields.dtype, part))
        seen = np.ndarray(size, self._observation.dtype, observations)
        self._write_rows(seen, np.zeros(1, self._scratch), quick, FeatureArrays(*records))
        parts[0][:, self._copied_to] = observations[:, self._copied_from]
        return FeatureArrays(*parts)
