"""Offers of compost as macro-actions: the small ones, and then some larger ones."""

import itertools
from dataclasses import replace

import numpy as np

from compost_env.rules import actions, history, offers, resources, turn
from compost_env.rules.state import (
    MAX_HISTORY,
    RESOURCE_NAMES,
    RESOURCES,
    SEATS,
    Answer,
    Phase,
    Setup,
    State,
)
from tabletop.jit import Array, compiled, from_bytes, kernel, record_dtype, wide
from tabletop.kernels import NO_ACTION, WholeOffers
from tabletop.play.macros import Macros
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.state import seat_after, steps_between

__all__ = ["BALANCES"]

MOST = 3
"""One side of an offer has at most this many resources."""


def _balances(*sizes: int) -> Array:
    """List what each offer, in which so many resources change hands, adds to its maker's hand."""
    every = itertools.product(range(-MOST, MOST + 1), repeat=RESOURCES)
    swaps = (balance for balance in every if min(balance) < 0 < max(balance))
    return np.array([balance for balance in swaps if sum(map(abs, balance)) in sizes])


BALANCES = _balances(2, 3)
"""(24, 3): the dry, wet and oxygen that each small offer adds to its maker's hand."""
LARGER = _balances(4)
"""(36, 3): the same for the offers in which four resources change hands."""
EVERY = np.vstack([BALANCES, LARGER])
FIRST = actions.NUM_ACTIONS
FIRST_LARGER = FIRST + (SEATS - 1) * len(BALANCES)
NUMBERS = np.hstack(
    [
        FIRST + np.arange((SEATS - 1) * len(BALANCES)).reshape(SEATS - 1, -1),
        FIRST_LARGER + np.arange((SEATS - 1) * len(LARGER)).reshape(SEATS - 1, -1),
    ]
)
"""The offer of `EVERY[k]` to partner +p is the action `NUMBERS[p - 1, k]`."""


def _sequences(balances: Array, longest: int) -> Array:
    rows = []
    for distance, balance in itertools.product(range(SEATS - 1), balances.tolist()):
        *steps, send = offers.building(balance)
        padding = [NO_ACTION] * (longest - len(steps))
        rows.append([actions.OPEN_OFFER + distance, *steps, *padding, send])
    return np.array(rows)


SEQUENCES = np.vstack([_sequences(BALANCES, 4), _sequences(LARGER, 4)])


@compiled
def possible_amounts(state: State, setup: Setup, partner: int, resource: int) -> int:
    """Return a bit set of what an offer may add to its maker's resource, from -`MOST` up."""
    amounts = 1 << MOST
    for count in range(1, MOST + 1):
        if resources.can_pass(state, setup, state.seat, partner, resource, count):
            amounts |= 1 << (MOST - count)
        if resources.can_pass(state, setup, partner, state.seat, resource, count):
            amounts |= 1 << (MOST + count)
    return amounts


@compiled
def allow(state: State, setup: Setup, mask: Array) -> None:
    """The width of the mask says whether the larger offers are wanted."""
    count = len(EVERY) if len(mask) > FIRST_LARGER else len(BALANCES)
    for distance in range(setup.players - 1):
        if mask[actions.OPEN_OFFER + distance]:
            mask[actions.OPEN_OFFER + distance] = False
            partner = seat_after(setup, state.seat, distance + 1)
            dry = possible_amounts(state, setup, partner, 0)
            wet = possible_amounts(state, setup, partner, 1)
            oxygen = possible_amounts(state, setup, partner, 2)
            for offer in range(count):
                fits = dry >> (MOST + EVERY[offer, 0]) & wet >> (MOST + EVERY[offer, 1])
                fits &= oxygen >> (MOST + EVERY[offer, 2])
                mask[NUMBERS[distance, offer]] = fits & 1 == 1


FOR_KERNELS = WholeOffers(FIRST, SEQUENCES, allow)


def _continuations() -> dict[tuple[int, ...], Array]:
    """Map an open offer's partner and balance to the next step of each offer that begins so."""
    table: dict[tuple[int, ...], Array] = {}
    for number, (opening, *steps) in enumerate(SEQUENCES.tolist()):
        balance = [0] * RESOURCES
        for step in (step for step in steps if step != NO_ACTION):
            key = opening - actions.OPEN_OFFER + 1, *balance
            table.setdefault(key, np.full(FIRST + len(SEQUENCES), NO_ACTION))[FIRST + number] = step
            balance[(step - actions.GIVE) % RESOURCES] += 1 if step >= actions.GET else -1
    return table


_CONTINUATIONS = _continuations()


def rewind(states: Array, ruleset: Ruleset) -> tuple[Array, Array]:
    before, steps = rewind_larger(states, ruleset)
    return before, steps[:, :FIRST_LARGER]


def rewind_larger(states: Array, ruleset: Ruleset) -> tuple[Array, Array]:
    steps = np.tile(LARGER_OFFERS.first_actions, (len(states), 1))
    drafts = np.flatnonzero(states["phase"] == Phase.BUILD_OFFER.value)
    if len(drafts):
        states = from_bytes(states.tobytes(), states.dtype)
        distances = (states["partner"] - states["seat"]) % ruleset.num_players
        keys = np.column_stack([distances, states["get"] - states["give"]])[drafts].tolist()
        for row, key in zip(drafts.tolist(), keys, strict=True):
            steps[row] = _CONTINUATIONS.get(tuple(key), NO_ACTION)
        reopen(states, ruleset.setups, drafts)
    return states, steps


@kernel
def reopen(states: Array, setups: Array, rows: Array) -> None:
    """Take back the open offer of each of these games, as if it had never been opened."""
    for row in rows:
        state = states[row]
        if state.counters:
            restore_countered_offer(state)
        else:
            turn.close_offer(state)
            state.offers_opened -= 1
        state.num_legal = 0
        actions.list_actions(state, setups[0])


@compiled
def restore_countered_offer(state: State) -> None:
    state.counters -= 1
    state.counter_maker = state.partner if state.counters else 0
    state.partner, state.phase = state.seat, Phase.ANSWER_OFFER
    history.set_answer(state, Answer.AWAITED.value)
    for resource, amount in enumerate(state.past_balance[history.slot(state, wide(0))]):
        state.give[resource], state.get[resource] = max(-amount, 0), max(amount, 0)


NEGOTIATION = record_dtype(
    [  # Seats are counted from the one that decides.
        ("offers_left", np.int64),
        ("refusals", np.int64, (SEATS,)),  # the offers that each seat has declined this turn
        ("maker", np.int64),  # of the offer that is to be answered, or 0
        ("terms", np.int64, (RESOURCES,)),  # what that offer would add to the decider's hand
        ("offers_sent", np.int64),  # in the whole game
        # The latest offers at the table, the newest first:
        ("past_partner", np.int64, (MAX_HISTORY,)),  # 0 unless the decider made it
        ("past_move", np.int64, (MAX_HISTORY,)),  # 0 unless it is a whole offer of the decider's
        ("accepted", np.int8, (MAX_HISTORY,)),
        ("declined", np.int8, (MAX_HISTORY,)),
        ("countered", np.int8, (MAX_HISTORY,)),
    ]
)
_MOVE_OF = np.zeros((SEATS, *[2 * MOST + 1] * RESOURCES), np.int64)
_MOVE_OF[1:, *(MOST + EVERY).T] = NUMBERS


def negotiation(views: Views) -> Array:
    out = np.zeros(len(views), NEGOTIATION)
    describe_negotiations(views.seen, views.ruleset.setups, out)
    return out


@kernel
def describe_negotiations(states: Array, setups: Array, records: Array) -> None:
    for row in range(len(states)):
        state, setup, out = states[row], setups[0], records[row]
        out.offers_left = setup.max_offers - state.offers_opened
        out.offers_sent = state.offers_sent
        for place in range(setup.players):
            out.refusals[place] = state.declined[seat_after(setup, state.seat, place)]
        if state.phase == Phase.ANSWER_OFFER:
            out.maker = steps_between(setup, state.seat, resources.maker(state))
            for resource, amount in enumerate(resources.offer_balance(state)):
                out.terms[resource] = -amount
        for age in range(min(state.offers_sent, MAX_HISTORY)):
            past = history.slot(state, age)
            out.accepted[age] = state.past_answer[past] == Answer.ACCEPTED
            out.declined[age] = state.past_answer[past] == Answer.DECLINED
            out.countered[age] = state.past_answer[past] == Answer.COUNTERED
            if state.past_maker[past] == state.seat:
                partner = steps_between(setup, state.seat, wide(state.past_partner[past]))
                dry, wet, oxygen = resources.as_amounts(state.past_balance[past])
                out.past_partner[age] = partner
                if max(abs(dry), abs(wet), abs(oxygen)) <= MOST:
                    out.past_move[age] = _MOVE_OF[partner, MOST + dry, MOST + wet, MOST + oxygen]


LARGER_OFFERS = Macros(
    FIRST,
    SEQUENCES,
    rewind_larger,
    actions.WITHDRAW,
    {"max_offers_per_turn": 0},
    actions.ACCEPT,
    actions.DECLINE,
    np.vstack([np.tile(each, (SEATS - 1, 1)) for each in (BALANCES, LARGER)]),
    negotiation,
    RESOURCE_NAMES,
    name="LARGER_OFFERS",
)
WHOLE_OFFERS = replace(
    LARGER_OFFERS,
    sequences=_sequences(BALANCES, 3),
    rewind=rewind,
    balances=np.tile(BALANCES, (SEATS - 1, 1)),
    name="WHOLE_OFFERS",
    larger=LARGER_OFFERS,
)
