"""A turn of Compostate Bien, step by step. C1 to C17 are the rulings in docs/compost.md."""

from compost_env.rules import bin, history, resources
from compost_env.rules.resources import as_amounts, face_amounts, gain
from compost_env.rules.scoring import end_game
from compost_env.rules.state import (
    ABUNDANCE_DIE,
    NONE,
    ORGANICS_TO_END,
    PLAIN_DIE,
    PURPLE,
    Answer,
    Chance,
    Event,
    Kind,
    Phase,
    Place,
    Setup,
    State,
)
from tabletop.jit import Record, compiled, wide
from tabletop.log import NOBODY, note
from tabletop.state import seat_after, truncate

# 1. Draw


@compiled
def start_turn(state: State, setup: Setup, log: Record) -> None:
    note(log, Event.TURN.value, state.active, state.turn)
    state.seat = state.active
    state.phase = Phase.TRADE
    if state.deck_size == 0 and not setup.coop and bin.is_empty(state, setup):  # C10
        end_game(state, setup, True, log)
        return
    reach_for_card(state, setup, log)


@compiled
def reach_for_card(state: State, setup: Setup, log: Record) -> None:
    state.chance = Chance.CARD.value if state.deck_size else 0
    lose_if_team_cannot_draw(state, setup, log)


@compiled
def lose_if_team_cannot_draw(state: State, setup: Setup, log: Record) -> None:
    """A team loses when a turn needs a card and the deck has none (C10)."""
    if setup.coop and state.deck_size == 0:
        end_game(state, setup, True, log)


@compiled
def take_from_deck(state: State, card: int) -> None:
    """In a seeded game it is the top card. Otherwise the top card takes its place."""
    state.deck_size -= 1
    for index in range(state.deck_size if state.deck[state.deck_size] != card else 0):
        if state.deck[index] == card:
            state.deck[index] = state.deck[state.deck_size]
    state.deck[state.deck_size] = NONE
    state.place[card] = Place.GONE


@compiled
def draw_card(state: State, setup: Setup, card: int, log: Record) -> None:
    """Any card ends the draw step, but for an event that fits nothing (C3)."""
    state.chance = 0
    take_from_deck(state, card)
    note(log, Event.DRAW.value, state.active, card)
    kind = setup.kind[card]
    if kind == Kind.ORGANIC:
        take_drawn_organic(state, setup, card, log)
    elif kind != Kind.ANCHOR:
        for step in range(setup.players if kind == Kind.EVERYONE else 1):
            seat = seat_after(setup, state.active, step)
            gain(state, setup, seat, as_amounts(setup.amounts[card]), log)
    elif bin.anchor_fits(state, setup):
        state.place[card] = Place.TABLE
        state.drawn, state.phase = card, Phase.ANCHOR
    else:
        note(log, Event.DISCARD.value, state.active, card)
        reach_for_card(state, setup, log)


@compiled
def take_drawn_organic(state: State, setup: Setup, organic: int, log: Record) -> None:
    state.organics_in_deck -= 1
    state.place[organic] = Place.TABLE
    space = bin.empty_space(state, setup)
    if space == bin.NO_SPACE:
        state.drawn, state.phase = organic, Phase.COVER
    else:
        bin.put_organic(state, organic, space, log)


@compiled
def cover(state: State, space: int, log: Record) -> None:
    bin.put_organic(state, state.drawn, space, log)
    state.drawn, state.phase = NONE, Phase.TRADE


@compiled
def anchor(state: State, space: int, log: Record) -> None:
    organic = wide(state.top[space])
    note(log, Event.ANCHOR.value, state.active, state.drawn, organic, space)
    state.event_on[organic] = state.drawn
    state.drawn, state.phase = NONE, Phase.TRADE


# 2. Trade


@compiled
def open_offer(state: State, partner: int) -> None:
    state.offers_opened += 1
    state.partner, state.phase = partner, Phase.BUILD_OFFER


@compiled
def open_counter_offer(state: State, log: Record) -> None:
    """The offer is off the table, and its two sides change roles (C17)."""
    maker = resources.maker(state)
    note(log, Event.ANSWER.value, state.partner, maker, wide(0), wide(1))
    history.set_answer(state, Answer.COUNTERED.value)
    state.give[:] = 0
    state.get[:] = 0
    state.counters += 1
    state.counter_maker, state.partner, state.phase = state.partner, maker, Phase.BUILD_OFFER


@compiled
def send_offer(state: State, log: Record) -> None:
    dry, wet, oxygen = resources.offer_balance(state)
    note(log, Event.OFFER.value, resources.maker(state), state.partner, dry, wet, oxygen)
    history.add_open_offer(state)
    state.seat, state.phase = state.partner, Phase.ANSWER_OFFER


@compiled
def withdraw_offer(state: State, log: Record) -> None:
    """Haggling that ends with no trade counts as one refusal by the rival (C17)."""
    note(log, Event.WITHDRAW.value, resources.maker(state), state.partner)
    state.declined[resources.rival(state)] += state.counters > 0
    close_offer(state)


@compiled
def answer_offer(state: State, accepted: bool, log: Record) -> None:
    maker = resources.maker(state)
    note(log, Event.ANSWER.value, state.partner, maker, wide(accepted))
    history.set_answer(state, Answer.ACCEPTED.value if accepted else Answer.DECLINED.value)
    if accepted:
        resources.exchange(state, maker, state.partner, resources.offer_balance(state))
    else:
        state.declined[resources.rival(state)] += 1
    close_offer(state)


@compiled
def close_offer(state: State) -> None:
    """Trading resumes after any outcome (C7)."""
    state.give[:] = 0
    state.get[:] = 0
    state.partner = state.counters = state.counter_maker = 0
    state.seat, state.phase = state.active, Phase.TRADE


# 3. Roll


@compiled
def roll(state: State) -> None:
    state.chance, state.die = Chance.DIE.value, PLAIN_DIE


@compiled
def reroll(state: State, die: int) -> None:
    state.chance, state.die = Chance.REROLL.value, die


@compiled
def show_face(state: State, setup: Setup, face: int, log: Record) -> None:
    note(log, Event.ROLL.value, state.active, wide(state.die), face)
    state.faces[state.die], first_roll = face, state.chance == Chance.DIE
    if first_roll and state.die == PLAIN_DIE:
        state.die = ABUNDANCE_DIE
        return
    state.chance = state.die = 0
    if first_roll and setup.rerolls[state.bug[state.active]]:
        state.phase = Phase.REROLL
    else:
        collect_roll(state, setup, log)


@compiled
def collect_roll(state: State, setup: Setup, log: Record) -> None:
    """The plain die is collected first (C5)."""
    gain(state, setup, state.active, face_amounts(wide(state.faces[PLAIN_DIE])), log)
    gain(state, setup, state.active, face_amounts(wide(state.faces[ABUNDANCE_DIE])), log)
    if state.faces[ABUNDANCE_DIE] == PURPLE and setup.steals[state.predator]:
        resources.steal_from_everyone(state, setup, log)
    state.faces[:] = 0
    state.phase = Phase.COMPOST


# 4. Compost


@compiled
def compost(state: State, setup: Setup, space: int, dug: bool, log: Record) -> None:
    pay_and_take(state, setup, space, dug, log)
    if is_final_turn(state, setup):  # C9
        end_turn(state, setup, log)
    else:
        state.bonus_dice = setup.players + setup.extra_bonus_dice[state.bug[state.active]]
        state.chance = Chance.BONUS_DIE.value


@compiled
def pay_and_take(state: State, setup: Setup, space: int, dug: bool, log: Record) -> None:
    seat = state.active
    organic = bin.take_organic(state, space, dug, Place.COMPOSTED + seat)
    note(log, Event.COMPOST.value, seat, organic, wide(state.event_on[organic]), space)
    dry, wet, oxygen = bin.cost_of(state, setup, seat, organic)
    gain(state, setup, seat, (-dry, -wet, -oxygen), log)
    state.composted[seat, state.num_composted[seat]] = organic
    state.num_composted[seat] += 1


@compiled
def roller(state: State, setup: Setup) -> int:
    """Bonus dice go round from the active bug, which rolls any extra ones of its own first."""
    passed = max(setup.players - state.bonus_dice, 0) if state.bonus_dice else 0
    return seat_after(setup, state.active, passed)


@compiled
def show_bonus_face(state: State, setup: Setup, face: int, log: Record) -> None:
    seat = roller(state, setup)
    note(log, Event.ROLL.value, seat, wide(ABUNDANCE_DIE), face)
    gain(state, setup, seat, face_amounts(face), log)
    state.bonus_dice -= 1
    if not state.bonus_dice:
        state.chance = 0
        end_turn(state, setup, log)


# 5. The next player


@compiled
def is_final_turn(state: State, setup: Setup) -> bool:
    """A last round lasts until the turn would come back to the first to have five (C9)."""
    finisher = seat_after(setup, state.active, 1) if setup.last_round else state.active
    return state.num_composted[finisher] == ORGANICS_TO_END


@compiled
def last_round_turns(state: State, setup: Setup) -> int:
    """The turns left in a last round, this one included, or 0 if none has begun."""
    for step in range(1, setup.players):
        if state.num_composted[seat_after(setup, state.active, step)] == ORGANICS_TO_END:
            return step
    return 0


@compiled
def end_turn(state: State, setup: Setup, log: Record) -> None:
    pass_turn_on(state, setup, log)
    if state.playing:
        start_turn(state, setup, log)


@compiled
def pass_turn_on(state: State, setup: Setup, log: Record) -> None:
    if is_final_turn(state, setup):
        end_game(state, setup, False, log)
        return
    if bin.turns_until_meal(state, setup) == 1:
        bin.feed_predator(state, setup, log)
    state.turn += 1
    state.active = seat_after(setup, state.active, 1)
    state.offers_opened = 0
    state.declined[:] = 0
    if state.turn >= setup.max_turns:  # C13
        note(log, Event.TRUNCATED.value, NOBODY)
        truncate(state, setup)
