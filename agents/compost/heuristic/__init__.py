"""A compost player that saves for good organics, spoils its rivals' and trades when it pays.

It tries each move on its own copy of the table, and judges what every bug could then reach.
"""

from pathlib import Path

from agents.bots.scripted import Rule, TunedBot, prefer
from agents.compost.heuristic import trading
from agents.compost.heuristic.card_values import LAST_PLACE, find_leads, size_up
from agents.compost.heuristic.hand_values import (
    appraise_bin,
    appraise_for_coming_turn,
    new_scratch,
    prospects,
    stock_value,
)
from agents.compost.heuristic.weights import WEIGHTS
from compost_env.rules import actions, bin, resources
from compost_env.rules.resources import face_amounts, hand_of, minus, plus
from compost_env.rules.scoring import value_of
from compost_env.rules.state import NONE, SPACES, Amounts, Phase, Setup, State
from tabletop.jit import Array, Record, compiled, wide
from tabletop.ruleset import Ruleset
from tabletop.state import seat_after


@compiled
def others_prospects(state: State, setup: Setup, weights: Record, scratch: Record) -> float:
    """Return what the other bugs could reach. It counts against a rival, and for a team."""
    worth = 0.0
    for step in range(1, setup.players):
        seat = seat_after(setup, state.active, step)
        appraise_for_coming_turn(state, setup, weights, scratch, seat)
        share = 1.0 + weights.next_seat * (step == 1)
        if not setup.coop:
            ahead = scratch.score[seat] - scratch.score[state.active]
            share *= -max(1.0 + weights.ahead * ahead, 0.2) * 2 / (setup.players - 1)
        worth += share * prospects(weights, scratch, seat, hand_of(state, seat), True)
    return worth


@compiled
def judge_table(state: State, setup: Setup, weights: Record, scratch: Record) -> float:
    me = state.active
    appraise_for_coming_turn(state, setup, weights, scratch, me)
    own = prospects(weights, scratch, me, hand_of(state, me), True)
    return own + weights.others * others_prospects(state, setup, weights, scratch)


@compiled
def rate_covers(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    for space in range(setup.spaces):
        covered = state.top[space]
        state.top[space], state.under[state.drawn] = state.drawn, covered
        if setup.coop:  # a rescue is no gain if this very move makes it needed
            state.under[state.drawn] = NONE
        scratch.ratings[space] = judge_table(state, setup, weights, scratch)
        state.top[space], state.under[state.drawn] = covered, NONE
        scratch.ratings[space] -= spare_value(state, setup, weights, scratch, space)


@compiled
def rate_anchors(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    for index in range(state.num_legal):
        space = wide(state.legal[index]) - actions.ANCHOR
        state.event_on[state.top[space]] = state.drawn
        scratch.ratings[index] = judge_table(state, setup, weights, scratch)
        scratch.ratings[index] += spare_value(state, setup, weights, scratch, space)
        state.event_on[state.top[space]] = NONE
        scratch.ratings[index] -= spare_value(state, setup, weights, scratch, space)


@compiled
def spare_value(state: State, setup: Setup, weights: Record, scratch: Record, space: int) -> float:
    """Return a small bonus for a good organic that is nobody's first choice yet."""
    organic = state.top[space]
    points = setup.points[organic] + setup.points[state.event_on[organic]]
    return weights.spare * max(points, 0) ** 2 / 10


@compiled
def judge_rest(
    state: State, setup: Setup, weights: Record, scratch: Record, hand: Amounts
) -> float:
    """Return what a hand and the bin promise once this turn is over."""
    me = state.active
    appraise_bin(state, setup, weights, scratch, me, setup.players)
    return (
        stock_value(state, setup, weights, scratch, me, hand)
        + weights.next_turn * prospects(weights, scratch, me, hand, True) * (not scratch.last_round)
        + weights.denial * others_prospects(state, setup, weights, scratch)
    )


@compiled
def count_compost(state: State, setup: Setup, scratch: Record, points: int, sign: int) -> None:
    """Among rivals, whether a fifth organic would win depends on the fourth. -1 takes it back."""
    if not setup.coop:
        state.num_composted[state.active] += sign
        scratch.score[state.active] += sign * points
        find_leads(setup, scratch)


@compiled
def rate_composts(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    me, hand = state.active, hand_of(state, state.active)
    scratch.ratings[0] = judge_rest(state, setup, weights, scratch, hand)
    for index in range(1, state.num_legal):
        scratch.ratings[index] = scratch.card_value[me, wide(state.legal[index]) - actions.COMPOST]
    for index in range(1, state.num_legal):
        slot = wide(state.legal[index]) - actions.COMPOST
        space, dug = slot % SPACES, slot >= SPACES
        if state.num_composted[me] == LAST_PLACE and not scratch.last_round:
            scratch.ratings[index] += scratch.ratings[
                0
            ]  # the card value alone says whether to end the game
            continue
        top, organic = state.top[space], bin.organic_at(state, space, dug)
        left = minus(hand, bin.cost_of(state, setup, me, organic))
        below_top = state.under[top]
        if dug:
            state.under[top] = state.under[organic]
        else:
            state.top[space] = below_top
        points = value_of(state, setup, me, organic, me)
        count_compost(state, setup, scratch, points, 1)
        scratch.ratings[index] += judge_rest(state, setup, weights, scratch, left)
        count_compost(state, setup, scratch, points, -1)
        state.top[space], state.under[top] = top, below_top


@compiled
def judge_faces(
    state: State, setup: Setup, weights: Record, scratch: Record, first: int, second: int
) -> float:
    me, cap = state.active, resources.cap(state, setup)
    dry, wet, oxygen = plus(hand_of(state, me), plus(face_amounts(first), face_amounts(second)))
    hand = min(dry, cap), min(wet, cap), min(oxygen, cap)
    held = stock_value(state, setup, weights, scratch, me, hand)
    return held + prospects(weights, scratch, me, hand, False)


@compiled
def rate_rerolls(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    appraise_for_coming_turn(state, setup, weights, scratch, state.active)
    faces = wide(state.faces[0]), wide(state.faces[1])
    scratch.ratings[0] = judge_faces(state, setup, weights, scratch, faces[0], faces[1])
    for die in range(2):
        worth = 0.0
        for face in setup.faces[die, : setup.num_faces[die]]:
            worth += judge_faces(state, setup, weights, scratch, face, faces[1 - die])
        scratch.ratings[1 + die] = worth / setup.num_faces[die]


@compiled
def rate(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    size_up(state, setup, weights, scratch)
    if state.phase == Phase.TRADE:
        prefer(state, scratch, trading.choose_trade(state, setup, weights, scratch))
    elif state.phase == Phase.BUILD_OFFER:
        prefer(state, scratch, trading.build_offer(state, setup, weights, scratch))
    elif state.phase == Phase.ANSWER_OFFER:
        prefer(state, scratch, trading.answer_offer(state, setup, weights, scratch))
    elif state.phase == Phase.COMPOST:
        rate_composts(state, setup, weights, scratch)
    elif state.phase == Phase.COVER:
        rate_covers(state, setup, weights, scratch)
    elif state.phase == Phase.ANCHOR:
        rate_anchors(state, setup, weights, scratch)
    else:
        rate_rerolls(state, setup, weights, scratch)


class Heuristic(TunedBot):
    summary = "saves for good organics, spoils its rivals', trades, and knows every variant"
    rule = Rule(rate)
    weights_file = Path(__file__).with_name("heuristic_v0.json")
    weights_dtype = WEIGHTS

    def weights_name(self, ruleset: Ruleset) -> str:
        return f"{'team' if ruleset.cooperative else 'table'} of {ruleset.num_players}"

    def scratch_for(self, ruleset: Ruleset) -> Array:
        return new_scratch(ruleset.setup)
