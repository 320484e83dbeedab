"""The trunk of each game's default policy: one small network reads every like thing, or *entity*.

It reads only the observation. A game says which inputs describe each entity, and which entity
each action acts on.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from tabletop.jit import Array
from tabletop.ruleset import Ruleset

INPUT_SCALE = 3.0
"""Most of an observation is far smaller than 1."""


class Reader(nn.Module):
    """A linear layer over some columns of the observation, or over each row of such columns.

    The `rare` ones are 0 at the usual tables, where they can be skipped. Their weights start at 0,
    so an agent ignores a variant that it has never met.
    """

    usual_columns: Tensor
    rare_columns: Tensor

    def __init__(self, columns: Array, is_rare: Array, width: int) -> None:
        super().__init__()
        rare = is_rare[columns].reshape(-1, columns.shape[-1]).all(0)
        for name, picked in ("usual_columns", ~rare), ("rare_columns", rare):
            self.register_buffer(name, torch.tensor(columns[..., picked]), persistent=False)
        self.usual = nn.Linear(int(np.sum(~rare)), width)
        self.rare = nn.Parameter(torch.zeros(width, int(rare.sum()))) if rare.any() else None

    def forward(self, observations: Tensor, usual_only: bool) -> Tensor:
        inputs = _picked(observations, self.usual_columns)
        out = linear(inputs, INPUT_SCALE * self.usual.weight, self.usual.bias)
        if usual_only or self.rare is None:
            return out
        return out + linear(_picked(observations, self.rare_columns), INPUT_SCALE * self.rare)


def _picked(observations: Tensor, columns: Tensor) -> Tensor:
    every_row = columns.flatten().expand(observations.shape[0], -1)
    return observations.gather(1, every_row).unflatten(1, columns.shape)


class Encoded(NamedTuple):
    table: Tensor
    """(N, width)."""
    entities: Tensor
    """(N, entities, width / 3): each one in the light of the whole table."""


class Outputs(NamedTuple):
    logits: Tensor
    values: Tensor
    acceptance: Tensor | None = None
    """(N, offers): the logit that each whole offer would be accepted."""


class EntityNetwork(nn.Module):
    shape: Any
    hand: slice | None = None
    """A network that predicts acceptance names the observer's hand, which a trade changes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.entity_width = small = max(width // 3, 4)
        self.table_to_entity, self.entity_hidden = nn.Linear(width, small), nn.Linear(small, small)
        self.pool = nn.Linear(2 * small, width)
        self.residual = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(True), nn.Linear(width, width)
        )
        nn.init.zeros_(self.residual.get_parameter("3.weight"))
        self.norm = nn.LayerNorm(width)
        self.key, self.query = nn.Linear(small, small), nn.Linear(width, small)
        self.value = head(width, 1)

    def encode(self, table: Tensor, entities: Tensor) -> Encoded:
        """Go on from the first linear layers of the table, and of each entity."""
        table = table.relu()
        entities = (entities + self.table_to_entity(table)[:, None]).relu_()
        entities = self.entity_hidden(entities).relu()
        hidden = table + self.pool(torch.cat([entities.mean(1), entities.amax(1)], 1))
        hidden = self.norm(hidden + self.residual(hidden))
        return Encoded(hidden, (self.key(entities) + self.query(hidden)[:, None]).relu_())

    def is_usual(self, ruleset: Ruleset) -> bool:
        """Tell whether the rare inputs are all 0 under these rules."""
        return False

    def outputs(self, observations: Tensor, usual_only: bool = False) -> Outputs:
        raise NotImplementedError

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.outputs(observations)[:2]


class AtUsualTables(nn.Module):
    """The same network, with the work on its rare inputs left out."""

    def __init__(self, network: EntityNetwork) -> None:
        super().__init__()
        self.network = network

    def outputs(self, observations: Tensor) -> Outputs:
        return self.network.outputs(observations, usual_only=True)


def head(inputs: int, outputs: int) -> nn.Linear:
    """An output layer starts near 0, so that a new policy is nearly uniform."""
    layer = nn.Linear(inputs, outputs)
    layer.weight.data *= 0.01
    nn.init.zeros_(layer.bias)
    return layer
