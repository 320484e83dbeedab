"""The search at Compostate Bien. A whole offer, with its answer, is one plan."""

from typing import Any

from agents.bots.scripted import best_rated
from agents.bots.search import (
    MAX_PLANS,
    Search,
    SearchBot,
    add_plan,
    add_rated_plans,
    begin_plan,
    extend_plan,
)
from agents.compost import heuristic
from agents.compost.heuristic import trading
from agents.compost.heuristic.card_values import size_up
from agents.compost.heuristic.hand_values import appraise_for_coming_turn
from agents.compost.search.playout import play_out
from compost_env.rules import actions
from compost_env.rules.resources import minus, only
from compost_env.rules.state import Phase, Setup, State
from compost_env.ruleset import Compost
from tabletop.jit import Record, compiled, wide
from tabletop.state import is_legal, seat_after

PER_POINT = 0.03
"""One point of the heuristic's judgement is expected to be worth this much reward."""
HOPELESS = -0.6


@compiled
def add_offers(
    state: State, setup: Setup, weights: Record, scratch: Record, race: Record, step: int
) -> None:
    """Add each offer that one partner should accept, and that the open offer can grow into."""
    me, partner = state.active, seat_after(setup, state.active, step)
    appraise_for_coming_turn(state, setup, weights, scratch, partner)
    for given, got in actions.SUPPLY_TRADES:
        for give, get in trading.SWAPS:
            to_give, to_get = give - wide(state.give[given]), get - wide(state.get[got])
            built = state.give.sum() + state.get.sum()
            if min(to_give, to_get) < 0 or built != give + get - to_give - to_get:
                continue
            if race.count == MAX_PLANS or not trading.can_swap(
                state, setup, partner, given, give, got, get
            ):
                continue
            change = minus(only(got, get), only(given, give))
            gain = trading.gain_from(state, setup, weights, scratch, me, change)
            theirs = trading.gain_from(
                state, setup, weights, scratch, partner, minus((0, 0, 0), change)
            )
            if gain > -0.5 and trading.would_accept(weights, theirs, gain):
                begin_plan(race, PER_POINT * (gain - weights.offer_envy * theirs))
                if state.phase == Phase.TRADE:
                    extend_plan(race, actions.OPEN_OFFER + step - 1)
                for _ in range(to_give):
                    extend_plan(race, actions.GIVE + given)
                for _ in range(to_get):
                    extend_plan(race, actions.GET + got)
                extend_plan(race, actions.SEND)
                extend_plan(race, actions.ACCEPT)


@compiled
def add_trades(state: State, setup: Setup, weights: Record, scratch: Record, race: Record) -> None:
    """Plan 0 is to trade no more."""
    appraise_for_coming_turn(state, setup, weights, scratch, state.active)
    building = state.phase == Phase.BUILD_OFFER
    add_plan(race, actions.WITHDRAW if building else actions.ROLL, 0.0)
    for index in range(len(actions.SUPPLY_TRADES)):
        if is_legal(state, actions.SUPPLY_TRADE + index):
            gain = trading.supply_gain(state, setup, weights, scratch, index)
            if gain > -3.0:
                add_plan(race, actions.SUPPLY_TRADE + index, PER_POINT * gain)
    for step in range(1, setup.players):
        partner = seat_after(setup, state.active, step)
        may_open = is_legal(state, actions.OPEN_OFFER + step - 1) and not state.declined[partner]
        if may_open or (building and partner == state.partner and not state.counters):
            add_offers(state, setup, weights, scratch, race, step)


@compiled
def list_plans(
    state: State, setup: Setup, weights: Record, scratch: Record, race: Record, luck: Any
) -> None:
    race.spread, race.noise = (0.02, 0.02) if setup.coop else (0.06, 0.2)
    if state.phase == Phase.TRADE or state.phase == Phase.BUILD_OFFER:
        size_up(state, setup, weights, scratch)
        add_trades(state, setup, weights, scratch, race)
    else:
        heuristic.rate(state, setup, weights, scratch)
        add_rated_plans(state, scratch, race, best_rated(state, scratch, luck), PER_POINT, HOPELESS)


class Mcts(SearchBot):
    search = Search(Compost.kernels, list_plans, play_out)
    guide = heuristic.Heuristic
    default_simulations = 1000

    def simplify(self, setup: Record) -> None:
        setup.max_offers = 0
