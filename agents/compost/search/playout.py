"""Plays a game of compost out for the search, some ten times as fast as the heuristic would."""

from agents.bots.scripted import best_rated
from agents.compost import heuristic
from agents.compost.greedy import organic_of
from agents.compost.heuristic.card_values import LAST_PLACE
from compost_env.rules import actions, bin, resources
from compost_env.rules.resources import hand_of, minus, only, plus, total
from compost_env.rules.scoring import score, value_of
from compost_env.rules.state import NONE, Amounts, Phase, Setup, State
from compost_env.ruleset import Compost
from tabletop.jit import Record, compiled, wide
from tabletop.rng import branch

play = Compost.kernels.play_once


@compiled
def distance(state: State, setup: Setup, space: int, hand: Amounts) -> int:
    """Return how far the player is from a top organic. Oxygen is the hardest to roll."""
    if state.top[space] == NONE:
        return 1000
    lacks = bin.lacking(bin.cost_of(state, setup, state.seat, wide(state.top[space])), hand)
    return 2 * total(lacks) + lacks[2]


@compiled
def nearest(state: State, setup: Setup, hand: Amounts) -> int:
    least = 1000
    for space in range(setup.spaces):
        least = min(least, distance(state, setup, space, hand))
    return least


@compiled
def quick_trade(state: State, setup: Setup) -> int:
    """Trade with the supply, if that brings some organic nearer."""
    hand, rate = hand_of(state, state.seat), resources.supply_rate(state, setup, state.seat)
    choice, least = actions.ROLL, nearest(state, setup, hand)
    for index in range(1, state.num_legal if least > 2 else 0):
        action = wide(state.legal[index])
        paid, taken = actions.SUPPLY_TRADES[action - actions.SUPPLY_TRADE]
        away = nearest(state, setup, plus(hand, minus(only(taken, 1), only(paid, rate))))
        if away < least:
            choice, least = action, away
    return choice


@compiled
def quick_compost(state: State, setup: Setup) -> int:
    """Take the best bargain, but a fifth organic only to win."""
    me, choice, best, needed = state.seat, actions.PASS, -1e9, -1000
    finishing = state.num_composted[me] == LAST_PLACE
    if finishing and not setup.last_round and state.deck_size:
        for other in range(setup.players):
            if other != me:
                needed = max(needed, score(state, setup, other, me))
        needed -= score(state, setup, me, me)
    for index in range(1, state.num_legal):
        organic = organic_of(state, wide(state.legal[index]))
        points = value_of(state, setup, me, organic, me)
        worth = points - (0.0 if finishing else 0.7) * total(bin.cost_of(state, setup, me, organic))
        if points >= needed and worth > best:
            choice, best = wide(state.legal[index]), worth
    return choice


@compiled
def quick_placing(state: State, setup: Setup) -> int:
    """A helpful event goes on its nearest organic, and anything else on its furthest."""
    gift = setup.points[state.drawn] - total(resources.as_amounts(setup.amounts[state.drawn]))
    sign = -1 if state.phase == Phase.ANCHOR and gift > 0 else 1
    first = actions.ANCHOR if state.phase == Phase.ANCHOR else actions.COVER
    hand, choice, best = hand_of(state, state.seat), 0, -(10**6)
    for index in range(state.num_legal):
        action = wide(state.legal[index])
        away = sign * distance(state, setup, action - first, hand)
        if away > best:
            choice, best = action, away
    return choice


@compiled
def quick_move(state: State, setup: Setup) -> int:
    if state.phase == Phase.COMPOST:
        return quick_compost(state, setup)
    if state.phase == Phase.TRADE:
        return quick_trade(state, setup)
    if state.phase == Phase.COVER or state.phase == Phase.ANCHOR:
        return quick_placing(state, setup)
    if state.phase == Phase.REROLL:
        return actions.KEEP
    return wide(state.legal[state.num_legal - 1])  # withdraw, or decline


@compiled
def play_out(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, log: Record
) -> float:
    """Quick moves would lose every co-op game, so a team's are the heuristic's."""
    while state.playing:
        if state.num_legal == 1:
            action = wide(state.legal[0])
        elif setup.coop:
            heuristic.rate(state, setup, weights, scratch)
            action = best_rated(state, scratch, branch(state.dice[seat], 0))
        else:
            action = quick_move(state, setup)
        play(state, setup, action, log)
    return state.returns[seat]
