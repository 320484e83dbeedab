"""What a bug sees. Seats are counted from the observer.

Cards are described by what they do, never by which they are, so that an agent can play other
components. Every value is cut off at -1 and 1.
"""

import numpy as np

from compost_env.rules import bin, resources, scoring, turn
from compost_env.rules.resources import as_amounts, hand_of, minus, plus, total
from compost_env.rules.scoring import REFEREE, count_on_menu, known_menu
from compost_env.rules.state import (
    MENU_SIZE,
    NONE,
    ORGANICS_TO_END,
    RESOURCES,
    SEATS,
    SPACES,
    SUPPLY_RATE,
    Amounts,
    Phase,
    Place,
    Setup,
    State,
)
from tabletop.fields import Field, Fields, wants
from tabletop.jit import Array, Record, compiled, wide
from tabletop.state import seat_after, steps_between

DRAWN = 2 * SPACES
CARDS = DRAWN + 1
"""The rows of the `card_` fields: six top organics, the six under them, and a drawn one."""

OBSERVATION_FIELDS = Fields(
    Field("decision", (len(Phase),), "one-hot, in the order of the table of actions"),
    Field("active", (SEATS,), "one-hot: whose turn it is"),
    Field("seated", (SEATS,), "1 for each seat that the game has"),
    Field("resources", (SEATS, RESOURCES), "each seat's dry, wet and oxygen, over R"),
    Field("organics", (SEATS,), "organics composted, over 5"),
    Field("one_to_go", (SEATS,), "1 for each seat whose next organic is its fifth"),
    Field("score", (SEATS,), "the score as the observer knows it (C14), over 5 P"),
    Field("lead", (SEATS,), "that score less the best other, over 2 P"),
    Field("powers", (SEATS, 8), "discounts, supply rate, digs, rerolls, bonus dice, points"),
    Field("menu_progress", (SEATS, 3), "a known menu's cards in deck, in bin, composted; over 3"),
    Field("partner", (SEATS,), "one-hot: whom the active seat is bargaining with"),
    Field("declined", (SEATS,), "offers that each seat declined this turn, over 3"),
    Field("offer_give", (RESOURCES,), "what the active seat gives by the open offer, over 4"),
    Field("offer_get", (RESOURCES,), "what the active seat gets by it, over 4"),
    Field("offers_left", (1,), "offers that may still be opened this turn, over 4"),
    Field("spaces", (SPACES,), "organics in each space, over 4; -1 if the bin lacks the space"),
    Field("webbed", (SPACES,), "one-hot: the webbed space"),
    Field("card_present", (CARDS,), "rows 0-5: top organics; 6-11: those under; 12: a drawn one"),
    Field("card_cost", (CARDS, RESOURCES), "its cost to the observer, over R"),
    Field("card_points", (CARDS,), "what it would add to the observer's score, over P"),
    Field("card_has_event", (CARDS,), "1 if an event is anchored to it"),
    Field("card_lacks", (CARDS, RESOURCES), "what the observer lacks to pay for it, over 4"),
    Field("card_affordable", (CARDS,), "1 if the observer lacks nothing"),
    Field("card_shortfall", (CARDS, SEATS), "how many resources each seat lacks, over 6"),
    Field("card_offer_gain", (CARDS, 2), "how much less those two seats would lack, over 2"),
    Field("card_menu", (CARDS, SEATS), "1 for a seat whose menu the observer knows it to be on"),
    Field("card_evidence", (CARDS, SEATS), "each seat's composts that share its menu, over 2"),
    Field("drawn_event", (RESOURCES + 1,), "the event to anchor: cost over 4, points over P / 2"),
    Field("rolled", (2, RESOURCES + 1), "one-hot: the faces to keep or roll again"),
    Field("deck", (3,), "cards left over 48, organics left over 32, recyclables left over 3"),
    Field("supply", (RESOURCES,), "what the supply has left, over 2 R"),
    Field("mean_roll", (2, RESOURCES), "what each die gives on average"),
    Field("cap", (1,), "the cap in force, over R"),
    Field("predator", (4,), "web; steals over 4; 1 / `eats_every`; 1 / turns until it eats"),
    Field("variants", (4,), "1 each for co-op or solo, menus, hard mode and last round"),
    Field("last_round_turns", (1,), "turns left once the last round has begun, over 4"),
    Field("medals", (3,), "in co-op, points short of bronze, silver and gold, over 5 P"),
    Field("turns_left", (1,), "turns until truncation, over 50"),
)
STATE_FIELDS = Fields(
    *OBSERVATION_FIELDS.table,
    Field("menu_number", (SEATS,), "each seat's menu's number, over the number of menus"),
    Field("menu_cards", (SEATS, MENU_SIZE, 5), "each menu's organics: cost, points, 1 if in deck"),
)

# These groups of fields are skipped unless `fields=` wants one of them.
RULES = OBSERVATION_FIELDS.bits("supply", "cap", "predator", "variants", "turns_left")
POWERS = OBSERVATION_FIELDS.bits("powers")
STANDINGS = OBSERVATION_FIELDS.bits("score", "lead", "medals")
CARD_ROWS = OBSERVATION_FIELDS.bits(*(name for name in OBSERVATION_FIELDS if "card_" in name))
OWN_LACKS = OBSERVATION_FIELDS.bits("card_lacks", "card_affordable", "card_shortfall")
OTHERS_LACKS = OBSERVATION_FIELDS.bits("card_shortfall", "card_offer_gain")
CARD_MENUS = OBSERVATION_FIELDS.bits("card_menu", "card_evidence")
DEPTHS = OBSERVATION_FIELDS.bits("spaces")

# Looking a fraction up is quicker than converting and scaling a whole number.
SIXTHS = np.arange(7, dtype=np.float32) / 6
QUARTERS = np.arange(5, dtype=np.float32) / 4
HALVES = np.arange(-2, 3, dtype=np.float32) / 2
LOWEST_BIT = np.array([(rows & -rows).bit_length() - 1 for rows in range(1 << CARDS)], np.int8)


@compiled
def scaled(value: float, unit: float) -> float:
    return min(max(value * unit, -1.0), 1.0)


@compiled
def observe(state: State, setup: Setup, seat: int, out: Record) -> None:
    observe_from(state, setup, seat, seat, out)


@compiled
def observe_all(state: State, setup: Setup, out: Record) -> None:
    """Seat 0's observation as it would be with every menu face up, and those menus."""
    observe_from(state, setup, 0, REFEREE, out)
    for seat in range(setup.players if setup.deals_menus else 0):
        out.menu_number[seat] = state.menu[seat] / setup.num_menus
        for index in range(MENU_SIZE):
            organic, row = setup.menu_cards[state.menu[seat], index], out.menu_cards[seat, index]
            for resource in range(RESOURCES):
                row[resource] = scaled(setup.amounts[organic, resource], setup.resource_unit)
            row[RESOURCES] = scaled(setup.points[organic], setup.points_unit)
            row[RESOURCES + 1] = state.place[organic] == Place.DECK


@compiled
def observe_from(state: State, setup: Setup, seat: int, observer: int, out: Record) -> None:
    """Count seats from `seat`, and show the menus that `observer` knows."""
    observe_rules(state, setup, out)
    observe_seats(state, setup, seat, observer, out)
    observe_bin(state, setup, seat, observer, out)
    if state.playing:
        observe_turn(state, setup, seat, out)


@compiled
def recyclables_in_deck(state: State, setup: Setup) -> int:
    recyclables = 0
    for card in range(setup.first_recyclable, setup.num_cards + 1):
        recyclables += wide(state.place[card] == Place.DECK)
    return recyclables


@compiled
def observe_predator(state: State, setup: Setup, row: Array) -> None:
    row[0] = setup.web[state.predator]
    row[1] = scaled(setup.steals[state.predator], 1 / 4)
    if setup.eats_every[state.predator]:
        row[2] = 1 / setup.eats_every[state.predator]
        row[3] = 1 / bin.turns_until_meal(state, setup)


@compiled
def observe_rules(state: State, setup: Setup, out: Record) -> None:
    out.deck[0] = scaled(state.deck_size, 1 / 48)
    out.deck[1] = scaled(state.organics_in_deck, 1 / 32)
    out.deck[2] = recyclables_in_deck(state, setup) * (1 / 3)
    for resource in range(RESOURCES):
        for die in range(2):
            out.mean_roll[die, resource] = setup.mean_roll[die, resource]
    if not wants(setup, RULES):
        return
    for resource in range(RESOURCES):
        out.supply[resource] = scaled(state.supply[resource], setup.resource_unit / 2)
    out.cap[0] = scaled(resources.cap(state, setup), setup.resource_unit)
    observe_predator(state, setup, out.predator)
    out.variants[0], out.variants[1] = setup.coop, setup.deals_menus
    out.variants[2], out.variants[3] = setup.hard_menus, setup.last_round
    out.turns_left[0] = scaled(setup.max_turns - state.turn, 1 / 50)


@compiled
def observe_seats(state: State, setup: Setup, seat: int, observer: int, out: Record) -> None:
    best = second = -(2**31)
    team = 0
    for place in range(setup.players):
        other = seat_after(setup, seat, place)
        out.seated[place] = 1.0
        for resource in range(RESOURCES):
            held = state.hands[other, resource]
            out.resources[place, resource] = scaled(held, setup.resource_unit)
        out.organics[place] = state.num_composted[other] * (1 / ORGANICS_TO_END)
        out.one_to_go[place] = state.num_composted[other] == ORGANICS_TO_END - 1
        out.declined[place] = scaled(state.declined[other], 1 / 3)
        if setup.deals_bugs and wants(setup, POWERS):
            observe_powers(setup, wide(state.bug[other]), out.powers[place])
        menu = known_menu(state, setup, other, observer)
        if menu != NONE:
            for index, where in enumerate(
                (Place.DECK.value, Place.TABLE.value, Place.COMPOSTED + other)
            ):
                out.menu_progress[place, index] = count_on_menu(state, setup, menu, where) * (1 / 3)
        points = scoring.score(state, setup, other, observer) if wants(setup, STANDINGS) else 0
        out.score[place] = points  # scaled below, once the best is known
        best, second, team = max(best, points), max(second, min(best, points)), team + points
    for place in range(setup.players):
        points = wide(out.score[place])
        lead = points - (second if points == best else best)
        out.lead[place] = scaled(lead, setup.points_unit / 2)
        out.score[place] = scaled(points, setup.points_unit / 5)
    for medal in range(scoring.GOLD if setup.coop else 0):
        out.medals[medal] = scaled(setup.medals[medal + 1] - team, setup.points_unit / 5)


@compiled
def observe_powers(setup: Setup, bug: int, row: Array) -> None:
    for resource in range(RESOURCES):
        row[resource] = scaled(setup.discount[bug, resource], 1 / 2)
    row[3] = scaled(SUPPLY_RATE - setup.supply_rate[bug], 1 / 2)
    row[4], row[5] = setup.digs[bug], setup.rerolls[bug]
    row[6] = scaled(setup.extra_bonus_dice[bug], 1 / 2)
    row[7] = scaled(setup.points_per_organic[bug], 1 / 2)


@compiled
def observe_bin(state: State, setup: Setup, seat: int, observer: int, out: Record) -> None:
    shown = rows = shown_rows(state) if wants(setup, CARD_ROWS) else 0
    while rows:
        row, organic = first_card(state, rows)
        rows &= rows - 1
        observe_card(state, setup, seat, observer, organic, row, out)
        if setup.deals_menus and wants(setup, CARD_MENUS):
            observe_menus(state, setup, seat, observer, organic, row, out)
    if wants(setup, OTHERS_LACKS):
        observe_shortfalls(state, setup, seat, shown, out)
    for space in range(SPACES if wants(setup, DEPTHS) else 0):
        out.spaces[space] = depth_of(state, space) / 4 if space < setup.spaces else -1.0
    if setup.web[state.predator]:
        out.webbed[bin.webbed_space(state, setup, wide(0))] = 1.0


@compiled
def first_card(state: State, rows: int) -> tuple[int, int]:
    """Return the lowest of a bit set of rows, and its organic."""
    row = wide(LOWEST_BIT[rows])
    space = row - SPACES if row >= SPACES else row
    return row, state.drawn if row == DRAWN else bin.organic_at(state, space, row >= SPACES)


@compiled
def observe_shortfalls(state: State, setup: Setup, seat: int, rows: int, out: Record) -> None:
    """What all cards share is worked out first, since this is most of a batch's time."""
    rivals = (
        means_of(state, setup, seat, 1),
        means_of(state, setup, seat, 2),
        means_of(state, setup, seat, 3),
        means_of(state, setup, seat, 4),
    )
    active, partner = (
        means_of(state, setup, state.active, 0),
        means_of(state, setup, resources.rival(state), 0),
    )
    balance = active_balance(state)
    offering, players = balance != (0, 0, 0), setup.players
    while rows:
        row, organic = first_card(state, rows)
        rows &= rows - 1
        price = bin.price_of(state, setup, organic)
        for place in range(1, SEATS):
            if place < players:
                out.card_shortfall[row, place] = SIXTHS[min(shortfall(price, rivals[place - 1]), 6)]
        if offering:
            gain = shortfall(price, active) - shortfall(price, plus(active, balance))
            out.card_offer_gain[row, 0] = HALVES[max(min(gain, 2), -2) + 2]
            gain = shortfall(price, partner) - shortfall(price, minus(partner, balance))
            out.card_offer_gain[row, 1] = HALVES[max(min(gain, 2), -2) + 2]


@compiled
def active_balance(state: State) -> Amounts:
    """An offer is shown from the active seat's side, even if it is a counter-offer to that seat."""
    balance = resources.offer_balance(state)
    return minus((0, 0, 0), balance) if state.counters & 1 else balance


@compiled
def shown_rows(state: State) -> int:
    """A bit set of the `card_` rows that have a card. A loop over it has few branches to guess."""
    rows = wide(state.playing > 0 and state.phase == Phase.COVER) << DRAWN
    for space in range(SPACES):
        rows |= wide(bin.organic_at(state, space, False) != NONE) << space
        rows |= wide(bin.organic_at(state, space, True) != NONE) << (SPACES + space)
    return rows


@compiled
def depth_of(state: State, space: int) -> int:
    """The organics in a space, up to 4."""
    organic, depth = wide(state.top[space]), 0
    for _ in range(4):
        organic, depth = wide(state.under[organic]), depth + (organic != NONE)
    return depth


@compiled
def means_of(state: State, setup: Setup, seat: int, steps: int) -> Amounts:
    """What a later seat can put towards a price: its hand, and its bug's discount."""
    other = seat_after(setup, seat, steps) if steps < setup.players else seat
    return plus(hand_of(state, other), as_amounts(setup.discount[state.bug[other]]))


@compiled
def shortfall(price: Amounts, means: Amounts) -> int:
    return total(bin.lacking(price, means))


@compiled
def observe_card(
    state: State, setup: Setup, seat: int, observer: int, organic: int, row: int, out: Record
) -> None:
    cost = bin.cost_of(state, setup, seat, organic)
    value = scoring.value_of(state, setup, seat, organic, observer)
    out.card_points[row] = scaled(value, setup.points_unit)
    out.card_has_event[row] = state.event_on[organic] != NONE
    out.card_present[row] = 1.0
    for resource in range(RESOURCES):
        out.card_cost[row, resource] = min(cost[resource] * setup.resource_unit, 1.0)
    if wants(setup, OWN_LACKS):
        lacks = bin.lacking(cost, hand_of(state, seat))
        out.card_affordable[row] = total(lacks) == 0
        out.card_shortfall[row, 0] = SIXTHS[min(total(lacks), 6)]
        for resource in range(RESOURCES):
            out.card_lacks[row, resource] = QUARTERS[min(lacks[resource], 4)]


@compiled
def observe_menus(
    state: State, setup: Setup, seat: int, observer: int, organic: int, row: int, out: Record
) -> None:
    menu = setup.menu_of[organic]
    if menu != NONE:
        for place in range(setup.players if scoring.sees_all_menus(state, setup, observer) else 1):
            out.card_menu[row, place] = state.menu[seat_after(setup, seat, place)] == menu
        for sibling in setup.menu_cards[menu]:
            composter = wide(state.place[sibling]) - Place.COMPOSTED
            if composter >= 0:
                out.card_evidence[row, steps_between(setup, seat, composter)] += 1 / 2


@compiled
def observe_turn(state: State, setup: Setup, seat: int, out: Record) -> None:
    out.decision[state.phase] = not state.chance
    out.active[steps_between(setup, seat, state.active)] = 1.0
    out.offers_left[0] = scaled(setup.max_offers - state.offers_opened, 1 / 4)
    out.last_round_turns[0] = turn.last_round_turns(state, setup) / 4
    if state.phase == Phase.BUILD_OFFER or state.phase == Phase.ANSWER_OFFER:
        out.partner[steps_between(setup, seat, resources.rival(state))] = 1.0
        for resource, amount in enumerate(active_balance(state)):
            out.offer_give[resource] = scaled(max(-amount, 0), 1 / 4)
            out.offer_get[resource] = scaled(max(amount, 0), 1 / 4)
    elif state.phase == Phase.ANCHOR:
        for resource in range(RESOURCES):
            out.drawn_event[resource] = scaled(setup.amounts[state.drawn, resource], 1 / 4)
        out.drawn_event[RESOURCES] = scaled(setup.points[state.drawn], 2 * setup.points_unit)
    elif state.phase == Phase.REROLL:
        for die in range(2):
            out.rolled[die, state.faces[die]] = 1.0
