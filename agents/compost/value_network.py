"""The network that values a position at compost."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.bots.bargaining import Bargaining
from agents.compost import value_features
from agents.compost.value_features import HISTORY, PAIR, PAIR_VARIANTS, SEAT, SEAT_VARIANTS
from agents.nn.lookahead.values import Block, Layers, SeatValues, ValueNetwork
from compost_env.rules.state import SPACES, Phase
from tabletop.fields import as_vectors
from tabletop.jit import Array
from tabletop.log import REFEREE
from tabletop.ruleset import Ruleset

VARIANT_SIZES = {
    1: (PAIR_VARIANTS["unsupplied"].start, SEAT_VARIANTS["empty"].start),
    2: (PAIR_VARIANTS.size, SEAT_VARIANTS.size),
}
"""Each version of the features has so many for the variants: of a pair, and of a seat."""


class CompostValues(SeatValues):
    """Each pair of a seat and a top card is read alike, and a seat keeps each unit's largest."""

    history_size = HISTORY.size
    predicts_points = True

    def __init__(self, width: int, version: int = 2) -> None:
        units, (pair_variants, seat_variants) = 3 * width // 8, VARIANT_SIZES[version]
        super().__init__(width, units + SEAT.size, seat_variants)
        self.pair, self.version = Block(units, PAIR.size, pair_variants), version

    def in_version(self, version: Any) -> ValueNetwork:
        if version == 1:
            return CompostValues(len(self.seat.weight), version)
        return super().in_version(version)

    def layers(
        self, ruleset: Ruleset, states: Array, seats: Array, face_up: bool = False
    ) -> Layers:
        largest_cap = round(1 / ruleset.setup.resource_unit)
        scale = float(value_features.USUAL_CAP if self.version == 1 else largest_cap)
        observers = np.full(len(seats), REFEREE) if face_up else seats
        of_seats, of_pairs = value_features.features(
            ruleset.setups, states, seats, observers, scale
        )
        cards = _largest(self.pair(*map(self.tensor, of_pairs))).relu()
        return self.of_seats([cards, *map(self.tensor, of_seats)])

    def points(self, ruleset: Ruleset, states: Array, seats: Array) -> Array:
        points = np.empty((len(states), ruleset.num_players), np.float32)
        value_features.score_features(states, ruleset.setups, seats, points)
        return points

    def is_trading(self, states: Array) -> Array:
        phases, decides = states["phase"], (states["chance"] == 0) & (states["playing"] > 0)
        return decides & (phases >= Phase.TRADE.value) & (phases <= Phase.ANSWER_OFFER.value)

    def history_features(self, ruleset: Ruleset, states: Array, partners: Array) -> Tensor:
        sums, recalled = np.zeros(len(states), HISTORY.dtype), Bargaining.of(ruleset).offer_history
        value_features.history_features(states, partners, recalled, sums)
        return self.tensor(as_vectors(sums))


def _largest(units: Tensor) -> Tensor:
    """The same as `units.amax(2)`, whose gradient takes longer."""
    if not units.requires_grad:
        return units.amax(2)
    pooled = torch.nn.functional.max_pool2d(units.permute(0, 3, 1, 2), (1, SPACES))
    return pooled.squeeze(3).mT
