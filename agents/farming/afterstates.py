"""The afterstates of Farming Dice, and the critic's features of each."""

import numpy as np

from agents.farming.heuristic import Heuristic
from agents.farming.search import value_model
from agents.nn.afterstates import (
    ANY_ACTION,
    NO_ACTION,
    AfterstateBuffer,
    Afterstates,
    add_afterstate,
    fresh_world,
)
from farming_env import actions, rules
from farming_env.ruleset import Farming
from farming_env.state import BANK, CROPS, PILES, TOKENS, Face, Setup, State
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled, record_dtype, wide
from tabletop.ruleset import Ruleset

SEAT_FIELDS = Fields(
    Field("in_play", (1,), "1"),
    Field("standing", (value_model.INPUTS,), "as the search's model has it"),
    Field("soon", (4,), "its pile once the roller has handed over: over 4, and if 0, 1 or 2"),
    Field("faces", (3,), "1 in the middle of a turn; crop faces to play; 1 if its own is one"),
)
CROP_FIELDS = Fields(
    Field("held", (TOKENS,), "one-hot: how many of the crop the farmer holds, if any"),
    Field("owner", (5,), "its farmer's frailty; 1 if that is this one, the left, the right, empty"),
    Field("rest", (3,), "its tokens in the bank; with its farmer; 1 if its face is to play"),
)
SCRATCH = record_dtype(value_model.SCRATCH_FIELDS)

play = Farming.kernels.play_once


@compiled
def write_critic_features(
    state: State, setup: Setup, seats: Array, crops: Array, standings: Array
) -> None:
    value_model.describe(state, setup, standings)
    to_left, to_right = wide(state.faces[Face.LEFT.value]), wide(state.faces[Face.RIGHT.value])
    owed = to_left + to_right + state.faces[Face.BANK.value]
    for farmer in range(setup.players):
        if state.out[farmer]:
            continue
        row = seats[farmer]
        left = rules.neighbour(state, setup, farmer, Face.LEFT.value)
        right = rules.neighbour(state, setup, farmer, Face.RIGHT.value)
        soon = rules.pile_size(state, farmer) - owed * (farmer == state.seat)
        soon += to_left * (right == state.seat) + to_right * (left == state.seat)
        row.in_play[0] = 1.0
        for index in range(value_model.INPUTS):
            row.standing[index] = standings[farmer, index]
        row.soon[0], row.soon[1], row.soon[2], row.soon[3] = (
            soon / 4,
            soon == 0,
            soon == 1,
            soon == 2,
        )
        row.faces[0] = rules.next_face(state) != Face.BLANK
        row.faces[1] = state.faces[Face.CROP.value] * (farmer == state.seat)
        row.faces[2] = state.crop_faces[farmer]
        for crop in range(setup.players):
            if state.piles[farmer, crop]:
                item, size = crops[crop, farmer], rules.pile_size(state, crop)
                item.held[state.piles[farmer, crop] - 1] = 1.0
                item.owner[0], item.owner[1] = 2 / (1 + size), crop == farmer
                item.owner[2], item.owner[3], item.owner[4] = crop == left, crop == right, size == 0
                item.rest[0], item.rest[1] = (
                    state.piles[BANK, crop] / 2,
                    state.piles[crop, crop] / 2,
                )
                item.rest[2] = state.crop_faces[crop]


@compiled
def add_with_features(
    world: State, setup: Setup, scratch: Record, buffer: AfterstateBuffer, groups: int, by: int
) -> None:
    number = add_afterstate(buffer, world, groups, by)
    if world.playing:
        write_critic_features(
            world, setup, buffer.seats[number], buffer.items[:, number], scratch.inputs
        )


@compiled
def list_dice(state: State, setup: Setup, scratch: Record, buffer: AfterstateBuffer) -> None:
    """Each die is a group: the turns in which it alone shows its crop, and the roller takes one."""
    add_with_features(state, setup, scratch, buffer, 0, ANY_ACTION)
    for place in range(setup.players if state.num_legal > 1 else 0):
        crop = actions.pile_at(state, setup, place)
        holds_all = state.piles[state.seat, crop] == TOKENS
        for other in range(1, PILES):
            if not actions.is_open(state, setup, other):
                continue
            if holds_all or state.piles[actions.pile_at(state, setup, other), crop]:
                world = fresh_world(buffer)
                rules.show_face(world, crop, Face.CROP.value)
                move = other if holds_all else PILES * other
                play(world, setup, actions.MOVE_CROP + move, buffer.logs[0])
                add_with_features(world, setup, scratch, buffer, 1 << place, NO_ACTION)


@compiled
def list_afterstates(
    state: State, setup: Setup, weights: Record, scratch: Record, buffer: AfterstateBuffer
) -> None:
    if rules.next_face(state) == Face.BLANK:
        list_dice(state, setup, scratch, buffer)
        return
    for index in range(state.num_legal):
        world, action = fresh_world(buffer), wide(state.legal[index])
        play(world, setup, action, buffer.logs[0])
        while world.num_legal == 1 and rules.next_face(world) != Face.BLANK:
            play(world, setup, wide(world.legal[0]), buffer.logs[0])
        add_with_features(world, setup, scratch, buffer, 1 << index, action)


@compiled
def write_q_values(state: State, setup: Setup, group_values: Array, out: Array) -> None:
    """Sets of dice differ only in their crop faces, so only the differences between them hold."""
    for index in range(state.num_legal):
        action = wide(state.legal[index])
        out[action] = group_values[index] if action >= actions.MOVE_CROP else 0.0
        for place in range(CROPS if action < actions.MOVE_CROP and state.num_legal > 1 else 0):
            if (action >> place) & 1:
                out[action] += group_values[place] / rules.SIDES


@compiled
def potential(state: State, setup: Setup, seat: int) -> float:
    """Return the farmer's share of the tokens that are not in the bank."""
    tokens = TOKENS * rules.farmers_in(state, setup) - rules.pile_size(state, BANK)
    return rules.pile_size(state, seat) / max(tokens, 1)


def scratch_for(ruleset: Ruleset) -> Array:
    return np.zeros(1, SCRATCH)


AFTERSTATES = Afterstates(
    list_afterstates,
    write_q_values,
    potential,
    Heuristic,
    scratch_for,
    SEAT_FIELDS,
    CROPS,
    CROP_FIELDS,
    version=1,  # `expert_v0` and stored critics read these features, so they never change
)
