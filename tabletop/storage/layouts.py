"""The byte layout of a game's state, so that stored states still open after it gains a field.

A field that a stored state lacks starts as zeros, so its zero must mean what earlier games did.
"""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

from tabletop.errors import InputError
from tabletop.jit import Array, from_bytes


def layout_of(dtype: np.dtype[Any]) -> dict[str, Any]:
    """Describe a record for JSON: its size, and each field's name, type, shape and offset."""
    fields = [
        [name, kind.base.str, list(kind.shape), offset]
        for name, (kind, offset, *_) in (dtype.fields or {}).items()
    ]
    return {"bytes": dtype.itemsize, "fields": fields}


def dtype_of(layout: dict[str, Any]) -> np.dtype[Any]:
    names, kinds, shapes, offsets = zip(*layout["fields"], strict=True)
    formats = [(kind, tuple(shape)) for kind, shape in zip(kinds, shapes, strict=True)]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": layout["bytes"]}
    )


@functools.cache
def dtype_in(file: Path) -> np.dtype[Any]:
    return dtype_of(json.loads(file.read_bytes()))


def migrated(data: bytes, stored: np.dtype[Any], dtype: np.dtype[Any]) -> Array:
    """Read records that were stored in one layout into today's, field by field."""
    if stored is dtype or layout_of(stored) == layout_of(dtype):
        return from_bytes(data, dtype)
    old = np.frombuffer(data, stored)
    new = np.zeros(len(old), dtype)
    for name in stored.names or ():
        if name not in (dtype.names or ()) or not _fits(old[name], new[name]):
            raise InputError(f"the stored games' field {name!r} needs a newer Huerta")
        new[name][tuple(map(slice, old[name].shape))] = old[name]
    return new


def _fits(old: Array, new: Array) -> bool:
    """A field may have grown longer or wider."""
    room = old.ndim == new.ndim and all(a <= b for a, b in zip(old.shape, new.shape, strict=True))
    return room and np.can_cast(old.dtype, new.dtype)
