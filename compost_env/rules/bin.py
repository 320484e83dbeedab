"""The rules of the bin: piles of organics, their events, and what they cost."""

from compost_env.rules.resources import as_amounts, hand_of, plus
from compost_env.rules.state import NONE, Amounts, Event, Place, Setup, State
from tabletop.jit import Record, compiled, wide
from tabletop.log import NOBODY, note

NO_SPACE = -1


@compiled
def organic_at(state: State, space: int, dug: bool) -> int:
    """A space's top organic or, if `dug`, the one directly under it."""
    top = wide(state.top[space])
    return wide(state.under[top]) if dug else top


@compiled
def empty_space(state: State, setup: Setup) -> int:
    """The lowest one (C2)."""
    for space in range(setup.spaces):
        if state.top[space] == NONE:
            return space
    return NO_SPACE


@compiled
def is_empty(state: State, setup: Setup) -> bool:
    for space in range(setup.spaces):
        if state.top[space] != NONE:
            return False
    return True


@compiled
def put_organic(state: State, organic: int, space: int, log: Record) -> None:
    note(log, Event.PLACE.value, state.active, organic, space, wide(state.top[space]))
    state.under[organic] = state.top[space]
    state.top[space] = organic


@compiled
def take_organic(state: State, space: int, dug: bool, place: int) -> int:
    """Move an organic and its event from the bin to `place`."""
    organic = organic_at(state, space, dug)
    if dug:
        state.under[state.top[space]] = state.under[organic]
    else:
        state.top[space] = state.under[organic]
    state.under[organic] = NONE
    state.place[organic] = place
    if state.event_on[organic] != NONE:
        state.place[state.event_on[organic]] = place
    return organic


@compiled
def can_anchor(state: State, space: int) -> bool:
    """An event goes on a top organic that has none (C4)."""
    top = state.top[space]
    return top != NONE and state.event_on[top] == NONE


@compiled
def anchor_fits(state: State, setup: Setup) -> bool:
    for space in range(setup.spaces):
        if can_anchor(state, space):
            return True
    return False


@compiled
def price_of(state: State, setup: Setup, organic: int) -> Amounts:
    """The printed cost and its event's change, before any bug's discount."""
    event = state.event_on[organic]
    return plus(as_amounts(setup.amounts[organic]), as_amounts(setup.amounts[event]))


@compiled
def cost_with_event(state: State, setup: Setup, seat: int, organic: int, event: int) -> Amounts:
    """The event first and then the bug's discount, and neither goes below 0."""
    printed, extra = setup.amounts[organic], setup.amounts[event]
    discount = setup.discount[state.bug[seat]]
    return (
        max(printed[0] + extra[0] - discount[0], 0),
        max(printed[1] + extra[1] - discount[1], 0),
        max(printed[2] + extra[2] - discount[2], 0),
    )


@compiled
def cost_of(state: State, setup: Setup, seat: int, organic: int) -> Amounts:
    return cost_with_event(state, setup, seat, organic, wide(state.event_on[organic]))


@compiled
def lacking(cost: Amounts, hand: Amounts) -> Amounts:
    return max(cost[0] - hand[0], 0), max(cost[1] - hand[1], 0), max(cost[2] - hand[2], 0)


@compiled
def can_pay(cost: Amounts, hand: Amounts) -> bool:
    return cost[0] <= hand[0] and cost[1] <= hand[1] and cost[2] <= hand[2]


@compiled
def webbed_space(state: State, setup: Setup, turns_ahead: int) -> int:
    """The web moves on by one space each turn."""
    return (state.turn + turns_ahead) % setup.spaces if setup.web[state.predator] else NO_SPACE


@compiled
def is_webbed(state: State, setup: Setup, space: int) -> bool:
    return space == webbed_space(state, setup, wide(0))


@compiled
def can_dig(state: State, setup: Setup, seat: int) -> bool:
    return setup.digs[state.bug[seat]] != 0


@compiled
def can_compost(state: State, setup: Setup, space: int, dug: bool) -> bool:
    organic, seat = organic_at(state, space, dug), state.active
    if organic == NONE or (dug and not can_dig(state, setup, seat)):
        return False
    affordable = can_pay(cost_of(state, setup, seat, organic), hand_of(state, seat))
    return affordable and not is_webbed(state, setup, space)


@compiled
def turns_until_meal(state: State, setup: Setup) -> int:
    """How many turns end, this one included, until the predator has eaten. 0 if it never does."""
    every = setup.eats_every[state.predator]
    return every - state.turn % every if every else 0


@compiled
def tastiest_space(state: State, setup: Setup) -> int:
    """The top organic with the most printed points. Ties go to the lowest space."""
    best = NO_SPACE
    for space in range(setup.spaces):
        top = state.top[space]
        if top != NONE and (best == NO_SPACE or setup.points[top] > setup.points[state.top[best]]):
            best = space
    return best


@compiled
def feed_predator(state: State, setup: Setup, log: Record) -> None:
    space = tastiest_space(state, setup)
    if space != NO_SPACE:
        organic = take_organic(state, space, False, Place.GONE.value)
        note(log, Event.EAT.value, NOBODY, organic, wide(state.event_on[organic]), space)
        state.event_on[organic] = NONE
