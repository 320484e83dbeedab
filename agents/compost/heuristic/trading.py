"""How the compost heuristic trades: with the supply, by offers, and in answer to them."""

from agents.compost.heuristic.hand_values import appraise_for_coming_turn, hand_value
from compost_env.rules import actions, resources
from compost_env.rules.resources import hand_of, minus, only, plus
from compost_env.rules.state import RESOURCES, Amounts, Setup, State
from tabletop.jit import Record, compiled, wide
from tabletop.state import is_legal, seat_after

SWAPS = ((1, 1), (2, 1), (1, 2), (2, 2), (3, 1))
"""The heuristic considers these offers: so many of one resource for so many of another."""


@compiled
def gain_from(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, change: Amounts
) -> float:
    hand = hand_of(state, seat)
    before = hand_value(state, setup, weights, scratch, seat, hand)
    return hand_value(state, setup, weights, scratch, seat, plus(hand, change)) - before


@compiled
def supply_gain(state: State, setup: Setup, weights: Record, scratch: Record, trade: int) -> float:
    paid, taken = actions.SUPPLY_TRADES[trade]
    change = minus(only(taken, 1), only(paid, resources.supply_rate(state, setup, state.active)))
    return gain_from(state, setup, weights, scratch, state.active, change)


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
    state: State, setup: Setup, weights: Record, scratch: Record, partner: int
) -> tuple[float, Amounts]:
    """Return the gain and balance of the best offer that a like-minded partner would accept."""
    me = state.active
    appraise_for_coming_turn(state, setup, weights, scratch, partner)
    mine, theirs = hand_of(state, me), hand_of(state, partner)
    my_hand_value = hand_value(state, setup, weights, scratch, me, mine)
    their_hand_value = hand_value(state, setup, weights, scratch, partner, theirs)
    best, balance = max(weights.offer_margin, 0.0), (0, 0, 0)
    for given, got in actions.SUPPLY_TRADES:
        for give, get in SWAPS:
            if not can_swap(state, setup, partner, given, give, got, get):
                continue
            change = minus(only(got, get), only(given, give))
            gain = (
                hand_value(state, setup, weights, scratch, me, plus(mine, change)) - my_hand_value
            )
            if gain > best:
                after = hand_value(state, setup, weights, scratch, partner, minus(theirs, change))
                net = gain - max(weights.offer_envy, 0.0) * (after - their_hand_value)
                if net > best and would_accept(weights, after - their_hand_value, gain):
                    best, balance = net, change
    return best, balance


@compiled
def choose_trade(state: State, setup: Setup, weights: Record, scratch: Record) -> int:
    """Offers come before the supply, which is dearer. Nobody who declined is asked again."""
    me = state.active
    appraise_for_coming_turn(state, setup, weights, scratch, me)
    choice, best = actions.ROLL, 0.0
    for step in range(1, setup.players):
        partner, action = seat_after(setup, me, step), actions.OPEN_OFFER + step - 1
        if is_legal(state, action) and not state.declined[partner]:
            gain, balance = best_offer(state, setup, weights, scratch, partner)
            if balance != (0, 0, 0) and gain > best:
                choice, best = action, gain
    if choice != actions.ROLL:
        return choice
    best = weights.trade_margin
    for index in range(len(actions.SUPPLY_TRADES)):
        if is_legal(state, actions.SUPPLY_TRADE + index):
            gain = supply_gain(state, setup, weights, scratch, index)
            if gain > best:
                choice, best = actions.SUPPLY_TRADE + index, gain
    return choice


@compiled
def build_offer(state: State, setup: Setup, weights: Record, scratch: Record) -> int:
    """Return the next step towards the best offer. With no memory, the bot works it out again."""
    if state.counters:  # somebody else began it
        return actions.WITHDRAW
    appraise_for_coming_turn(state, setup, weights, scratch, state.active)
    _, balance = best_offer(state, setup, weights, scratch, state.partner)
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
def answer_offer(state: State, setup: Setup, weights: Record, scratch: Record) -> int:
    maker, balance = resources.maker(state), resources.offer_balance(state)
    appraise_for_coming_turn(state, setup, weights, scratch, maker)
    appraise_for_coming_turn(state, setup, weights, scratch, state.partner)
    makers_gain = gain_from(state, setup, weights, scratch, maker, balance)
    own_gain = gain_from(state, setup, weights, scratch, state.partner, minus((0, 0, 0), balance))
    return actions.ACCEPT if would_accept(weights, own_gain, makers_gain) else actions.DECLINE
