"""The state of a game of Farming Dice. Seat i farms crop i, so one number names both (F1)."""

import enum
from typing import TypeAlias

import numpy as np

from tabletop.jit import Record, record_dtype
from tabletop.ruleset import SETUP_FIELDS
from tabletop.state import COMMON_FIELDS

CROP_NAMES = ("apple", "corn", "wheat", "onion", "carrot", "broccoli")
CROPS = len(CROP_NAMES)
TOKENS = 4
BANK = CROPS
"""The bank's pile comes after the farmers'."""
PILES = CROPS + 1

State: TypeAlias = Record
Setup: TypeAlias = Record


class Face(enum.IntEnum):
    """A die's faces, in the order in which they are played (F2). A die has two blanks."""

    CROP = 0
    LEFT = 1
    RIGHT = 2
    BANK = 3
    BLANK = 4


class Event(enum.IntEnum):
    ROLL = 0  # the die's crop, its face
    MOVE = 1  # the crop, from pile, to pile, the face
    OUT = 2
    END = 3  # for the winner, or for nobody if the bank wins
    TRUNCATED = 4


STATE = record_dtype(
    [
        *COMMON_FIELDS,
        ("piles", np.int8, (PILES, CROPS)),
        ("out", np.int8, (CROPS,)),
        ("moved", np.int8, (CROPS,)),  # tokens that came into the roller's pile this turn
        ("crop_faces", np.int8, (CROPS,)),  # the crop faces still to play
        ("faces", np.int8, (Face.BLANK,)),  # how many of each face are still to play
        ("to_roll", np.int8),  # the chosen dice that are still to roll, as in the action
    ]
)
SETUP = record_dtype([*SETUP_FIELDS, ("last_standing", np.bool_)])
