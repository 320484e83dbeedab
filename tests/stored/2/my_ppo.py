"""Proximal policy optimisation (Schulman et al., 2017), with action masks, for turn-based games.

    python train/ppo.py --env compost        # the same as: huerta train --env compost

This file is the whole algorithm, in order: the rollout, the advantages, the clipped loss, the
update. All else, such as imitation, a user's reward or the league, is a `Hook` that it calls.
A copy of this file runs as it stands, with your edits. docs/training.md has the equations.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from agents.envs.batch import Step
from agents.nn.network import Output, memory_size, run_network, sample
from agents.user_code.running import seeded_globals
from tabletop.jit import Array
from tabletop.rng import derive_seed
from train.config import TrainConfig
from train.hooks import NO_STEP, AuxiliaryLoss, Hook, Minibatch, Rollout, annealed
from train.opponents.mix import Mix
from train.soap import Soap

TEAM_SPREAD = 0.3
"""A team's advantages are divided by at least this much. A good team wins gold in almost every
game, so its advantages are mostly noise, which would undo its play if scaled up to full size."""

Tensors = dict[str, Tensor]
Parts = Iterator[tuple[Tensors, Output]]


class PPO:
    """One network learns from every seat that `games` gives it."""

    def __init__(
        self,
        config: TrainConfig,
        games: Mix,
        network: nn.Module,
        hooks: Sequence[Hook] = (),
        device: torch.device | str = "cpu",
    ) -> None:
        self.config, self.games, self.hooks, self.device = config, games, hooks, device
        self.network = network.to(device)
        self.losses = [hook.to(device) for hook in hooks if isinstance(hook, AuxiliaryLoss)]
        learners = nn.ModuleList([network, *(each for each in self.losses if not each.optimizer)])
        self.parameters = list(learners.parameters())
        self.optimizer: torch.optim.Optimizer = Soap(self.parameters)
        if config.optimizer == "adam":
            self.optimizer = torch.optim.Adam(self.parameters, eps=1e-5, fused=True)
        self.rng = np.random.default_rng(derive_seed(config.seed, "learner"))
        self.steps = 0
        # Each seat of each game has its own memory. A feed-forward network's has no width.
        shape = games.size, games.num_players, memory_size(network)
        self.memories = torch.zeros(shape, device=device)

    @property
    def progress(self) -> float:
        """This is the share of the run that is done, from 0 to 1."""
        return min(self.steps / self.config.total_timesteps, 1.0)

    def learn(self) -> Iterator[dict[str, float]]:
        """Alternate rollouts and updates. After each pair, yield its metrics."""
        while self.progress < 1:
            # Dropout and other global randomness then repeat exactly in a resumed run.
            with seeded_globals(derive_seed(self.config.seed, "globals", self.steps)):
                rollout = self.collect_rollout()
                advantages = self.estimate_advantages(rollout)
                metrics = self.update(rollout, advantages)
            yield rollout.metrics | {f"train/{name}": value for name, value in metrics.items()}

    def forward(
        self, observations: Tensor, masks: Tensor, seats: Tensor, memories: Tensor
    ) -> tuple[Output, Tensor]:
        """Run the network for one seat of each game. Return all seats' memories afterwards too."""
        own = torch.arange(len(seats), device=self.device), seats
        output = run_network(self.network, observations, masks, memories[own], quick=True)
        return output, memories.index_put(own, output.memory)

    def tensors(self, *arrays: Array) -> list[Tensor]:
        return [torch.from_numpy(array).to(self.device) for array in arrays]

    # 1. The rollout. Every game takes one decision at each step, by whichever of the learner's
    # seats is to act. A seat's trajectory is its own decisions, with the others' moves in between
    # as part of the environment. The seats of a team share their reward, and so one trajectory.

    def collect_rollout(self) -> Rollout:
        games, length = self.games, self.config.rollout_steps
        rollout = Rollout(length, games, self.memories)
        self.network.eval()
        for hook in self.hooks:
            hook.before_rollout(rollout, self.progress)

        now = games.look() if self.steps else games.reset()
        rollout.seen[0] = now.observation
        for step in range(length):
            output, self.memories = self.decide(now)
            actions = sample(output.log_probs, self.rng)
            log_probs = output.log_probs.gather(1, actions[:, None])[:, 0]
            rollout.masks[step], rollout.seats[step] = now.action_mask, now.seat
            rollout.actions[step] = actions.cpu().numpy()
            rollout.log_probs[step] = log_probs.cpu().numpy()
            rollout.values[step] = output.values.cpu().numpy()
            rollout.predictions.append(output.predictions)
            for hook in self.hooks:
                rollout.add_extras(step, hook.collect(games, rollout.actions[step]))
            self.link_decisions(rollout, step, now.seat)
            rollout.open_steps[rollout.games, rollout.trajectory_of[now.seat]] = step

            now = games.step(rollout.actions[step], out=rollout.seen[step + 1])
            for hook in self.hooks:
                hook.after_step(games, now)
            self.pay_decisions(rollout, now)
            rollout.restarts[step] = now.terminated | now.truncated
            self.memories = self.forget(self.memories, *self.tensors(rollout.restarts[step]))
            self.steps += games.size

        # The decisions that now wait are not played yet. Their values bootstrap the rollout.
        output, _ = self.decide(now)
        rollout.values[length] = output.values.cpu().numpy()
        rollout.predictions.append(output.predictions)
        self.link_decisions(rollout, length, now.seat)
        for hook in self.hooks:
            hook.after_rollout(rollout, self.progress)
        return rollout

    @torch.no_grad()
    def decide(self, now: Step) -> tuple[Output, Tensor]:
        observations, masks, seats = self.tensors(now.observation, now.action_mask, now.seat)
        return self.forward(observations, masks, seats, self.memories)

    @staticmethod
    def link_decisions(rollout: Rollout, step: int, seats: Array) -> None:
        """Make this step the successor of each deciding seat's previous decision, if it has one."""
        previous = rollout.open_steps[rollout.games, rollout.trajectory_of[seats]]
        known = previous != NO_STEP
        rollout.next_steps[previous[known], rollout.games[known]] = step

    @staticmethod
    def pay_decisions(rollout: Rollout, now: Step) -> None:
        """A seat may be paid on anybody's turn. The reward goes to its own latest decision."""
        games, seats = np.nonzero(now.seat_done)
        trajectories = games, rollout.trajectory_of[seats]
        steps, rewards = rollout.open_steps[trajectories], now.rewards[games, seats]
        known = steps != NO_STEP
        rollout.rewards[steps[known], games[known]] = rewards[known]
        rollout.dones[steps[known], games[known]] = True
        rollout.open_steps[trajectories] = NO_STEP
        rollout.payments.append(rewards)

    @staticmethod
    def forget(memories: Tensor, restarted: Tensor) -> Tensor:
        """Zero every seat's memory in the games that were just dealt."""
        return torch.where(restarted[:, None, None], 0.0, memories)

    # 2. The advantages.

    def estimate_advantages(self, rollout: Rollout) -> Array:
        """Apply generalised advantage estimation (Schulman et al., 2016) along each trajectory.

        A game that is cut off pays 0 by the rules, so nothing is bootstrapped past any ending. In
        self-play, a rollout can end before a seat's last decision has a successor or a reward. That
        decision's advantage is 0, and its value bootstraps the ones before it.
        """
        if rollout.advantages is not None:  # the central critic of the scratch recipe has set them
            return rollout.advantages
        gamma, gae_lambda = self.config.gamma, self.config.gae_lambda
        values, advantages = rollout.values, np.zeros_like(rollout.values)
        for step in reversed(range(len(rollout.rewards))):
            following = rollout.next_steps[step], rollout.games
            going_on = (rollout.next_steps[step] != NO_STEP).astype(np.float32)
            delta = rollout.rewards[step] + gamma * values[following] * going_on - values[step]
            advantage = delta + gamma * gae_lambda * going_on * advantages[following]
            advantages[step] = np.where(rollout.dones[step] | (going_on > 0), advantage, 0.0)
        return advantages[:-1]

    # 3. The loss.

    def loss(self, batch: Minibatch) -> Tensor:
        """Sum the clipped surrogate, the value loss, the entropy bonus and auxiliary losses."""
        config = self.config
        log_ratio = batch.log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
        policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean()
        value_loss = (batch.values - batch.returns).square().mean()
        entropy = -(batch.probs * batch.log_probs).sum() / len(ratio)
        approx_kl = (ratio - 1 - log_ratio).mean()
        batch.metrics.update(
            policy_loss=policy_loss, value_loss=value_loss, entropy=entropy, approx_kl=approx_kl
        )
        ent_coef = config.ent_coef * annealed(self.progress)
        loss = policy_loss + config.vf_coef * value_loss - ent_coef * entropy
        for auxiliary in self.losses:
            loss = loss + auxiliary(batch)
        return loss

    # 4. The update: a few passes of minibatch gradient descent over the rollout.

    def update(self, rollout: Rollout, advantages: Array) -> dict[str, float]:
        """Return the mean of each term of the loss."""
        config, history = self.config, defaultdict(list)
        self.network.train()
        for optimizer in [self.optimizer, *(each.optimizer for each in self.losses)]:
            for group in optimizer.param_groups if optimizer else []:
                group["lr"] = config.learning_rate * annealed(self.progress)

        for batch in self.minibatches(rollout, advantages):
            loss = self.loss(batch)
            self.optimizer.zero_grad()
            loss.backward()
            norm = nn.utils.clip_grad_norm_(self.parameters, config.max_grad_norm)
            if not (loss + norm).isfinite():
                what = "the loss's gradient" if loss.isfinite() else "the loss"
                raise FloatingPointError(f"{what} is NaN or infinite at step {self.steps:,}")
            self.optimizer.step()
            for name, term in batch.metrics.items():
                history[name].append(term.item())

        self.network.eval()
        metrics = {name: float(np.mean(terms)) for name, terms in history.items()}
        for auxiliary in self.losses:
            metrics |= auxiliary.after_update(self.rng)
        return metrics

    def minibatches(self, rollout: Rollout, advantages: Array) -> Iterator[Minibatch]:
        """Shuffle the rollout into even parts, and run the network on each with gradients."""
        spread = max(advantages.std(), TEAM_SPREAD if self.games.ruleset.cooperative else 0.0)
        returns = advantages + rollout.values[:-1] if rollout.returns is None else rollout.returns
        arrays = rollout.extras | {
            "observations": rollout.observations,
            "masks": rollout.masks,
            "actions": rollout.actions,
            "old_log_probs": rollout.log_probs,
            "advantages": (advantages - advantages.mean()) / (spread + 1e-8),
            "returns": returns,
        }
        tensors = dict(zip(arrays, self.tensors(*arrays.values()), strict=True))
        count = max(round(advantages.size / self.config.batch_size), 1)
        split = self.split_by_game if memory_size(self.network) else self.split_by_decision
        for _ in range(self.config.n_epochs):
            for data, output in split(rollout, tensors, count):
                yield Minibatch.of(data, output, self.network, self.games.spec, self.progress)

    def split_by_decision(self, rollout: Rollout, tensors: Tensors, count: int) -> Parts:
        """A feed-forward network takes decisions in any order."""
        flat = [each.flatten(0, 1) for each in tensors.values()]
        if self.config.shuffle:
            [order] = self.tensors(self.rng.permutation(rollout.actions.size))
            parts = (
                [each.index_select(0, rows) for each in flat] for rows in order.tensor_split(count)
            )
        else:  # the decisions of one step are from different games, and so already independent
            cut = [each.tensor_split(count) for each in flat]
            parts = ([each[number] for each in cut] for number in self.rng.permutation(count))
        for part in parts:
            data = dict(zip(tensors, part, strict=True))
            yield data, run_network(self.network, data["observations"], data["masks"], quick=True)

    def split_by_game(self, rollout: Rollout, tensors: Tensors, count: int) -> Parts:
        """A recurrent network replays each game's steps in order, to backpropagate through time."""
        [order] = self.tensors(self.rng.permutation(self.games.size))
        seats, restarts = self.tensors(rollout.seats, rollout.restarts)
        for games in order.tensor_split(min(count, len(order))):
            data = {name: each[:, games] for name, each in tensors.items()}
            memories, outputs = rollout.first_memories[games], []
            for step in range(len(seats)):
                inputs = data["observations"][step], data["masks"][step], seats[step, games]
                output, memories = self.forward(*inputs, memories)
                memories = self.forget(memories, restarts[step, games])
                outputs.append(output)
            joined = Output(*map(torch.cat, zip(*outputs, strict=True)))
            yield {name: each.flatten(0, 1) for name, each in data.items()}, joined


if __name__ == "__main__":
    from huerta.commands.train import main

    sys.exit(main(PPO))
