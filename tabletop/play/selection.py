"""`fields=`: the parts of the observation that are wanted. The others are not computed."""

import functools
from typing import Any

import numpy as np

from tabletop.errors import InputError, shown
from tabletop.fields import Fields
from tabletop.jit import Array, from_bytes
from tabletop.ruleset import Ruleset
from tabletop.schema import find
from tabletop.system.threads import in_spans

Names = tuple[str, ...] | None
"""None stands for the whole observation."""


def all_fields(rules: Ruleset) -> Fields:
    return Fields(*rules.observation_fields.table, *rules.kernels.chance_fields.table)


def checked_names(ruleset: Ruleset, fields: Any) -> Names:
    if fields is None:
        return None
    if not isinstance(fields, list | tuple) or not all(isinstance(name, str) for name in fields):
        raise InputError(f"must be a list of names, not {shown(fields)}", ("fields",))
    return selection_of(ruleset, tuple(fields)).names


class Selection:
    def __init__(self, ruleset: Ruleset, names: Names) -> None:
        self.ruleset, self.names, known = ruleset, names, all_fields(ruleset)
        self.fields = ruleset.observation_fields
        self.setups = ruleset.setups
        self._size = known.size
        self.places = np.zeros(0, np.uint32)
        if names is not None:
            table = [known.table[find("field", name, known, ("fields",))] for name in names]
            if len(set(table)) < len(table):
                raise InputError("lists a field twice", ("fields",))
            self.fields = Fields(*table)
            self.places = np.r_[:0, *map(known.get, self.fields)].astype(np.uint32)
            self.setups = from_bytes(ruleset.setups.tobytes(), ruleset.setups.dtype)
            self.setups["selects"] = True
            self.setups["unwanted"] = known.bits(*known.keys() - self.fields.keys())

    def new_scratch(self) -> Array:
        """Each thread needs its own."""
        return np.empty(self._size, np.float32)

    def observe(
        self, states: Array, seats: Array, threads: int = 1, out: Array | None = None
    ) -> Array:
        seen = np.empty((len(states), self.fields.size), np.float32) if out is None else out

        def work(span: slice) -> None:
            arguments = self.setups, seats[span], self.places, self.new_scratch(), seen[span]
            self.ruleset.kernels.select_rows(states[span], *arguments)

        if self.fields.size:
            in_spans(work, len(states), threads)
        return seen


selection_of = functools.lru_cache(256)(Selection)
