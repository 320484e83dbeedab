"""The network that values a position at Farming Dice."""

import numpy as np

from agents.farming.value_features import PAIR, SEAT, features
from agents.nn.lookahead.values import Block, Layers, SeatValues
from tabletop.fields import as_vectors
from tabletop.jit import Array
from tabletop.ruleset import Ruleset


class FarmingValues(SeatValues):
    """Each farmer's holding of each crop is read alike, and summed for its holder and its owner."""

    def __init__(self, width: int) -> None:
        units, usual = width // 4, SEAT["last_standing"].start
        super().__init__(width, 2 * units + usual, SEAT.size - usual)
        self.pair = Block(units, PAIR.size, 0)

    def layers(
        self, ruleset: Ruleset, states: Array, seats: Array, face_up: bool = False
    ) -> Layers:
        shape = len(states), ruleset.num_players
        of_seats, of_pairs = np.zeros(shape, SEAT.dtype), np.zeros((*shape, shape[1]), PAIR.dtype)
        features(states, ruleset.setups, seats, of_seats, of_pairs)
        own = self.tensor(as_vectors(of_seats))
        units = self.pair(self.tensor(as_vectors(of_pairs))).relu()  # zeros where none is held
        held_by_others = units.sum(1) - units.diagonal(dim1=1, dim2=2).mT
        in_play = own[..., SEAT["constant"]]
        return self.of_seats([units.sum(2), held_by_others, own], in_play)
