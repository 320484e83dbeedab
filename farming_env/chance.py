"""Chance in Farming Dice: the chosen dice are rolled one at a time. An outcome is a face."""

from typing import Any

from farming_env import rules
from farming_env.state import CROP_NAMES, CROPS, Face, Setup, State
from tabletop.fields import Field
from tabletop.jit import Array, Record, compiled
from tabletop.rng import draw
from tabletop.state import seat_after, steps_between

FIELDS = (Field("dice_to_roll", (CROPS,), "1 for each crop whose die is still to roll"),)


@compiled
def describe(state: State, setup: Setup, seat: int, out: Record) -> None:
    for place in range(setup.players):
        crop = seat_after(setup, state.seat, place)
        out.dice_to_roll[steps_between(setup, seat, crop)] = (state.to_roll >> place) & 1


@compiled
def list_outcomes(state: State, setup: Setup, weights: Array) -> None:
    for side in range(rules.SIDES):
        weights[rules.face_on(side)] += 1


@compiled
def sample(state: State, setup: Setup, seed: Any) -> int:
    return rules.face_on(draw(state.dice, state.seat, rules.SIDES))


def outcome_name(state: State, setup: Setup, outcome: int) -> str:
    crop = CROP_NAMES[rules.next_die(state, setup)]
    return f"the {crop} die shows {crop if outcome == Face.CROP else Face(outcome).name.lower()}"
