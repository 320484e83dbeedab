"""A compost player that tries to block the game, since a game that is cut off pays it 0."""

from agents.bots.scripted import Rule, RuleBot, prefer
from agents.compost import greedy
from compost_env.rules import actions
from compost_env.rules.state import Phase, Setup, State
from tabletop.jit import Record, compiled


@compiled
def rate(state: State, setup: Setup, weights: Record, scratch: Record) -> None:
    if state.phase == Phase.COMPOST:
        prefer(state, scratch, actions.PASS)
    else:
        greedy.rate(state, setup, weights, scratch)


class Hoarder(RuleBot):
    summary = "keeps all that it gets, and so never trades or composts"
    rule = Rule(rate)
