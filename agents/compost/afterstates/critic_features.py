"""The critic's features of a compost table, with every menu face up."""

from agents.compost.heuristic.card_values import LAST_PLACE, owner_of
from agents.compost.heuristic.hand_values import ROLL_LIMIT
from compost_env import bin, resources, rules, scoring
from compost_env.resources import hand_of, total
from compost_env.scoring import REFEREE
from compost_env.state import NONE, RESOURCES, SUPPLY_RATE, Place, Setup, State
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled, wide
from tabletop.state import seat_after

VERSION = 1
"""`expert_v0`, `values_v0` and stored critics read these features, so they never change."""

ROLLING, PASSED, COMPOSTED = range(3)
"""An afterstate stands before the active bug's roll, or before its draw and any bonus dice."""

SEAT_FIELDS = Fields(
    Field("in_play", (1,), "1"),
    Field("moment", (3,), "one-hot"),
    Field("learner", (1,), "1 for the seat that is deciding, among rivals"),
    Field("wait", (4,), "turns until its own: one-hot up to 2, and over 4"),
    Field("organics", (5,), "1 for each that it has composted"),
    Field("furthest", (3,), "1 if another bug has 2, 3, 4"),
    Field("score", (4,), "its score; its lead, at three scales"),
    Field("hand", (3, RESOURCES), "what it holds: all, up to 2, and near the cap"),
    Field("table", (4,), "players, cards left, few cards left, offers allowed"),
    Field("powers", (6,), "discount, supply rate, digs, rerolls, bonus dice, points"),
    Field("predator", (4,), "cap, web, steals, eats"),
    Field("last_round", (3,), "1 under that variant, once it has begun, and with no turn left"),
    Field("menu", (4,), "its cards in deck and in bin; if unserved, 1 and how near one lies"),
    Field("team", (6,), "unserved bugs, places left, points to bronze, silver and gold, per place"),
)
CARD_FIELDS = Fields(
    Field("present", (1,), "1"),
    Field("points", (1,), "what it would add to the seat's score"),
    Field("cost", (1,), "in all"),
    Field("lacks", (RESOURCES,), "what the seat lacks"),
    Field("chance", (2,), "that the seat's next roll pays for it, and that times its points"),
    Field("nearness", (2,), "how few resources it lacks, and that after trades with the supply"),
    Field("contested", (1,), "the best chance of a seat that rolls sooner"),
    Field("ending", (1,), "1 if it would end the game well, -1 if badly"),
    Field("blocked", (1,), "1 if it will be webbed or eaten"),
    Field("needed", (1,), "1 if the seat needs it to be served, -1 if another does"),
    Field("under", (2,), "the points of the card under it; how near a needed one lies"),
)


@compiled
def write_seats(
    state: State, setup: Setup, scratch: Record, learner: int, moment: int, out: Array
) -> None:
    """Write each seat's features, and leave scores, leads and `served` for `write_space`."""
    scratch.team_score = scratch.unserved = 0
    for seat in range(setup.players):
        scratch.score[seat] = scoring.score(state, setup, seat, REFEREE)
        scratch.served[seat] = not setup.coop or scoring.is_served(state, setup, seat)
        scratch.team_score += scratch.score[seat]
        scratch.unserved += 1 - scratch.served[seat]
    for wait in range(setup.players):
        seat = seat_after(setup, state.active, wait)
        row = out[seat]
        row.in_play[0] = 1.0
        row.moment[moment], row.learner[0] = 1.0, seat == learner and not setup.coop
        row.wait[min(wait, 3)] = 1.0 if wait < 3 else wait / 4
        write_race(state, setup, scratch, seat, row)
        write_means(state, setup, seat, wait, row)
        if setup.deals_menus:
            write_menu(state, setup, scratch, seat, row)


@compiled
def write_race(state: State, setup: Setup, scratch: Record, seat: int, row: Record) -> None:
    best, furthest = -(2**31), 0
    for other in range(setup.players):
        if other != seat:
            best = max(best, scratch.score[other])
            furthest = max(furthest, wide(state.num_composted[other]))
    for count in range(state.num_composted[seat]):
        row.organics[count] = 1.0
    for count in range(2, min(furthest, LAST_PLACE) + 1):
        row.furthest[count - 2] = 1.0
    scratch.lead[seat] = scratch.score[seat] - best
    lead = scratch.lead[seat] * setup.points_unit
    row.score[0] = (scratch.score[seat] * setup.points_unit - 0.6 * state.num_composted[seat]) * 1.5
    row.score[1], row.score[2] = lead, min(max(lead * 2, -1.0), 1.0)
    row.score[3] = min(max(scratch.lead[seat], -1), 1) / 2


@compiled
def write_means(state: State, setup: Setup, seat: int, wait: int, row: Record) -> None:
    cap, bug, predator = resources.cap(state, setup), state.bug[seat], state.predator
    for resource in range(RESOURCES):
        held = wide(state.hands[seat, resource])
        row.hand[0, resource] = held * setup.resource_unit * 3 - 0.8
        row.hand[1, resource], row.hand[2, resource] = min(held, 2) / 2, max(held + 3 - cap, 0) / 3
        row.powers[0] += min(setup.discount[bug, resource], 2)
    row.table[0], row.table[1] = 6 / setup.players - 2, min(state.deck_size / 24, 2.0) - 1
    row.table[2], row.table[3] = 4 / (4 + state.deck_size), setup.max_offers == 0
    row.powers[1], row.powers[2] = max(SUPPLY_RATE - setup.supply_rate[bug], -1), setup.digs[bug]
    row.powers[3], row.powers[4] = setup.rerolls[bug], min(setup.extra_bonus_dice[bug], 2)
    row.powers[5] = setup.points_per_organic[bug] * setup.points_unit * 8
    row.predator[0], row.predator[1] = 2 - 2 * cap * setup.resource_unit, setup.web[predator]
    row.predator[2] = min(setup.steals[predator], 6) / 3
    row.predator[3] = 3 / setup.eats_every[predator] if setup.eats_every[predator] else 0.0
    turns = rules.last_round_turns(state, setup) if setup.last_round else 0
    row.last_round[0], row.last_round[1] = setup.last_round, turns > 0
    row.last_round[2] = 0 < turns <= wait


@compiled
def write_menu(state: State, setup: Setup, scratch: Record, seat: int, row: Record) -> None:
    menu = wide(state.menu[seat])
    row.menu[0] = scoring.count_on_menu(state, setup, menu, Place.DECK.value) / 2
    row.menu[1] = scoring.count_on_menu(state, setup, menu, Place.TABLE.value) / 2
    if not setup.coop:
        return
    row.menu[2], places = 1 - scratch.served[seat], 1
    for space in range(0 if scratch.served[seat] else setup.spaces):
        organic, nearness = wide(state.top[space]), 1.0
        while organic != NONE:
            if setup.menu_of[organic] == menu:
                row.menu[3] = max(row.menu[3], nearness)
            organic, nearness = wide(state.under[organic]), nearness * 0.6
    for other in range(setup.players):
        places += max(LAST_PLACE - wide(state.num_composted[other]), 0)
    row.team[0], row.team[1] = scratch.unserved / 2, places / 6
    for medal in range(1, scoring.GOLD + 1):
        short = max(setup.medals[medal] - scratch.team_score, 0) * setup.points_unit
        row.team[1 + medal] = min(short / 4, 3.0)
    row.team[5] = min(max((short / places - 0.7) * 4, -2.0), 2.0)


@compiled
def needed_by(state: State, setup: Setup, scratch: Record, organic: int) -> int:
    """Return the unserved bug whose menu it is on, or -1."""
    owner = owner_of(state, setup, organic) if scratch.unserved else -1
    return owner if owner >= 0 and not scratch.served[owner] else -1


@compiled
def write_space(state: State, setup: Setup, scratch: Record, space: int, out: Array) -> None:
    organic = wide(state.top[space])
    if organic == NONE:
        return
    needer, under = needed_by(state, setup, scratch, organic), wide(state.under[organic])
    under_points = (setup.points[under] + setup.points[state.event_on[under]]) * setup.points_unit
    rescue, nearness = 0.0, 1.0
    while scratch.unserved and under != NONE:
        rescue += nearness * (needed_by(state, setup, scratch, under) >= 0)
        under, nearness = wide(state.under[under]), nearness / 2
    meal = bin.turns_until_meal(state, setup)
    doomed = meal > 0 and bin.tastiest_space(state, setup) == space
    contested = 0.0
    for wait in range(setup.players):
        seat = seat_after(setup, state.active, wait)
        card = out[seat]
        card.present[0] = 1.0
        cost, hand = bin.cost_of(state, setup, seat, organic), hand_of(state, seat)
        lacks, spare = bin.lacking(cost, hand), bin.lacking(hand, cost)
        points = scoring.value_of(state, setup, seat, organic, REFEREE)
        webbed = bin.webbed_space(state, setup, wait) == space
        chance = 0.0
        if max(lacks[0], lacks[1], lacks[2]) < ROLL_LIMIT and not webbed:
            chance = scratch.roll_covers[lacks[0], lacks[1], lacks[2]]
        card.points[0], card.cost[0] = points * setup.points_unit, total(cost) * setup.resource_unit
        for resource in range(RESOURCES):
            card.lacks[resource] = min(lacks[resource], 6) / 3
        card.chance[0], card.chance[1] = chance, chance * card.points[0]
        rate = resources.supply_rate(state, setup, seat)
        bought = (spare[0] >= rate) + (spare[1] >= rate) + (spare[2] >= rate)
        if max(cost[0], cost[1], cost[2]) <= resources.cap(state, setup):
            card.nearness[0] = 4 / (4 + total(lacks) ** 2)
            card.nearness[1] = 4 / (4 + max(total(lacks) - bought, 0) ** 2)
        card.contested[0], contested = contested, max(contested, chance)
        if state.num_composted[seat] == LAST_PLACE:
            card.ending[0] = ending(setup, scratch, seat, points, needer == seat)
        card.blocked[0] = 1.0 if webbed or (doomed and meal <= wait) else doomed / 3
        card.needed[0] = 1 if needer == seat else -wide(needer >= 0)
        card.under[0], card.under[1] = under_points, rescue


@compiled
def ending(setup: Setup, scratch: Record, seat: int, points: int, serves: bool) -> float:
    if not setup.coop:
        return min(max(scratch.lead[seat] + points, -1), 1)
    if scratch.unserved > wide(serves):
        return -1.0
    return scoring.medal_for(setup, scratch.team_score + points) / scoring.GOLD
