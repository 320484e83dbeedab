"""The network of afterstates at compost. Torch derives its inputs from the observation.

Stored weights depend on every input here, so a change needs a new class beside this one.
"""

from itertools import accumulate

import torch
from torch import Tensor

from agents.nn.td.networks import Block, Judgement, SeatValues
from compost_env.history import OFFER_FIELDS
from compost_env.state import PURPLE, RESOURCES, SPACES, Chance, Phase
from tabletop.ruleset import Ruleset

USUAL_FIELDS = (
    *("decision", "active", "resources", "organics", "score", "lead"),
    *("card_present", "card_cost", "card_points", "deck", "mean_roll", "waits_for"),
)
R, P = 9, 12
"""With the default cards, these turn the observation's fractions back into resources and points."""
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


class CompostValues(SeatValues):
    """Each pair of a seat and a top card is read alike, and a seat keeps each unit's largest."""

    conduct_size = 4 * (1 + RESOURCES)

    def __init__(self, width: int) -> None:
        units = 3 * width // 8
        super().__init__(width, {"cards": units} | SEAT_INPUTS, SEAT_VARIANTS)
        self.pair = Block(units, PAIR_INPUTS, PAIR_VARIANTS)

    def fields_for(self, ruleset: Ruleset) -> tuple[str, ...]:
        setup = ruleset.setup
        variants = {
            ("powers", "rolled", "dice_to_roll"): setup.deals_bugs,
            ("menu_progress", "card_menu"): setup.deals_menus,
            ("predator", "cap", "webbed"): setup.num_predators,
            ("last_round_turns",): setup.last_round,
            ("medals",): setup.coop,
        }
        return USUAL_FIELDS + tuple(name for names, on in variants.items() if on for name in names)

    def points(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Tensor:
        return 5 * seen["score"][: ruleset.num_players]  # the best card is then worth about 1

    def still_trading(self, seen: dict[str, Tensor]) -> Tensor:
        return seen["decision"][Phase.TRADE : Phase.REROLL].sum(0) > 0

    def conduct(self, history: Tensor, partners: Tensor) -> Tensor:
        """Count what a partner offered, accepted, refused and was refused, and sum its gains."""
        past = OFFER_FIELDS.unpack(history.unflatten(1, (-1, OFFER_FIELDS.size)))
        places = partners[:, None, None].expand(-1, past["maker"].shape[1], 1)
        made, asked = (past[role].gather(2, places) for role in ("maker", "partner"))
        taken, refused = past["answer"][..., :1], past["answer"][..., 1:].sum(2, keepdim=True)
        amounts = torch.cat(
            [torch.ones_like(made) / 2, 2 * (past["get"] - past["give"]) * (made - asked)], 2
        )
        kinds = made, asked * taken, asked * refused, made * refused
        return torch.cat([(amounts * kind).sum(1) for kind in kinds], 1)

    def forward(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Judgement:
        players, waits = ruleset.num_players, seen["waits_for"]
        bonus, numbers = (
            waits[Chance.BONUS_DIE],
            torch.arange(players, device=waits.device)[:, None],
        )
        # The seats are listed in the order in which they will roll.
        first = ((seen["active"][:players] * numbers).sum(0) + bonus).long()
        order, places = (first + numbers) % players, (numbers - first) % players

        def by_seat(name: str) -> Tensor:
            """(size, players, N)"""
            field = seen[name][:players].view(players, -1, len(first)).transpose(0, 1)
            return field.gather(1, order.expand(len(field), -1, -1))

        hand, organics, lead = (
            R * by_seat("resources"),
            5 * by_seat("organics"),
            2 * by_seat("lead"),
        )
        is_first, to_draw = (numbers == 0).float()[None], (waits[Chance.CARD] + bonus)[None, None]
        counts = (organics - torch.arange(4, device=hand.device)[:, None, None]).clamp(0, 1)
        seats, pairs, means = dict[str, Tensor](), dict[str, Tensor](), hand
        if "powers" in seen:
            seats["powers"] = powers = by_seat("powers")
            rolled = seen["decision"][Phase.COMPOST] + waits[Chance.REROLL] / 2
            seats["rolled"] = rolled * is_first
            faces = seen["rolled"] * (1 - seen["dice_to_roll"][:, None])
            hand = hand + (faces[:, :PURPLE] + faces[:, PURPLE:]).sum(0)[:, None] * is_first
            means = hand + 2 * (powers[:RESOURCES] - seen["powers"][0, :RESOURCES, None])

        present, points = (
            seen[f"card_{name}"][: 2 * SPACES, None] for name in ("present", "points")
        )
        cost = R * seen["card_cost"][:SPACES].transpose(0, 1)[:, :, None]
        (present, _), (points, under) = present.chunk(2), points.chunk(2)
        lacks = (cost - means[:, None]).relu_()
        scarcity = 1.5 - seen["mean_roll"].sum(0)
        missing = lacks.sum(0) + 9 * (1 - present)
        near = (
            1 - missing / torch.tensor([1, 2.5, 5], device=hand.device).view(3, 1, 1, 1)
        ).relu_()
        prospect = near[2] * points
        nearest = accumulate(near[1].unbind(1)[:-1], torch.maximum, initial=0 * near[1, :, 0])
        sooner = torch.stack(list(nearest), 1)
        winning = counts[3] * (P * (lead[0] + points)).clamp(-1, 1)
        pairs |= {
            "lacks": lacks * (scarcity / -2)[:, None, None],
            "near": near,
            "card": torch.stack([2 * points, cost.sum(0) / 6, under]),
            "prospect": torch.stack([2 * prospect, sooner, winning]),
            "seat": torch.cat([is_first.expand_as(lead), counts[3:], bonus.expand_as(lead)])[
                :, None
            ],
        }
        if "card_menu" in seen:
            progress = by_seat("menu_progress")
            unserved = (progress[2:] == 0).float() * ruleset.cooperative
            on_menu = seen["card_menu"][: 2 * SPACES, :players].gather(
                1, order.expand(2 * SPACES, -1, -1)
            )
            needed, needed_under = (on_menu * unserved).chunk(2)
            pairs["menus"] = torch.stack([on_menu[:SPACES], needed, needed.sum(1, True) - needed])
            seats["menu"] = torch.cat(
                [3 * progress[:2], 3 * progress[2:].clamp(max=0.34), needed_under.sum(0, True)]
            )
            if ruleset.cooperative:
                short, others = (
                    5 * seen["medals"][:, None].expand(-1, players, -1),
                    unserved.sum(1, True) - unserved,
                )
                left = (5 - organics).sum(1, True).expand_as(lead) / 5
                seats["team"] = torch.cat([short / 3, short.clamp(-0.5, 1), unserved, others, left])
        if "predator" in seen:
            pairs["webbed"] = (seen["webbed"][:, None] * is_first)[None]
            seats["predator"] = torch.cat([seen["predator"], 1 - seen["cap"]])[:, None]
        if "powers" in seen:
            pairs["digs"] = (powers[4] * under)[None]
        if "last_round_turns" in seen:
            begun = counts.new_ones(()) * (organics.amax(1, True) > 4.5)
            seats["last"] = torch.cat(
                [torch.ones_like(lead), begun.expand_as(lead), (organics > 4.5).float()]
            )
        if players != 3:
            seats["players"] = hand.new_tensor([players == 2, max(players - 3, 0) / 2])[
                :, None, None
            ]

        deck = seen["deck"][:, None]
        scores = 5 * by_seat("score") - 0.5 * organics
        furthest = counts[3:].amax(1, True).expand_as(lead)
        seats |= {
            "cards": _largest(self.pair(pairs, SPACES, players, len(first))).relu(),
            "hand": torch.cat(
                [hand / 3 - 0.8, hand.clamp(max=2) / 2 - 0.5, hand * scarcity[:, None] / 3 - 0.6]
            ),
            "race": torch.cat(
                [
                    counts,
                    1.5 * scores,
                    lead,
                    (3 * lead).clamp(-1, 1),
                    (P * lead).clamp(-1, 1) / 2,
                    furthest,
                ]
            ),
            "place": torch.cat(
                [is_first, (numbers == 1)[None], (numbers == players - 1)[None], numbers[None] / 2]
            ),
            "moment": torch.cat(
                [
                    to_draw.expand_as(lead),
                    bonus.expand_as(lead),
                    to_draw * is_first,
                    bonus * is_first,
                ]
            ),
            "prospects": torch.stack([prospect.sum(0), near[1].sum(0)]),
            "table": torch.cat([deck - 0.5, torch.ones_like(deck[:1])]),
        }
        return self.judged(seats, places)


def _largest(units: Tensor) -> Tensor:
    """This is `units.amax(1)`, whose gradient takes longer."""
    if not units.requires_grad:
        return units.amax(1)
    pooled = torch.nn.functional.max_pool2d(units.flatten(2)[None].permute(0, 3, 1, 2), (1, SPACES))
    return pooled.squeeze((0, 3)).T.view(len(units), *units.shape[2:])
