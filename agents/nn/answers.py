"""A model of the chance that an offer is accepted, which is learned from the answers at the table.

Torch fits it, and compiled code reads its weights while it lists afterstates.
"""

import math

from tabletop.jit import Array, compiled

INPUTS, HIDDEN = 12, 16
SHAPE = HIDDEN, INPUTS + 1
"""Each row has a hidden unit's weights, and last its weight in the logit. One input is 1."""


@compiled
def chance_accepted(model: Array, inputs: Array) -> float:
    logit = 0.0
    for unit in range(HIDDEN):
        total = 0.0
        for index in range(INPUTS):
            total += model[unit, index] * inputs[index]
        logit += model[unit, INPUTS] * max(total, 0.0)
    return 1 / (1 + math.exp(-logit))
