"""Proximal policy optimisation (Schulman et al., 2017), from the observation alone.

    python train/ppo.py --env compost        # the same as: huerta train --env compost

This file has the rollout, the advantages, the loss and the update, in that order, for a CPU or a
GPU. The rollout's buffer is in ppo_setup/rollout.py. Anything beyond PPO, such as the default run's
auxiliary loss, is a hook. A copy of this file runs as it stands, with your edits.
docs/training.md has the equations.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from train.parts import NO_STEP, Minibatch, Output, PpoLearner, Soap, annealed, memory_size, sample

if TYPE_CHECKING:
    from train.opponents.mix import Mix
    from train.ppo_setup.rollout import Rollout
    from train.ppo_setup.settings import PpoSettings


class PPO(PpoLearner):
    """One network learns from every seat that `games` gives it."""

    def __init__(self, config: PpoSettings, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        if config.optimizer == "adam":
            self.optimizer = torch.optim.Adam(self.parameters, eps=1e-5, fused=True)
        else:
            self.optimizer = Soap(self.parameters, largest_side=1024)
        self.ent_coef = torch.tensor(config.ent_coef, device=self.device)
        self.rows = torch.arange(games.size, device=self.device)
        # Each seat of each game has its own memory. A feed-forward network's has no width.
        shape = games.size, games.num_players, memory_size(network)
        self.memories = torch.zeros(shape, device=self.device)

    def learn_round(self) -> dict[str, float]:
        rollout = self.collect_rollout()
        advantages, returns = self.estimate_advantages(rollout)
        return self.update(advantages, returns) | self.hooks.after_update(self.rng)

    def forward(
        self, memories: Tensor, observations: Tensor, masks: Tensor, seats: Tensor
    ) -> tuple[Output, Tensor]:
        """Run the network for one seat of each game. Return all seats' memories afterwards too."""
        own = self.rows[: len(seats)], seats
        output = self.policy(observations, masks, memories[own])
        return output, memories.index_put(own, output.memory)

    @staticmethod
    def forget(memories: Tensor, restarted: Tensor) -> Tensor:
        """Zero every seat's memory in the games that were just dealt."""
        return torch.where(restarted[:, None, None], 0.0, memories)

    # 1. The rollout. Every game takes one decision at each step, by whichever of the learner's
    # seats is to act. A seat's trajectory is its own decisions, with the others' moves in between
    # as part of the environment. The seats of a team share their reward, and so one trajectory.

    def collect_rollout(self) -> Rollout:
        self.network.eval()
        self.rollout.first_memories = self.memories
        self.hooks.before_rollout(self.rollout, self.progress)
        self.play()
        self.steps += self.rollout.actions.numel()
        self.hooks.after_rollout(self.rollout, self.progress)
        return self.rollout

    @torch.no_grad()
    def play(self) -> None:
        rollout, now = self.rollout, self.envs.look()
        for step in range(len(rollout.actions)):
            decision = now.observation, now.action_mask, now.seat
            rollout.observations[step], rollout.masks[step], rollout.seats[step] = decision
            output, self.memories = self.forward(self.memories, *decision)
            rollout.probs = output.log_probs.softmax(1)
            actions = sample(rollout.probs)
            rollout.actions[step], rollout.values[step] = actions, output.values
            rollout.log_probs[step] = output.log_probs.gather(1, actions[:, None])[:, 0]

            now = self.envs.step(actions)
            rollout.payments[step], rollout.paid[step] = now.rewards, now.seat_done
            rollout.restarts[step] = now.terminated | now.truncated
            self.memories = self.forget(self.memories, rollout.restarts[step])

        # The values of the decisions that now wait bootstrap the rollout.
        output, _ = self.forward(self.memories, now.observation, now.action_mask, now.seat)
        rollout.values[-1], rollout.seats[-1] = output.values, now.seat
        rollout.link_decisions()

    # 2. The advantages, and the targets of the value.

    def estimate_advantages(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """A hook may have set either already."""
        advantages, returns = rollout.advantages, rollout.returns
        if advantages is None:
            advantages = self.gae(rollout, self.config.gae_lambda)
        if returns is None:
            returns = rollout.values[:-1] + self.gae(rollout, self.config.value_lambda)
        return advantages, returns

    def gae(self, rollout: Rollout, gae_lambda: float) -> Tensor:
        """Apply generalised advantage estimation (Schulman et al., 2016) along each trajectory.

        A game that is cut off pays 0 by the rules, so nothing is bootstrapped past any ending. In
        self-play, a rollout can end before a seat's last decision has a successor or a reward. That
        decision's advantage is 0, and its value bootstraps the ones before it.
        """
        gamma, values = self.config.gamma, rollout.values
        going_on = rollout.next_steps != NO_STEP
        next_values = values[rollout.next_steps, self.rows] * going_on
        deltas = (rollout.rewards + gamma * next_values - values[:-1]) * (going_on | rollout.dones)
        decays = gamma * gae_lambda * going_on
        advantages = torch.zeros_like(values)
        for step in reversed(range(len(deltas))):
            later = advantages[rollout.next_steps[step], self.rows]
            advantages[step] = deltas[step] + decays[step] * later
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
        loss = policy_loss + config.vf_coef * value_loss - self.ent_coef * entropy
        for auxiliary in self.losses:
            loss = loss + auxiliary(batch)
        return loss

    # 4. The update: a few passes of minibatch gradient descent over the rollout.

    def update(self, advantages: Tensor, returns: Tensor) -> dict[str, float]:
        """Return the mean of each term of the loss."""
        config, history = self.config, defaultdict(list)
        self.network.train()
        self.set_learning_rate(config.learning_rate * annealed(self.progress))
        self.ent_coef.fill_(config.ent_coef * annealed(self.progress, config.ent_floor))
        spread = advantages.std(correction=0).clamp(min=config.min_advantage_std)
        advantages = ((advantages - advantages.mean()) / (spread + 1e-8)).flatten()
        returns = returns.flatten()

        for _ in range(config.n_epochs):
            for picked in self.shuffled_minibatches():
                gradients, metrics = self.gradients(picked, advantages[picked], returns[picked])
                for parameter, gradient in zip(self.trained, gradients, strict=True):
                    parameter.grad = gradient
                norm = nn.utils.clip_grad_norm_(self.trained, config.max_grad_norm)
                self.check_finite(metrics["loss"], norm)
                self.optimizer.step()
                for name, term in metrics.items():
                    history[name].append(term.clone())

        self.network.eval()
        return {name: torch.stack(terms).float().mean().item() for name, terms in history.items()}

    def shuffled_minibatches(self) -> tuple[Tensor, ...]:
        """Return the numbers of each minibatch's decisions, among the T * N of the rollout.

        A feed-forward network takes decisions in any order, and a recurrent one takes whole games.
        """
        length, size = self.rollout.actions.shape
        count = max(round(length * size / self.config.batch_size), 1)
        if not memory_size(self.network):
            return torch.randperm(length * size, device=self.device).tensor_split(count)
        numbers = torch.arange(length * size, device=self.device).view(length, size)
        return numbers[:, torch.randperm(size)].tensor_split(min(count, size), dim=1)

    def gradients(
        self, picked: Tensor, advantages: Tensor, returns: Tensor
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Return the gradient of one minibatch's loss, and the terms of that loss.

        A parameter that the loss does not use has None.
        """
        batch = self.minibatch(picked, advantages, returns)
        batch.metrics["loss"] = loss = self.loss(batch)
        raw = torch.autograd.grad(loss, self.trained, allow_unused=True)
        # Autograd's results may share memory, and clipping changes them in place.
        gradients = [each if each is None else each.contiguous().clone() for each in raw]
        return gradients, {name: term.detach() for name, term in batch.metrics.items()}

    def minibatch(self, picked: Tensor, advantages: Tensor, returns: Tensor) -> Minibatch:
        """Run the network on some decisions again, now with gradients."""
        data = self.rollout.decisions(picked.flatten())
        if memory_size(self.network):
            output = self.replay(games=picked[0])
        else:
            output = self.policy(data["observations"], data["masks"])
        data |= {"advantages": advantages.flatten(), "returns": returns.flatten()}
        return Minibatch.of(data, output, self.network, self.games.spec, self.progress)

    def replay(self, games: Tensor) -> Output:
        """Take a recurrent network through some games' steps, to backpropagate through time."""
        rollout, outputs = self.rollout, []
        memories = rollout.first_memories[games]
        for step in range(len(rollout.actions)):
            at = step, games
            decision = rollout.observations[at], rollout.masks[at], rollout.seats[at]
            output, memories = self.forward(memories, *decision)
            memories = self.forget(memories, rollout.restarts[at])
            outputs.append(output)
        return Output(*map(torch.cat, zip(*outputs, strict=True)))


if __name__ == "__main__":
    from huerta.commands.train import main

    sys.exit(main(PPO))
