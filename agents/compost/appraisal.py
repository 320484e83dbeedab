"""How positions and moves of Compostate Bien are valued, for luck and for `huerta analyse`."""

import numpy as np

from agents.compost.heuristic import Heuristic
from agents.nn.appraisal import Appraisal, Verdicts, plain_verdicts
from compost_env.rules import actions
from compost_env.rules.state import PLAIN_DIE, Chance, Phase
from tabletop.jit import Array

KINDS = "covers", "anchors", "supply trades", "offers made", "offers answered", "dice", "composts"
"""The kinds of decision stand in the order of the phases."""
OFFERS = slice(actions.OPEN_OFFER, actions.GIVE)


def is_valued(states: Array) -> Array:
    """The network knows what a whole roll can pay for, but not half of one."""
    return (states["chance"] != Chance.REROLL.value) & (states["die"] == PLAIN_DIE)


def is_judged(states: Array, played: Array) -> Array:
    """An offer is judged once, when it is sent."""
    return (played < actions.OPEN_OFFER) | (played == actions.SEND) | (played > actions.WITHDRAW)


def verdicts(states: Array, played: Array, q_values: Array) -> Verdicts:
    """An offer is set against not sending it. One that was missed counts once, at the roll."""
    q_values = q_values.copy()
    q_values[played != actions.ROLL, OFFERS] = -np.inf
    q_values[:, actions.GIVE : actions.SEND] = -np.inf
    kinds, losses, better = plain_verdicts(states["phase"].copy(), played, q_values)
    kinds[(better >= OFFERS.start) & (better < OFFERS.stop)] = Phase.BUILD_OFFER.value
    return Verdicts(kinds, losses, better)


APPRAISAL = Appraisal(Heuristic, is_valued, KINDS, is_judged, verdicts)
