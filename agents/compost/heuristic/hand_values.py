"""Hand values: how good a hand is, given the organics on show and the dice."""

import itertools

import numpy as np

from agents.bots.scripted import RATINGS
from agents.compost.heuristic.card_values import NEVER, card_value
from compost_env.rules import bin, resources
from compost_env.rules.resources import plus
from compost_env.rules.state import NONE, RESOURCES, SEATS, SPACES, Amounts, Setup, State
from tabletop.jit import Array, Record, compiled, record_dtype
from tabletop.state import steps_between

SLOTS = 2 * SPACES
"""The slots are the top organics and then those under them, as in the compost actions."""
ROLL_LIMIT = 3
"""Two dice give less than this of any one resource."""

SCRATCH = record_dtype(
    [
        RATINGS,
        ("roll_covers", np.float64, (ROLL_LIMIT,) * RESOURCES),  # the chance, by what is lacking
        # By seat and slot
        ("cost", np.int64, (SEATS, SLOTS, RESOURCES)),
        ("card_value", np.float64, (SEATS, SLOTS)),
        ("appeal", np.float64, (SEATS, SLOTS)),  # the card value less the cost; 0 if out of reach
        ("blocked", np.int64, (SEATS, SLOTS)),  # webbed on the seat's coming turn
        # By seat
        ("score", np.int64, (SEATS,)),
        ("lead", np.int64, (SEATS,)),
        ("rival", np.int64, (SEATS,)),  # the other with the highest score
        ("served", np.int64, (SEATS,)),
        ("closing", np.float64, (SEATS,)),  # from 0 to 1 as the end nears
        ("bar", np.float64, (SEATS,)),
        ("thrift", np.float64, (SEATS,)),  # how much resources still matter
        ("slots", np.int64, (SEATS,)),  # how many slots the bug can reach
        # The table
        ("team_score", np.int64),
        ("unserved", np.int64),
        ("last_round", np.bool_),
        ("last_call", np.bool_),
    ]
)


def new_scratch(setup: Setup) -> Array:
    scratches = np.zeros(1, SCRATCH)
    dice = [
        [resources.face_amounts(face) for face in faces[:count]]
        for faces, count in zip(setup.faces, setup.num_faces, strict=True)
    ]
    rolls = np.array([plus(first, second) for first, second in itertools.product(*dice)])
    for lacks in np.ndindex(*(ROLL_LIMIT,) * RESOURCES):
        scratches["roll_covers"][0][lacks] = (rolls >= lacks).all(axis=1).mean()
    return scratches


@compiled
def appraise_bin(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, wait: int
) -> None:
    """Fill a seat's slots, for its turn that comes `wait` turns from this one."""
    scratch.slots[seat] = SLOTS if bin.can_dig(state, setup, seat) else setup.spaces
    meal = bin.turns_until_meal(state, setup)
    doomed = bin.tastiest_space(state, setup) if 0 < meal <= wait else bin.NO_SPACE
    webbed = bin.webbed_space(state, setup, wait)
    for slot in range(scratch.slots[seat]):
        organic = bin.organic_at(state, slot % SPACES, slot >= SPACES)
        scratch.card_value[seat, slot], scratch.appeal[seat, slot] = NEVER, 0.0
        scratch.blocked[seat, slot] = slot % SPACES == webbed
        if organic != NONE:
            cost = bin.cost_of(state, setup, seat, organic)
            for resource in range(RESOURCES):
                scratch.cost[seat, slot, resource] = cost[resource]
            scratch.card_value[seat, slot] = card_value(
                state, setup, weights, scratch, seat, organic
            )
            if max(cost[0], cost[1], cost[2]) <= resources.cap(state, setup):
                price = weights.dry * cost[0] + weights.wet * cost[1] + weights.oxygen * cost[2]
                appeal = (
                    scratch.card_value[seat, slot] - weights.price * scratch.thrift[seat] * price
                )
                scratch.appeal[seat, slot] = max(appeal, 0.0) * (
                    weights.eaten if slot == doomed else 1
                )


@compiled
def appraise_for_coming_turn(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int
) -> None:
    appraise_bin(state, setup, weights, scratch, seat, steps_between(setup, state.active, seat))


@compiled
def stock_value(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, hand: Amounts
) -> float:
    glut = weights.glut / (2 * resources.cap(state, setup))
    return scratch.thrift[seat] * (
        weights.dry * hand[0] * (1.0 - glut * hand[0])
        + weights.wet * hand[1] * (1.0 - glut * hand[1])
        + weights.oxygen * hand[2] * (1.0 - glut * hand[2])
    )


@compiled
def prospects(weights: Record, scratch: Record, seat: int, hand: Amounts, rolling: bool) -> float:
    """Return the appeal of the two best organics, each times the chance of getting it."""
    best = second = 0.0
    for slot in range(scratch.slots[seat]):
        appeal = scratch.appeal[seat, slot]
        if appeal > second:
            cost = (
                scratch.cost[seat, slot, 0],
                scratch.cost[seat, slot, 1],
                scratch.cost[seat, slot, 2],
            )
            dry, wet, oxygen = bin.lacking(cost, hand)
            now = 0.0
            if not scratch.blocked[seat, slot] and max(dry, wet, oxygen) < (
                ROLL_LIMIT if rolling else 1
            ):
                now = scratch.roll_covers[dry, wet, oxygen]
            gap = weights.dry_gap * dry + weights.wet_gap * wet + weights.oxygen_gap * oxygen
            spare = resources.total(bin.lacking(hand, cost))
            later = weights.patience / (1.0 + gap * gap / (1.0 + abs(weights.surplus) * spare))
            chance = appeal * (now + (1.0 - now) * later)
            best, second = max(best, chance), max(second, min(best, chance))
    return best + weights.runner_up * second


@compiled
def hand_value(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, hand: Amounts
) -> float:
    """Return a hand's value before the seat rolls."""
    held = stock_value(state, setup, weights, scratch, seat, hand)
    return held + prospects(weights, scratch, seat, hand, True)
