"""The fixed reference bot at Compostate Bien. It must never get better or worse."""

from agents.bots.scripted import Rule, RuleBot, prefer, rate_alike
from compost_env.rules import actions, bin
from compost_env.rules.scoring import value_of
from compost_env.rules.state import SPACES, Phase, Setup, State
from tabletop.jit import Record, compiled, wide


@compiled
def organic_of(state: State, action: int) -> int:
    """Return the organic that a compost action takes."""
    return bin.organic_at(state, (action - actions.COMPOST) % SPACES, action >= actions.DIG)


@compiled
def richest_compost(state: State, setup: Setup) -> int:
    """Return the affordable organic that adds most to its score; the lowest action among equals."""
    best, most = actions.PASS, 0
    for index in range(1, state.num_legal):
        action = wide(state.legal[index])
        points = value_of(state, setup, state.seat, organic_of(state, action), state.seat)
        if best == actions.PASS or points > most:
            best, most = action, points
    return best


@compiled
def rate(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    if state.phase == Phase.COMPOST:
        prefer(state, scratch, richest_compost(state, setup))
    elif state.phase == Phase.TRADE:
        prefer(state, scratch, actions.ROLL)
    elif state.phase == Phase.BUILD_OFFER:
        prefer(state, scratch, actions.WITHDRAW)
    elif state.phase == Phase.ANSWER_OFFER:
        prefer(state, scratch, actions.DECLINE)
    elif state.phase == Phase.REROLL:
        prefer(state, scratch, actions.KEEP)
    else:
        rate_alike(state, setup, weights, scratch)


class Greedy(RuleBot):
    summary = "composts whatever scores most now, and never trades"
    rule = Rule(rate)
