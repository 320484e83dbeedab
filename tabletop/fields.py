"""Flat observation vectors with named parts."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tabletop.jit import Array, Record, compiled, record_dtype


class Field(NamedTuple):
    name: str
    shape: tuple[int, ...]
    meaning: str


class Fields(Mapping[str, slice]):
    """The layout of a vector: `vector[fields["name"]]` is one named part."""

    def __init__(self, *table: Field) -> None:
        self.table = table
        self.dtype = record_dtype([(field.name, np.float32, field.shape) for field in table])
        """The same layout as a record, through which compiled code writes by name."""
        self.size = 0
        self._slices = {}
        for field in table:
            start, self.size = self.size, self.size + math.prod(field.shape)
            self._slices[field.name] = slice(start, self.size)

    def __getitem__(self, name: str) -> slice:
        return self._slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def __repr__(self) -> str:
        return f"Fields({self._slices})"

    def bits(self, *names: str) -> int:
        """A bit set of these fields, for `wants`. Any field after the 62nd is always computed."""
        return sum(1 << number for number, name in enumerate(self) if name in names and number < 62)

    def unpack(self, vectors: Any) -> dict[str, Any]:
        """Every part of one vector, or of a stack of them, in its own shape."""
        return {
            field.name: vectors[..., self[field.name]].reshape(vectors.shape[:-1] + field.shape)
            for field in self.table
        }


def as_vectors(records: Array) -> Array:
    """View an array of some `Fields.dtype` as floats, with one more axis."""
    return np.ndarray((*records.shape, records.itemsize // 4), np.float32, records)


@compiled
def wants(setup: Record, bits: int) -> bool:
    """Tell whether any of some fields of the observation is wanted. A game may skip the others."""
    return setup.unwanted & bits != bits
