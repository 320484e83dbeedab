"""The network that values a position at compost."""

from typing import Any

import torch
from torch import Tensor

from agents.compost import value_inputs
from agents.compost.value_inputs import Inputs
from agents.nn.values import Block, Judgement, SeatValues, ValueNetwork
from compost_env.rules.history import OFFER_FIELDS
from compost_env.rules.state import RESOURCES, SPACES, Phase
from tabletop.ruleset import Ruleset


class CompostValues(SeatValues):
    """Each pair of a seat and a top card is read alike, and a seat keeps each unit's largest."""

    conduct_size = 4 * (1 + RESOURCES)

    def __init__(self, width: int, version: int = 2) -> None:
        units = 3 * width // 8
        pair_variants, seat_variants = value_inputs.variants_of(version)
        super().__init__(width, {"cards": units} | value_inputs.SEAT_INPUTS, seat_variants)
        self.pair, self.version = Block(units, value_inputs.PAIR_INPUTS, pair_variants), version

    def in_version(self, version: Any) -> ValueNetwork:
        if version == 1:
            return CompostValues(len(self.seat.weight), version)
        return super().in_version(version)

    def fields_for(self, ruleset: Ruleset) -> tuple[str, ...]:
        return value_inputs.fields_for(ruleset, self.version)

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
        gained = 2 * (past["get"] - past["give"]) * (made - asked)
        amounts = torch.cat([torch.ones_like(made) / 2, gained], 2)
        kinds = made, asked * taken, asked * refused, made * refused
        return torch.cat([(amounts * kind).sum(1) for kind in kinds], 1)

    def forward(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Judgement:
        inputs = Inputs(seen, ruleset, self.version)
        pairs = self.pair(inputs.of_pairs(), SPACES, *inputs.places.shape)
        cards = {"cards": _largest(pairs).relu()}
        return self.judged(inputs.of_variants() | cards | inputs.of_seats(), inputs.places)


def _largest(units: Tensor) -> Tensor:
    """The same as `units.amax(1)`, whose gradient takes longer."""
    if not units.requires_grad:
        return units.amax(1)
    pooled = torch.nn.functional.max_pool2d(units.flatten(2)[None].permute(0, 3, 1, 2), (1, SPACES))
    return pooled.squeeze((0, 3)).T.view(len(units), *units.shape[2:])
