"""A bot's memory for each slot, which is one seat of one game in play."""

from typing import Any

import numpy as np

from tabletop.jit import Array


class SlotMemory:
    """An array with a row for each slot. It grows as slots appear, and a new row is all zeros."""

    def __init__(self, shape: tuple[int, ...] = (), dtype: type | np.dtype = np.float32) -> None:
        self.rows = np.zeros((0, *shape), dtype)

    def covering(self, slots: Array | int) -> Array:
        """Return the whole array, with a row for each of these slots."""
        if (lacking := int(np.max(slots, initial=-1)) + 1 - len(self.rows)) > 0:
            more = np.zeros((lacking, *self.rows.shape[1:]), self.rows.dtype)
            self.rows = np.concatenate([self.rows, more])
        return self.rows

    def __getitem__(self, slots: Array | int) -> Array:
        return self.covering(slots)[slots]

    def __setitem__(self, slots: Array | int, rows: Array | float) -> None:
        self.covering(slots)[slots] = rows

    @classmethod
    def of(cls, rows: "Array | SlotMemory") -> "SlotMemory":
        """Checkpoints, and bots that an earlier release pickled, hold the bare array."""
        if isinstance(rows, SlotMemory):
            return rows
        memory = cls()
        memory.rows = rows
        return memory


class Remembering:
    """A bot whose `memories` a checkpoint keeps."""

    memories: SlotMemory

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, memories=SlotMemory.of(saved["memories"]))
