"""An algorithm that costs nothing, for the tests of the harness."""

import numpy as np
import torch

import agents
import train


class First(agents.Bot):
    reads_events = False

    def act_batch(self, views):
        return views.action_masks.argmax(1)


class Clock(train.Learner):
    """It plays at random. Its one bias is the number of steps that it has played."""

    class Settings(train.Settings):
        defaults = {"num_envs": 16, "eval_games": 2}  # noqa: RUF012
        n_steps: int = 4
        buffer: int = 1
        rate: float = 0.0

    at_step = staticmethod(lambda learner: None)

    @classmethod
    def make_network(cls, config):
        return torch.nn.Linear(1, 1).requires_grad_(False)

    @classmethod
    def make_bot(cls, config, network):
        return First()

    def learn_round(self):
        now = self.games.look()
        for _ in range(self.config.n_steps):
            now = self.games.step(
                (self.rng.random(now.action_mask.shape) + now.action_mask).argmax(1)
            )
            self.steps += self.games.size
        self.network.bias.fill_(self.steps)
        self.at_step(self)
        return {"undefined": np.nan}

    def state_dict(self):
        return {"buffer": np.zeros(self.config.buffer, np.uint8)}

    def load_state_dict(self, state):
        pass
