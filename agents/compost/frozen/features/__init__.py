"""The features of a compost observation: by seat, by space of the bin, and by pair of the two."""

from agents.compost.frozen.features import affordability, candidate_offers
from agents.compost.frozen.features.affordability import (
    PIECES,
    POINTS,
    hand_value,
    lacks_after,
    prospects,
    whole,
)
from agents.nn.features import PRESENT, ROLES, FeatureArrays, Features
from compost_env.observation import DRAWN, OBSERVATION_FIELDS
from compost_env.rules import actions
from compost_env.rules.resources import face_amounts, minus, only, plus
from compost_env.rules.state import PURPLE, RESOURCES, SEATS, SPACES, SUPPLY_RATE, Amounts, Phase
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled

VERSION = 1
"""Saved weights depend on every number that goes into these features, so none may change."""
CARD = 7
"""A card has 7 features: points, cost, affordable, nearness, on the menu, needed, has an event."""
COPIED = (
    *("decision", "offers_left", "drawn_event", "deck", "cap", "predator", "variants"),
    *("last_round_turns", "medals", "turns_left", "seated"),
)
TABLE_FIELDS = Fields(
    *(field for field in OBSERVATION_FIELDS.table if field.name in COPIED),
    Field("drawn", (CARD,), "the organic that waits to cover"),
    Field("bought", (len(actions.SUPPLY_TRADES),), "what each supply trade adds to the hand value"),
    Field("rerolled", (2,), "what rolling each die again adds to it"),
    Field("team", (3,), "unserved bugs, places left, and the points that gold needs from each"),
)
SEAT_FIELDS = Fields(
    ROLES,
    Field("turn", (2,), "1 if it is this seat's; offers that it declined"),
    Field("race", (6,), "organics, 1 if three or more, 1 if four, score, and lead at two scales"),
    Field("hand", (2, RESOURCES), "what it holds, and what the open offer would change"),
    Field("prospects", (4,), "its best two; what the open offer adds to its hand value and stock"),
    Field("marginal_values", (RESOURCES,), "what one more of each would add to its hand value"),
    Field("powers", (8,), "as observed"),
    Field("menu", (3,), "its cards in the deck and in the bin; 1 if it is unserved"),
)
ITEM_FIELDS = Fields(
    PRESENT,
    Field("cards", (2, CARD), "the top organic, and the one under it"),
    Field("cost", (RESOURCES,), "of the top one"),
    Field("space", (4,), "its depth; 1 if it is webbed now, or next; how soon it will be eaten"),
    Field(
        "afterwards", (2,), "the observer's hand value and stock once it has paid for the top one"
    ),
)
PAIR_FIELDS = Fields(
    PRESENT,
    Field("points", (1,), "as observed"),
    Field("lacks", (RESOURCES,), "what the seat lacks"),
    Field("chance", (2,), "that its next roll pays for the card; that, if it rolls next"),
    Field(
        "hope",
        (3,),
        "appeal times affordability; that less its best; what the drawn event would add",
    ),
    Field("ending", (1,), "how well it would end the game, times affordability"),
    Field("leads", (1,), "the seat's lead, times the hope"),
    Field(
        "menu",
        (4,),
        "known or likely to be on its menu; needed by it; times affordability; by another",
    ),
)
NOTHING = (0, 0, 0)


@compiled
def is_unserved(seen: Record, seat: int) -> bool:
    return seen.variants[0] > 0 and seen.menu_progress[seat, 2] == 0


@compiled
def is_needed(seen: Record, scratch: Record, card: int) -> bool:
    for seat in range(scratch.players if seen.variants[0] else 0):
        if seen.card_menu[card, seat] and is_unserved(seen, seat):
            return True
    return False


@compiled
def write_card(seen: Record, scratch: Record, card: int, out: Array) -> None:
    if seen.card_present[card]:
        cost = seen.card_cost[card]
        out[0], out[1] = seen.card_points[card] * 2, cost[0] + cost[1] + cost[2]
        out[2], out[3] = seen.card_affordable[card], 1 - seen.card_shortfall[card, 0]
        out[4], out[5] = seen.card_menu[card, 0], is_needed(seen, scratch, card)
        out[6] = seen.card_has_event[card]


@compiled
def write_table(seen: Record, scratch: Record, out: Record) -> None:
    if seen.decision[Phase.COVER.value]:
        write_card(seen, scratch, DRAWN, out.drawn)
    if seen.decision[Phase.TRADE.value]:
        rate, now = SUPPLY_RATE - whole(seen.powers[0, 3], 2), hand_value(scratch, 0, NOTHING)
        for index, (paid, taken) in enumerate(actions.SUPPLY_TRADES):
            if scratch.hands[0, paid] >= rate:
                change = minus(only(taken, 1), only(paid, rate))
                out.bought[index] = (hand_value(scratch, 0, change) - now) / 2
    if seen.decision[Phase.REROLL.value]:
        write_rerolls(seen, scratch, out)
    if seen.variants[0]:
        places = 1.0
        for seat in range(scratch.players):
            out.team[0] += is_unserved(seen, seat) / 2
            places += max(4 - seen.organics[seat] * 5, 0.0)
        out.team[1] = places / 6
        out.team[2] = min(max((seen.medals[2] * 5 / places - 0.5) * 4, -2.0), 2.0)


@compiled
def write_rerolls(seen: Record, scratch: Record, out: Record) -> None:
    for die in range(2):
        kept = NOTHING
        for face in range(PURPLE + 1):
            kept = face_amounts(face) if seen.rolled[1 - die, face] else kept
        for face in range(PURPLE + 1):
            worth = hand_value(scratch, 0, plus(kept, face_amounts(face))) + 2 * (face == PURPLE)
            out.rerolled[die] += (
                affordability.face_chance(seen, die, face) - seen.rolled[die, face]
            ) * worth


@compiled
def write_seat(seen: Record, scratch: Record, seat: int, out: Record) -> None:
    trades = seen.active[seat] - seen.partner[seat]
    offered = candidate_offers.open_balance(seen)
    change = offered if trades > 0 else minus(NOTHING, offered) if trades < 0 else NOTHING
    out.roles[0], out.roles[1] = 1.0, seat == 1
    out.roles[2] = seat > 0 and (seen.partner[seat] > 0 or seen.active[seat] > 0)
    out.turn[0], out.turn[1] = seen.active[seat], seen.declined[seat] * 3
    count, lead = seen.organics[seat], seen.lead[seat]
    out.race[0], out.race[1], out.race[2] = count * 2, count > 0.5, seen.one_to_go[seat]
    out.race[3], out.race[4] = (seen.score[seat] - count / 2) * 8, lead * 2
    out.race[5] = min(max(lead * POINTS / 2, -1.0), 1.0)
    best, second = prospects(scratch, seat, NOTHING)
    now = best + 0.4 * second
    out.prospects[0], out.prospects[1] = best / 4, second / 4
    if change != NOTHING:
        out.prospects[2] = (hand_value(scratch, seat, change) - now) / 2
        out.prospects[3] = candidate_offers.stock_value(seen, scratch, seat, change) / 2
    for resource in range(RESOURCES):
        out.hand[0, resource] = seen.resources[seat, resource] * 3 - 0.8
        out.hand[1, resource] = change[resource] / 2
        out.marginal_values[resource] = hand_value(scratch, seat, only(resource, 1)) - now
    for index in range(len(out.powers)):
        out.powers[index] = seen.powers[seat, index]
    out.menu[0], out.menu[1] = seen.menu_progress[seat, 0], seen.menu_progress[seat, 1]
    out.menu[2] = is_unserved(seen, seat)


@compiled
def write_space(seen: Record, scratch: Record, space: int, out: Record) -> None:
    out.present[0] = 1.0
    write_card(seen, scratch, space, out.cards[0])
    write_card(seen, scratch, SPACES + space, out.cards[1])
    cost, tastiest = seen.card_cost[space], True
    for resource in range(RESOURCES):
        out.cost[resource] = cost[resource] * 2
    for other in range(SPACES if seen.predator[2] else 0):
        tastiest &= seen.card_points[other] <= seen.card_points[space]
    out.space[0], out.space[1] = seen.spaces[space], seen.webbed[space]
    out.space[2] = seen.webbed[(space - 1) % (SPACES if seen.spaces[SPACES - 1] >= 0 else 3)]
    out.space[3] = tastiest * seen.predator[3]
    if seen.card_affordable[space]:
        paid = -whole(cost[0], PIECES), -whole(cost[1], PIECES), -whole(cost[2], PIECES)
        best, second = prospects(scratch, 0, paid, space)
        out.afterwards[0] = (best + 0.4 * second) / 3
        out.afterwards[1] = candidate_offers.stock_value(seen, scratch, 0, paid) / 6


@compiled
def write_pair(
    seen: Record, scratch: Record, seat: int, space: int, event: Amounts, best: float, out: Record
) -> None:
    lacks, appeal = lacks_after(scratch, seat, space, NOTHING), scratch.appeal[seat, space]
    near = scratch.affordability[lacks]
    out.present[0], out.points[0] = 1.0, seen.card_points[space] * 2
    for resource in range(RESOURCES):
        out.lacks[resource] = lacks[resource] / 3
    out.chance[0], out.chance[1] = scratch.chance[lacks], scratch.chance[lacks] * (seat == 1)
    out.hope[0] = appeal * near / 4
    out.hope[1] = out.hope[0] - best
    if seen.decision[Phase.ANCHOR.value]:
        anchored = appeal + seen.drawn_event[RESOURCES] * POINTS / 2
        out.hope[2] = anchored * scratch.affordability[lacks_after(scratch, seat, space, event)] / 2
        out.hope[2] -= 2 * out.hope[0]
    out.ending[0], out.leads[0] = scratch.ending[seat, space] * near, seen.lead[seat] * out.hope[0]
    needed = seen.card_menu[space, seat] > 0 and is_unserved(seen, seat)
    out.menu[0] = max(seen.card_menu[space, seat], seen.card_evidence[space, seat] / 2)
    out.menu[1], out.menu[2] = needed, needed * near
    out.menu[3] = near * (not needed and is_needed(seen, scratch, space))


@compiled
def write_features(
    seen: Record, scratch: Record, quick: bool, out: FeatureArrays, row: int
) -> None:
    affordability.size_up(seen, scratch, len(out.seats))
    write_table(seen, scratch, out.table[row])
    candidate_offers.list_offers(seen, scratch, quick, out.plans[:, row])
    for seat in range(scratch.players):
        write_seat(seen, scratch, seat, out.seats[seat, row])
    extra = seen.drawn_event
    event = -whole(extra[0], 4), -whole(extra[1], 4), -whole(extra[2], 4)
    for space in range(SPACES):
        if seen.card_present[space]:
            write_space(seen, scratch, space, out.items[space, row])
            for seat in range(scratch.players):
                best = out.seats[seat, row].prospects[0]
                write_pair(seen, scratch, seat, space, event, best, out.pairs[space, seat, row])


FEATURES = Features(
    VERSION,
    write_features,
    OBSERVATION_FIELDS,
    FeatureArrays(
        TABLE_FIELDS, SEAT_FIELDS, ITEM_FIELDS, PAIR_FIELDS, candidate_offers.PLAN_FIELDS
    ),
    affordability.SCRATCH,
    seat_actions=[[[], *([actions.OPEN_OFFER + step] for step in range(SEATS - 1))]],
    item_actions=[
        [[first + space] for space in range(SPACES)]
        for first in (actions.COVER, actions.ANCHOR, actions.COMPOST, actions.DIG)
    ],
    plans=candidate_offers.PLANS,
    plan_actions=candidate_offers.STEPS,
)
