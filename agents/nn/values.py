"""What a game supplies so that luck can be taken out of its results, and its moves be judged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.bots.scripted import TunedBot
from tabletop.fields import Fields
from tabletop.jit import Array, kernel
from tabletop.ruleset import Ruleset
from tabletop.view import Views

VERSION = "values_v0"
"""Adjusted figures name the value networks by this. Released weights and features never change."""


class Verdicts(NamedTuple):
    """Each array has an entry for each of some decisions."""

    kinds: Array
    """These are indices of the game's `kinds`."""
    losses: Array
    """Each move gave away so much reward."""
    better: Array


def plain_verdicts(kinds: Array, actions: Array, q_values: Array) -> Verdicts:
    """A move loses what its Q-value falls short of the best. Illegal actions have -inf."""
    losses = q_values.max(axis=1) - q_values[np.arange(len(actions)), actions]
    return Verdicts(kinds, losses, q_values.argmax(axis=1))


class Appraisal:
    """One game's entry points. The module of its functions must name this object `APPRAISAL`.

    The game supplies:

    - `write_features(state, setup, scratch, seats, items)`: fill blank features of a state that
      waits for chance. It may change the state, which is a copy.
    - `is_valued(states)`: tell which such states the network values. Each other one gets the mean
      over its outcomes.
    - `is_judged(states, actions)`: tell which decisions `verdicts` needs to see.
    - `verdicts(states, actions, q_values)`: say what kind each decision is, and what it lost.
    - `exact_q_values(views)`: return Q-values as chances to win if they can be solved, or None.

    A value network's file records the `version` of its features.
    """

    def __init__(
        self,
        write_features: Callable[..., None],
        *,
        heuristic: type[TunedBot],
        scratch_for: Callable[[Ruleset], Array],
        seat_fields: Fields,
        items: int,
        item_fields: Fields,
        is_valued: Callable[[Array], Array],
        kinds: tuple[str, ...],
        is_judged: Callable[[Array, Array], Array],
        verdicts: Callable[[Array, Array, Array], Verdicts],
        exact_q_values: Callable[[Views], Array | None] = lambda views: None,
        version: int = 1,
    ) -> None:
        self.heuristic, self.scratch_for, self.is_valued = heuristic, scratch_for, is_valued
        self.seat_fields, self.items, self.item_fields = seat_fields, items, item_fields
        self.kinds, self.is_judged, self.verdicts = kinds, is_judged, verdicts
        self.exact_q_values, self.version = exact_q_values, version
        self.__module__ = write_features.__module__

        @kernel
        def feature_rows(
            states: Array, setups: Array, scratches: Array, seats: Array, items: Array
        ) -> None:
            for row in range(len(states)):
                write_features(states[row], setups[0], scratches[0], seats[row], items[:, row])

        self._feature_rows = feature_rows

    def __reduce__(self) -> str:
        """Copies and pickles refer to this object by name, since it holds compiled code."""
        return "APPRAISAL"

    def features(self, ruleset: Ruleset, copies: Array, scratches: Array) -> tuple[Array, Array]:
        """Return the inputs of a `Critic`: by seat, and by item and seat."""
        shape = len(copies), ruleset.num_players
        seats = np.zeros(shape, self.seat_fields.dtype)
        items = np.zeros((self.items, *shape), self.item_fields.dtype)
        self._feature_rows(copies, ruleset.setups, scratches, seats, items)
        return seats[..., None].view(np.float32), items[..., None].view(np.float32)
