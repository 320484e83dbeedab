"""A Farming Dice player that weighs up the table after each move it could make.

It keeps tokens, starves its strongest rivals, keeps its own crop scattered, corners the crops of
farmers with empty piles, and picks the dice whose crop faces would help it most.
"""

from pathlib import Path

import numpy as np

from agents.bots.scripted import RATINGS, Rule, TunedBot, weights_dtype
from farming_env import actions, rules
from farming_env.state import BANK, CROPS, PILES, TOKENS, Face, Setup, State
from tabletop.jit import Array, Record, compiled, record_dtype, wide
from tabletop.ruleset import Ruleset

WEIGHTS = weights_dtype(
    # A farmer's strength
    "lasting",  # how soon more tokens stop helping
    "empty",  # an empty pile that is still in the game
    "own_crop",  # each token of the farmer's own crop, which cannot be cornered
    "whole_crop",  # all four of a crop: its face then costs a token
    "three_of_crop",
    "cornered",  # the farmer's crop is all in one other pile
    "nearly_cornered",
    "doomed_tokens",  # holding the cornered crop of a farmer who may go out and take it along
    "bank_supply",  # the bank's share of the crops that the farmer could take
    # Whose strength counts
    "left",  # the next to play
    "right",
    "across",
    "leader",  # on top of that, the strongest rival
    "rivals_in",
    "pending",  # how far tokens that must still be handed over count as gone
    "own_die",
    "own_crop_of_mine",
    "cornered_mine",
)
SCRATCH_FIELDS = [RATINGS, ("die_worth", np.float64, (CROPS,))]
SCRATCH = record_dtype(SCRATCH_FIELDS)


@compiled
def most_in_other_pile(state: State, farmer: int) -> int:
    most = 0
    for pile in range(PILES):
        if pile != farmer:
            most = max(most, wide(state.piles[pile, farmer]))
    return most


@compiled
def strength(state: State, setup: Setup, weights: Record, farmer: int, tokens: float) -> float:
    if rules.must_go_out(state, farmer):
        return -weights.rivals_in
    mine = farmer == state.seat
    worth = tokens / (1.0 + abs(weights.lasting) * tokens) + weights.empty * (tokens < 0.5)
    exposure = 1.0 / (1.0 + tokens)
    worth += (weights.own_crop + mine * weights.own_crop_of_mine) * state.piles[farmer, farmer]
    most = most_in_other_pile(state, farmer)
    worth -= (weights.cornered + mine * weights.cornered_mine) * exposure * (most == TOKENS)
    worth -= weights.nearly_cornered * exposure * (most == TOKENS - 1)
    for crop in range(setup.players):
        held = state.piles[farmer, crop]
        if held == TOKENS:
            worth -= weights.whole_crop
            if crop != farmer:
                worth -= weights.doomed_tokens / (1.0 + rules.pile_size(state, crop)) ** 2
        elif held == TOKENS - 1:
            worth -= weights.three_of_crop
        if mine and held < TOKENS:
            worth += weights.bank_supply * state.piles[BANK, crop] / (TOKENS - held)
    return worth


@compiled
def judge(state: State, setup: Setup, weights: Record) -> float:
    """Return the roller's strength less its rivals'."""
    me = state.seat
    left = rules.neighbour(state, setup, me, Face.LEFT.value)
    right = rules.neighbour(state, setup, me, Face.RIGHT.value)
    to_left = weights.pending * state.faces[Face.LEFT.value]
    to_right = weights.pending * state.faces[Face.RIGHT.value]
    owed = to_left + to_right + weights.pending * state.faces[Face.BANK.value]
    worth = strength(state, setup, weights, me, max(rules.pile_size(state, me) - owed, 0.0))
    leader = -np.inf
    for rival in range(setup.players):
        if rival != me and not state.out[rival]:
            coming = to_left * (rival == left) + to_right * (rival == right)
            tokens = max(rules.pile_size(state, rival) + coming, 0.0)
            theirs = strength(state, setup, weights, rival, tokens)
            side = weights.right if rival == right else weights.across
            worth -= (weights.left if rival == left else side) * theirs
            leader = max(leader, theirs)
    return worth - weights.leader * leader


@compiled
def judge_move(
    state: State, setup: Setup, weights: Record, crop: int, source: int, target: int
) -> float:
    state.piles[source, crop] -= 1
    state.piles[target, crop] += 1
    worth = judge(state, setup, weights)
    state.piles[source, crop] += 1
    state.piles[target, crop] -= 1
    return worth


@compiled
def judge_die(state: State, setup: Setup, weights: Record, crop: int) -> float:
    """Return the value of a die's crop face. The roller takes a token whenever it can."""
    me, best = state.seat, -np.inf
    holds_all = state.piles[me, crop] == TOKENS
    for pile in range(PILES):
        if holds_all and pile != me and (pile == BANK or pile < setup.players):
            if pile == BANK or not state.out[pile]:
                best = max(best, judge_move(state, setup, weights, crop, me, pile))
        elif pile != me and state.piles[pile, crop]:
            best = max(best, judge_move(state, setup, weights, crop, pile, me))
    return best + weights.own_die * (crop == me)


@compiled
def rate_dice(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    for place in range(setup.players):
        crop = actions.pile_at(state, setup, place)
        scratch.die_worth[place] = (
            0.0 if state.out[crop] else judge_die(state, setup, weights, crop)
        )
    for index in range(state.num_legal):
        scratch.ratings[index] = 0.0
        for place in range(setup.players):
            if (wide(state.legal[index]) >> place) & 1:
                scratch.ratings[index] += scratch.die_worth[place]


@compiled
def rate(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    face = rules.next_face(state)
    if face == Face.BLANK:
        rate_dice(state, setup, weights, scratch)
        return
    for index in range(state.num_legal):
        crop, source, target = actions.token_move(state, setup, wide(state.legal[index]))
        state.faces[face] -= 1
        scratch.ratings[index] = judge_move(state, setup, weights, crop, source, target)
        state.faces[face] += 1


class Heuristic(TunedBot):
    summary = "weighs up every pile after each move: starves rivals and corners their crops"
    rule = Rule(rate)
    weights_file = Path(__file__).with_name("heuristic_v0.json")
    weights_dtype = WEIGHTS

    def weights_name(self, ruleset: Ruleset) -> str:
        return f"{'two' if ruleset.num_players == 2 else 'more'} {ruleset.options.ending}"

    def scratch_for(self, ruleset: Ruleset) -> Array:
        return np.zeros(1, SCRATCH)
