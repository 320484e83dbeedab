"""How positions and moves of Farming Dice are valued, for luck and for `huerta analyse`."""

import numpy as np

from agents.farming import afterstates
from agents.farming.heuristic import Heuristic
from agents.farming.solver.optimal import exact_q_values
from agents.nn.values import Appraisal, Verdicts, plain_verdicts
from farming_env import actions, rules
from farming_env.state import BANK, CROPS, TOKENS, Face, Setup, State
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled
from tabletop.state import seat_after

KINDS = "dice", "crop faces", "hand-overs"
SEAT_FIELDS = Fields(
    *afterstates.SEAT_FIELDS.table,
    Field("dice", (4,), "dice still to roll, if it is the roller, its left, its right; for all"),
    Field("spare", (3,), "for the roller, its tokens less faces and dice to come: all, 0, 1"),
    Field("takes", (3,), "crop faces that it can take from the bank, from a farmer, or not at all"),
)
CROP_FIELDS = Fields(
    *afterstates.CROP_FIELDS.table,
    Field("die", (2,), "1 if the crop's die is still to roll; 1 if the farmer is the roller"),
)


@compiled
def write_features(state: State, setup: Setup, scratch: Record, seats: Array, crops: Array) -> None:
    afterstates.write_critic_features(state, setup, seats, crops, scratch.inputs)
    roller, dice = state.seat, 0
    for place in range(setup.players):
        crop, to_roll = seat_after(setup, roller, place), (state.to_roll >> place) & 1
        dice += to_roll
        for farmer in range(setup.players):
            if state.piles[farmer, crop]:
                crops[crop, farmer].die[0], crops[crop, farmer].die[1] = to_roll, farmer == roller
        source = 2 if state.piles[roller, crop] == TOKENS else 0 if state.piles[BANK, crop] else 1
        seats[roller].takes[source] += state.crop_faces[crop]
    spare = rules.pile_size(state, roller) - state.faces.sum() - dice
    row = seats[roller]
    row.dice[0], row.spare[0], row.spare[1], row.spare[2] = (
        dice / 2,
        spare / 4,
        spare == 0,
        spare == 1,
    )
    seats[rules.neighbour(state, setup, roller, Face.LEFT.value)].dice[1] = dice / 2
    seats[rules.neighbour(state, setup, roller, Face.RIGHT.value)].dice[2] = dice / 2
    for farmer in range(setup.players):
        seats[farmer].dice[3] = 0.0 if state.out[farmer] else dice / 4


def verdicts(states: Array, played: Array, q_values: Array) -> Verdicts:
    kinds = np.searchsorted([actions.MOVE_CROP, actions.HAND_OVER], played, side="right")
    return plain_verdicts(kinds, played, q_values)


APPRAISAL = Appraisal(
    write_features,
    heuristic=Heuristic,
    scratch_for=afterstates.scratch_for,
    seat_fields=SEAT_FIELDS,
    items=CROPS,
    item_fields=CROP_FIELDS,
    is_valued=lambda states: np.ones(len(states), np.bool_),
    kinds=KINDS,
    is_judged=lambda states, played: states["num_legal"] > 1,
    verdicts=verdicts,
    exact_q_values=exact_q_values,
    version=afterstates.AFTERSTATES.version,
)
