"""Behaviour cloning from a Minari dataset, and the clone's win rate among `heuristic`.

huerta collect heuristic --env compost --games 10000 --out datasets
MINARI_DATASETS_PATH=datasets python examples/clone.py compost-heuristic-v0
"""

import argparse

import minari
import numpy as np
import torch
from common import Trained
from torch import nn

import agents

parser = argparse.ArgumentParser(description="Clone the bot that a dataset recorded.")
parser.add_argument("dataset")
parser.add_argument("--epochs", type=int, default=12)
parser.add_argument("--games", type=int, default=20_000, help="among heuristic, at the end")
parser.add_argument("--seed", type=int, default=0)
flags = parser.parse_args()
torch.manual_seed(flags.seed)

# An episode has one more observation and mask than it has actions.
dataset = minari.load_dataset(flags.dataset)
steps = [(e.observations[:-1], e.infos["action_mask"][:-1] > 0, e.actions) for e in dataset]
observations, masks, actions = (
    torch.from_numpy(np.concatenate(x)) for x in zip(*steps, strict=True)
)
mean, deviation = observations.mean(0), observations.std(0) + 0.02
layers = nn.Sequential(
    *(nn.Linear(len(mean), 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()),
    nn.Linear(256, masks.shape[1]),
)


def logits(batch):
    return layers((batch - mean) / deviation)


optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=0.3)
updates = flags.epochs * -(-len(actions) // 512)
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=updates)
for epoch in range(flags.epochs):
    for rows in torch.randperm(len(actions)).split(512):
        legal = logits(observations[rows]).masked_fill(~masks[rows], -1e9)
        loss = nn.functional.cross_entropy(legal, actions[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    print(f"epoch {epoch + 1}: loss {loss.item():.3f}")

about = dataset.storage.metadata["huerta"]
spec = agents.spec(about["game"], **about["options"])
result = agents.arena.evaluate(
    Trained(spec, logits), about["game"], "heuristic", flags.games, flags.seed, **about["options"]
)
low, high = result["win_rate_ci"]
print(f"Among heuristic it wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}).")
