"""How much each bug wants an organic, among rivals and in a team."""

import math

from compost_env import rules, scoring
from compost_env.resources import hand_of, total
from compost_env.state import NONE, ORGANICS_TO_END, Place, Setup, State
from tabletop.jit import Record, compiled, wide

NEVER = -1000.0
"""A want that no prospect makes up for."""
LAST_PLACE = ORGANICS_TO_END - 1


@compiled
def size_up(state: State, setup: Setup, weights: Record, desk: Record) -> None:
    """Work out what holds for all cards: each bug's score and bar, and how near the end is."""
    desk.team_score = 0
    for seat in range(setup.players):
        desk.score[seat] = scoring.score(state, setup, seat, state.seat)
        desk.team_score += desk.score[seat]
    desk.last_round = rules.last_round_turns(state, setup) > 0
    if setup.coop:
        size_up_team(state, setup, weights, desk)
    else:
        size_up_rivals(state, setup, weights, desk)
    for seat in range(setup.players):
        count = wide(state.num_composted[seat])
        desk.bar[seat] += weights.bar + weights.bar_per_organic * count
        desk.bar[seat] += weights.bar_fourth * (count == LAST_PLACE - 1)
        desk.bar[seat] -= weights.bar_closing * desk.closing[seat]
        desk.bar[seat] -= weights.bar_theft * min(setup.steals[state.predator], 4)
        desk.bar[seat] -= weights.bar_meals * (setup.eats_every[state.predator] > 0)
        thrift = 1.0 - weights.spent * count - weights.closing * desk.closing[seat]
        thrift /= 1.0 + abs(weights.theft) * setup.steals[state.predator]
        desk.thrift[seat] = max(thrift, 0.02)
        if desk.last_round:  # no later turn is left to save for
            desk.bar[seat], desk.thrift[seat] = -1.0, 0.01


@compiled
def want(
    state: State, setup: Setup, weights: Record, desk: Record, seat: int, organic: int
) -> float:
    """What composting it would be worth to a seat, before its cost."""
    points = scoring.value_of(state, setup, seat, organic, state.seat)
    if setup.coop:
        return want_in_team(state, setup, weights, desk, seat, organic, points)
    return want_among_rivals(state, setup, weights, desk, seat, points)


# Among rivals


@compiled
def find_leads(setup: Setup, desk: Record) -> None:
    for seat in range(setup.players):
        rival = -1
        for other in range(setup.players):
            if other != seat and (rival < 0 or desk.score[other] > desk.score[rival]):
                rival = other
        desk.rival[seat] = rival
        desk.lead[seat] = desk.score[seat] - desk.score[rival]


@compiled
def size_up_rivals(state: State, setup: Setup, weights: Record, desk: Record) -> None:
    find_leads(setup, desk)
    for seat in range(setup.players):
        furthest = 0
        for other in range(setup.players):
            if other != seat:
                furthest = max(furthest, wide(state.num_composted[other]))
        desk.closing[seat] = (furthest / LAST_PLACE) ** 2
        desk.bar[seat] = weights.bar_lead * min(max(desk.lead[seat], -12), 12)


@compiled
def want_among_rivals(
    state: State, setup: Setup, weights: Record, desk: Record, seat: int, points: int
) -> float:
    lead, rival = desk.lead[seat] + points, desk.rival[seat]
    if state.num_composted[seat] < LAST_PLACE or desk.last_round:
        overtakes = desk.lead[seat] <= 0 < lead and state.num_composted[rival] >= LAST_PLACE
        return points - desk.bar[seat] + weights.overtake * overtakes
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
def size_up_team(state: State, setup: Setup, weights: Record, desk: Record) -> None:
    places, furthest, desk.unserved = 1, 0, 0
    for seat in range(setup.players):
        count = wide(state.num_composted[seat])
        places, furthest = places + max(LAST_PLACE - count, 0), max(furthest, count)
        desk.served[seat] = scoring.is_served(state, setup, seat)
        desk.unserved += 1 - desk.served[seat]
    draws = state.deck_size - (setup.players if setup.last_round else 0)
    turns = min(draws, setup.max_turns - state.turn)
    rounds = weights.last_call + weights.last_call_theft * min(setup.steals[state.predator], 4)
    desk.last_call = turns <= rounds * setup.players
    needed = (setup.medals[scoring.GOLD] - desk.team_score) / places
    closing = min(max(1.0 - turns / (abs(weights.pace) * (places + 1) + 1.0), 0.0), 1.0)
    short_of_end = (ORGANICS_TO_END - furthest) * setup.players / max(turns, 1.0)
    for seat in range(setup.players):
        desk.closing[seat] = closing
        desk.bar[seat] = weights.bar_needed * min(max(needed - 7.0, -5.0), 4.0)
        if state.num_composted[seat] == furthest:
            desk.bar[seat] -= weights.hurry * min(short_of_end, 1.5) ** 2


@compiled
def owner_of(state: State, setup: Setup, organic: int) -> int:
    """The seat whose menu it is on, or -1."""
    menu = setup.menu_of[organic]
    for seat in range(setup.players):
        if menu != NONE and state.menu[seat] == menu:
            return seat
    return -1


@compiled
def urgency(state: State, setup: Setup, weights: Record, seat: int) -> float:
    """What it is worth to serve a bug now."""
    to_come = scoring.count_on_menu(state, setup, wide(state.menu[seat]), Place.DECK.value)
    return weights.serve + weights.serve_scarce / (1.0 + to_come)


@compiled
def want_in_team(
    state: State, setup: Setup, weights: Record, desk: Record, seat: int, organic: int, points: int
) -> float:
    owner, count = owner_of(state, setup, organic), state.num_composted[seat]
    needed = owner >= 0 and not desk.served[owner]
    if needed and owner != seat:
        return NEVER
    worth = points - desk.bar[seat]
    if count == LAST_PLACE and not desk.last_round:
        if desk.unserved > wide(needed):
            return NEVER
        medal = scoring.medal_for(setup, desk.team_score + points)
        if medal == scoring.GOLD or desk.last_call:
            return weights.finish + points + 5.0 * medal
        return NEVER
    if needed:
        return worth + urgency(state, setup, weights, seat)
    if not desk.served[seat]:
        worth -= weights.reserve * (count >= LAST_PLACE - 1)
    if owner >= 0 and owner != seat:
        worth -= weights.courtesy
    return worth + rescue(state, setup, weights, desk, organic)


@compiled
def rescue(state: State, setup: Setup, weights: Record, desk: Record, organic: int) -> float:
    """What it is worth to lift an organic off one that an unserved bug needs."""
    buried, depth = wide(state.under[organic]), 1
    while buried != NONE:
        owner = owner_of(state, setup, buried)
        if owner >= 0 and not desk.served[owner]:
            return weights.rescue * urgency(state, setup, weights, owner) / depth
        buried, depth = wide(state.under[buried]), depth + 1
    return 0.0
