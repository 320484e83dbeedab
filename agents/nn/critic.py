"""The critic of afterstates: a small network with the same weights for every seat."""

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn.afterstates import AfterstateBuffer, Afterstates
from agents.nn.values import Appraisal
from tabletop.jit import Array

ITEM_WIDTH, SEAT_WIDTH, NARROW = 32, 64, 32


class Critic(nn.Module):
    def __init__(self, inputs: Afterstates | Appraisal, cooperative: bool) -> None:
        super().__init__()
        self.cooperative, self.features_version = cooperative, inputs.version
        self.item = nn.Linear(inputs.item_fields.size, ITEM_WIDTH, bias=False)
        self.seat = nn.Linear(inputs.seat_fields.size, SEAT_WIDTH)
        self.pooled = nn.Linear(ITEM_WIDTH, SEAT_WIDTH, bias=False)
        self.own = nn.Linear(SEAT_WIDTH, NARROW)
        self.table = nn.Linear(SEAT_WIDTH, NARROW + 1)
        self.strength = nn.Linear(NARROW, 1)

    def forward(self, seats: Tensor, items: Tensor) -> Tensor:
        """Return each seat's value, (N, players). `items` is (items, N, players, features)."""
        (count, players), in_play = seats.shape[:2], seats[..., 0]
        items = torch.bmm(items.flatten(1, 2), self.item.weight.T.expand(len(items), -1, -1))
        best, summed = items.relu_().chunk(2, 2)
        pooled = torch.cat([best.amax(0), summed.sum(0)], 1)
        seats = self.seat(seats.flatten(0, 1)).addmm_(pooled, self.pooled.weight.T).relu_()
        share = in_play / in_play.sum(1, keepdim=True).clamp(min=1)
        table = self.table((seats.view(count, players, -1) * share[..., None]).sum(1))
        judged = (self.own(seats).view(count, players, -1) + table[:, None, 1:]).relu_()
        strength = (judged @ self.strength.weight[0]) + self.strength.bias
        if self.cooperative:
            return strength.sum(1, keepdim=True).tanh().expand(-1, players)
        nobody = table[:, :1] - 3  # the bank wins, or the game is cut off
        wins = torch.cat([strength + (in_play - 1) * 30, nobody], 1).t().softmax(0)[:players].t()
        return (players * wins - 1) / (players - 1)

    @torch.inference_mode()
    def of(self, *features: Array) -> Array:
        device = self.strength.weight.device
        return self(*(torch.from_numpy(each).to(device) for each in features)).cpu().numpy()

    def values_in(self, buffer: AfterstateBuffer) -> Array:
        """Return every seat's value of each listed afterstate. A paid seat has its reward."""
        listed, *features = buffer.filled()
        values = self.of(*features)
        paid = listed["rewards"][:, : values.shape[1]]
        return np.where(np.isnan(paid), values, paid)
