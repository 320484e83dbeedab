"""Recall, a game from outside the package. Importing this file registers it.

Each player in turn looks at a secret card, and then each in turn names theirs. Nothing on the table
shows the card by then, so only a player with a memory wins more than one time in three.
"""

from typing import Annotated

import numpy as np

import agents
import tabletop.game
from tabletop.fields import Field, Fields
from tabletop.jit import compiled, record_dtype
from tabletop.kernels import Kernels
from tabletop.rng import below, branch
from tabletop.ruleset import MAX_TURNS, SETUP_FIELDS, OnIllegal, Options, Ruleset
from tabletop.schema import whole
from tabletop.state import COMMON_FIELDS, MAX_SEATS, allow, pay, truncate

CARDS, UNKNOWN = 3, -1
STATE = record_dtype([*COMMON_FIELDS, ("card", np.int64, (MAX_SEATS,))])
OBSERVATION = Fields(Field("card", (CARDS,), "one-hot, while looking"), Field("naming", (1,), ""))
OVERVIEW = Fields(Field("cards", (MAX_SEATS, CARDS), "one-hot"))


@compiled
def deal(state, setup, seed, log):
    state.card[:] = UNKNOWN
    deal_hidden(state, setup, seed)


@compiled
def deal_hidden(state, setup, seed):
    for seat in range(setup.players):
        if state.card[seat] == UNKNOWN:
            state.card[seat] = below(branch(seed, seat), CARDS)


@compiled
def seed_dice(state, setup, seed):
    """This game has no dice."""


@compiled
def list_actions(state, setup):
    for card in range(CARDS):
        allow(state, card)


@compiled
def apply(state, setup, action, log):
    if state.turn >= setup.players:
        state.won[state.seat] = action == state.card[state.seat]
    state.turn += 1
    state.seat = state.turn % setup.players
    if state.turn == 2 * setup.players:
        for seat in range(setup.players):
            pay(state, seat, 1.0 if state.won[seat] else -1.0)
    elif state.turn >= setup.max_turns:
        truncate(state, setup)


@compiled
def conceal(state, setup, observer):
    for seat in range(setup.players):
        if seat != observer or state.turn != seat:
            state.card[seat] = UNKNOWN


@compiled
def observe(state, setup, seat, out):
    if state.turn == seat:
        out.card[state.card[seat]] = 1.0
    out.naming[0] = state.turn >= setup.players


@compiled
def observe_all(state, setup, out):
    for seat in range(setup.players):
        out.cards[seat, state.card[seat]] = 1.0


class RecallOptions(Options):
    num_players: Annotated[int, whole(2, MAX_SEATS)] = 2
    max_turns: Annotated[int, whole(1, MAX_TURNS)] = 100
    on_illegal: OnIllegal = "raise"


class Recall(Ruleset):
    name, version, title = "recall", "recall_v0", "Recall"
    num_actions, options_type, state_dtype = CARDS, RecallOptions, STATE
    observation_fields, state_fields = OBSERVATION, OVERVIEW
    kernels = Kernels(
        state_dtype=STATE,
        observation_fields=OBSERVATION,
        state_fields=OVERVIEW,
        deal=deal,
        apply=apply,
        list_actions=list_actions,
        seed_dice=seed_dice,
        conceal=conceal,
        deal_hidden=deal_hidden,
        observe=observe,
        observe_all=observe_all,
    )

    def build_setups(self):
        setups = np.zeros(1, record_dtype(SETUP_FIELDS))
        setups["players"], setups["agent"] = self.options.num_players, range(MAX_SEATS)
        setups["max_turns"] = self.options.max_turns
        return setups

    def action_name(self, action, state):
        return f"name card {action}"

    def decision_name(self, state):
        return "look" if state.turn < self.num_players else "name"

    def describe_event(self, kind, seat, details):
        raise AssertionError("this game logs nothing")

    def table(self, state, observer):
        return self.write_position(state)

    def render(self, table):
        return [f"Turn {table['turn']}"]

    def write_position(self, state):
        return {"turn": int(state.turn), "cards": state.card[: self.num_players].tolist()}

    def read_position(self, data, state, seed):
        state.turn, state.card[: self.num_players] = data["turn"], data["cards"]
        state.seat = state.turn % self.num_players


class Game(tabletop.game.Game):
    ruleset_type = Recall


class Attentive(agents.Bot):
    summary = "remembers its card"

    def __init__(self):
        self.cards = {}

    def act(self, view):
        if view.table["turn"] == view.seat:
            self.cards[view.slot] = view.table["cards"][view.seat]
        return self.cards[view.slot]


def register():
    agents.register_game(Game, {"attentive": Attentive}, total_timesteps=20_000)


register()
