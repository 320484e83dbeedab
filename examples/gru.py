"""A GRU with its own reward and auxiliary loss, for compost. docs/guide/network.md runs it."""

import torch
from torch import Tensor, nn

import agents
import train


class Net(nn.Module):
    memory_size = 64  # each seat of each game has its own, which is zero at the deal

    def __init__(self, spec: agents.Spec) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(spec.observation_size, 128), nn.ReLU())
        self.gru = nn.GRUCell(128, self.memory_size)
        self.heads = nn.Linear(128 + self.memory_size, spec.num_actions + 1)
        self.predictor = nn.Linear(self.memory_size, spec.observation_size)

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        encoded = self.encoder(observations)
        memory = self.gru(encoded, memory)
        out = self.heads(torch.cat([encoded, memory], dim=1))
        return out[:, 1:], out[:, 0], memory  # logits, values and the new memory


def reward(step: train.Transitions) -> Tensor:
    """Pay the game's reward, and a little for each change in the seat's own lead."""
    lead = step.spec.observation_fields["lead"].start
    return step.rewards + 0.2 * (step.next_observations - step.observations)[:, lead]


def loss(batch: train.Minibatch) -> Tensor:
    """Ask the memory to predict what the seat will see at its next decision."""
    predicted = batch.network.predictor(batch.memory)
    return nn.functional.mse_loss(predicted, batch.next_observations)
