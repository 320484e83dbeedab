"""Fits the critic of afterstates to its TD(lambda) targets."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.nn.critic import Critic
from tabletop.jit import Array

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
