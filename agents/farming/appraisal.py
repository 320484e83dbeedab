"""How positions and moves of Farming Dice are valued, for luck and for `huerta analyse`."""

import numpy as np

from agents.farming.heuristic import Heuristic
from agents.farming.solver.optimal import exact_q_values
from agents.nn.appraisal import Appraisal, Verdicts, plain_verdicts
from farming_env import actions
from tabletop.jit import Array

KINDS = "dice", "crop faces", "hand-overs"


def verdicts(states: Array, played: Array, q_values: Array) -> Verdicts:
    kinds = np.searchsorted([actions.MOVE_CROP, actions.HAND_OVER], played, side="right")
    return plain_verdicts(kinds, played, q_values)


APPRAISAL = Appraisal(
    heuristic=Heuristic,
    is_valued=lambda states: np.ones(len(states), np.bool_),
    kinds=KINDS,
    is_judged=lambda states, played: states["num_legal"] > 1,
    verdicts=verdicts,
    exact_q_values=exact_q_values,
)
