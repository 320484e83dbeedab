"""What `CompostValues` reads. Torch derives all of it from the observation.

Stored weights depend on every input here, so a change needs a new version. Version 2 added the
supply and the cap, and counts resources exactly under any cap.
"""

from itertools import accumulate

import torch
from torch import Tensor

from compost_env.rules.state import ORGANICS_TO_END, PURPLE, RESOURCES, SPACES, Chance, Phase
from tabletop.ruleset import Ruleset

USUAL_FIELDS = (
    *("decision", "active", "resources", "organics", "score", "lead"),
    *("card_present", "card_cost", "card_points", "deck", "mean_roll", "waits_for"),
)
USUAL_CAP, POINTS_SCALE = 9, 12
"""With the default cards, these turn the observation's fractions back into resources and points."""
AMPLE = 6
"""A supply that holds this many of a resource is as good as a full one."""
DIGS = 4
"""The place of that power in the field `powers`."""

# Each group of inputs has a name and a size. Only some tables have those of the variants.
PAIR_INPUTS = {"lacks": 3, "near": 3, "card": 3, "prospect": 3, "seat": 3}
PAIR_VARIANTS = {"menus": 3, "webbed": 1, "digs": 1}
SEAT_INPUTS = {"hand": 9, "race": 9, "place": 4, "moment": 4, "prospects": 2, "table": 4}
SEAT_VARIANTS = {
    "players": 2,
    "powers": 8,
    "menu": 4,
    "predator": 5,
    "last": 3,
    "team": 9,
    "rolled": 1,
}

Groups = dict[str, Tensor]


def variants_of(version: int) -> tuple[dict[str, int], dict[str, int]]:
    """Return the variants' groups for a pair and for a seat."""
    if version == 1:
        return PAIR_VARIANTS, SEAT_VARIANTS
    return PAIR_VARIANTS | {"unsupplied": 2}, SEAT_VARIANTS | {"supply": 9, "cap": 4}


def fields_for(ruleset: Ruleset, version: int) -> tuple[str, ...]:
    setup = ruleset.setup
    may_run_short = setup.supply - ruleset.num_players * setup.cap[0] < AMPLE
    variants = {
        ("powers", "rolled", "dice_to_roll"): setup.deals_bugs,
        ("menu_progress", "card_menu"): setup.deals_menus,
        ("predator", "cap", "webbed"): setup.num_predators,
        ("last_round_turns",): setup.last_round,
        ("medals",): setup.coop,
        ("supply",): version > 1 and may_run_short,
    }
    return USUAL_FIELDS + tuple(name for names, on in variants.items() if on for name in names)


class Inputs:
    """The inputs for N positions, with the seats in the order in which they will roll.

    What belongs to a seat is (size, players, N). What belongs to a seat and a top card is
    (size, SPACES, players, N). An axis of length 1 is the same for all.
    """

    def __init__(self, seen: dict[str, Tensor], ruleset: Ruleset, version: int) -> None:
        self.seen, self.ruleset, self.version = seen, ruleset, version
        self.players, waits = ruleset.num_players, seen["waits_for"]
        self.scale = USUAL_CAP if version == 1 else round(1 / ruleset.setup.resource_unit)
        self.numbers = torch.arange(self.players, device=waits.device)[:, None]
        self.is_first = (self.numbers == 0).float()[None]

        # Bonus dice end a turn, so the next seat is then the first to roll.
        self.bonus = waits[Chance.BONUS_DIE]
        self.to_draw = (waits[Chance.CARD] + self.bonus)[None, None]
        first = ((seen["active"][: self.players] * self.numbers).sum(0) + self.bonus).long()
        self.order = (first + self.numbers) % self.players
        self.places = (self.numbers - first) % self.players

        self.organics = ORGANICS_TO_END * self.by_seat("organics")
        steps = torch.arange(ORGANICS_TO_END - 1, device=waits.device)[:, None, None]
        self.has_composted = (self.organics - steps).clamp(0, 1)
        self.one_to_go = self.has_composted[-1:]
        self.lead = 2 * self.by_seat("lead")
        self.scarcity = 1.5 - seen["mean_roll"].sum(0)
        self._read_hands()
        self._read_cards()

    def by_seat(self, name: str) -> Tensor:
        field = self.seen[name][: self.players].view(self.players, -1, len(self.bonus))
        return field.transpose(0, 1).gather(1, self.order.expand(field.shape[1], -1, -1))

    def for_all(self, inputs: Tensor) -> Tensor:
        return inputs.expand_as(self.lead)

    def _read_hands(self) -> None:
        """A seat's means are its hand, with any dice that it holds, and its bug's discount."""
        seen = self.seen
        self.hand = self.means = self.scale * self.by_seat("resources")
        if "powers" in seen:
            self.powers = self.by_seat("powers")
            faces = seen["rolled"] * (1 - seen["dice_to_roll"][:, None])
            held = (faces[:, :PURPLE] + faces[:, PURPLE:]).sum(0)
            self.hand = self.hand + held[:, None] * self.is_first
            observers_discount = seen["powers"][0, :RESOURCES, None]  # the costs have it already
            self.means = self.hand + 2 * (self.powers[:RESOURCES] - observers_discount)

    def _read_cards(self) -> None:
        seen = self.seen
        present = seen["card_present"][:SPACES, None]
        self.points, self.points_under = seen["card_points"][: 2 * SPACES, None].chunk(2)
        self.cost = self.scale * seen["card_cost"][:SPACES].transpose(0, 1)[:, :, None]
        self.lacks = (self.cost - self.means[:, None]).relu_()
        missing = self.lacks.sum(0) + 9 * (1 - present)
        reaches = missing.new_tensor([1, 2.5, 5]).view(3, 1, 1, 1)
        self.near = (1 - missing / reaches).relu_()
        _, self.within_a_roll, within_reach = self.near
        self.prospect = within_reach * self.points

    def of_pairs(self) -> Groups:
        by_seat = self.within_a_roll.unbind(1)
        taken_sooner = accumulate(by_seat[:-1], torch.maximum, initial=0 * by_seat[0])
        lead_with_it = (POINTS_SCALE * (self.lead[0] + self.points)).clamp(-1, 1)
        winning = self.one_to_go[0] * lead_with_it
        seat = [self.for_all(self.is_first), self.one_to_go, self.for_all(self.bonus)]
        usual = {
            "lacks": self.lacks * (self.scarcity / -2)[:, None, None],
            "near": self.near,
            "card": torch.stack([2 * self.points, self.cost.sum(0) / 6, self.points_under]),
            "prospect": torch.stack([2 * self.prospect, torch.stack([*taken_sooner], 1), winning]),
            "seat": torch.cat(seat)[:, None],
        }
        return usual | self._of_pairs_in_variants()

    def _of_pairs_in_variants(self) -> Groups:
        seen, groups = self.seen, Groups()
        if "card_menu" in seen:
            on_menu, needed = (each[:SPACES] for each in self._menu_cards())
            groups["menus"] = torch.stack([on_menu, needed, needed.sum(1, True) - needed])
        if "predator" in seen:
            groups["webbed"] = (seen["webbed"][:, None] * self.is_first)[None]
        if "powers" in seen:
            groups["digs"] = (self.powers[DIGS] * self.points_under)[None]
        if "supply" in seen:
            beyond = (self.lacks - self._supply()[:, None]).relu_().sum(0)
            groups["unsupplied"] = torch.stack([beyond.clamp(max=1), beyond / 3])
        return groups

    def of_seats(self) -> Groups:
        hand, lead, numbers, is_first = self.hand, self.lead, self.numbers, self.is_first
        by_worth = hand * self.scarcity[:, None]
        scores = 5 * self.by_seat("score") - 0.5 * self.organics
        leads = lead, (3 * lead).clamp(-1, 1), (POINTS_SCALE * lead).clamp(-1, 1) / 2
        end_is_near = self.for_all(self.one_to_go.amax(1, True))
        second, last = (numbers == 1)[None], (numbers == self.players - 1)[None]
        waits = self.to_draw, self.bonus
        deck = self.seen["deck"][:, None]
        return {
            "hand": torch.cat([hand / 3 - 0.8, hand.clamp(max=2) / 2 - 0.5, by_worth / 3 - 0.6]),
            "race": torch.cat([self.has_composted, 1.5 * scores, *leads, end_is_near]),
            "place": torch.cat([is_first, second, last, numbers[None] / 2]),
            "moment": torch.cat([*map(self.for_all, waits), *(each * is_first for each in waits)]),
            "prospects": torch.stack([self.prospect.sum(0), self.within_a_roll.sum(0)]),
            "table": torch.cat([deck - 0.5, torch.ones_like(deck[:1])]),
        }

    def of_variants(self) -> Groups:
        """Return the inputs of a seat that only some tables have."""
        seen, players, groups = self.seen, self.players, Groups()
        if "powers" in seen:
            rolled = seen["decision"][Phase.COMPOST] + seen["waits_for"][Chance.REROLL] / 2
            groups |= {"powers": self.powers, "rolled": rolled * self.is_first}
        if "card_menu" in seen:
            waiting, composted = self.by_seat("menu_progress").split([2, 1])
            needed_under = self._menu_cards()[1][SPACES:].sum(0, True)
            groups["menu"] = torch.cat([3 * waiting, 3 * composted.clamp(max=0.34), needed_under])
            if self.ruleset.cooperative:
                groups["team"] = self._of_team()
        if "predator" in seen:
            groups["predator"] = torch.cat([seen["predator"], 1 - seen["cap"]])[:, None]
        if "last_round_turns" in seen:
            finished = (self.organics > ORGANICS_TO_END - 0.5).float()
            begun = self.for_all(finished.amax(1, True))
            groups["last"] = torch.cat([torch.ones_like(begun), begun, finished])
        if players != 3:
            size = self.hand.new_tensor([players == 2, max(players - 3, 0) / 2])
            groups["players"] = size[:, None, None]
        if "supply" in seen:
            empty, low = ((1 - self._supply() / level).relu() for level in (2, AMPLE))
            groups["supply"] = torch.cat(
                [empty.expand_as(self.hand), low.expand_as(self.hand), low * self.hand / 3]
            )
        if self.version > 1 and (cap := int(self.ruleset.setup.cap[0])) != USUAL_CAP:
            nearly_full = (1 - (cap - self.hand) / 3).relu()
            lower = self.for_all(self.hand.new_tensor((USUAL_CAP - cap) / 4))
            groups["cap"] = torch.cat([nearly_full, lower])
        return groups

    def _supply(self) -> Tensor:
        return 2 * self.scale * self.seen["supply"][:, None]

    def _unserved(self) -> Tensor:
        """A team loses unless every bug composts from its menu."""
        return (self.by_seat("menu_progress")[2:] == 0).float() * self.ruleset.cooperative

    def _menu_cards(self) -> tuple[Tensor, Tensor]:
        """Tell which of each space's top two cards are on a seat's menu, and which it needs."""
        marks = self.seen["card_menu"][: 2 * SPACES, : self.players]
        on_menu = marks.gather(1, self.order.expand(2 * SPACES, -1, -1))
        return on_menu, on_menu * self._unserved()

    def _of_team(self) -> Tensor:
        short_of_medals = 5 * self.seen["medals"][:, None].expand(-1, self.players, -1)
        unserved = self._unserved()
        others_unserved = unserved.sum(1, True) - unserved
        composts_left = self.for_all((ORGANICS_TO_END - self.organics).sum(1, True)) / 5
        medals = short_of_medals / 3, short_of_medals.clamp(-0.5, 1)
        return torch.cat([*medals, unserved, others_unserved, composts_left])
