"""The fixed reference bot at Farming Dice. It must never get better or worse."""

from agents.bots.scripted import Rule, RuleBot
from farming_env import actions
from farming_env.state import Setup, State
from tabletop.jit import Record, compiled, wide


@compiled
def rate(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    """Rate each move by the tokens that it leaves. A choice of dice moves none."""
    for index in range(state.num_legal):
        action = wide(state.legal[index])
        scratch.ratings[index] = 0.0
        if action >= actions.MOVE_CROP:
            _, source, target = actions.token_move(state, setup, action)
            scratch.ratings[index] = wide(target == state.seat) - wide(source == state.seat)


class Greedy(RuleBot):
    summary = "takes the one move that leaves it the most tokens"
    rule = Rule(rate)
