"""The critic of afterstates: a small network with the same weights for every seat."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn.afterstates import Afterstates
from tabletop.jit import Array

ITEM_WIDTH, SEAT_WIDTH, NARROW = 32, 64, 32
BATCH_SIZE = 512


class Samples(NamedTuple):
    """These are afterstates that play passed through, with the critic's features of each."""

    rows: Array
    seats: Array
    items: Array
    """The afterstate is the first axis here too: picking along another would copy them all."""
    values: Array


def joined(parts: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


class Critic(nn.Module):
    def __init__(self, afterstates: Afterstates, cooperative: bool) -> None:
        super().__init__()
        self.cooperative = cooperative
        self.item = nn.Linear(afterstates.item_fields.size, ITEM_WIDTH, bias=False)
        self.seat = nn.Linear(afterstates.seat_fields.size, SEAT_WIDTH)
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


def update_critic(
    critic: Critic,
    optimizer: torch.optim.Optimizer,
    targets: list[Samples],
    rng: np.random.Generator,
) -> float:
    """Take one pass of regression, with every table size in each minibatch. Return its loss."""
    device = critic.strength.weight.device
    by_players: dict[int, list[Samples]] = {}
    for samples in targets:
        by_players.setdefault(samples.values.shape[1], []).append(samples)
    datasets = [
        [torch.from_numpy(array).to(device) for array in joined(parts)[1:]]
        for parts in by_players.values()
    ]
    count = sum(len(values) for *_, values in datasets)
    steps, total = -(-count // BATCH_SIZE), 0.0
    orders = [np.array_split(rng.permutation(len(each[0])), max(steps, 1)) for each in datasets]
    for step in range(steps):
        errors: list[Tensor] = []
        for dataset, order in zip(datasets, orders, strict=True):
            chosen = torch.from_numpy(order[step]).to(device)
            seats, items, values = (each.index_select(0, chosen) for each in dataset)
            errors.append((critic(seats, items.transpose(0, 1)) - values).square().sum(1))
        loss = torch.cat(errors).sum() * (steps / count)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item() / steps
    return total
