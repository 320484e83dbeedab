"""sb3-contrib's MaskablePPO, with quicker inner loops and a warm start by imitation.

It keeps the stock policy, buffer and parameter names. What it replaces is the Python round the
arithmetic: distribution objects, per-game infos, mask stacking and buffer reallocation.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from agents.bot import Bot
from agents.network import Network, Shape, sample
from agents.sb3_env import SeatVecEnv
from agents.seating import ask
from tabletop.jit import Array
from tabletop.rng import derive_seed
from train.config import TrainConfig
from train.league import LEAGUE, League
from train.stock import policy_arguments, share_layers

# A good team wins gold in almost every game, so its advantages are mostly noise. Scaled up to full
# size they undo its play, and a team that always loses has no signal to recover by.
TEAM_SPREAD = 0.3
"""The least that a team's advantages are divided by."""
TEAM_IMITATION = 0.1
"""The weight below which a team's imitation does not fade."""


class Minibatch(NamedTuple):
    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    advice: Tensor
    """The teacher's actions."""


class FastPPO(MaskablePPO):
    def __init__(
        self, env: SeatVecEnv, config: TrainConfig, teacher: Bot | None, device: torch.device
    ) -> None:
        # A run that is shorter than one rollout gets a shorter rollout.
        n_steps = max(min(config.n_steps, config.total_timesteps // env.num_envs), 2)
        shape = Shape.parse({"kind": config.network, "width": config.width})
        super().__init__(
            "MlpPolicy",
            env,
            learning_rate=config.learning_rate,
            n_steps=n_steps,
            batch_size=config.batch_size,
            n_epochs=config.n_epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.ent_coef,
            vf_coef=config.vf_coef,
            max_grad_norm=config.max_grad_norm,
            policy_kwargs=policy_arguments(config.env, shape)
            | {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            device=device,
        )
        self.config, self.games, self.teacher = config, env.games, teacher
        self.rng = np.random.default_rng(derive_seed(config.seed, "learner"))
        torch.manual_seed(derive_seed(config.seed, "weights"))
        self.network = Network(config.env, shape)
        share_layers(self.network, self.policy)
        in_league = config.opponents == LEAGUE and not env.games.ruleset.cooperative
        self.league = League(self.games, self.network) if in_league else None
        self._masks = np.zeros((n_steps, env.num_envs, env.games.ruleset.num_actions), np.bool_)
        self._advice = np.zeros((n_steps, env.num_envs), np.int64)
        self.losses: dict[str, float] = {}
        if teacher is not None and teacher.reads_events:
            self.games.pool.keep_events()

    def run(self, callback: BaseCallback) -> None:
        """Learn up to the configured steps: from the start, or from a checkpoint's games."""
        if self.num_timesteps:
            self._last_obs = self.games.observe(self.games.pool.all_rows)
            self._last_episode_starts = np.zeros(self.n_envs, np.bool_)
        left = self.config.total_timesteps - self.num_timesteps
        self.learn(left, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]

    @property
    def progress(self) -> float:
        return min(self.num_timesteps / self.config.total_timesteps, 1.0)

    @property
    def imitation(self) -> float:
        """The weight of the teacher's advice: from 1 at the start, down to 0 or a team's floor."""
        if self.teacher is None:
            return 0.0
        fading = max(1 - self.progress / self.config.warm_start, 0.0) ** 2
        return max(fading, TEAM_IMITATION * self.games.ruleset.cooperative)

    def _forward(self, observations: Array, masks: Array) -> tuple[Tensor, Tensor]:
        with torch.inference_mode():
            inputs = (torch.from_numpy(array).to(self.device) for array in (observations, masks))
            return self.network(*inputs)

    def collect_rollouts(self, env: Any, callback: Any, *_: Any, **__: Any) -> bool:
        games, buffer = self.games, self.rollout_buffer
        pool, rows = games.pool, games.pool.all_rows
        self._imitation, rewards, opponents = self.imitation, [], []
        if not callback.on_step():  # once a rollout, where a checkpoint can be made
            return False
        for step in range(self.n_steps):
            pool.observe(rows, pool.states["seat"].copy(), out=buffer.observations[step])
            self._masks[step] = pool.masks(rows)
            rated, values = self._forward(buffer.observations[step], self._masks[step])
            drawn = sample(rated, self.rng)
            if self.teacher is not None and self._imitation:
                self._advice[step] = ask(self.teacher, pool, rows)
            buffer.actions[step, :, 0] = chosen = drawn.cpu().numpy().copy()
            buffer.log_probs[step] = rated.gather(1, drawn[:, None])[:, 0].cpu().numpy()
            buffer.values[step] = values.cpu().numpy()
            buffer.episode_starts[step] = self._last_episode_starts
            # A cut-off pays 0 by the rules, so nothing is bootstrapped past the end of a game.
            ended = games.step(chosen)
            rewards.append(games.rewards(ended))
            opponents.append(games.opponent_in(ended))
            buffer.rewards[step] = 0.0
            buffer.rewards[step, ended] = rewards[-1]
            games.deal(ended)
            self._last_episode_starts = dones = np.zeros(len(rows), np.bool_)
            dones[ended] = True
            self.num_timesteps += len(rows)
        values = self._forward(games.observe(rows), pool.masks(rows))[1]
        buffer.compute_returns_and_advantage(values.clone(), dones)
        self.episode_rewards = np.concatenate(rewards)
        if self.league:
            self.league.learn_from(np.concatenate(opponents), self.episode_rewards, self.progress)
        return True

    def _minibatches(self) -> Iterator[Minibatch]:
        buffer = self.rollout_buffer
        advantages = buffer.advantages - buffer.advantages.mean()
        spread = max(buffer.advantages.std(), TEAM_SPREAD * self.games.ruleset.cooperative)
        advantages /= spread + 1e-8
        arrays = (
            *(buffer.observations, self._masks, buffer.actions.astype(np.int64), buffer.log_probs),
            *(advantages, buffer.returns, self._advice[..., None]),
        )
        flat = [torch.from_numpy(array).flatten(0, 1).to(self.device) for array in arrays]
        count = len(flat[0])
        for _ in range(self.n_epochs):
            order = torch.from_numpy(self.rng.permutation(count)).to(self.device)
            # Even parts, so that no last minibatch is tiny.
            for chosen in order.tensor_split(max(round(count / self.config.batch_size), 1)):
                yield Minibatch(*(tensor.index_select(0, chosen) for tensor in flat))

    def train(self) -> None:
        config, optimizer = self.config, self.policy.optimizer
        left = max(1 - self.progress, 0.02)
        for group in optimizer.param_groups:
            group["lr"] = config.learning_rate * left
        parameters, totals, updates = list(self.network.parameters()), torch.zeros(5), 0
        for batch in self._minibatches():
            rated, values = self.network(batch.observations, batch.masks)
            change = rated.gather(1, batch.actions)[:, 0] - batch.log_probs
            ratio = change.exp()
            clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
            policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean()
            value_loss = (values - batch.returns).square().mean()
            entropy = -(rated.softmax(1) * rated).sum() / len(rated)
            loss = policy_loss + config.vf_coef * value_loss - config.ent_coef * left * entropy
            imitation_loss = torch.zeros_like(loss)
            if self._imitation:
                imitation_loss = -rated.gather(1, batch.advice).mean()
                loss = loss + self._imitation * imitation_loss
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, config.max_grad_norm, foreach=True)
            optimizer.step()
            divergence = (ratio - 1 - change).mean()
            losses = policy_loss, value_loss, entropy, imitation_loss, divergence
            totals, updates = totals + torch.stack(losses).detach().cpu(), updates + 1
        self._n_updates += self.n_epochs
        names = "policy_loss", "value_loss", "entropy", "imitation_loss", "approx_kl"
        self.losses = dict(zip(names, (totals / updates).tolist(), strict=True))
