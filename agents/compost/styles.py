"""The family of compost players that the populations are made of.

Each is the heuristic, but its traits first change the weights that it judges by, and its own copy
of the table. The heuristic asks nobody who has declined, so that mark is how a seat is shunned.
"""

from typing import Any

import numpy as np

from agents.bots.memory import Remembering, SlotMemory
from agents.bots.styles import Styled
from agents.compost.heuristic import Heuristic
from agents.compost.heuristic.card_values import LAST_PLACE
from compost_env.rules import actions, resources
from compost_env.rules.scoring import score
from compost_env.rules.state import SEATS, Phase, Place, Setup, State
from tabletop.jit import Array, Record, compiled, kernel, record_dtype, wide
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_whole

TRAITS = (
    "concedes",  # the share of its own gain that its offers leave to the partner
    "haggles",  # how much more it concedes for each offer that was declined this turn
    "shuns_leader",  # it does not trade with a bug that nobody is ahead of, and that leads it
    "reciprocates",  # the margin that it adds for a bug that declined it last; others pay none
    "holds_grudges",  # it never again trades with a bug that once declined it
    "selfish",  # in co-op, it takes what its partners need, until its own last place
)
TRAITS_DTYPE = record_dtype([(name, np.float64) for name in TRAITS])
ASKED, ASKED_IN = SEATS, SEATS + 1
"""A memory has each seat's last answer as 1 or -1, then whom it asked (from 1), then the turn."""
REFUSAL = 1e9


@compiled
def recall_answer(state: State, traits: Record, memory: Array) -> None:
    if state.phase == Phase.BUILD_OFFER:
        memory[ASKED], memory[ASKED_IN] = state.partner + 1, state.turn
    elif memory[ASKED]:
        partner = wide(memory[ASKED]) - 1
        if memory[ASKED_IN] == state.turn and not (traits.holds_grudges and memory[partner] < 0):
            memory[partner] = -1 if state.declined[partner] or state.counters else 1
        memory[ASKED] = 0


@compiled
def shuns(state: State, setup: Setup, traits: Record, memory: Array, other: int) -> bool:
    if traits.holds_grudges and memory[other] < 0:
        return True
    if not traits.shuns_leader:
        return False
    theirs = score(state, setup, other, state.seat)
    for seat in range(setup.players):
        if score(state, setup, seat, state.seat) + wide(seat == state.seat) > theirs:
            return False
    return True


@compiled
def adjust_answer(
    state: State, setup: Setup, traits: Record, memory: Array, weights: Record
) -> None:
    maker = resources.maker(state)
    if shuns(state, setup, traits, memory, maker):
        weights.accept_margin = REFUSAL
    elif traits.reciprocates and memory[maker] < 0:
        weights.accept_margin += traits.reciprocates
    elif traits.reciprocates and memory[maker] > 0:
        weights.accept_margin = weights.accept_envy = 0.0


@compiled
def adjust_offers(
    state: State, setup: Setup, traits: Record, memory: Array, weights: Record
) -> None:
    weights.accept_margin, weights.accept_envy = 0.1, traits.concedes
    for seat in range(setup.players):
        if traits.haggles:
            weights.accept_envy += traits.haggles * state.declined[seat]
            state.declined[seat] = 0
        if shuns(state, setup, traits, memory, seat):
            state.declined[seat] = 1


@compiled
def overlook_partners(state: State, setup: Setup) -> None:
    """Pretend that every partner has composted from its menu already."""
    for seat in range(setup.players):
        if seat != state.seat:
            state.place[setup.menu_cards[state.menu[seat], 0]] = Place.COMPOSTED + seat


@kernel
def adjust_rows(
    states: Array, setups: Array, traits: Array, slots: Array, memories: Array, weights: Array
) -> None:
    setup = setups[0]
    for row in range(len(states)):
        state, memory = states[row], memories[slots[row]]
        if not setup.coop:
            recall_answer(state, traits[0], memory)
            if state.phase == Phase.ANSWER_OFFER:
                adjust_answer(state, setup, traits[0], memory, weights[row])
            else:
                adjust_offers(state, setup, traits[0], memory, weights[row])
        elif traits[0].selfish and state.num_composted[state.seat] < LAST_PLACE:
            overlook_partners(state, setup)


class Trader(Remembering, Styled, Heuristic):
    """A trader has the `TRAITS`, and any of the heuristic's weights, as its parameters."""

    trait_names = TRAITS

    def __init__(self, game: str, noise: float = 0.0, **parameters: Any) -> None:
        super().__init__(game, noise, **{"concedes": 0.5} | parameters)
        self.memories = SlotMemory((ASKED_IN + 1,), np.int32)

    def reset(self, slot: int) -> None:
        self.memories[slot] = 0

    def _tools(self, ruleset: Ruleset) -> Any:
        traits = np.array([tuple(self.parameters.get(name, 0.0) for name in TRAITS)], TRAITS_DTYPE)
        return *super()._tools(ruleset), traits

    def intended(self, views: Views) -> Array:
        own, _, traits = self.prepared(views.ruleset, self._tools)
        memories = self.memories.covering(views.slots)
        copies, weights = views.picked(np.arange(len(views))), own.repeat(len(views))
        adjust_rows(copies.seen, views.ruleset.setups, traits, views.slots, memories, weights)
        return self.act_with(weights, copies)

    def action_probabilities(self, views: Views) -> Any:
        """Its choices depend on what it remembers."""
        return None


class Proud(Trader):
    """Holds a grudge against a bug that declines it, or that asks too much of it.

    An offer asks too much if this bot declines it, and it asks for at least `excess` more pieces
    than it gives. So an offer that costs its maker nothing elsewhere has a price here.
    """

    def __init__(self, game: str, excess: int = 1, **parameters: Any) -> None:
        super().__init__(game, **{"holds_grudges": 1} | parameters)
        self.excess = checked_whole(excess, -99, 99, "excess")

    def intended(self, views: Views) -> Array:
        chosen, states = super().intended(views), views.seen
        asked = (states["get"].astype(int) - states["give"]).sum(axis=1)
        makers = np.where(states["counters"], states["counter_maker"], states["active"])
        rows = np.flatnonzero((chosen == actions.DECLINE) & (asked >= self.excess))
        self.memories.covering(views.slots)[views.slots[rows], makers[rows]] = -1
        return chosen
