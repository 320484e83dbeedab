"""Which parts of an observation repeat, so that a network can use the same weights on each."""

from typing import NamedTuple

import numpy as np

from compost_env import actions as compost_actions
from compost_env import observation as compost_observation
from compost_env.state import SPACES
from farming_env import actions as farming_actions
from farming_env import observation as farming_observation
from farming_env.state import CROPS, PILES
from tabletop.fields import Fields
from tabletop.jit import Array


class Items(NamedTuple):
    """Things of one kind, such as the spaces of the bin."""

    inputs: Array
    """(items, features): where each one's features stand in the observation."""
    actions: Array
    """(items, k): the actions that are about it."""
    keep_flat: bool
    """Whether their order matters, so that the rest of the network must see them too."""


def _positions(fields: Fields) -> dict[str, Array]:
    return fields.unpack(np.arange(fields.size))


def compost_spaces() -> Items:
    at = _positions(compost_observation.OBSERVATION_FIELDS)
    cards = np.column_stack([where for name, where in at.items() if name.startswith("card_")])
    inputs = np.column_stack([cards[:SPACES], cards[SPACES:-1], at["spaces"], at["webbed"]])
    a = compost_actions
    pointers = np.arange(SPACES)[:, None] + [a.COVER, a.ANCHOR, a.COMPOST, a.DIG]
    return Items(inputs, pointers, keep_flat=False)


def farming_seats() -> Items:
    at = _positions(farming_observation.OBSERVATION_FIELDS)
    by_seat = [where for where in at.values() if where.shape == (CROPS,)]
    piles = at["piles"]
    own = [at["pile_size"][:CROPS], piles[:CROPS], piles.T, piles.diagonal()]
    seats, a = np.arange(CROPS), farming_actions
    pointers = [a.HAND_OVER + seats, a.MOVE_CROP + PILES * seats, a.MOVE_CROP + seats]
    return Items(np.column_stack(by_seat + own), np.column_stack(pointers), keep_flat=True)
