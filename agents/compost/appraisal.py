"""How positions and moves of Compostate Bien are valued, for luck and for `huerta analyse`."""

import numpy as np

from agents.compost.afterstates import critic_features, scratch_for
from agents.compost.afterstates.critic_features import COMPOSTED, PASSED, ROLLING
from agents.compost.heuristic import Heuristic
from agents.nn.values import Appraisal, Verdicts, plain_verdicts
from compost_env import actions
from compost_env.state import PLAIN_DIE, SPACES, Chance, Phase, Setup, State
from tabletop.jit import Array, Record, compiled, wide
from tabletop.log import NOBODY
from tabletop.state import seat_after

KINDS = "covers", "anchors", "supply trades", "offers made", "offers answered", "dice", "composts"
"""The kinds of decision stand in the order of the phases."""
OFFERS = slice(actions.OPEN_OFFER, actions.GIVE)


@compiled
def write_features(state: State, setup: Setup, scratch: Record, seats: Array, items: Array) -> None:
    """Bonus dice are seen from the next turn, with a mark on each seat that has one to come."""
    composter, waiting = state.active, min(wide(state.bonus_dice), setup.players)
    if waiting:
        state.active, state.turn = seat_after(setup, composter, 1), state.turn + 1
    moment = ROLLING if state.chance == Chance.DIE else PASSED
    critic_features.write_seats(state, setup, scratch, wide(NOBODY), moment, seats)
    for step in range(setup.players - waiting, setup.players):
        row = seats[seat_after(setup, composter, step)]
        row.moment[PASSED], row.moment[COMPOSTED] = 0.0, 1.0
    seats[composter].moment[COMPOSTED] += min(state.bonus_dice - waiting, 2)
    for space in range(setup.spaces):
        critic_features.write_space(state, setup, scratch, space, items[space])


def is_valued(states: Array) -> Array:
    """The features know what a whole roll can pay for, but not half of one."""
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


APPRAISAL = Appraisal(
    write_features,
    heuristic=Heuristic,
    scratch_for=scratch_for,
    seat_fields=critic_features.SEAT_FIELDS,
    items=SPACES,
    item_fields=critic_features.CARD_FIELDS,
    is_valued=is_valued,
    kinds=KINDS,
    is_judged=is_judged,
    verdicts=verdicts,
    version=critic_features.VERSION,
)
