"""Farming Dice, put together for the `tabletop` surfaces."""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

from farming_env import actions, chance, observation, position, render, rules
from farming_env.guide import FarmingGuide
from farming_env.options import FarmingOptions, build_setup
from farming_env.state import CROPS, STATE, Face, State
from tabletop.jit import Array
from tabletop.kernels import Chance, Kernels
from tabletop.ruleset import Data, Ruleset


class Farming(Ruleset):
    name = "farming"
    version = "farming_v0"
    title = "Farming Dice"
    no_winner = "Bank wins"
    num_actions = actions.NUM_ACTIONS
    options_type = FarmingOptions
    has_secrets = False
    state_dtype = STATE
    format_1_layout = Path(__file__).with_name("state_format_1.json")
    observation_fields = observation.OBSERVATION_FIELDS
    state_fields = observation.STATE_FIELDS
    kernels = Kernels(
        state_dtype=STATE,
        observation_fields=observation_fields,
        state_fields=state_fields,
        deal=rules.deal,
        apply=actions.apply,
        list_actions=actions.list_actions,
        seed_dice=rules.seed_dice,
        conceal=rules.conceal,
        deal_hidden=rules.deal_hidden,
        observe=observation.observe,
        observe_all=observation.observe_all,
        chance=Chance(
            len(Face),
            chance.list_outcomes,
            chance.sample,
            rules.land_die,
            ("die",),
            chance.FIELDS,
            chance.describe,
        ),
    )

    decision_name = staticmethod(position.decision_name)
    describe_event = staticmethod(render.describe_event)
    render = staticmethod(render.render)

    def __init__(self, options: FarmingOptions) -> None:
        self.guide = FarmingGuide(options)
        super().__init__(options)

    def build_setups(self) -> Array:
        return build_setup(self.options)

    def choices(self) -> dict[str, list[Any]]:
        return {
            "num_players": list(range(2, CROPS + 1)),
            "ending": ["last_with_tokens", "last_standing"],
        }

    def action_name(self, action: int, state: State) -> str:
        return actions.action_name(state, self.setup, action)

    def outcome_name(self, outcome: int, state: State) -> str:
        return chance.outcome_name(state, self.setup, outcome)

    def longest_turn(self) -> int:
        """The farmer chooses dice, and each of them is rolled and played."""
        return 1 + 2 * self.num_players

    def scores(self, states: Array, observers: Array | None = None) -> Array:
        """A farmer's score is the tokens in its pile."""
        return states["piles"][:, : self.num_players].sum(axis=2)

    def table(self, state: State, observer: int) -> Data:
        return position.table(state, self.setup)

    def pictures(self) -> ModuleType:
        return importlib.import_module("farming_env.picture")

    def write_position(self, state: State) -> Data:
        return position.write_position(state, self.setup)

    def read_position(self, data: Any, state: State, seed: int) -> None:
        position.read_position(data, state, self.setup)
