"""The networks that value a position. TD learning, PPO's optional critic and luck all use these."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from tabletop.errors import InputError, shown
from tabletop.jit import Array
from tabletop.ruleset import Ruleset

ABSENT = -30.0
"""A seat that cannot win has this logit."""


class Values(NamedTuple):
    """What a network makes of N positions. Seats are counted from the observer."""

    logits: Tensor
    """(N, players + 1): that each seat wins, and last that nobody does."""
    predicted_points: Tensor
    """(N, players): the points that each seat will soon gain."""
    embeddings: Tensor
    """(N, players, units): each seat's last hidden layer."""


class Layers(NamedTuple):
    """The activations of a `SeatValues`, each (N, players, size)."""

    hidden: Tensor
    embeddings: Tensor
    nobody: Tensor
    """(N, 1, 1): the logit that nobody wins."""
    in_play: Tensor | None


class ValueNetwork(nn.Module):
    units = 0
    history_size = 0
    predicts_points = False
    version = 1
    """The version of its features. Stored weights depend on them, so a released one stays."""

    def in_version(self, version: Any) -> "ValueNetwork":
        """Return a new network like this one, for weights that read another version."""
        problem = f"the weights read version {shown(version)} of the features"
        raise InputError(f"{problem}, and this Huerta has version {self.version}")

    def forward(
        self, ruleset: Ruleset, states: Array, seats: Array, face_up: bool = False
    ) -> Values:
        """Value each state as one of its seats sees it, or with every secret `face_up`."""
        raise NotImplementedError

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()).device)

    def points(self, ruleset: Ruleset, states: Array, seats: Array) -> Array:
        """Return (N, players): each seat's points so far, if it `predicts_points`."""
        return np.zeros((len(states), ruleset.num_players), np.float32)

    def is_trading(self, states: Array) -> Array:
        """Tell which positions it values as if no more were traded. It is not fitted to those."""
        return np.zeros(len(states), np.bool_)

    def history_features(self, ruleset: Ruleset, states: Array, partners: Array) -> Tensor:
        """Sum up, as (N, `history_size`), how these seats have dealt in `offer_history`."""
        return self.tensor(np.zeros((len(states), 0), np.float32))


class Block(nn.Module):
    """A linear layer whose last inputs are those of the variants, which a table may lack.

    Their weights start at 0, so an agent ignores a variant that it never met.
    """

    def __init__(self, outputs: int, usual: int, variants: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, usual + variants) * usual**-0.5)
        self.weight.data[:, usual:] = 0

    def forward(self, *groups: Tensor) -> Tensor:
        """The groups are the inputs, side by side. An earlier version ignores the last ones."""
        inputs, weight = torch.cat(groups, -1) if len(groups) > 1 else groups[0], self.weight
        if (size := inputs.shape[-1]) > weight.shape[1]:
            return linear(inputs[..., : weight.shape[1]], weight)
        return linear(inputs, weight.narrow(1, 0, size))


class SeatValues(ValueNetwork):
    """One set of weights reads every seat, and each seat's strength is its logit."""

    def __init__(self, width: int, usual: int, variants: int) -> None:
        super().__init__()
        self.units = width // 2
        self.seat = Block(width, usual, variants)
        self.own = nn.Parameter(torch.randn(self.units, width) * (2 / width) ** 0.5)
        self.table = nn.Parameter(torch.randn(self.units + 1, width) * 0.3 * width**-0.5)
        self.head = nn.Parameter(torch.randn(2, self.units) * 0.03)

    def tensor(self, array: Array) -> Tensor:
        tensor, weights = torch.from_numpy(array), self.own
        return tensor if weights.is_cpu else tensor.to(weights.device)

    def layers(
        self, ruleset: Ruleset, states: Array, seats: Array, face_up: bool = False
    ) -> Layers:
        """A game computes its features here, and passes them to `of_seats`."""
        raise NotImplementedError

    def of_seats(self, groups: list[Tensor], in_play: Tensor | None = None) -> Layers:
        """Each group of features is (N, players, size), and `in_play` is (N, players, 1)."""
        hidden = self.seat(*groups).relu_()
        if in_play is None:
            table = linear(hidden.sum(1, keepdim=True), self.table).div_(hidden.shape[1])
        else:
            mean = (hidden * in_play).sum(1, True) / in_play.sum(1, True).clamp(min=1)
            table = linear(mean, self.table)
        nobody, shared = table.split_with_sizes([1, self.units], 2)
        return Layers(hidden, linear(hidden, self.own).add_(shared).relu_(), nobody, in_play)

    def forward(
        self, ruleset: Ruleset, states: Array, seats: Array, face_up: bool = False
    ) -> Values:
        _, embeddings, nobody, in_play = self.layers(ruleset, states, seats, face_up)
        strength, points = linear(embeddings, self.head).unbind(2)
        if in_play is not None:
            strength = strength + ABSENT * (1 - in_play[..., 0])
        return Values(torch.cat([strength, nobody[:, 0]], 1), points, embeddings)
