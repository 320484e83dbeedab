"""What the model of answers is told about an offer. It learns for itself what matters."""

from agents.compost.heuristic import trading
from agents.compost.heuristic.card_values import LAST_PLACE, size_up
from agents.compost.heuristic.hand_values import appraise_for_coming_turn
from compost_env import actions, resources
from compost_env.resources import minus, total
from compost_env.state import Amounts, Phase, Setup, State
from tabletop.jit import Array, Record, compiled, wide


@compiled
def describe_offer(
    state: State,
    scratch: Record,
    partner: int,
    balance: Amounts,
    gains: tuple[float, float],
    out: Array,
) -> None:
    """`gains` are the maker's and the partner's, in the heuristic's points."""
    mine, theirs = min(max(gains[0], -3.0), 6.0), min(max(gains[1], -3.0), 6.0)
    out[0], out[1], out[2], out[3] = 1.0, mine / 2, theirs / 2, min(max(theirs * 2, -1.0), 1.0)
    out[4], out[5] = total(balance) / 2, balance[2] / 2
    out[6] = min(max(scratch.lead[state.seat] / 8, -1.5), 1.5)
    out[7] = state.num_composted[state.seat] == LAST_PLACE
    out[8] = state.num_composted[partner] / LAST_PLACE
    out[9], out[10] = state.declined[partner] > 0, state.declined[partner] > 1
    out[11] = min(max(theirs - mine / 2, -1.0), 1.0)


@compiled
def describe_answer(
    state: State, setup: Setup, weights: Record, scratch: Record, action: int, out: Array
) -> int:
    """Describe the offer that `action` answers, as its maker sees it.

    Return 1 if it accepts, 0 if it declines, and -1 if it is no answer. `state` is a copy.
    """
    if state.phase != Phase.ANSWER_OFFER:
        return -1
    state.seat, balance = resources.maker(state), resources.offer_balance(state)
    size_up(state, setup, weights, scratch)
    appraise_for_coming_turn(state, setup, weights, scratch, state.seat)
    appraise_for_coming_turn(state, setup, weights, scratch, state.partner)
    mine = trading.gain_from(state, setup, weights, scratch, state.seat, balance)
    opposite = minus((0, 0, 0), balance)
    theirs = trading.gain_from(state, setup, weights, scratch, state.partner, opposite)
    describe_offer(state, scratch, state.partner, balance, (mine, theirs), out)
    return wide(action == actions.ACCEPT)
