"""The rules of resources: gains, dice, and trades with the supply and between players."""

from compost_env.rules.state import PURPLE, RESOURCE_NAMES, RESOURCES, Amounts, Event, Setup, State
from tabletop.jit import Array, Record, compiled, wide
from tabletop.log import note


@compiled
def cap(state: State, setup: Setup) -> int:
    return setup.cap[state.predator]


@compiled
def as_amounts(row: Array) -> Amounts:
    return wide(row[0]), wide(row[1]), wide(row[2])


@compiled
def total(amounts: Amounts) -> int:
    return amounts[0] + amounts[1] + amounts[2]


@compiled
def plus(hand: Amounts, change: Amounts) -> Amounts:
    return hand[0] + change[0], hand[1] + change[1], hand[2] + change[2]


@compiled
def minus(hand: Amounts, change: Amounts) -> Amounts:
    return hand[0] - change[0], hand[1] - change[1], hand[2] - change[2]


@compiled
def only(resource: int, count: int) -> Amounts:
    """Return the amounts that hold `count` of one resource and nothing else."""
    return count * (resource == 0), count * (resource == 1), count * (resource == 2)


@compiled
def hand_of(state: State, seat: int) -> Amounts:
    return as_amounts(state.hands[seat])


@compiled
def change(state: State, setup: Setup, seat: int, resource: int, amount: int) -> int:
    """A gain stops at the cap and at what the supply has left, a loss at 0 (C5)."""
    held = wide(state.hands[seat, resource])
    amount = max(min(amount, cap(state, setup) - held, wide(state.supply[resource])), -held)
    state.hands[seat, resource] += amount
    state.supply[resource] -= amount
    return amount


@compiled
def gain(state: State, setup: Setup, seat: int, amounts: Amounts, log: Record) -> None:
    dry = change(state, setup, seat, 0, amounts[0])
    wet = change(state, setup, seat, 1, amounts[1])
    oxygen = change(state, setup, seat, 2, amounts[2])
    if dry or wet or oxygen:
        note(log, Event.GAIN.value, seat, dry, wet, oxygen)


# Dice


@compiled
def face_amounts(face: int) -> Amounts:
    purple = face == PURPLE
    return wide(purple or face == 0), wide(purple or face == 1), wide(purple or face == 2)


@compiled
def most_held(hand: Amounts) -> int:
    """The resource that a predator steals. Ties go to dry, then wet."""
    most = 0
    for resource in range(RESOURCES):
        if hand[resource] > hand[most]:
            most = resource
    return most


@compiled
def steal_from_everyone(state: State, setup: Setup, log: Record) -> None:
    for seat in range(setup.players):
        resource = most_held(hand_of(state, seat))
        lost = -change(state, setup, seat, resource, -setup.steals[state.predator])
        if lost:
            note(log, Event.STEAL.value, seat, resource, lost)


# Trades with the supply (C6)


@compiled
def supply_rate(state: State, setup: Setup, seat: int) -> int:
    return setup.supply_rate[state.bug[seat]]


@compiled
def can_trade_with_supply(state: State, setup: Setup, paid: int, taken: int) -> bool:
    hand = state.hands[state.active]
    return (
        hand[paid] >= supply_rate(state, setup, state.active)
        and hand[taken] < cap(state, setup)
        and state.supply[taken] > 0
    )


@compiled
def trade_with_supply(state: State, setup: Setup, paid: int, taken: int, log: Record) -> None:
    rate = supply_rate(state, setup, state.active)
    change(state, setup, state.active, paid, -rate)
    change(state, setup, state.active, taken, 1)
    note(log, Event.SUPPLY_TRADE.value, state.active, paid, rate, taken)


# Negotiation (C7, C17)


@compiled
def maker(state: State) -> int:
    """The seat that makes the open offer."""
    return wide(state.counter_maker) if state.counters else state.active


@compiled
def rival(state: State) -> int:
    """The seat that the active bug bargains with."""
    return maker(state) if state.partner == state.active else state.partner


@compiled
def can_pass(state: State, setup: Setup, giver: int, taker: int, resource: int, count: int) -> bool:
    """The giver holds that many, and the taker stays within the cap."""
    room = cap(state, setup) - state.hands[taker, resource]
    return count <= state.hands[giver, resource] and count <= room


@compiled
def can_open_offer(state: State, setup: Setup, partner: int) -> bool:
    """Only while offers are left (C8), and if some one-for-one swap would be legal."""
    if state.offers_opened >= setup.max_offers:
        return False
    for given in range(RESOURCES):
        if can_pass(state, setup, state.active, partner, given, 1):
            for got in range(RESOURCES):
                if got != given and can_pass(state, setup, partner, state.active, got, 1):
                    return True
    return False


@compiled
def can_counter(state: State, setup: Setup) -> bool:
    """An offer that could be sent shows that some one-for-one swap would be legal."""
    return state.counters < setup.max_counters


@compiled
def can_give_more(state: State, setup: Setup, resource: int) -> bool:
    count = wide(state.give[resource]) + 1
    passes = can_pass(state, setup, maker(state), state.partner, resource, count)
    return passes and state.get[resource] == 0


@compiled
def can_get_more(state: State, setup: Setup, resource: int) -> bool:
    count = wide(state.get[resource]) + 1
    passes = can_pass(state, setup, state.partner, maker(state), resource, count)
    return passes and state.give[resource] == 0


@compiled
def can_send_offer(state: State) -> bool:
    return total(as_amounts(state.give)) > 0 and total(as_amounts(state.get)) > 0


@compiled
def offer_balance(state: State) -> Amounts:
    """What the open offer would add to its maker's hand."""
    return minus(as_amounts(state.get), as_amounts(state.give))


@compiled
def exchange(state: State, seat: int, partner: int, balance: Amounts) -> None:
    """Carry out a trade that adds `balance` to the hand of `seat`."""
    for resource in range(RESOURCES):
        state.hands[seat, resource] += balance[resource]
        state.hands[partner, resource] -= balance[resource]


def by_resource(amounts: Array | tuple[int, ...] | list[int]) -> dict[str, int]:
    return {name: int(amount) for name, amount in zip(RESOURCE_NAMES, amounts, strict=True)}
