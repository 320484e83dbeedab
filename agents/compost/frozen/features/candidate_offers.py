"""Candidate offers: those that could help both sides most, for the network to choose among."""

import itertools

import numpy as np

from agents.compost.frozen.features.affordability import PIECES, hand_value, stock_gain, whole
from agents.nn.features import PRESENT
from compost_env.rules import actions
from compost_env.rules.resources import as_amounts, minus
from compost_env.rules.state import RESOURCES, SEATS, Amounts, Phase
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled

_BALANCES = [b for b in itertools.product(range(-4, 5), repeat=RESOURCES) if min(b) < 0 < max(b)]
SMALL_OFFERS = np.array([b for b in _BALANCES if sum(map(abs, b)) <= 4])
"""Offers of up to four resources in all. Each is what it adds to its maker's hand."""
OFFERS = np.array([*SMALL_OFFERS, *(b for b in _BALANCES if 4 < sum(map(abs, b)) <= 6)])
"""Training saves time by listing only the small offers. What it learns carries over to these."""
PLANS = 8
STEPS = range(actions.OPEN_OFFER, actions.SEND + 1)
PLAN_FIELDS = Fields(
    PRESENT,
    Field("merit", (2,), "what ranks it; how far the partner's gain is above half the maker's"),
    Field("hand_value", (2,), "the maker's gain, and the partner's"),
    Field("stock", (2, RESOURCES), "likewise, in pieces that count for less near the cap"),
    Field("pieces", (1,), "how many more the maker gets than it gives"),
    Field(
        "partner", (5,), "its organics; one to go; its lead; offers it declined; 1 if it is next"
    ),
    Field("steps", (len(STEPS),), "1 for each action that leads on towards it"),
)


@compiled
def open_balance(seen: Record) -> Amounts:
    """Return what the open offer would add to the active seat's hand."""
    get, give = seen.offer_get, seen.offer_give
    return whole(get[0] - give[0], 4), whole(get[1] - give[1], 4), whole(get[2] - give[2], 4)


@compiled
def fits(seen: Record, scratch: Record, partner: int, balance: Amounts, built: Amounts) -> bool:
    """Tell whether both sides could pay and hold it, and the open offer can grow into it."""
    cap = whole(seen.cap[0], PIECES)
    for resource in range(RESOURCES):
        mine = scratch.hands[0, resource] + balance[resource]
        theirs = scratch.hands[partner, resource] - balance[resource]
        if min(mine, theirs) < 0 or max(mine, theirs) > cap:
            return False
        if built[resource] * (balance[resource] - built[resource]) < 0:
            return False
    return True


@compiled
def stock_value(seen: Record, scratch: Record, seat: int, change: Amounts) -> float:
    """Return what a change to a seat's stock is worth, in points."""
    pieces = 0.0
    for resource in range(RESOURCES):
        pieces += stock_gain(seen, scratch, seat, resource, change[resource])
    return pieces * 1.5 * (1 - seen.organics[seat] / 2)


@compiled
def weakest(plans: Array) -> int:
    worst = 0
    for slot in range(len(plans)):
        if not plans[slot].present[0]:
            return slot
        if plans[slot].merit[0] < plans[worst].merit[0]:
            worst = slot
    return worst


@compiled
def list_offers(seen: Record, scratch: Record, quick: bool, plans: Array) -> None:
    building, built = seen.decision[Phase.BUILD_OFFER.value] > 0, open_balance(seen)
    if not building and not (seen.decision[Phase.TRADE.value] and seen.offers_left[0]):
        return
    nothing, partners = (0, 0, 0), seen.partner
    if seen.partner[0]:  # the observer builds a counter-offer to the active seat
        built, partners = minus(nothing, built), seen.active
    own_hand_value, slot = hand_value(scratch, 0, nothing), 0
    for partner in range(1, scratch.players):
        if building and not partners[partner]:
            continue
        their_hand_value = hand_value(scratch, partner, nothing)
        for number in range(len(SMALL_OFFERS) if quick else len(OFFERS)):
            balance = as_amounts(OFFERS[number])
            if not fits(seen, scratch, partner, balance, built):
                continue
            opposite = minus(nothing, balance)
            theirs = hand_value(scratch, partner, opposite) - their_hand_value
            their_gain = theirs + stock_value(seen, scratch, partner, opposite)
            if their_gain < -0.2:
                continue
            mine = hand_value(scratch, 0, balance) - own_hand_value
            gain = mine + stock_value(seen, scratch, 0, balance)
            merit, plan = min(gain, 2 * their_gain) / 2, plans[slot]
            if merit > (plan.merit[0] if plan.present[0] else -0.5):
                plan.merit[0], plan.merit[1] = merit, their_gain - max(gain, 0.0) / 2
                plan.hand_value[0], plan.hand_value[1] = mine / 2, theirs / 2
                describe(seen, scratch, partner, balance, built, plan)
                slot = weakest(plans)


@compiled
def describe(
    seen: Record, scratch: Record, partner: int, balance: Amounts, built: Amounts, plan: Record
) -> None:
    plan.present[0], plan.pieces[0] = 1.0, (balance[0] + balance[1] + balance[2]) / 2
    plan.partner[0], plan.partner[1] = seen.organics[partner], seen.one_to_go[partner]
    plan.partner[2], plan.partner[3] = seen.lead[partner] * 2, seen.declined[partner] * 3
    plan.partner[4] = partner == 1
    building = seen.decision[Phase.BUILD_OFFER.value] > 0
    for step in range(1, SEATS):
        plan.steps[step - 1] = step == partner and not building
    for resource in range(RESOURCES):
        change = balance[resource]
        plan.stock[0, resource] = stock_gain(seen, scratch, 0, resource, change)
        plan.stock[1, resource] = stock_gain(seen, scratch, partner, resource, -change)
        gives, gets = change < min(built[resource], 0), change > max(built[resource], 0)
        plan.steps[actions.GIVE - actions.OPEN_OFFER + resource] = building and gives
        plan.steps[actions.GET - actions.OPEN_OFFER + resource] = building and gets
    plan.steps[actions.SEND - actions.OPEN_OFFER] = balance == built
