"""sb3-contrib's MaskablePPO, with quicker inner loops, a lookahead and a warm start.

It keeps the stock policy, buffer and parameter names. What it replaces is the Python round the
arithmetic: distribution objects, per-game infos, mask stacking and buffer reallocation.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from agents.bot import Bot
from agents.games import entry_for
from agents.network import Network, Shape, sample
from agents.seating import ask
from tabletop.aec import unit_box
from tabletop.jit import Array
from tabletop.rng import derive_seed
from train.config import LEAGUE, TrainConfig
from train.critic import Critic
from train.league import League
from train.lookahead import Lookahead, teach
from train.losses import Minibatch, Weights, losses
from train.mix import Mix
from train.stock import policy_arguments, share_layers

# A good team wins gold in almost every game, so its advantages are mostly noise. Scaled up to full
# size they undo its play, and a team that always loses has no signal to recover by.
TEAM_SPREAD = 0.3
"""The least that a team's sampled advantages are divided by."""
TEAM_IMITATION = 0.1
"""Without the lookahead, the weight below which a team's imitation does not fade."""
TEAM_TRUST = 0.05
"""With it, what the teacher's action is worth on trust. It fades to a tenth of this."""


class FastPPO(MaskablePPO):
    def __init__(
        self, games: Mix, config: TrainConfig, teacher: Bot | None, device: torch.device
    ) -> None:
        # A run that is shorter than one rollout gets a shorter rollout.
        n_steps = max(min(config.n_steps, config.total_timesteps // games.size), 2)
        shape, ruleset = Shape.parse({"kind": config.network, "width": config.width}), games.ruleset
        super().__init__(
            "MlpPolicy",
            None,  # type: ignore[arg-type]
            learning_rate=config.learning_rate,
            n_steps=n_steps,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            policy_kwargs=policy_arguments(config.env, shape)
            | {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            device=device,
            _init_setup_model=False,
        )
        self.observation_space = unit_box(ruleset.observation_fields.size)
        self.action_space, self.n_envs = spaces.Discrete(ruleset.num_actions), games.size
        self._setup_model()
        self.config, self.games, self.teacher = config, games, teacher
        self.rng = np.random.default_rng(derive_seed(config.seed, "learner"))
        torch.manual_seed(derive_seed(config.seed, "weights"))
        self.network = Network(config.env, shape)
        share_layers(self.network, self.policy)
        self._foresight = entry_for(config.env).foresight
        self.critic = Critic(self._foresight, ruleset.cooperative).to(device)
        self.critic_optimizer = torch.optim.Adam(self.critic.parameters(), fused=True)
        pools = [part.pool for part in games.parts]
        self._lookaheads = [Lookahead(self._foresight, self.critic, pool) for pool in pools]
        in_league = config.opponents == LEAGUE and not ruleset.cooperative
        self.league = League(games.parts, self.network) if in_league else None
        self._masks = np.zeros((n_steps, games.size, ruleset.num_actions), np.bool_)
        self._worth = np.zeros(self._masks.shape, np.float32)
        self._advice = np.zeros((n_steps, games.size), np.int64)
        self.losses: dict[str, float] = {}
        for pool in pools * (teacher is not None and teacher.reads_events):
            pool.keep_events()

    def run(self, callback: BaseCallback) -> None:
        """Learn up to the configured steps: from the start, or from a checkpoint's games."""
        if not self.num_timesteps:
            self.games.deal()
        callback.init_callback(self)
        callback.on_training_start({}, {})
        while self.progress < 1 and callback.on_step():  # here a checkpoint can be made
            self.collect_rollouts()
            self.train()
        callback.on_training_end()

    @property
    def progress(self) -> float:
        return min(self.num_timesteps / self.config.total_timesteps, 1.0)

    @property
    def imitation(self) -> float:
        """The weight of the teacher's advice: from 1 at the start, down to 0 or a team's floor."""
        if self.teacher is None:
            return 0.0
        fading = max(1 - self.progress / self.config.warm_start, 0.0) ** 2
        adrift = self.games.ruleset.cooperative and not self.config.lookahead
        return max(fading, TEAM_IMITATION * adrift)

    def _forward(self, observations: Array, masks: Array) -> tuple[Tensor, Tensor]:
        self.games.observe(observations, masks)
        with torch.inference_mode():
            inputs = (torch.from_numpy(array).to(self.device) for array in (observations, masks))
            return self.network(*inputs, quick=True)

    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        buffer, self._imitation = self.rollout_buffer, self.imitation
        self._endings: list[tuple[Array, Array]] = []
        dones = np.zeros(self.n_envs, np.bool_)
        for step in range(self.n_steps):
            rated, values = self._forward(buffer.observations[step], self._masks[step])
            drawn = sample(rated, self.rng)
            buffer.actions[step, :, 0] = chosen = drawn.cpu().numpy().copy()
            buffer.log_probs[step] = rated.gather(1, drawn[:, None])[:, 0].cpu().numpy()
            buffer.values[step], buffer.episode_starts[step] = values.cpu().numpy(), dones
            dones[:] = False
            for number, span in enumerate(self.games.spans):
                dones[span][self._play(number, step, chosen[span])] = True
            self.num_timesteps += self.n_envs
        values = self._forward(buffer.observations[0].copy(), self._masks[0].copy())[1]
        buffer.compute_returns_and_advantage(values.clone(), dones)
        opponents, self.episode_rewards = map(np.concatenate, zip(*self._endings, strict=True))
        if self.league:
            self.league.learn_from(opponents, self.episode_rewards, self.progress)
        return True

    def _play(self, number: int, step: int, actions: Array) -> Array:
        """Take a step in one part of the mix. Return its rows that ended."""
        games, span, config = self.games.parts[number], self.games.spans[number], self.config
        if self.teacher is not None and (self._imitation or games.ruleset.cooperative):
            self._advice[step, span] = ask(self.teacher, games.pool, games.pool.all_rows)
        if config.lookahead:
            self._lookaheads[number].rate(actions, self._worth[step, span])
            if self.teacher is not None and games.ruleset.cooperative:
                trust = TEAM_TRUST * max(1 - self.progress, 0.1)
                self._worth[step, span][games.pool.all_rows, self._advice[step, span]] += trust
        rewards = self.rollout_buffer.rewards[step, span]
        rewards[:] = -self._potentials(number)
        # A cut-off pays 0 by the rules, so nothing is bootstrapped past the end of a game.
        ended = games.step(actions)
        reached = np.full(len(rewards), config.gamma) * self._potentials(number)
        reached[ended] = paid = games.rewards(ended)
        rewards += reached
        self._endings.append((games.opponent_in(ended), paid))
        if config.lookahead:
            self._lookaheads[number].note_endings(ended)
        games.deal(ended)
        return ended

    def _potentials(self, number: int) -> Array | float:
        """Shaping pays their differences, which leaves the best policy as it is."""
        if not self.config.shaping:
            return 0.0
        games = self.games.parts[number]
        out = np.empty(len(games.seats))
        self._foresight.potential_rows(games.pool.states, games.ruleset.setups, games.seats, out)
        return self.config.shaping * out

    def _minibatches(self) -> Iterator[Minibatch]:
        buffer = self.rollout_buffer
        advantages = buffer.advantages - buffer.advantages.mean()
        spread = max(buffer.advantages.std(), TEAM_SPREAD * self.games.ruleset.cooperative)
        advantages /= spread + 1e-8
        arrays = (
            *(buffer.observations, self._masks, buffer.actions.astype(np.int64), buffer.log_probs),
            *(advantages, buffer.returns, self._advice[..., None], self._worth),
        )
        flat = [torch.from_numpy(array).flatten(0, 1).to(self.device) for array in arrays]
        count = len(flat[0])
        for _ in range(self.config.n_epochs):
            order = torch.from_numpy(self.rng.permutation(count)).to(self.device)
            # Even parts, so that no last minibatch is tiny.
            for chosen in order.tensor_split(max(round(count / self.config.batch_size), 1)):
                yield Minibatch(*(tensor.index_select(0, chosen) for tensor in flat))

    def train(self) -> None:
        config, optimizer = self.config, self.policy.optimizer
        left = max(1 - self.progress, 0.02)
        for group in (*optimizer.param_groups, *self.critic_optimizer.param_groups):
            group["lr"] = config.learning_rate * left
        parameters, told = list(self.network.parameters()), []
        for batch in self._minibatches():
            rated, values = self.network(batch.observations, batch.masks, quick=True)
            loss, parts = losses(batch, rated, values, config, Weights(left, self._imitation))
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, config.max_grad_norm, foreach=True)
            optimizer.step()
            told.append(torch.stack(list(parts.values())).detach())
        self.losses = dict(zip(parts, torch.stack(told).mean(0).tolist(), strict=True))
        if config.lookahead:
            teaching = self.critic, self.critic_optimizer, self._lookaheads, self.rng
            self.losses["critic_loss"] = teach(*teaching)
