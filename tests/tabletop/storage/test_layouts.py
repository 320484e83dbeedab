"""Checkpoints and pickles store the layout of their states, so a later release may add to it."""

import json

import numpy as np
import pytest

from tabletop.jit import record_dtype
from tabletop.storage.layouts import dtype_of, layout_of, migrated


def test_state_may_gain_fields_and_grow_them_but_lose_none():
    old = np.array([(3, [4, 5])], record_dtype([("a", np.int8), ("b", np.int16, (2,))]))
    stored = dtype_of(json.loads(json.dumps(layout_of(old.dtype))))
    grown = record_dtype([("new", np.int64), ("b", np.int32, (3,)), ("a", np.int8)])
    [state] = migrated(old.tobytes(), stored, grown)
    assert (state.new, state.a, state.b.tolist()) == (0, 3, [4, 5, 0])
    for shrunk in ([("a", np.int8)], [("a", np.int8), ("b", np.int8, (2,))]):
        with pytest.raises(ValueError, match="field 'b' needs a newer Huerta"):
            migrated(old.tobytes(), stored, record_dtype(shrunk))
