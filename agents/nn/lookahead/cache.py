"""A refusal leaves the position as it was, so a seat's offers need no second look."""

from collections.abc import Callable

import numpy as np

from agents.bots.memory import SlotMemory
from tabletop.jit import Array
from tabletop.play.view import Views


class LookCache:
    """Keeps, for each slot, an array about the latest position in which it could make offers."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape, self._position_of = shape, SlotMemory(dtype=np.int64)
        self._array_of = SlotMemory(shape)

    def __call__(
        self, views: Views, moves: Array, negotiation: Array, look: Callable[[Array], Array]
    ) -> Array:
        """Return an array for each view. `look` computes those of some rows."""
        own_turn, slots = negotiation["maker"] == 0, views.slots
        offers = own_turn & moves[:, views.ruleset.macros.first :].any(1)
        refused = own_turn & negotiation["refusals"].any(1)
        if not len(rows := (offers | refused).nonzero()[0]):
            return look(np.arange(len(views)))
        positions = np.zeros(len(views), np.int64)
        positions[rows] = _positions(views.picked(rows))
        known = refused & (self._position_of[slots] == positions)
        arrays = np.empty((len(views), *self._shape), np.float32)
        arrays[known] = self._array_of[slots[known]]
        if not known.all():
            arrays[~known], fresh = look((~known).nonzero()[0]), offers & ~known
            self._position_of[slots[fresh]] = positions[fresh]
            self._array_of[slots[fresh]] = arrays[fresh]
        return arrays


def _positions(views: Views) -> list[int]:
    """Hash all that each view shows, but for the count of its offers."""
    observations, fields = views.observations, views.ruleset.observation_fields
    observations[:, fields["declined"]] = observations[:, fields["offers_left"]] = 0
    return [hash(each.tobytes()) for each in observations]
