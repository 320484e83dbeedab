"""The search at Farming Dice. A simulation plays two turns, and a model judges the rest."""

from typing import Any

import numpy as np
import safetensors.numpy

from agents.farming import heuristic, odds
from agents.rule_bot import best_rated
from agents.search import Search, SearchBot, add_rated_plans
from farming_env import rules
from farming_env.ruleset import Farming
from farming_env.state import Face, Setup, State
from tabletop.jit import Array, Record, compiled, record_dtype, wide
from tabletop.ruleset import Ruleset
from tabletop.state import Status

TURNS = 2
"""A simulation plays this turn and the next."""
PER_POINT = 0.02
"""The reward that one point of the heuristic's judgement is expected to be worth."""
DESK = record_dtype(
    [*heuristic.DESK_FIELDS, *odds.WEIGHT_FIELDS, *odds.SCRATCH_FIELDS, ("horizon", np.int64)]
)

play = Farming.kernels.play_once


@compiled
def list_plans(
    state: State, setup: Setup, weights: Record, desk: Record, race: Record, luck: Any
) -> None:
    race.spread, race.noise = 0.03, 0.0005
    desk.horizon = state.turn + TURNS
    heuristic.rate(state, setup, weights, desk)
    add_rated_plans(state, desk, race, best_rated(state, desk, luck), PER_POINT, -1.0)


@compiled
def play_out(
    state: State, setup: Setup, weights: Record, desk: Record, seat: int, log: Record
) -> float:
    while state.playing and state.status[seat] == Status.PLAYING:
        if state.turn >= desk.horizon and rules.next_face(state) == Face.BLANK:
            chance = odds.chance_to_win(state, setup, desk, seat)
            return chance + (1 - chance) * rules.loser_reward(setup)
        action = wide(state.legal[0])
        if state.num_legal > 1:
            heuristic.rate(state, setup, weights, desk)
            action = best_rated(state, desk, state.dice[seat])
        play(state, setup, action, log)
    return state.returns[seat]


class Mcts(SearchBot):
    search = Search(Farming.kernels, list_plans, play_out)
    guide = heuristic.Heuristic
    default_simulations = 400

    def desk_for(self, ruleset: Ruleset) -> Array:
        desks = np.zeros(1, DESK)
        for name, weights in safetensors.numpy.load_file(odds.WEIGHTS_FILE).items():
            desks[name] = weights
        return desks
