"""How the compost heuristic trades: with the supply, by offers, and in answer to them."""

from agents.compost.outlook import appraise_for_coming_turn, only, outlook
from compost_env import actions, resources
from compost_env.resources import hand_of, minus, plus
from compost_env.state import RESOURCES, Amounts, Setup, State
from tabletop.jit import Record, compiled, wide
from tabletop.state import is_legal, seat_after

SWAPS = ((1, 1), (2, 1), (1, 2), (2, 2), (3, 1))
"""The offers that it thinks of: so many of one resource for so many of another."""


@compiled
def gain_from(
    state: State, setup: Setup, weights: Record, desk: Record, seat: int, change: Amounts
) -> float:
    hand = hand_of(state, seat)
    before = outlook(state, setup, weights, desk, seat, hand)
    return outlook(state, setup, weights, desk, seat, plus(hand, change)) - before


@compiled
def supply_gain(state: State, setup: Setup, weights: Record, desk: Record, trade: int) -> float:
    paid, taken = actions.SUPPLY_TRADES[trade]
    change = minus(only(taken, 1), only(paid, resources.supply_rate(state, setup, state.active)))
    return gain_from(state, setup, weights, desk, state.active, change)


@compiled
def can_swap(
    state: State, setup: Setup, partner: int, given: int, give: int, got: int, get: int
) -> bool:
    gives = resources.can_pass(state, setup, state.active, partner, given, give)
    return gives and resources.can_pass(state, setup, partner, state.active, got, get)


@compiled
def would_accept(weights: Record, own_gain: float, makers_gain: float) -> bool:
    return own_gain > max(weights.accept_margin, 0.0) + weights.accept_envy * max(makers_gain, 0.0)


@compiled
def best_offer(
    state: State, setup: Setup, weights: Record, desk: Record, partner: int
) -> tuple[float, Amounts]:
    """Its best offer that the partner should accept, if it judges alike, and what that gains."""
    me = state.active
    appraise_for_coming_turn(state, setup, weights, desk, partner)
    mine, theirs = hand_of(state, me), hand_of(state, partner)
    my_outlook = outlook(state, setup, weights, desk, me, mine)
    their_outlook = outlook(state, setup, weights, desk, partner, theirs)
    best, balance = max(weights.offer_margin, 0.0), (0, 0, 0)
    for given, got in actions.SUPPLY_TRADES:
        for give, get in SWAPS:
            if not can_swap(state, setup, partner, given, give, got, get):
                continue
            change = minus(only(got, get), only(given, give))
            gain = outlook(state, setup, weights, desk, me, plus(mine, change)) - my_outlook
            if gain > best:
                after = outlook(state, setup, weights, desk, partner, minus(theirs, change))
                net = gain - max(weights.offer_envy, 0.0) * (after - their_outlook)
                if net > best and would_accept(weights, after - their_outlook, gain):
                    best, balance = net, change
    return best, balance


@compiled
def choose_trade(state: State, setup: Setup, weights: Record, desk: Record) -> int:
    """Offers come before the supply, which is dearer. Nobody who declined is asked again."""
    me = state.active
    appraise_for_coming_turn(state, setup, weights, desk, me)
    choice, best = actions.ROLL, 0.0
    for step in range(1, setup.players):
        partner, action = seat_after(setup, me, step), actions.OPEN_OFFER + step - 1
        if is_legal(state, action) and not state.declined[partner]:
            gain, balance = best_offer(state, setup, weights, desk, partner)
            if balance != (0, 0, 0) and gain > best:
                choice, best = action, gain
    if choice != actions.ROLL:
        return choice
    best = weights.trade_margin
    for index in range(len(actions.SUPPLY_TRADES)):
        if is_legal(state, actions.SUPPLY_TRADE + index):
            gain = supply_gain(state, setup, weights, desk, index)
            if gain > best:
                choice, best = actions.SUPPLY_TRADE + index, gain
    return choice


@compiled
def build_offer(state: State, setup: Setup, weights: Record, desk: Record) -> int:
    """The next step towards the best offer. It has no memory, so it works the offer out again."""
    appraise_for_coming_turn(state, setup, weights, desk, state.active)
    _, balance = best_offer(state, setup, weights, desk, state.partner)
    action = actions.SEND if balance != (0, 0, 0) else actions.WITHDRAW
    for resource in range(RESOURCES):
        give, get = max(-balance[resource], 0), max(balance[resource], 0)
        if wide(state.give[resource]) > give or wide(state.get[resource]) > get:
            return actions.WITHDRAW
        if state.give[resource] < give:
            action = actions.GIVE + resource
        elif state.get[resource] < get:
            action = actions.GET + resource
    return action


@compiled
def answer_offer(state: State, setup: Setup, weights: Record, desk: Record) -> int:
    balance = resources.offer_balance(state)
    appraise_for_coming_turn(state, setup, weights, desk, state.active)
    appraise_for_coming_turn(state, setup, weights, desk, state.partner)
    makers_gain = gain_from(state, setup, weights, desk, state.active, balance)
    own_gain = gain_from(state, setup, weights, desk, state.partner, minus((0, 0, 0), balance))
    return actions.ACCEPT if would_accept(weights, own_gain, makers_gain) else actions.DECLINE
