"""Numbers the components, and lays them out with the options as the setup that rules read."""

from collections.abc import Iterable

import numpy as np

from compost_env.cards.components import Bug, Predator
from compost_env.options import CompostOptions
from compost_env.rules.state import (
    DIE_NAMES,
    FACE_NAMES,
    PURPLE,
    RECYCLABLE,
    RESOURCES,
    SETUP,
    Kind,
)
from tabletop.schema import folded

RECYCLABLES = {2: 1, 3: 2, 4: 3, 5: 3}
MEDALS = {2: (50, 60, 70), 3: (70, 80, 90), 4: (80, 100, 120)}
"""The least totals for bronze, silver and gold, by the number of bugs."""
NO_BUG, NO_PREDATOR = Bug.model_construct(), Predator.model_construct()


def _numbered(names: Iterable[str]) -> list[str]:
    """Sorted, so that the order of a file's keys does not change the game that a seed deals."""
    return ["", *sorted(names, key=folded)]


class Catalog:
    """The name for each number in the state, and the setup."""

    def __init__(self, options: CompostOptions) -> None:
        box = self.box = options.box
        recyclables = [RECYCLABLE] * RECYCLABLES[options.num_players]
        self.cards = _numbered(box.organics) + _numbered(box.events)[1:] + recyclables
        self.menus = [[], *box.menus]
        self.bugs = _numbered(box.bugs)
        self.predators = _numbered(box.predators)
        self.setups = np.zeros(1, SETUP)
        self.setup = self.setups[0]
        self._write_options(options)
        self._write_dice()
        self._write_cards()
        self._write_bugs()
        self._write_predators()

    def _write_options(self, options: CompostOptions) -> None:
        setup, players = self.setup, options.num_players
        setup.players, setup.max_turns = players, options.max_turns
        setup.agent = 0 if options.mode == "solo" else range(len(setup.agent))
        setup.spaces = 3 if players < 3 else 6  # C1
        setup.coop = options.cooperative
        setup.max_offers = 0 if options.cooperative else options.max_offers_per_turn
        setup.max_counters = options.counter_offers if setup.max_offers else 0
        setup.menu_points = options.menu_points if options.deals_menus else 0
        setup.deals_menus, setup.hard_menus = options.deals_menus, options.secret_menu == "hard"
        setup.deals_bugs, setup.last_round = options.bug_powers is not False, options.last_round
        if options.cooperative:
            setup.medals[1:] = MEDALS[players]
        for seat, bug in enumerate(options.named_bugs()):
            setup.named_bugs[seat] = self.bugs.index(bug)
        predators = sorted(map(self.predators.index, options.possible_predators()))
        setup.num_predators = len(predators)
        setup.predators[: len(predators)] = predators

    def _write_dice(self) -> None:
        setup = self.setup
        for die, name in enumerate(DIE_NAMES):
            faces = [FACE_NAMES.index(face) for face in getattr(self.box.dice, name)]
            setup.num_faces[die] = len(faces)
            setup.faces[die, : len(faces)] = faces
            for resource in range(RESOURCES):
                giving = faces.count(resource) + faces.count(PURPLE)
                setup.mean_roll[die, resource] = giving / len(faces)

    def _write_cards(self) -> None:
        setup, box = self.setup, self.box
        setup.supply = box.supply
        setup.num_organics, setup.num_cards = len(box.organics), len(self.cards) - 1
        setup.first_recyclable = self.cards.index(RECYCLABLE)
        kinds, amounts, points = zip(*map(self._card, self.cards[1:]), strict=True)
        numbers = slice(1, len(self.cards))
        setup.kind[numbers], setup.amounts[numbers], setup.points[numbers] = kinds, amounts, points
        most = max(map(abs, points))
        setup.points_unit = 1 / max(12, most * 4 / 3, most + setup.menu_points)
        setup.num_menus = len(box.menus)
        for menu, names in enumerate(box.menus, 1):
            organics = [self.cards.index(name) for name in names]
            setup.menu_cards[menu] = organics
            setup.menu_of[organics] = menu

    def _card(self, name: str) -> tuple[Kind, tuple[int, ...], int]:
        if name == RECYCLABLE:
            return Kind.ANCHOR, (0, 0, 0), self.box.recyclable.points
        if organic := self.box.organics.get(name):
            return Kind.ORGANIC, organic.amounts, organic.points
        event = self.box.events[name]
        if event.anchor:
            return Kind.ANCHOR, event.anchor.amounts, event.anchor.points
        gain = event.drawer or event.everyone
        assert gain is not None
        return Kind.DRAWER if event.drawer else Kind.EVERYONE, gain.amounts, 0

    def _write_bugs(self) -> None:
        setup = self.setup
        setup.num_bugs = len(self.box.bugs)
        for number, name in enumerate(self.bugs):
            bug = self.box.bugs.get(name, NO_BUG)
            setup.discount[number], setup.start[number] = bug.discount.amounts, bug.start.amounts
            setup.supply_rate[number] = bug.supply_rate
            setup.digs[number], setup.rerolls[number] = bug.digs, bug.rerolls
            setup.extra_bonus_dice[number] = bug.extra_bonus_dice
            setup.points_per_organic[number] = bug.points_per_organic

    def _write_predators(self) -> None:
        setup = self.setup
        for number, name in enumerate(self.predators):
            predator = self.box.predators.get(name, NO_PREDATOR)
            setup.cap[number] = predator.cap or self.box.cap
            setup.web[number], setup.steals[number] = predator.web, predator.steals
            setup.eats_every[number] = predator.eats_every
        setup.resource_unit = 1 / max(9, setup.cap.max())
