"""The `standardised` network, and the base of `structured`. Both predict for every seat."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from agents.nn.policies.frozen.inputs import InputLayer
from agents.nn.policies.perceptron import layer
from agents.nn.spec import Spec
from tabletop.state import MAX_SEATS

VALUE, POINTS = range(2)
"""A seat's two predictions: its final reward, and the points that it will soon gain."""


class AllSeatsNetwork(nn.Module):
    """It counts seats from the observer."""

    shape: Any

    def predict(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits (N, A) and the predictions (N, MAX_SEATS, 2)."""
        raise NotImplementedError

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, predictions = self.predict(observations)
        return logits, predictions[:, 0, VALUE]


class StandardisedMlp(AllSeatsNetwork):
    """A perceptron that suits any game."""

    def __init__(self, spec: Spec, width: int, depth: int = 3) -> None:
        super().__init__()
        self.first = InputLayer(np.arange(spec.observation_size)[:, None], width)
        self.hidden = nn.ModuleList(layer(width, width) for _ in range(depth - 1))
        self.action_net = layer(width, spec.num_actions, 0.01)
        self.value_net = layer(width, 2 * MAX_SEATS, 0.1)

    def encode(self, observations: Tensor) -> Tensor:
        hidden = self.first(observations).squeeze(1).T.relu()
        for each in self.hidden:
            hidden = each(hidden).relu_()
        return hidden

    def predict(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.encode(observations)
        return self.action_net(hidden), self.value_net(hidden).view(-1, MAX_SEATS, 2)
