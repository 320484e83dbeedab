"""The latest offers at the table. Every game keeps them, and `offer_history` shows them."""

from compost_env.rules import resources
from compost_env.rules.state import MAX_HISTORY, RESOURCES, SEATS, Answer, Setup, State
from tabletop.fields import Field, Fields
from tabletop.jit import Array, compiled, wide
from tabletop.state import steps_between

OFFER_FIELDS = Fields(
    Field("maker", (SEATS,), "one-hot: who made it"),
    Field("partner", (SEATS,), "one-hot: whom it was to"),
    Field("give", (RESOURCES,), "what its maker offered to give, over 4"),
    Field("get", (RESOURCES,), "what its maker asked to get, over 4"),
    Field("answer", (len(Answer) - 1,), "one-hot: accepted, declined, countered; 0 until then"),
)
OFFER_DTYPE = OFFER_FIELDS.dtype


@compiled
def slot(state: State, age: int) -> int:
    """Return where an offer stands in the ring. The latest has the age 0."""
    return (state.offers_sent - 1 - age) % MAX_HISTORY


@compiled
def add_open_offer(state: State) -> None:
    state.offers_sent += 1
    latest, balance = slot(state, wide(0)), resources.offer_balance(state)
    state.past_maker[latest], state.past_partner[latest] = resources.maker(state), state.partner
    for resource in range(RESOURCES):
        state.past_balance[latest, resource] = balance[resource]
    state.past_answer[latest] = Answer.AWAITED.value


@compiled
def set_answer(state: State, answer: int) -> None:
    state.past_answer[slot(state, wide(0))] = answer


@compiled
def observe(state: State, setup: Setup, seat: int, vector: Array) -> None:
    offers = vector.view(OFFER_DTYPE)
    for age in range(min(len(offers), state.offers_sent)):
        out, past = offers[age], slot(state, age)
        out.maker[steps_between(setup, seat, wide(state.past_maker[past]))] = 1.0
        out.partner[steps_between(setup, seat, wide(state.past_partner[past]))] = 1.0
        for resource in range(RESOURCES):
            amount = state.past_balance[past, resource] / 4
            out.give[resource] = min(max(-amount, 0.0), 1.0)
            out.get[resource] = min(max(amount, 0.0), 1.0)
        if state.past_answer[past] != Answer.AWAITED:
            out.answer[state.past_answer[past] - 1] = 1.0
