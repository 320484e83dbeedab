"""Masked PQN (Gallici et al., 2024): Q(lambda) on many games at once, with no replay buffer.

huerta train --algorithm examples/pqn.py:PQN --env compost --seeds 5 --out runs/pqn
huerta bench runs/pqn:algorithm=examples/pqn.py:PQN --env compost
"""

from typing import ClassVar

import numpy as np
import torch
from torch import nn

import agents
import train


class Greedy(agents.ScoringBot):
    def __init__(self, spec: agents.Spec, network: nn.Module) -> None:
        super().__init__(spec)
        self.network = network

    @torch.no_grad()
    def scores(self, observations: np.ndarray) -> np.ndarray:
        device = next(self.network.parameters()).device
        return self.network(torch.from_numpy(observations).to(device)).cpu().numpy()


class PQN(train.Learner):
    class Settings(train.Settings):
        defaults: ClassVar = {"opponents": "self", "num_envs": 256, "total_timesteps": 2_000_000}
        width: int = 128
        """units in a hidden layer"""
        n_steps: int = 32
        """steps of each game in a round"""
        minibatches: int = 16
        """gradient steps in a round"""
        learning_rate: float = 0.001
        """at the start; it falls in a straight line"""
        q_lambda: float = 0.8
        """the lambda of the Q(lambda) targets"""
        exploration: float = 0.2
        """the share of the run over which epsilon falls from 1 to 0.05"""

    @classmethod
    def make_network(cls, config: Settings) -> nn.Module:
        """Layer normalisation is what lets PQN do without a target network."""
        spec, width = config.spec(), config.width
        first = nn.Linear(spec.observation_size, width), nn.LayerNorm(width), nn.ReLU()
        second = nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU()
        return nn.Sequential(*first, *second, nn.Linear(width, spec.num_actions))

    @classmethod
    def make_bot(cls, config: Settings, network: nn.Module) -> agents.Bot:
        return Greedy(config.spec(), network)

    def __init__(self, config: Settings, games, network: nn.Module) -> None:
        super().__init__(config, games, network)
        self.optimizer = torch.optim.RAdam(network.parameters())
        self.greedy = Greedy(games.spec, network)

    def state_dict(self) -> dict:
        return {"optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state: dict) -> None:
        self.optimizer.load_state_dict(state["optimizer"])

    def learn_round(self) -> dict[str, float]:
        config, games, rng = self.config, self.games, self.rng
        epsilon = max(1 - self.progress / config.exploration, 0.05)
        self.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - self.progress)

        # 1. Play epsilon-greedily. At each step, one of the learner's seats decides in each game.
        now, played = games.look(), []
        for _ in range(config.n_steps):
            q_values = np.where(now.action_mask, self.greedy.scores(now.observation), -np.inf)
            at_random = (rng.random(q_values.shape) + now.action_mask).argmax(1)
            actions = np.where(rng.random(games.size) < epsilon, at_random, q_values.argmax(1))
            before, now = now, games.step(actions)
            played.append((before, actions, q_values.max(1), now))
            self.steps += games.size

        # 2. Each seat's Q(lambda) targets run back along its own decisions. A seat may be paid on
        # anybody's turn. Its last decision of the round has no target, and only bootstraps.
        rows, ahead, samples = np.arange(games.size), np.full(now.rewards.shape, np.nan), []
        for before, actions, best, after in reversed(played):
            ahead = np.where(after.seat_done, after.rewards, ahead)
            known = ~np.isnan(targets := ahead[rows, before.seat])
            samples.append((before.observation[known], actions[known], targets[known]))
            ahead[rows, before.seat] = best + config.q_lambda * np.where(known, targets - best, 0)

        # 3. Regress the Q-values of the actions that were played on their targets.
        columns = (np.concatenate(each) for each in zip(*samples, strict=True))
        observations, actions, targets = (torch.from_numpy(a).to(self.device) for a in columns)
        for batch in np.array_split(rng.permutation(len(actions)), config.minibatches):
            chosen = self.network(observations[batch]).gather(1, actions[batch, None])[:, 0]
            loss = nn.functional.mse_loss(chosen, targets[batch].float())
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return {"td_loss": loss.item(), "epsilon": epsilon}
