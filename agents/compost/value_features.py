"""The hand-made features that `CompostValues` reads. They show nothing that is secret.

Stored weights depend on every line here, so a change needs a new version. Seats are counted from
the observer. Costs and points are those that a card has for the observer.
"""

import numpy as np

from compost_env.observation import observe_powers, observe_predator, recyclables_in_deck, scaled
from compost_env.rules import bin, history, resources, scoring
from compost_env.rules.state import (
    MAX_HISTORY,
    NONE,
    ORGANICS_TO_END,
    RESOURCES,
    SPACES,
    Answer,
    Chance,
    Phase,
    Place,
    Setup,
    State,
)
from tabletop.fields import Field, Fields, as_vectors
from tabletop.jit import Array, Record, compiled, inlined, kernel, wide
from tabletop.state import seat_after, steps_between

USUAL_CAP, POINTS_SCALE = 9, 12
AMPLE = 6
"""A supply that holds this many of a resource is as good as a full one."""
REACHES = 1.0, 2.5, 5.0
"""A seat that lacks so many resources for a card is out of reach of it: now, soon and later."""

PAIR = Fields(
    Field("lacks", (RESOURCES,), "what the seat lacks for the card, weighted by scarcity"),
    Field("near", (len(REACHES),), "how near it is to paying, on three scales"),
    Field("points", (), "the card's points"),
    Field("cost", (), "its whole cost"),
    Field("points_under", (), "the points of the card under it"),
    Field("prospect", (), "its points, times how near the seat is"),
    Field("taken_sooner", (), "how near the nearest seat is that rolls sooner"),
    Field("winning", (), "the card would be the seat's fifth, and leave it ahead or behind"),
    Field("rolls_first", (), "the seat is the next to roll"),
    Field("one_to_go", (), "its next organic is its fifth"),
    Field("bonus_dice", (), "bonus dice come first"),
)
SEAT = Fields(
    Field("hand", (RESOURCES,), "the seat's resources"),
    Field("first_two", (RESOURCES,), "the same, up to two of each"),
    Field("scarce_hand", (RESOURCES,), "the same, weighted by how seldom the dice give each"),
    Field("has_composted", (ORGANICS_TO_END - 1,), "at least one, two, three and four organics"),
    Field("score", (), "its score, less an average for each organic"),
    Field("lead", (3,), "its lead over the best other seat, on three scales"),
    Field("end_is_near", (), "some seat has one organic to go"),
    Field("order", (4,), "it rolls first, second or last, and how many roll before it"),
    Field("waits", (4,), "a card or bonus dice come next; and each again if it rolls first"),
    Field("prospects", (2,), "the sums over the cards of its prospect and of its nearness"),
    Field("deck", (3,), "the cards, organics and recyclables that are left"),
    Field("constant", (), "1"),
)

# Only some tables have these. Version 1 of the features ends before `unsupplied` and `empty`.
PAIR_VARIANTS = Fields(
    Field("menu", (3,), "the card is on the seat's menu; in a team, it or another seat needs it"),
    Field("webbed", (), "the web bars the seat from it this turn"),
    Field("digs", (), "the points under it, if the seat can dig"),
    Field("unsupplied", (2,), "the seat lacks more than the supply has, and how much"),
)
SEAT_VARIANTS = Fields(
    Field("players", (2,), "two players, and how many more than three"),
    Field("powers", (8,), "as in the observation"),
    Field("menu", (4,), "its menu's cards in the deck, in the bin, composted, and covered"),
    Field("predator", (4,), "as in the observation"),
    Field("predators_cap", (), "how low the cap in force is"),
    Field("last_round", (3,), "there is one; it has begun; the seat has finished"),
    Field("medals", (2, 3), "the points that the team lacks for each medal, on two scales"),
    Field("team", (3,), "the seat, and how many others, still need a menu card; organics to go"),
    Field("rolled", (), "the seat has rolled, or is rolling again"),
    Field("empty", (RESOURCES,), "the supply is nearly out of each resource"),
    Field("low", (2, RESOURCES), "it is low in each; and that times what the seat holds"),
    Field("nearly_full", (RESOURCES,), "under an unusual cap, how near the seat is to it"),
    Field("cap", (), "how far that cap is from the usual one"),
)
HISTORY = Fields(
    Field("made", (1 + RESOURCES,), "the partner's offers: how many, and what they would get it"),
    Field("accepted", (1 + RESOURCES,), "the same for those that it accepted"),
    Field("refused", (1 + RESOURCES,), "and for those that it refused"),
    Field("was_refused", (1 + RESOURCES,), "and for those of its own that were refused"),
)


@compiled
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled
def counted(pieces: int, setup: Setup, scale: float) -> float:
    """Count resources in the network's units, which are pieces if `scale` is the largest cap."""
    return scale * min(pieces * setup.resource_unit, 1.0)


@compiled
def first_to_roll(state: State, setup: Setup) -> int:
    """Bonus dice end a turn, so the next seat is then the first to roll."""
    return seat_after(setup, state.active, wide(state.chance == Chance.BONUS_DIE))


@compiled
def held(state: State, setup: Setup, seat: int, resource: int, scale: float) -> float:
    """A seat that may roll again counts the dice that it is not rolling as its own."""
    hand = counted(wide(state.hands[seat, resource]), setup, scale)
    for die in range(2 if state.phase == Phase.REROLL and seat == state.active else 0):
        if not (state.chance and state.die == die):
            hand += resources.face_amounts(wide(state.faces[die]))[resource]
    return hand


@compiled
def means(state: State, setup: Setup, seat: int, own: int, resource: int, scale: float) -> float:
    """What a seat can put towards a cost from which the discount of `own` is already taken."""
    discount = min(setup.discount[state.bug[seat], resource], 2)
    discount -= min(setup.discount[state.bug[own], resource], 2)
    return held(state, setup, seat, resource, scale) + discount


@compiled
def scarcity(setup: Setup, resource: int) -> float:
    return 1.5 - setup.mean_roll[0, resource] - setup.mean_roll[1, resource]


@compiled
def points_of(state: State, setup: Setup, own: int, observer: int, organic: int) -> float:
    if organic == NONE:
        return 0.0
    return scaled(scoring.value_of(state, setup, own, organic, observer), setup.points_unit)


@compiled
def cost_of(state: State, setup: Setup, own: int, space: int, scale: float) -> tuple[float, ...]:
    dry, wet, oxygen = bin.cost_of(state, setup, own, wide(state.top[space]))
    return counted(dry, setup, scale), counted(wet, setup, scale), counted(oxygen, setup, scale)


@compiled
def score_feature(points: int, setup: Setup) -> float:
    """The best card is worth about 1."""
    return 5 * scaled(points, setup.points_unit / 5)


@inlined
def describe_seats(
    state: State, setup: Setup, own: int, observer: int, scale: float, seats: Array
) -> None:
    best = second = -(2**31)
    most_composted = 0
    for seat in range(setup.players):
        points = scoring.score(state, setup, seat, observer)
        seats[steps_between(setup, own, seat)].score = points  # scaled below
        best, second = max(best, points), max(second, min(best, points))
        most_composted = max(most_composted, wide(state.num_composted[seat]))
    first, recyclables = first_to_roll(state, setup), recyclables_in_deck(state, setup)
    bonus = state.chance == Chance.BONUS_DIE
    draws = bonus or state.chance == Chance.CARD

    for place in range(setup.players):
        out, seat = seats[place], seat_after(setup, own, place)
        for resource in range(RESOURCES):
            hand = held(state, setup, seat, resource, scale)
            out.hand[resource] = hand * (1 / 3) - 0.8
            out.first_two[resource] = min(hand, 2.0) / 2 - 0.5
            out.scarce_hand[resource] = hand * scarcity(setup, resource) * (1 / 3) - 0.6
        organics, points = wide(state.num_composted[seat]), wide(out.score)
        for count in range(ORGANICS_TO_END - 1):
            out.has_composted[count] = organics > count
        out.score = 1.5 * (score_feature(points, setup) - 0.5 * organics)
        lead = 2 * scaled(points - (second if points == best else best), setup.points_unit / 2)
        out.lead[0], out.lead[1] = lead, clamp(3 * lead, -1.0, 1.0)
        out.lead[2] = clamp(POINTS_SCALE * lead, -1.0, 1.0) / 2
        out.end_is_near = most_composted >= ORGANICS_TO_END - 1
        before = steps_between(setup, first, seat)
        out.order[0], out.order[1] = before == 0, before == 1
        out.order[2], out.order[3] = before == setup.players - 1, before / 2
        out.waits[0], out.waits[1] = draws, bonus
        out.waits[2], out.waits[3] = draws and seat == first, bonus and seat == first
        out.prospects[0] = out.prospects[1] = 0.0  # `describe_pairs` adds to these
        out.deck[0] = scaled(state.deck_size, 1 / 48) - 0.5
        out.deck[1] = scaled(state.organics_in_deck, 1 / 32) - 0.5
        out.deck[2] = recyclables * (1 / 3) - 0.5
        out.constant = 1.0


@inlined
def describe_pairs(
    state: State, setup: Setup, own: int, observer: int, scale: float, seats: Array, pairs: Array
) -> None:
    """Describe each seat with each top card, in the order in which the seats will roll."""
    first = first_to_roll(state, setup)
    for space in range(SPACES):
        top, cost = wide(state.top[space]), cost_of(state, setup, own, space, scale)
        points = points_of(state, setup, own, observer, top)
        points_under = points_of(state, setup, own, observer, wide(state.under[top]))
        nearest = 0.0
        for before in range(setup.players):
            seat = seat_after(setup, first, before)
            place = steps_between(setup, own, seat)
            out, of_seat = pairs[place, space], seats[place]
            missing = 9.0 if top == NONE else 0.0
            for resource in range(RESOURCES):
                lacks = max(cost[resource] - means(state, setup, seat, own, resource, scale), 0.0)
                out.lacks[resource] = lacks * scarcity(setup, resource) / -2
                missing += lacks
            for reach in range(len(REACHES)):
                out.near[reach] = max(1 - missing * (1 / REACHES[reach]), 0.0)
            soon, prospect = out.near[1], out.near[2] * points
            out.points, out.points_under = 2 * points, points_under
            out.cost = (cost[0] + cost[1] + cost[2]) * (1 / 6)
            out.prospect, out.taken_sooner = 2 * prospect, nearest
            out.one_to_go = of_seat.has_composted[ORGANICS_TO_END - 2]
            lead_with_it = clamp(POINTS_SCALE * (of_seat.lead[0] + points), -1.0, 1.0)
            out.winning = out.one_to_go * lead_with_it
            out.rolls_first, out.bonus_dice = before == 0, state.chance == Chance.BONUS_DIE
            of_seat.prospects[0] += prospect
            of_seat.prospects[1] += soon
            nearest = max(nearest, soon)


@kernel
def usual_features(
    states: Array,
    setups: Array,
    own: Array,
    observers: Array,
    scale: float,
    seats: Array,
    pairs: Array,
) -> None:
    """Seats are counted from `own`, and menus shown as `observers` know them."""
    for row in range(len(states)):
        state, setup = states[row], setups[0]
        describe_seats(state, setup, own[row], observers[row], scale, seats[row])
        describe_pairs(state, setup, own[row], observers[row], scale, seats[row], pairs[row])


# The variants.


@compiled
def may_run_short(setup: Setup) -> bool:
    return setup.supply - setup.players * setup.cap[0] < AMPLE


@compiled
def in_supply(state: State, setup: Setup, resource: int, scale: float) -> float:
    return 2 * scale * scaled(state.supply[resource], setup.resource_unit / 2)


@compiled
def is_on_menu(state: State, setup: Setup, seat: int, observer: int, organic: int) -> bool:
    menu = setup.menu_of[organic]
    return menu != NONE and scoring.known_menu(state, setup, seat, observer) == menu


@compiled
def is_unserved(state: State, setup: Setup, seat: int) -> bool:
    """A team loses unless every bug composts from its menu."""
    return setup.coop and not scoring.is_served(state, setup, seat)


@compiled
def describe_pair_variants(
    state: State, setup: Setup, own: int, observer: int, scale: float, pairs: Array
) -> None:
    for space in range(SPACES):
        top, cost = wide(state.top[space]), cost_of(state, setup, own, space, scale)
        points_under = points_of(state, setup, own, observer, wide(state.under[top]))
        needed_by = 0.0
        for place in range(setup.players):
            out, seat = pairs[place, space], seat_after(setup, own, place)
            out.menu[0] = is_on_menu(state, setup, seat, observer, top)
            out.menu[1] = out.menu[0] and is_unserved(state, setup, seat)
            needed_by += out.menu[1]
            out.webbed = bin.is_webbed(state, setup, space) and seat == first_to_roll(state, setup)
            out.digs = setup.digs[state.bug[seat]] * points_under
            beyond = 0.0
            for resource in range(RESOURCES if may_run_short(setup) else 0):
                lacks = cost[resource] - means(state, setup, seat, own, resource, scale)
                beyond += max(lacks - in_supply(state, setup, resource, scale), 0.0)
            out.unsupplied[0], out.unsupplied[1] = min(beyond, 1.0), beyond / 3
        for place in range(setup.players):
            pairs[place, space].menu[2] = needed_by - pairs[place, space].menu[1]


@compiled
def describe_menu(state: State, setup: Setup, seat: int, observer: int, out: Record) -> None:
    menu = scoring.known_menu(state, setup, seat, observer)
    out.menu[0] = scoring.count_on_menu(state, setup, menu, Place.DECK.value)
    out.menu[1] = scoring.count_on_menu(state, setup, menu, Place.TABLE.value)
    out.menu[2] = min(scoring.count_on_menu(state, setup, menu, Place.COMPOSTED + seat), 1.02)
    for space in range(SPACES if is_unserved(state, setup, seat) else 0):
        out.menu[3] += is_on_menu(state, setup, seat, observer, bin.organic_at(state, space, True))


@compiled
def describe_team(state: State, setup: Setup, seat: int, out: Record) -> None:
    points = scoring.team_score(state, setup)
    for medal in range(scoring.GOLD):
        short = score_feature(setup.medals[medal + 1] - points, setup)
        out.medals[0, medal], out.medals[1, medal] = short / 3, clamp(short, -0.5, 1.0)
    for other in range(setup.players):
        out.team[0 if other == seat else 1] += is_unserved(state, setup, other)
        out.team[2] += (ORGANICS_TO_END - state.num_composted[other]) / 5


@compiled
def describe_limits(state: State, setup: Setup, seat: int, scale: float, out: Record) -> None:
    """Describe a supply that can run short, and an unusual cap."""
    cap = setup.cap[0]
    out.cap = (USUAL_CAP - cap) / 4
    for resource in range(RESOURCES):
        hand = held(state, setup, seat, resource, scale)
        if may_run_short(setup):
            supply = in_supply(state, setup, resource, scale)
            out.empty[resource], low = max(1 - supply / 2, 0.0), max(1 - supply / AMPLE, 0.0)
            out.low[0, resource], out.low[1, resource] = low, low * hand / 3
        if cap != USUAL_CAP:
            out.nearly_full[resource] = max(1 - (cap - hand) / 3, 0.0)


@compiled
def describe_seat_variants(
    state: State, setup: Setup, seat: int, observer: int, scale: float, out: Record
) -> None:
    out.players[0], out.players[1] = setup.players == 2, max(setup.players - 3, 0) / 2
    if setup.deals_bugs:
        observe_powers(setup, wide(state.bug[seat]), out.powers)
        has_rolled = state.phase == Phase.COMPOST and not state.chance
        rolls_again = state.chance == Chance.REROLL
        out.rolled = (has_rolled + rolls_again / 2) * (seat == state.active)
    if setup.deals_menus:
        describe_menu(state, setup, seat, observer, out)
    if setup.coop:
        describe_team(state, setup, seat, out)
    if setup.num_predators:
        observe_predator(state, setup, out.predator)
        out.predators_cap = 1 - scaled(resources.cap(state, setup), setup.resource_unit)
    if setup.last_round:
        out.last_round[0], out.last_round[2] = 1.0, state.num_composted[seat] == ORGANICS_TO_END
        for other in range(setup.players):
            out.last_round[1] = max(
                out.last_round[1], state.num_composted[other] == ORGANICS_TO_END
            )
    describe_limits(state, setup, seat, scale, out)


@kernel
def variant_features(
    states: Array,
    setups: Array,
    own: Array,
    observers: Array,
    scale: float,
    seats: Array,
    pairs: Array,
) -> None:
    """The arrays are zeroed. `pairs` has no rows at a table that has none of its features."""
    for row in range(len(states)):
        state, setup, observer = states[row], setups[0], observers[row]
        for place in range(setup.players):
            seat = seat_after(setup, own[row], place)
            describe_seat_variants(state, setup, seat, observer, scale, seats[row, place])
        if len(pairs):
            describe_pair_variants(state, setup, own[row], observer, scale, pairs[row])


def features(
    setups: Array, states: Array, own: Array, observers: Array, scale: float
) -> tuple[list[Array], list[Array]]:
    """Return the seats' (N, players, size) and the pairs' (N, players, SPACES, size).

    Each list has the usual features, and then those of the variants if the table has any.
    """
    setup, shape = setups[0], (len(states), int(setups[0].players))
    arguments = states, setups, own, observers, scale
    seats, pairs = [np.empty(shape, SEAT.dtype)], [np.empty((*shape, SPACES), PAIR.dtype)]
    usual_features(*arguments, seats[0], pairs[0])
    of_cards = setup.deals_bugs or setup.deals_menus or setup.num_predators or may_run_short(setup)
    if of_cards or setup.last_round or setup.players != 3 or setup.cap[0] != USUAL_CAP:
        seats.append(np.zeros(shape, SEAT_VARIANTS.dtype))
        variants = np.zeros((len(states) if of_cards else 0, shape[1], SPACES), PAIR_VARIANTS.dtype)
        variant_features(*arguments, seats[1], variants)
        if of_cards:
            pairs.append(variants)
    return [*map(as_vectors, seats)], [*map(as_vectors, pairs)]


@kernel
def score_features(states: Array, setups: Array, own: Array, out: Array) -> None:
    for row in range(len(states)):
        for place in range(setups[0].players):
            seat = seat_after(setups[0], own[row], place)
            points = scoring.score(states[row], setups[0], seat, own[row])
            out[row, place] = score_feature(points, setups[0])


@kernel
def history_features(states: Array, partners: Array, recalled: int, out: Array) -> None:
    """Sum up how each of these seats has dealt in the latest so many offers. `out` is zeroed."""
    for row in range(len(states)):
        state = states[row]
        for age in range(min(recalled, state.offers_sent, MAX_HISTORY)):
            past = history.slot(state, age)
            answer, balance = state.past_answer[past], state.past_balance[past]
            refused = answer == Answer.DECLINED or answer == Answer.COUNTERED
            if state.past_maker[past] == partners[row]:
                add_offer(out[row].made, balance, 1)
                if refused:
                    add_offer(out[row].was_refused, balance, 1)
            elif state.past_partner[past] == partners[row] and answer != Answer.AWAITED:
                add_offer(out[row].refused if refused else out[row].accepted, balance, -1)


@compiled
def add_offer(sums: Array, balance: Array, side: int) -> None:
    sums[0] += 0.5
    for resource in range(RESOURCES):
        sums[1 + resource] += side * 2 * scaled(balance[resource], 1 / 4)
