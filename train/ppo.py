"""Proximal policy optimisation (Schulman et al., 2017), with action masks, for turn-based games.

    python train/ppo.py --env compost        # the same as: huerta train --env compost

This file is the whole algorithm, in order: the rollout, the advantages, the clipped loss, the
update. All else, such as imitation or a user's reward, is a `Hook` that it calls.
A copy of this file runs as it stands, with your edits. docs/training.md has the equations.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from agents.envs.batch import SeatedStep
from agents.nn.all_seats import POINTS, VALUE
from agents.nn.network import Output, memory_size, run_network, sample
from agents.nn.soap import Soap
from tabletop.jit import Array
from train.opponents.mix import Mix
from train.recipes.assembly import RecipeLearner
from train.recipes.config import TrainConfig
from train.recipes.hooks import NO_STEP, AuxiliaryLoss, Hook, Minibatch, Rollout, annealed
from train.recipes.scratch.critic import SeatSteps

TEAM_SPREAD = 0.3
"""A team's advantages are divided by at least this much. A good team wins gold in almost every
game, so its advantages are mostly noise, which would undo its play if scaled up to full size."""

LAMBDA_FALL = 0.6
"""A central critic's lambda falls by this share over a run: a better one needs less of the dice."""
POINTS_DISCOUNT = 0.8
"""The points that a seat gains count this much less for each turn that they lie ahead."""

Tensors = dict[str, Tensor]
Parts = Iterator[tuple[Tensors, Output]]


class PPO(RecipeLearner):
    """One network learns from every seat that `games` gives it."""

    def __init__(
        self,
        config: TrainConfig,
        games: Mix,
        network: nn.Module,
        hooks: Sequence[Hook] = (),
        device: torch.device | str = "cpu",
    ) -> None:
        super().__init__(config, games, network)
        self.hooks, self.device = hooks, torch.device(device)
        self.losses = [hook.to(device) for hook in hooks if isinstance(hook, AuxiliaryLoss)]
        learners = nn.ModuleList(
            [network.to(device), *(each for each in self.losses if not each.optimizer)]
        )
        self.parameters = list(learners.parameters())
        self.optimizer = Soap(self.parameters)
        if config.optimizer == "adam":
            self.optimizer = torch.optim.Adam(self.parameters, eps=1e-5, fused=True)
        # Each seat of each game has its own memory. A feed-forward network's has no width.
        shape = games.size, games.num_players, memory_size(network)
        self.memories = torch.zeros(shape, device=device)

    def learn_round(self) -> dict[str, float]:
        rollout = self.collect_rollout()
        advantages = self.estimate_advantages(rollout)
        return rollout.metrics | self.update(rollout, advantages)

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
        if self.central_critic:
            self.set_central_advantages(rollout)
        for hook in self.hooks:
            hook.after_rollout(rollout, self.progress)
        return rollout

    @torch.no_grad()
    def decide(self, now: SeatedStep) -> tuple[Output, Tensor]:
        observations, masks, seats = self.tensors(now.observation, now.action_mask, now.seat)
        return self.forward(observations, masks, seats, self.memories)

    @staticmethod
    def link_decisions(rollout: Rollout, step: int, seats: Array) -> None:
        """Make this step the successor of each deciding seat's previous decision, if it has one."""
        previous = rollout.open_steps[rollout.games, rollout.trajectory_of[seats]]
        known = previous != NO_STEP
        rollout.next_steps[previous[known], rollout.games[known]] = step

    @staticmethod
    def pay_decisions(rollout: Rollout, now: SeatedStep) -> None:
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

    # 2a. The advantages of a run with no central critic, such as the guided recipe's: GAE.

    def estimate_advantages(self, rollout: Rollout) -> Array:
        """Apply generalised advantage estimation (Schulman et al., 2016) along each trajectory.

        A game that is cut off pays 0 by the rules, so nothing is bootstrapped past any ending. In
        self-play, a rollout can end before a seat's last decision has a successor or a reward. That
        decision's advantage is 0, and its value bootstraps the ones before it.
        """
        if rollout.advantages is not None:  # the central critic has set them (2b), or a hook has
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

    # 2b. The advantages of the scratch recipe, in place of GAE. Its centralised critic values every
    # seat at every decision. GAE waits for a seat's own next decision, after many dice have fallen.
    # Here the very next decision of anybody's serves, which is far less noisy.

    def set_central_advantages(self, rollout: Rollout) -> None:
        critic = self.central_critic
        assert critic is not None
        steps = critic.steps_of(rollout)
        rollout.advantages = self.value_changes(rollout, steps) * critic.informed.item()
        if self.games.ruleset.cooperative and critic.knows_points:
            # A new team loses every game, so its rewards alone would never show it the way.
            changes = (self.point_changes(rollout, steps) * critic.seated).sum(2)
            rollout.advantages += (1 - self.progress) * changes
        critic.set_targets(rollout, self.td_targets(steps))

    def value_changes(self, rollout: Rollout, steps: SeatSteps) -> Array:
        """An action's advantage is the change that it makes to its own seat's value.

        A whole offer is judged once it is answered, and the answer from before the offer. Both
        values are then seen from the maker's side, and the critic's errors mostly cancel.
        """
        values, seats = steps.predictions[..., VALUE], rollout.seats
        discounts = np.where(steps.turned, np.float32(self.config.gamma), np.float32(1))
        before = values[:-1].copy()
        after = np.where(steps.paid, steps.gains[..., VALUE], discounts[..., None] * values[1:])
        offered = rollout.actions[:-1] >= self.games.ruleset.num_actions
        at, games = np.nonzero(offered & ~steps.turned[:-1] & (seats[1:] != seats[:-1]))
        after[at, games], before[at + 1, games] = after[at + 1, games], before[at, games]
        return np.take_along_axis(after - before, seats[..., None], 2)[..., 0]

    def point_changes(self, rollout: Rollout, steps: SeatSteps) -> Array:
        """Return the change that each action makes to the points that each seat can expect."""
        points = steps.predictions[..., POINTS]
        discounts = np.where(steps.turned, np.float32(POINTS_DISCOUNT), 1) * ~rollout.restarts
        return steps.gains[..., POINTS] + discounts[..., None] * points[1:] - points[:-1]

    def td_targets(self, steps: SeatSteps) -> Array:
        """Return every seat's TD(lambda) targets. Lambda and the discounts apply once a turn."""
        td_lambda = np.float32(self.config.gae_lambda * (1 - LAMBDA_FALL * self.progress))
        discounts = np.array([self.config.gamma, POINTS_DISCOUNT], np.float32)
        targets, target = np.empty_like(steps.gains), steps.predictions[-1]
        for step in reversed(range(len(targets))):
            following = steps.predictions[step + 1]
            blended = discounts * (following + td_lambda * (target - following))
            target = np.where(steps.turned[step, :, None, None], blended, target)
            target[steps.paid[step]] = 0
            targets[step] = target = target + steps.gains[step]
        return targets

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
