"""The networks of a TD agent: a critic, and a small one that foresees the answers to offers."""

from typing import Any

import torch
from torch import Tensor, nn

from agents.nn.spec import Spec
from agents.nn.tastes import Tastes
from agents.nn.values import Critic
from agents.user_code.importing import Plugin


class Answers(nn.Module):
    """Gives the logit that an offer is accepted, from what it changes for its two sides.

    It starts from the belief that the partner judges as the agent does, and learns what to add.
    """

    MARGIN, TEMPERATURE = 0.004, 0.002

    def __init__(self, units: int, conduct: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3 * units + 4 + conduct, 48), nn.ReLU(), nn.Linear(48, 1)
        )
        for parameter in self.layers[-1].parameters():
            nn.init.zeros_(parameter)

    def inputs(self, chances: Tensor, gains: Tensor, units: Tensor, changes: Tensor) -> Tensor:
        """Each argument has the maker and then the partner on its second last axis."""
        return torch.cat([gains * 50, chances, units[:, 1], 4 * changes.flatten(0, 1)]).T

    def belief(self, inputs: Tensor) -> Tensor:
        return ((inputs[:, 1] / 50 - self.MARGIN) / self.TEMPERATURE).clamp(-4, 4)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.belief(inputs) + 3 * self.layers(inputs)[:, 0]


class Agent(Critic):
    def __init__(
        self, spec: Spec, network: str | Plugin, width: int, tastes: Tastes, version: Any = None
    ) -> None:
        super().__init__(spec, network, width, version)
        self.tastes, self.offer_history = tastes, spec.bargaining.offer_history
        conduct = self.values.conduct_size if self.offer_history else 0
        self.answers = Answers(self.values.units, conduct)
