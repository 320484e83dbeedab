"""A recurrent network, a reward and a loss with parameters, for a stored run."""

from torch import nn

import train


class Net(nn.Module):
    memory_size = 2

    def __init__(self, spec):
        super().__init__()
        self.gru, self.heads = nn.GRUCell(spec.observation_size, 2), nn.Linear(2, 120)

    def forward(self, observations, memory):
        out = self.heads(memory := self.gru(observations, memory))
        return out[:, 1:], out[:, 0], memory


def reward(step):
    return step.rewards + 0.1 * step.next_observations[:, 54]


class Loss(train.AuxiliaryLoss):
    def __init__(self, spec):
        super().__init__()
        self.head = nn.Linear(2, 1)

    def forward(self, batch):
        return (self.head(batch.memory)[:, 0] - batch.returns).square().mean()
