"""A compost observation by seat, by space of the bin, and by pair of the two."""

from agents.compost import reach, shortlist
from agents.compost.outlook import only
from agents.compost.reach import PIECES, POINTS, lacks_after, outlook, prospects, whole
from agents.reading import PRESENT, ROLES, Reader, Reading
from compost_env import actions
from compost_env.observation import DRAWN, OBSERVATION_FIELDS
from compost_env.resources import face_amounts, minus, plus
from compost_env.state import PURPLE, RESOURCES, SEATS, SPACES, SUPPLY_RATE, Amounts, Phase
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled

CARD = 7
"""A card's inputs: points, cost, affordable, nearness, on the menu, needed, has an event."""
COPIED = (
    *("decision", "offers_left", "drawn_event", "deck", "cap", "predator", "variants"),
    *("last_round_turns", "medals", "turns_left", "seated"),
)
TABLE_FIELDS = Fields(
    *(field for field in OBSERVATION_FIELDS.table if field.name in COPIED),
    Field("drawn", (CARD,), "the organic that waits to cover"),
    Field("bought", (len(actions.SUPPLY_TRADES),), "what each supply trade adds to the outlook"),
    Field("rerolled", (2,), "what rolling each die again adds to it"),
    Field("team", (3,), "unserved bugs, places left, and the points that gold needs from each"),
)
SEAT_FIELDS = Fields(
    ROLES,
    Field("turn", (2,), "1 if it is this seat's; offers that it declined"),
    Field("race", (6,), "organics, 1 if three or more, 1 if four, score, and lead at two scales"),
    Field("hand", (2, RESOURCES), "what it holds, and what the open offer would change"),
    Field("prospects", (4,), "its best two; what the open offer adds to its outlook and stock"),
    Field("wants", (RESOURCES,), "what one more of each would add to its outlook"),
    Field("powers", (8,), "as observed"),
    Field("menu", (3,), "its cards in the deck and in the bin; 1 if it is unserved"),
)
ITEM_FIELDS = Fields(
    PRESENT,
    Field("cards", (2, CARD), "the top organic, and the one under it"),
    Field("cost", (RESOURCES,), "of the top one"),
    Field("space", (4,), "its depth; 1 if it is webbed now, or next; how soon it will be eaten"),
    Field("afterwards", (2,), "the observer's outlook and stock once it has paid for the top one"),
)
PAIR_FIELDS = Fields(
    PRESENT,
    Field("points", (1,), "as observed"),
    Field("lacks", (RESOURCES,), "what the seat lacks"),
    Field("chance", (2,), "that its next roll pays for the card; that, if it rolls next"),
    Field("hope", (3,), "appeal times reach; that less its best; what the drawn event would add"),
    Field("ending", (1,), "how well it would end the game, times reach"),
    Field("leads", (1,), "the seat's lead, times the hope"),
    Field("menu", (4,), "known or likely to be on its menu; needed by it; times reach; by another"),
)
NOTHING = (0, 0, 0)


@compiled
def is_unserved(seen: Record, seat: int) -> bool:
    return seen.variants[0] > 0 and seen.menu_progress[seat, 2] == 0


@compiled
def is_needed(seen: Record, desk: Record, card: int) -> bool:
    for seat in range(desk.players if seen.variants[0] else 0):
        if seen.card_menu[card, seat] and is_unserved(seen, seat):
            return True
    return False


@compiled
def read_card(seen: Record, desk: Record, card: int, out: Array) -> None:
    if seen.card_present[card]:
        cost = seen.card_cost[card]
        out[0], out[1] = seen.card_points[card] * 2, cost[0] + cost[1] + cost[2]
        out[2], out[3] = seen.card_affordable[card], 1 - seen.card_shortfall[card, 0]
        out[4], out[5] = seen.card_menu[card, 0], is_needed(seen, desk, card)
        out[6] = seen.card_has_event[card]


@compiled
def read_table(seen: Record, desk: Record, out: Record) -> None:
    if seen.decision[Phase.COVER.value]:
        read_card(seen, desk, DRAWN, out.drawn)
    if seen.decision[Phase.TRADE.value]:
        rate, now = SUPPLY_RATE - whole(seen.powers[0, 3], 2), outlook(desk, 0, NOTHING)
        for index, (paid, taken) in enumerate(actions.SUPPLY_TRADES):
            if desk.hands[0, paid] >= rate:
                change = minus(only(taken, 1), only(paid, rate))
                out.bought[index] = (outlook(desk, 0, change) - now) / 2
    if seen.decision[Phase.REROLL.value]:
        read_rerolls(seen, desk, out)
    if seen.variants[0]:
        places = 1.0
        for seat in range(desk.players):
            out.team[0] += is_unserved(seen, seat) / 2
            places += max(4 - seen.organics[seat] * 5, 0.0)
        out.team[1] = places / 6
        out.team[2] = min(max((seen.medals[2] * 5 / places - 0.5) * 4, -2.0), 2.0)


@compiled
def read_rerolls(seen: Record, desk: Record, out: Record) -> None:
    for die in range(2):
        kept = NOTHING
        for face in range(PURPLE + 1):
            kept = face_amounts(face) if seen.rolled[1 - die, face] else kept
        for face in range(PURPLE + 1):
            worth = outlook(desk, 0, plus(kept, face_amounts(face))) + 2 * (face == PURPLE)
            out.rerolled[die] += (
                reach.face_chance(seen, die, face) - seen.rolled[die, face]
            ) * worth


@compiled
def read_seat(seen: Record, desk: Record, seat: int, out: Record) -> None:
    trades = seen.active[seat] - seen.partner[seat]
    offered = shortlist.open_balance(seen)
    change = offered if trades > 0 else minus(NOTHING, offered) if trades < 0 else NOTHING
    out.roles[0], out.roles[1] = 1.0, seat == 1
    out.roles[2] = seat > 0 and (seen.partner[seat] > 0 or seen.active[seat] > 0)
    out.turn[0], out.turn[1] = seen.active[seat], seen.declined[seat] * 3
    count, lead = seen.organics[seat], seen.lead[seat]
    out.race[0], out.race[1], out.race[2] = count * 2, count > 0.5, seen.one_to_go[seat]
    out.race[3], out.race[4] = (seen.score[seat] - count / 2) * 8, lead * 2
    out.race[5] = min(max(lead * POINTS / 2, -1.0), 1.0)
    best, second = prospects(desk, seat, NOTHING)
    now = best + 0.4 * second
    out.prospects[0], out.prospects[1] = best / 4, second / 4
    if change != NOTHING:
        out.prospects[2] = (outlook(desk, seat, change) - now) / 2
        out.prospects[3] = shortlist.stock_worth(seen, desk, seat, change) / 2
    for resource in range(RESOURCES):
        out.hand[0, resource] = seen.resources[seat, resource] * 3 - 0.8
        out.hand[1, resource] = change[resource] / 2
        out.wants[resource] = outlook(desk, seat, only(resource, 1)) - now
    for index in range(len(out.powers)):
        out.powers[index] = seen.powers[seat, index]
    out.menu[0], out.menu[1] = seen.menu_progress[seat, 0], seen.menu_progress[seat, 1]
    out.menu[2] = is_unserved(seen, seat)


@compiled
def read_space(seen: Record, desk: Record, space: int, out: Record) -> None:
    out.present[0] = 1.0
    read_card(seen, desk, space, out.cards[0])
    read_card(seen, desk, SPACES + space, out.cards[1])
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
        best, second = prospects(desk, 0, paid, space)
        out.afterwards[0] = (best + 0.4 * second) / 3
        out.afterwards[1] = shortlist.stock_worth(seen, desk, 0, paid) / 6


@compiled
def read_pair(
    seen: Record, desk: Record, seat: int, space: int, event: Amounts, best: float, out: Record
) -> None:
    lacks, appeal = lacks_after(desk, seat, space, NOTHING), desk.appeal[seat, space]
    near = desk.reach[lacks]
    out.present[0], out.points[0] = 1.0, seen.card_points[space] * 2
    for resource in range(RESOURCES):
        out.lacks[resource] = lacks[resource] / 3
    out.chance[0], out.chance[1] = desk.chance[lacks], desk.chance[lacks] * (seat == 1)
    out.hope[0] = appeal * near / 4
    out.hope[1] = out.hope[0] - best
    if seen.decision[Phase.ANCHOR.value]:
        anchored = appeal + seen.drawn_event[RESOURCES] * POINTS / 2
        out.hope[2] = anchored * desk.reach[lacks_after(desk, seat, space, event)] / 2
        out.hope[2] -= 2 * out.hope[0]
    out.ending[0], out.leads[0] = desk.ending[seat, space] * near, seen.lead[seat] * out.hope[0]
    needed = seen.card_menu[space, seat] > 0 and is_unserved(seen, seat)
    out.menu[0] = max(seen.card_menu[space, seat], seen.card_evidence[space, seat] / 2)
    out.menu[1], out.menu[2] = needed, needed * near
    out.menu[3] = near * (not needed and is_needed(seen, desk, space))


@compiled
def read(seen: Record, desk: Record, quick: bool, out: Reading, row: int) -> None:
    reach.size_up(seen, desk, len(out.seats))
    read_table(seen, desk, out.table[row])
    shortlist.list_offers(seen, desk, quick, out.plans[:, row])
    for seat in range(desk.players):
        read_seat(seen, desk, seat, out.seats[seat, row])
    extra = seen.drawn_event
    event = -whole(extra[0], 4), -whole(extra[1], 4), -whole(extra[2], 4)
    for space in range(SPACES):
        if seen.card_present[space]:
            read_space(seen, desk, space, out.items[space, row])
            for seat in range(desk.players):
                best = out.seats[seat, row].prospects[0]
                read_pair(seen, desk, seat, space, event, best, out.pairs[space, seat, row])


READER = Reader(
    read,
    OBSERVATION_FIELDS,
    Reading(TABLE_FIELDS, SEAT_FIELDS, ITEM_FIELDS, PAIR_FIELDS, shortlist.PLAN_FIELDS),
    reach.DESK,
    seat_actions=[[[], *([actions.OPEN_OFFER + step] for step in range(SEATS - 1))]],
    item_actions=[
        [[first + space] for space in range(SPACES)]
        for first in (actions.COVER, actions.ANCHOR, actions.COMPOST, actions.DIG)
    ],
    plans=shortlist.PLANS,
    plan_actions=shortlist.STEPS,
)
