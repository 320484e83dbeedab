"""Chance in Farming Dice: the chosen dice are rolled one at a time. An outcome is a face."""

from typing import Any

from farming_env import rules
from farming_env.state import CROP_NAMES, Face, Setup, State
from tabletop.jit import Array, compiled
from tabletop.rng import draw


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
