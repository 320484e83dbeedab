"""PPO's default network at Farming Dice. Its entities are the farmers, each with a pile and a crop.

Stored weights depend on which inputs it reads where, so a change needs a new class beside this.
"""

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn.policies.entities import EntityNetwork, Outputs, Reader, head
from agents.nn.spec import Spec
from farming_env import actions
from farming_env.state import BANK, CROPS, PILES
from tabletop.jit import Array

DIE, SOURCE, TARGET, HANDED_OVER = ROLES = range(4)
"""The parts that a farmer's die, pile or crop can have in an action."""


class FarmingNetwork(EntityNetwork):
    """An action's logit sums a term for each farmer who has a part in it, and one of its own."""

    parts: Tensor

    def __init__(self, spec: Spec, width: int) -> None:
        super().__init__(width)
        every = np.arange(spec.observation_size)
        columns = spec.observation_fields.unpack(every)
        by_farmer = [each for each in columns.values() if each.shape == (CROPS,)]
        piles = columns["piles"]
        # A farmer's crop in their own pile, the bank's and the observer's, and the reverse.
        holdings = piles.diagonal(), piles[BANK], piles[0], piles[:CROPS, 0]
        farmers = np.column_stack([*by_farmer, columns["pile_size"][:CROPS], *holdings])
        none_is_rare = np.zeros(len(every), np.bool_)
        self.table = Reader(every, none_is_rare, width)
        self.farmer = Reader(farmers, none_is_rare, self.entity_width)
        self.place = nn.Parameter(torch.zeros(CROPS, self.entity_width))

        self.register_buffer("parts", torch.tensor(_parts()).float(), persistent=False)
        self.pointer = head(self.entity_width, len(ROLES))
        self.actions = head(width, actions.NUM_ACTIONS)

    def outputs(self, observations: Tensor, usual_only: bool = False) -> Outputs:
        first_layer = self.farmer(observations, usual_only) + self.place
        table, farmers = self.encode(self.table(observations, usual_only), first_layer)
        logits = self.actions(table) + self.pointer(farmers).flatten(1) @ self.parts
        return Outputs(logits, self.value(table)[:, 0])


def _parts() -> Array:
    """Return (farmers * roles, actions): 1 where a farmer has that role in that action."""
    parts = np.zeros((CROPS, len(ROLES), actions.NUM_ACTIONS))
    dice, moves = np.arange(1 << CROPS), np.arange(PILES * PILES)
    for farmer in range(CROPS):
        parts[farmer, DIE, actions.CHOOSE_DICE + dice] = dice >> farmer & 1
        parts[farmer, SOURCE, actions.MOVE_CROP + moves] = moves // PILES == farmer
        parts[farmer, TARGET, actions.MOVE_CROP + moves] = moves % PILES == farmer
        parts[farmer, HANDED_OVER, actions.HAND_OVER + farmer] = 1
    return parts.reshape(-1, actions.NUM_ACTIONS)
