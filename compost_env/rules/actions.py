"""The actions of Compostate Bien. Partners are counted from the acting bug."""

from compost_env.rules import bin, resources, turn
from compost_env.rules.state import (
    DIE_NAMES,
    RESOURCE_NAMES,
    RESOURCES,
    SPACES,
    Phase,
    Setup,
    State,
)
from tabletop.jit import Record, compiled
from tabletop.state import allow, seat_after, steps_between

COVER = 0  # + the space
ANCHOR = 6  # + the space
ROLL = 12
SUPPLY_TRADE = 13  # + an index of SUPPLY_TRADES
OPEN_OFFER = 19  # + the partner's distance - 1
GIVE = 23  # + the resource
GET = 26  # + the resource
SEND = 29
WITHDRAW = 30
ACCEPT = 31
DECLINE = 32
KEEP = 33
REROLL = 34  # + the die
PASS = 36
COMPOST = 37  # + the space
DIG = 43  # + the space
NUM_ACTIONS = 49

SUPPLY_TRADES = ((0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1))
"""The resource paid and the one taken."""

ACTION_TABLE = (
    (COVER, "cover", "put the drawn organic on that space"),
    (ANCHOR, "anchor", "anchor the drawn event to that space's top organic"),
    (ROLL, "trade", "stop trading and roll"),
    (
        SUPPLY_TRADE,
        "trade",
        "with the supply: "
        + ", ".join(f"{RESOURCE_NAMES[a]} for {RESOURCE_NAMES[b]}" for a, b in SUPPLY_TRADES),
    ),
    (OPEN_OFFER, "trade, answer offer", "open an offer, or a counter-offer, to partner +1 to +4"),
    (GIVE, "build offer", "give one more dry, wet, oxygen"),
    (GET, "build offer", "get one more dry, wet, oxygen"),
    (SEND, "build offer", "send, withdraw"),
    (ACCEPT, "answer offer", "accept, decline"),
    (KEEP, "reroll", "keep both dice, reroll the plain die, reroll the Abundance die"),
    (PASS, "compost", "decline"),
    (COMPOST, "compost", "the top organic of that space"),
    (DIG, "compost", "the organic under the top one (`digs`)"),
)
DECISION_NAMES = tuple(phase.name.lower().replace("_", " ") for phase in Phase)


@compiled
def list_actions(state: State, setup: Setup) -> None:
    if state.phase == Phase.TRADE:
        list_trades(state, setup)
    elif state.phase == Phase.BUILD_OFFER:
        list_offer_steps(state, setup)
    elif state.phase == Phase.COMPOST:
        allow(state, PASS)
        for slot in range(2 * SPACES):
            if bin.can_compost(state, setup, slot % SPACES, slot >= SPACES):
                allow(state, COMPOST + slot)
    elif state.phase == Phase.COVER:
        for space in range(setup.spaces):
            allow(state, COVER + space)
    elif state.phase == Phase.ANCHOR:
        for space in range(setup.spaces):
            if bin.can_anchor(state, space):
                allow(state, ANCHOR + space)
    elif state.phase == Phase.ANSWER_OFFER:
        list_answers(state, setup)
    else:
        for action in range(KEEP, PASS):
            allow(state, action)


@compiled
def list_trades(state: State, setup: Setup) -> None:
    allow(state, ROLL)
    for index, (paid, taken) in enumerate(SUPPLY_TRADES):
        if resources.can_trade_with_supply(state, setup, paid, taken):
            allow(state, SUPPLY_TRADE + index)
    for step in range(1, setup.players):
        if resources.can_open_offer(state, setup, seat_after(setup, state.active, step)):
            allow(state, OPEN_OFFER + step - 1)


@compiled
def list_offer_steps(state: State, setup: Setup) -> None:
    for resource in range(RESOURCES):
        if resources.can_give_more(state, setup, resource):
            allow(state, GIVE + resource)
    for resource in range(RESOURCES):
        if resources.can_get_more(state, setup, resource):
            allow(state, GET + resource)
    if resources.can_send_offer(state):
        allow(state, SEND)
    allow(state, WITHDRAW)


@compiled
def list_answers(state: State, setup: Setup) -> None:
    if resources.can_counter(state, setup):
        allow(state, OPEN_OFFER + steps_between(setup, state.partner, resources.maker(state)) - 1)
    for action in range(ACCEPT, DECLINE + 1):
        allow(state, action)


@compiled
def apply(state: State, setup: Setup, action: int, log: Record) -> None:
    if action < ANCHOR:
        turn.cover(state, action - COVER, log)
    elif action < ROLL:
        turn.anchor(state, action - ANCHOR, log)
    elif action == ROLL:
        turn.roll(state)
    elif action < OPEN_OFFER:
        paid, taken = SUPPLY_TRADES[action - SUPPLY_TRADE]
        resources.trade_with_supply(state, setup, paid, taken, log)
    elif action < GIVE and state.phase == Phase.ANSWER_OFFER:
        turn.open_counter_offer(state, log)
    elif action < GIVE:
        turn.open_offer(state, seat_after(setup, state.active, action - OPEN_OFFER + 1))
    elif action < GET:
        state.give[action - GIVE] += 1
    elif action < SEND:
        state.get[action - GET] += 1
    elif action == SEND:
        turn.send_offer(state, log)
    elif action == WITHDRAW:
        turn.withdraw_offer(state, log)
    elif action < KEEP:
        turn.answer_offer(state, action == ACCEPT, log)
    elif action == KEEP:
        turn.collect_roll(state, setup, log)
    elif action < PASS:
        turn.reroll(state, action - REROLL)
    elif action == PASS:
        turn.end_turn(state, setup, log)
    else:
        turn.compost(state, setup, (action - COMPOST) % SPACES, action >= DIG, log)


_PLAIN_NAMES = {
    ROLL: "stop trading and roll",
    SEND: "send the offer",
    WITHDRAW: "withdraw the offer",
    ACCEPT: "accept the offer",
    DECLINE: "decline the offer",
    KEEP: "keep both dice",
    PASS: "decline to compost",
    **{REROLL + die: f"reroll the {name} die" for die, name in enumerate(DIE_NAMES)},
    **{GIVE + index: f"give one more {name}" for index, name in enumerate(RESOURCE_NAMES)},
    **{GET + index: f"get one more {name}" for index, name in enumerate(RESOURCE_NAMES)},
}


def action_name(state: State, setup: Setup, card_names: list[str], action: int) -> str:
    def card(space: int, dug: bool = False) -> str:
        name = card_names[bin.organic_at(state, space, dug)] or "nothing"
        return f"{name} ({'under the top of ' if dug else ''}space {space})"

    if action in _PLAIN_NAMES:
        return _PLAIN_NAMES[action]
    if action < ANCHOR:
        return f"cover {card(action - COVER)}"
    if action < ROLL:
        return f"anchor to {card(action - ANCHOR)}"
    if action < OPEN_OFFER:
        paid, taken = (RESOURCE_NAMES[each] for each in SUPPLY_TRADES[action - SUPPLY_TRADE])
        rate = resources.supply_rate(state, setup, state.active)
        return f"trade {rate} {paid} for 1 {taken} with the supply"
    if action < GIVE:
        step = action - OPEN_OFFER + 1
        if step >= setup.players:
            return f"open an offer to absent seat +{step}"
        if state.phase == Phase.ANSWER_OFFER and setup.max_counters:
            return f"open a counter-offer to seat {seat_after(setup, state.seat, step)}"
        return f"open an offer to seat {seat_after(setup, state.active, step)}"
    return f"compost {card((action - COMPOST) % SPACES, action >= DIG)}"
