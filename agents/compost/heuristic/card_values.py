"""Card values: what an organic is worth to each bug, among rivals and in a team."""

import math

from compost_env.rules import scoring, turn
from compost_env.rules.resources import hand_of, total
from compost_env.rules.state import NONE, ORGANICS_TO_END, Place, Setup, State
from tabletop.jit import Record, compiled, wide

NEVER = -1000.0
"""No prospect makes up for this card value."""
LAST_PLACE = ORGANICS_TO_END - 1


@compiled
def size_up(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    """Work out what holds for all cards: each bug's score and bar, and how near the end is."""
    scratch.team_score = 0
    for seat in range(setup.players):
        scratch.score[seat] = scoring.score(state, setup, seat, state.seat)
        scratch.team_score += scratch.score[seat]
    scratch.last_round = turn.last_round_turns(state, setup) > 0
    if setup.coop:
        size_up_team(state, setup, weights, scratch)
    else:
        size_up_rivals(state, setup, weights, scratch)
    for seat in range(setup.players):
        count = wide(state.num_composted[seat])
        scratch.bar[seat] += weights.bar + weights.bar_per_organic * count
        scratch.bar[seat] += weights.bar_fourth * (count == LAST_PLACE - 1)
        scratch.bar[seat] -= weights.bar_closing * scratch.closing[seat]
        scratch.bar[seat] -= weights.bar_theft * min(setup.steals[state.predator], 4)
        scratch.bar[seat] -= weights.bar_meals * (setup.eats_every[state.predator] > 0)
        thrift = 1.0 - weights.spent * count - weights.closing * scratch.closing[seat]
        thrift /= 1.0 + abs(weights.theft) * setup.steals[state.predator]
        scratch.thrift[seat] = max(thrift, 0.02)
        if scratch.last_round:  # no later turn is left to save for
            scratch.bar[seat], scratch.thrift[seat] = -1.0, 0.01


@compiled
def card_value(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, organic: int
) -> float:
    """Return what composting an organic would be worth to a seat, before its cost."""
    points = scoring.value_of(state, setup, seat, organic, state.seat)
    if setup.coop:
        return card_value_in_team(state, setup, weights, scratch, seat, organic, points)
    return card_value_among_rivals(state, setup, weights, scratch, seat, points)


# Among rivals


@compiled
def find_leads(setup: Setup, scratch: Record) -> None:
    for seat in range(setup.players):
        rival = -1
        for other in range(setup.players):
            if other != seat and (rival < 0 or scratch.score[other] > scratch.score[rival]):
                rival = other
        scratch.rival[seat] = rival
        scratch.lead[seat] = scratch.score[seat] - scratch.score[rival]


@compiled
def size_up_rivals(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    find_leads(setup, scratch)
    for seat in range(setup.players):
        furthest = 0
        for other in range(setup.players):
            if other != seat:
                furthest = max(furthest, wide(state.num_composted[other]))
        scratch.closing[seat] = (furthest / LAST_PLACE) ** 2
        scratch.bar[seat] = weights.bar_lead * min(max(scratch.lead[seat], -12), 12)


@compiled
def card_value_among_rivals(
    state: State, setup: Setup, weights: Record, scratch: Record, seat: int, points: int
) -> float:
    lead, rival = scratch.lead[seat] + points, scratch.rival[seat]
    if state.num_composted[seat] < LAST_PLACE or scratch.last_round:
        overtakes = scratch.lead[seat] <= 0 < lead and state.num_composted[rival] >= LAST_PLACE
        return points - scratch.bar[seat] + weights.overtake * overtakes
    if state.organics_in_deck == 0 and state.deck_size == 0 and lead < 0:
        return 0.1 * points  # nothing better will come, and a game must end
    spare = total(hand_of(state, seat)) - points - total(hand_of(state, rival))
    margin = lead + (0.4 if spare > 0 else -0.4)
    doubt = 0.1
    if setup.deals_menus:
        margin -= weights.finish_margin * (2.0 if setup.hard_menus else 1.0)
        doubt = 1.0
    if setup.last_round:
        margin -= weights.last_round_margin
        doubt = 3.0
    return weights.finish * math.tanh(margin / doubt)


# In a team


@compiled
def size_up_team(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    places, furthest, scratch.unserved = 1, 0, 0
    for seat in range(setup.players):
        count = wide(state.num_composted[seat])
        places, furthest = places + max(LAST_PLACE - count, 0), max(furthest, count)
        scratch.served[seat] = scoring.is_served(state, setup, seat)
        scratch.unserved += 1 - scratch.served[seat]
    draws = state.deck_size - (setup.players if setup.last_round else 0)
    turns = min(draws, setup.max_turns - state.turn)
    rounds = weights.last_call + weights.last_call_theft * min(setup.steals[state.predator], 4)
    scratch.last_call = turns <= rounds * setup.players
    needed = (setup.medals[scoring.GOLD] - scratch.team_score) / places
    closing = min(max(1.0 - turns / (abs(weights.pace) * (places + 1) + 1.0), 0.0), 1.0)
    short_of_end = (ORGANICS_TO_END - furthest) * setup.players / max(turns, 1.0)
    for seat in range(setup.players):
        scratch.closing[seat] = closing
        scratch.bar[seat] = weights.bar_needed * min(max(needed - 7.0, -5.0), 4.0)
        if state.num_composted[seat] == furthest:
            scratch.bar[seat] -= weights.hurry * min(short_of_end, 1.5) ** 2


@compiled
def owner_of(state: State, setup: Setup, organic: int) -> int:
    """Return the seat whose menu it is on, or -1."""
    menu = setup.menu_of[organic]
    for seat in range(setup.players):
        if menu != NONE and state.menu[seat] == menu:
            return seat
    return -1


@compiled
def urgency(state: State, setup: Setup, weights: Record, seat: int) -> float:
    """Return what it is worth to serve a bug now."""
    to_come = scoring.count_on_menu(state, setup, wide(state.menu[seat]), Place.DECK.value)
    return weights.serve + weights.serve_scarce / (1.0 + to_come)


@compiled
def card_value_in_team(
    state: State,
    setup: Setup,
    weights: Record,
    scratch: Record,
    seat: int,
    organic: int,
    points: int,
) -> float:
    owner, count = owner_of(state, setup, organic), state.num_composted[seat]
    needed = owner >= 0 and not scratch.served[owner]
    if needed and owner != seat:
        return NEVER
    worth = points - scratch.bar[seat]
    if count == LAST_PLACE and not scratch.last_round:
        if scratch.unserved > wide(needed):
            return NEVER
        medal = scoring.medal_for(setup, scratch.team_score + points)
        if medal == scoring.GOLD or scratch.last_call:
            return weights.finish + points + 5.0 * medal
        return NEVER
    if needed:
        return worth + urgency(state, setup, weights, seat)
    if not scratch.served[seat]:
        worth -= weights.reserve * (count >= LAST_PLACE - 1)
    if owner >= 0 and owner != seat:
        worth -= weights.courtesy
    return worth + rescue(state, setup, weights, scratch, organic)


@compiled
def rescue(state: State, setup: Setup, weights: Record, scratch: Record, organic: int) -> float:
    """Return what it is worth to lift an organic off one that an unserved bug needs."""
    buried, depth = wide(state.under[organic]), 1
    while buried != NONE:
        owner = owner_of(state, setup, buried)
        if owner >= 0 and not scratch.served[owner]:
            return weights.rescue * urgency(state, setup, weights, owner) / depth
        buried, depth = wide(state.under[buried]), depth + 1
    return 0.0
