"""The search at Farming Dice. A simulation plays two turns, and a model judges the rest."""

from typing import Any

import numpy as np
import safetensors.numpy

from agents.bots.scripted import best_rated
from agents.bots.search import Search, SearchBot, add_rated_plans
from agents.farming import heuristic
from agents.farming.search import value_model
from farming_env import rules
from farming_env.ruleset import Farming
from farming_env.state import Face, Setup, State
from tabletop.jit import Array, Record, compiled, record_dtype, wide
from tabletop.ruleset import Ruleset
from tabletop.state import Status

TURNS = 2
"""A simulation plays this turn and the next."""
PER_POINT = 0.02
"""One point of the heuristic's judgement is expected to be worth this much reward."""
SCRATCH = record_dtype(
    [
        *heuristic.SCRATCH_FIELDS,
        *value_model.WEIGHT_FIELDS,
        *value_model.SCRATCH_FIELDS,
        ("horizon", np.int64),
    ]
)

play = Farming.kernels.play_once


@compiled
def list_plans(
    state: State, setup: Setup, weights: Record, scratch: Record, race: Record, luck: Any
) -> None:
    race.spread, race.noise = 0.03, 0.0005
    scratch.horizon = state.turn + TURNS
    heuristic.rate(state, setup, weights, scratch)
    add_rated_plans(state, scratch, race, best_rated(state, scratch, luck), PER_POINT, -1.0)


@compiled
def play_out(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, log: Record
) -> float:
    while state.playing and state.status[seat] == Status.PLAYING:
        if state.turn >= scratch.horizon and rules.next_face(state) == Face.BLANK:
            chance = value_model.chance_to_win(state, setup, scratch, seat)
            return chance + (1 - chance) * rules.loser_reward(setup)
        action = wide(state.legal[0])
        if state.num_legal > 1:
            heuristic.rate(state, setup, weights, scratch)
            action = best_rated(state, scratch, state.dice[seat])
        play(state, setup, action, log)
    return state.returns[seat]


class Mcts(SearchBot):
    search = Search(Farming.kernels, list_plans, play_out)
    guide = heuristic.Heuristic
    default_simulations = 400

    def scratch_for(self, ruleset: Ruleset) -> Array:
        scratches = np.zeros(1, SCRATCH)
        for name, weights in safetensors.numpy.load_file(value_model.WEIGHTS_FILE).items():
            scratches[name] = weights
        return scratches
