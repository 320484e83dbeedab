"""Compostate Bien, put together for the `tabletop` surfaces."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from compost_env import observation, position, table
from compost_env.cards.components import default_components
from compost_env.cards.generator import GENERATORS, NAME, ORGANICS, TEST_SETS, generate, number_in
from compost_env.catalog import Catalog
from compost_env.options import PLAYER_RANGES, CompostOptions
from compost_env.rules import actions, chance, dealing, endgame, history, offers, scoring
from compost_env.rules.state import MAX_CARDS, MEDAL_NAMES, RESOURCES, SEATS, STATE, State
from compost_env.whole_offers import FOR_KERNELS, WHOLE_OFFERS
from compost_env.words import glossary, render
from compost_env.words.guide import CompostGuide
from tabletop.errors import InputError, warn
from tabletop.fields import Field, Fields
from tabletop.jit import Array
from tabletop.kernels import Chance, Kernels
from tabletop.ruleset import Data, Offer, Ruleset
from tabletop.schema import field_key


class Compost(Ruleset):
    name = "compost"
    version = "compost_v0"
    title = "Compostate Bien"
    num_actions = actions.NUM_ACTIONS
    options_type = CompostOptions
    medals = {name or "no medal": grade / 3 for grade, name in enumerate(MEDAL_NAMES)}  # noqa: RUF012
    state_dtype = STATE
    format_1_layout = Path(__file__).with_name("state_format_1.json")
    observation_fields = observation.OBSERVATION_FIELDS
    state_fields = observation.STATE_FIELDS
    past_offer_fields = history.OFFER_FIELDS
    generators = GENERATORS
    macros = WHOLE_OFFERS
    kernels = Kernels(
        state_dtype=STATE,
        observation_fields=observation_fields,
        state_fields=state_fields,
        deal=dealing.deal,
        apply=actions.apply,
        list_actions=actions.list_actions,
        seed_dice=dealing.seed_dice,
        conceal=dealing.conceal,
        deal_hidden=dealing.deal_hidden,
        observe=observation.observe,
        observe_all=observation.observe_all,
        observe_history=history.observe,
        offers=FOR_KERNELS,
        chance=Chance(
            MAX_CARDS + 1,
            chance.list_outcomes,
            chance.sample,
            chance.resolve,
            chance.KINDS,
            chance.FIELDS,
            chance.describe,
        ),
    )

    decision_name = staticmethod(table.decision_name)
    render = staticmethod(render.render)

    def __init__(self, options: CompostOptions) -> None:
        self.catalog = Catalog(options)
        self.cooperative = options.cooperative
        self.counter_offers, self.offer_history = options.counter_offers, options.offer_history
        self.guide = CompostGuide(self.catalog, options)
        super().__init__(options)
        if self.offer_history:
            shape = self.offer_history, history.OFFER_FIELDS.size
            latest = Field("offer_history", shape, "the latest offers, newest first")
            self.observation_fields = Fields(*self.observation_fields.table, latest)
            self.state_fields = Fields(*self.state_fields.table, latest)
        self.has_secrets = bool(self.setup.deals_menus) and not self.cooperative

    def build_setups(self) -> Array:
        return self.catalog.setups

    @classmethod
    def create(cls, **options: Any) -> Self:
        ruleset = super().create(**options)
        if ruleset.options.menu_points != 1 and not ruleset.options.deals_menus:
            warn("menu_points changes nothing without menus; add secret_menu=True")
        return ruleset

    @classmethod
    def from_written(cls, options: Data) -> Self:
        for key, value in options.items():
            if field_key(key) == "components" and isinstance(value, str) and not NAME.match(value):
                raise InputError("must be written out here, not named by a path", (key,))
        return super().from_written(options)

    def components_hash(self) -> str:
        return self.catalog.box.hash

    def generated(self, number: int, generator: str = "generated") -> Self:
        cards = generate(f"{generator}:{number}", list(default_components().organics))
        own = self.catalog.box.written()
        return self.from_written(self.written_options() | {"components": own | cards})

    def lost_to_generator(self, generator: str) -> list[str]:
        own, default = self.catalog.box, default_components()
        made = generate(f"{generator}:0", list(default.organics)).keys() - {"origin"}
        return sorted(key for key in made if getattr(own, key) != getattr(default, key))

    def may_be_generated(self) -> bool:
        box, default = self.catalog.box, self.create().catalog.box
        alike = box.organics.keys() <= default.organics.keys() and len(box.organics) in ORGANICS
        return alike and not box.origin and box.organics != default.organics

    def test_components(self) -> str | None:
        origin = self.catalog.box.origin
        return origin if (number_in(origin) or 0) in TEST_SETS else None

    def choices(self) -> dict[str, list[Any]]:
        choices: dict[str, list[Any]] = {
            "mode": list(PLAYER_RANGES),
            "num_players": list(range(2, SEATS + 1)),
            "secret_menu": [False, True, "hard"],
            "bug_powers": [False, True],
            "predator": [None, "random", *self.catalog.box.predators],
            "last_round": [False, True],
            "max_offers_per_turn": [0, 1, 3, 10],
            "counter_offers": [0, 1, 2, 4],
            "menu_points": [1, 3, 5],
        }
        for key, values in choices.items():
            if (own := getattr(self.options, key)) not in values:
                values.append(own)
        return choices

    def offers(self, state: State) -> Iterator[Offer]:
        return offers.sendable(state, self.setup)

    def partners(self, state: State) -> dict[int, int]:
        return offers.partners(state, self.setup)

    def glossary(self, table: Data) -> list[str]:
        return glossary.meanings(self.catalog.box, table)

    def action_name(self, action: int, state: State) -> str:
        return actions.action_name(state, self.setup, self.catalog.cards, action)

    def outcome_name(self, outcome: int, state: State) -> str:
        return table.outcome_name(state, self.catalog, outcome)

    def secret_of(self, state: State) -> int | None:
        return chance.secret_of(state, self.setup)

    def longest_turn(self) -> int:
        """A supply trade shrinks a hand, and only an offer can fill it again."""
        box, offers = self.catalog.box, self.options.max_offers_per_turn
        hand = RESOURCES * int(self.setup.cap.max())
        trading = (offers + 1) * hand + offers * (self.counter_offers + 1) * (hand + 3)
        dice = 3 + self.num_players + int(self.setup.extra_bonus_dice.max())
        return len(box.events) + 2 + trading + dice + 3

    def scores(self, states: Array, observers: Array | None = None) -> Array:
        scores = np.empty((len(states), self.num_players), np.int64)
        observers = np.full(len(states), scoring.REFEREE) if observers is None else observers
        scoring.score_rows(states, self.setups, observers, scores)
        return scores

    def describe_event(self, kind: int, seat: int, details: list[int]) -> tuple[str, Data, str]:
        name, facts, words = render.describe_event(self.catalog.cards, kind, seat, details)
        if self.cooperative and "winners" in facts:
            words = "The team wins." if facts["winners"] else "The team loses."
        return name, facts, words

    def certain_losses(self, seen: Array, actions: list[int]) -> Iterator[bool]:
        if not self.cooperative:
            return super().certain_losses(seen, actions)
        verdicts = endgame.verdicts(seen, self.setups, actions)
        return (verdict == endgame.Verdict.LOST for verdict in verdicts)

    def final_info(self, state: State, seat: int) -> Data:
        """A solo player's own score is that of both its bugs."""
        agents = self.agent_of_seat
        own = [other for other, agent in enumerate(agents) if agent == agents[seat]]
        points = sum(int(scoring.score(state, self.setup, each, scoring.REFEREE)) for each in own)
        team = table.team_result(state, self.setup) if self.cooperative else {}
        return super().final_info(state, seat) | {"score": points} | team

    def table(self, state: State, observer: int) -> Data:
        return table.table(state, self.catalog, observer)

    def pictures(self) -> ModuleType:
        return importlib.import_module("compost_env.pictures.picture")

    def write_position(self, state: State) -> Data:
        return table.write_position(state, self.catalog, self.offer_history)

    def read_position(self, data: Any, state: State, seed: int) -> None:
        position.read_position(data, state, self.catalog, seed)
