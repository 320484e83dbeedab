"""A small model of each farmer's chance to win, between turns. The search stops at it.

Playing to the end is too noisy in this game: the best move is seldom worth a point in a hundred
more than the next. `benchmarks/fit_value_model.py` fits the weights to games between heuristics.
"""

import math
from pathlib import Path

import numpy as np

from agents.farming.heuristic import most_in_other_pile
from farming_env import rules
from farming_env.state import BANK, CROPS, TOKENS, Face, Setup, State
from tabletop.jit import Array, Record, compiled, wide
from tabletop.state import seat_after

WEIGHTS_FILE = Path(__file__).with_name("mcts_v0.safetensors")
OWN, NEIGHBOUR, TABLE = 22, 8, 10
"""How many inputs describe the farmer, each of two neighbours, and the table."""
INPUTS = OWN + 2 * NEIGHBOUR + TABLE
WIDE, NARROW = 48, 16

WEIGHT_FIELDS = [
    ("first", np.float32, (INPUTS, WIDE)),
    ("first_bias", np.float32, (WIDE,)),
    ("second", np.float32, (WIDE, NARROW)),
    ("second_bias", np.float32, (NARROW,)),
    ("last", np.float32, (NARROW,)),
]
SCRATCH_FIELDS = [
    ("inputs", np.float32, (CROPS, INPUTS)),
    ("hidden", np.float32, (WIDE,)),
    ("deeper", np.float32, (NARROW,)),
]


@compiled
def describe_farmer(state: State, setup: Setup, farmer: int, row: Array) -> None:
    """The first `NEIGHBOUR` of these are also what the farmer's neighbours get."""
    size, most = rules.pile_size(state, farmer), most_in_other_pile(state, farmer)
    row[0], row[1], row[2], row[3] = size / 4, size == 0, size == 1, farmer == state.seat
    row[4], row[5] = most == TOKENS, most == TOKENS - 1
    row[6], row[7] = state.piles[farmer, farmer] > 0, state.piles[BANK, farmer] / TOKENS
    row[8], row[9], row[10] = size == 2, size == 3, state.piles[farmer, farmer] / TOKENS
    for crop in range(setup.players):
        held = wide(state.piles[farmer, crop])
        if held:
            row[10 + held] += 0.5
            if crop != farmer:  # these tokens leave with their farmer
                frailty = 1 / (1 + rules.pile_size(state, crop))
                row[15 + max(held - 2, 0)] += frailty
                row[18] += frailty * held / 2 * (held + state.piles[BANK, crop] == TOKENS)
        if crop != farmer and state.piles[crop, farmer] == TOKENS:
            row[19] = rules.pile_size(state, crop) / 8


@compiled
def describe(state: State, setup: Setup, inputs: Array) -> None:
    """Write one row for each farmer who is in. A row of zeros stands for one who is out."""
    inputs[:] = 0.0
    holders = tokens = best = second = waiting = 0
    for step in range(setup.players):
        farmer = seat_after(setup, state.seat, step)
        if not state.out[farmer]:
            size = rules.pile_size(state, farmer)
            describe_farmer(state, setup, farmer, inputs[farmer])
            inputs[farmer, 20], inputs[farmer, 21] = holders / 2, waiting / 2
            holders, tokens, waiting = holders + (size > 0), tokens + size, waiting + 1
            best, second = max(best, size), max(second, min(best, size))
    for farmer in range(setup.players):
        if state.out[farmer]:
            continue
        row, size = inputs[farmer], rules.pile_size(state, farmer)
        left = rules.neighbour(state, setup, farmer, Face.LEFT.value)
        right = rules.neighbour(state, setup, farmer, Face.RIGHT.value)
        for index in range(NEIGHBOUR):
            row[OWN + index] = inputs[left, index]
            row[OWN + NEIGHBOUR + index] = inputs[right, index]
        table = row[INPUTS - TABLE :]
        table[0] = waiting / 4
        table[1] = waiting == 2
        table[2] = waiting == 3
        table[3] = holders / 4
        table[4], table[5] = holders == 2, (tokens - size) / 8
        table[6] = (second if size == best else best) / 4
        table[7], table[8] = rules.pile_size(state, BANK) / 8, setup.last_standing
        table[9] = size / tokens


@compiled
def strength(scratch: Record, farmer: int) -> float:
    """Return the log of the farmer's odds against the bank."""
    for unit in range(WIDE):
        scratch.hidden[unit] = scratch.first_bias[unit]
    for index in range(INPUTS):
        value = scratch.inputs[farmer, index]
        if value != 0:
            for unit in range(WIDE):
                scratch.hidden[unit] += value * scratch.first[index, unit]
    for unit in range(NARROW):
        scratch.deeper[unit] = scratch.second_bias[unit]
    for index in range(WIDE):
        active = max(scratch.hidden[index], np.float32(0))
        for unit in range(NARROW):
            scratch.deeper[unit] += active * scratch.second[index, unit]
    logit = 0.0
    for unit in range(NARROW):
        logit += max(scratch.deeper[unit], 0.0) * scratch.last[unit]
    return logit


@compiled
def chance_to_win(state: State, setup: Setup, scratch: Record, seat: int) -> float:
    describe(state, setup, scratch.inputs)
    own, everyone = 0.0, 1.0
    for farmer in range(setup.players):
        if not state.out[farmer]:
            odds = math.exp(min(strength(scratch, farmer), 50.0))
            everyone += odds
            own = odds if farmer == seat else own
    return own / everyone
