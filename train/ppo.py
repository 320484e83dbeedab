"""Proximal policy optimisation (Schulman et al., 2017), which learns to trade from nothing.

    python train/ppo.py --env compost        # the same as: huerta train --env compost

This file is the whole algorithm, in order: the rollout, the advantages, the clipped loss, the
update, and the two models that the policy reads. All else, such as a teacher or a user's reward, is
a `Hook` that it calls. A copy of this file runs as it stands, with your edits. docs/training.md has
the equations.
"""

import copy
import math
import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from train.parts import (
    MASKED,
    NO_STEP,
    Actor,
    Array,
    CriticTrainer,
    Foresight,
    Gains,
    Minibatch,
    Mix,
    Output,
    PpoLearner,
    PpoSettings,
    Proposals,
    Rollout,
    Schedule,
    SeatedStep,
    Soap,
    Views,
    annealed,
    derive_seed,
    memory_size,
    proposals_in,
    run_network,
    sample,
    side_by_side,
)

TEAM_SPREAD = 0.3
"""A team's GAE advantages are divided by at least this much. A good team wins gold in almost every
game, so they are mostly noise, which would undo its play if scaled up to full size."""
CRITIC_WAVE = 1400
"""The critic plays up to so many games at a table, and then learns from them."""
ANSWERS_BATCH = 512
TEMPERATURE = 0.005
"""A move that adds this much more to the chance of a win should be e times as likely."""

Tensors = dict[str, Tensor]
Parts = Iterator[tuple[Tensors, Output]]


class PPO(PpoLearner):
    """One network learns from every seat that `games` gives it."""

    def __init__(self, config: PpoSettings, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        self.actor = network if isinstance(network, Actor) else None
        self.parameters = [
            *(self.actor.policy_parameters() if self.actor else network.parameters()),
            *nn.ModuleList(loss for loss in self.losses if not loss.optimizer).parameters(),
        ]
        self.optimizer = Soap(self.parameters)
        if config.optimizer == "adam":
            self.optimizer = torch.optim.Adam(self.parameters, eps=1e-5, fused=True)
        if self.critic:  # it learns in a copy, so that the policy can read it meanwhile
            schedule = Schedule(learning_rate=config.critic_learning_rate)
            self.critic_trainer = CriticTrainer(copy.deepcopy(self.critic), schedule)
        if self.actor and self.actor.acceptance:
            self.answers_optimizer = Soap(self.actor.acceptance.parameters())
        # Each seat of each game has its own memory. A feed-forward network's has no width.
        shape = games.size, games.num_players, memory_size(network)
        self.memories = torch.zeros(shape, device=self.device)

    def learn_round(self) -> dict[str, float]:
        if not self.critic or not self.config.critic_games:
            return self.learn_policy()
        progress, steps = self.progress, self.steps
        jobs = self.learn_policy, lambda: self.learn_critic(progress, steps)
        of_policy, of_critic = side_by_side(jobs, self.config.threads)
        self.critic.values.load_state_dict(self.critic_trainer.critic.values.state_dict())
        return of_policy | of_critic

    def learn_policy(self) -> dict[str, float]:
        rollout = self.collect_rollout()
        metrics = self.update(rollout, self.estimate_advantages(rollout))
        return rollout.metrics | metrics | self.learn_answers(rollout)

    def views(self) -> list[Views]:
        """Return what the deciding seats know, for each table of the mix."""
        return [part.views() for part in self.games.parts]

    def tensors(self, *arrays: Array) -> list[Tensor]:
        return [torch.from_numpy(array).to(self.device) for array in arrays]

    def forward(
        self, memories: Tensor, inputs: Tensor, masks: Tensor, seats: Tensor
    ) -> tuple[Output, Tensor]:
        """Run the network for one seat of each game. Return all seats' memories afterwards too."""
        own = torch.arange(len(seats), device=self.device), seats
        output = run_network(self.network, inputs, masks, memories[own])
        return output, memories.index_put(own, output.memory)

    @staticmethod
    def forget(memories: Tensor, restarted: Tensor) -> Tensor:
        """Zero every seat's memory in the games that were just dealt."""
        return torch.where(restarted[:, None, None], 0.0, memories)

    # 1. The rollout. Every game takes one decision at each step, by whichever of the learner's
    # seats is to act. A seat's trajectory is its own decisions, with the others' moves in between
    # as part of the environment. The seats of a team share their reward, and so one trajectory.

    @torch.no_grad()
    def collect_rollout(self) -> Rollout:
        games, length = self.games, self.config.rollout_steps
        inputs = self.actor.fields.size if self.actor else None
        rollout = Rollout(length, games, self.memories, inputs)
        self.network.eval()
        self.tell_hooks("before_rollout", rollout, self.progress)
        sights = [Foresight(self.actor, part.ruleset) for part in games.parts] if self.actor else []

        now = games.look()
        rollout.seen[0] = now.observation
        for step in range(length):
            views = self.views() if self.critic else []
            rollout.masks[step], rollout.seats[step] = now.action_mask, now.seat
            for sight, own, span in zip(sights, views, games.spans, strict=False):
                at = step, span
                rollout.inputs[at], rollout.masks[at], rollout.trading[at] = sight(own)
            probs = self.decide(rollout, step)
            if self.critic:
                self.judge(rollout, step, views, probs)
            for hook in self.hooks:
                rollout.add_extras(step, hook.collect(games, rollout.actions[step]))
            self.link_decisions(rollout, step, now.seat)
            rollout.open_steps[rollout.games, rollout.trajectory_of[now.seat]] = step

            turns = games.turns()
            now = games.step(rollout.actions[step], out=rollout.seen[step + 1])
            self.tell_hooks("after_step", games, now)
            self.pay_decisions(rollout, now)
            rollout.restarts[step] = now.terminated | now.truncated
            rollout.turn_ends[step] = rollout.restarts[step] | (games.turns() != turns)
            self.note_answers(rollout, step)
            self.memories = self.forget(self.memories, *self.tensors(rollout.restarts[step]))
            self.steps += games.size

        if not self.critic:  # the values of the decisions that now wait bootstrap the rollout
            waiting = self.tensors(now.observation, now.action_mask, now.seat)
            rollout.values[length] = self.forward(self.memories, *waiting)[0].values.cpu().numpy()
        self.link_decisions(rollout, length, now.seat)
        self.tell_hooks("after_rollout", rollout, self.progress)
        return rollout

    def decide(self, rollout: Rollout, step: int) -> Array:
        """Draw this step's actions, and return the probabilities of all."""
        given = self.tensors(rollout.inputs[step], rollout.masks[step], rollout.seats[step])
        output, self.memories = self.forward(self.memories, *given)
        probs = output.log_probs.softmax(1)  # exp() is slow on masked actions
        actions = sample(probs, self.rng)
        rollout.actions[step] = actions.cpu().numpy()
        rollout.log_probs[step] = output.log_probs.gather(1, actions[:, None])[:, 0].cpu().numpy()
        rollout.values[step] = output.values.cpu().numpy()
        return probs.cpu().numpy()

    def judge(self, rollout: Rollout, step: int, views: list[Views], probs: Array) -> None:
        """Note what each action gains by the critic, and what the policy expected to gain."""
        if macros := self.games.ruleset.macros:
            rollout.awaited[step] = macros.are_offers(rollout.actions[step])
        judge = self.judge_for_actor if self.actor else self.judge_for_observer
        hoped = np.concatenate([judge(rollout, step, *each) for each in enumerate(views)])
        rollout.expected[step] = (probs * hoped).sum(1)

    def judge_for_actor(self, rollout: Rollout, step: int, table: int, views: Views) -> Array:
        """Return what the actor expected of each move, and note what its action gains."""
        assert self.actor
        span = self.games.spans[table]
        seen = self.actor.fields.unpack(rollout.inputs[step, span])
        actions = rollout.actions[step, span]
        chosen = np.arange(len(actions)), actions
        rollout.gains[step, span] = seen["gains"][chosen]
        if "acceptance" not in seen:
            return seen["gains"]
        rollout.accepted[step, span] = seen["acceptance"][chosen]
        if len(rows := np.flatnonzero(rollout.awaited[step, span])):
            gains = np.stack([seen["gains"][chosen], seen["others_gains"][chosen]], 1)
            made = proposals_in(self.actor, views.picked(rows), actions[rows], gains[rows])
            rollout.proposals[table].append((step * self.games.size + span.start + rows, made))
        return seen["gains"] * seen["acceptance"]

    def judge_for_observer(self, rollout: Rollout, step: int, table: int, views: Views) -> Array:
        """An observation network has no model of answers, so it expects nothing of an offer."""
        at, ahead = (step, self.games.spans[table]), Gains(self.critic, views)
        actions, gains = rollout.actions[at], ahead.by_move(self.games.spec.num_actions)
        rollout.gains[at] = gains[np.arange(len(actions)), actions]
        if len(rows := np.flatnonzero(rollout.awaited[at])):
            rollout.gains[at][rows] = ahead.of_offers(self.critic, rows, actions[rows])
            rollout.accepted[at][rows] = 0.0
        rollout.trading[at], rollout.values[at] = ahead.trading, ahead.expected_rewards
        rollout.move_gains[at] = ahead.of_plain_moves()
        return gains

    def note_answers(self, rollout: Rollout, step: int) -> None:
        """A bot answers an offer within the step, and a seat of the learner's at the next one."""
        if not self.critic or (macros := self.games.ruleset.macros) is None:
            return
        if step:
            asked = rollout.awaited[step - 1] & ~rollout.restarts[step - 1]
            rollout.accepted[step - 1, asked] = rollout.actions[step, asked] == macros.accept
            rollout.awaited[step - 1, asked] = False
        answers = np.concatenate([part.answers for part in self.games.parts])
        rollout.accepted[step, answers >= 0] = answers[answers >= 0]
        rollout.awaited[step, answers >= 0] = False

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

    # 2. The advantages: from the critic of afterstates or, with `--critic gae`, the textbook's.

    def estimate_advantages(self, rollout: Rollout) -> Array:
        if rollout.advantages is not None:  # a hook has set them
            return rollout.advantages
        return self.afterstate_advantages(rollout) if self.critic else self.gae(rollout)

    def afterstate_advantages(self, rollout: Rollout) -> Array:
        """Return each action's real gain, plus that of its seat's later trading in the same turn,
        less the gain that the policy expected. No die falls in between, so there is little noise.
        """
        totals = rollout.gains * rollout.accepted
        later = np.zeros((self.games.size, self.games.num_players), np.float32)
        for step in reversed(range(len(totals))):
            own = rollout.games, rollout.seats[step]
            later[rollout.turn_ends[step]] = 0.0
            totals[step] += later[own]
            later[own] = totals[step] * rollout.trading[step]
        return totals - rollout.expected

    def gae(self, rollout: Rollout) -> Array:
        """Apply generalised advantage estimation (Schulman et al., 2016) along each trajectory.

        A game that is cut off pays 0 by the rules, so nothing is bootstrapped past any ending. In
        self-play, a rollout can end before a seat's last decision has a successor or a reward. That
        decision's advantage is 0, and its value bootstraps the ones before it.
        """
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
        if "move_gains" in batch.extras:
            loss = loss + config.gains_coef * self.gains_loss(batch)
        for auxiliary in self.losses:
            loss = loss + auxiliary(batch)
        return loss

    @staticmethod
    def gains_loss(batch: Minibatch) -> Tensor:
        """Teach an observation network the gains of the moves that it did not play, too.

        The loss is the cross-entropy to a softmax of those gains. Offers have no part in it.
        """
        gains = batch.extras["move_gains"]
        unlisted = gains.isnan()
        targets = (gains / TEMPERATURE).masked_fill(unlisted, MASKED).softmax(1) * ~unlisted
        log_probs = batch.log_probs[:, : gains.shape[1]].masked_fill(unlisted, MASKED)
        batch.metrics["gains_loss"] = loss = -(targets * log_probs.log_softmax(1)).sum(1).mean()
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
        """Shuffle the rollout into even parts, and run the network on each with gradients.

        With a critic of afterstates, the network's own value learns to copy the critic's.
        """
        spread, returns = advantages.std(), rollout.values[:-1]
        if not self.critic:
            spread = max(spread, TEAM_SPREAD if self.games.ruleset.cooperative else 0.0)
            returns = returns + advantages
        arrays = rollout.extras | {
            "observations": rollout.observations,
            "masks": rollout.masks,
            "actions": rollout.actions,
            "old_log_probs": rollout.log_probs,
            "advantages": (advantages - advantages.mean()) / (spread + 1e-8),
            "returns": returns if rollout.returns is None else rollout.returns,
        }
        if self.actor:
            arrays["inputs"] = rollout.inputs
        elif self.critic and self.config.gains_coef:
            arrays["move_gains"] = rollout.move_gains
        tensors = dict(zip(arrays, self.tensors(*arrays.values()), strict=True))
        count = max(round(advantages.size / self.config.batch_size), 1)
        split = self.split_by_game if memory_size(self.network) else self.split_by_decision
        for _ in range(self.config.n_epochs):
            for data, output in split(rollout, tensors, count):
                yield Minibatch.of(data, output, self.network, self.games.spec, self.progress)

    def split_by_decision(self, rollout: Rollout, tensors: Tensors, count: int) -> Parts:
        """A feed-forward network takes decisions in any order."""
        flat = {name: each.flatten(0, 1) for name, each in tensors.items()}
        [order] = self.tensors(self.rng.permutation(rollout.actions.size))
        for rows in order.tensor_split(count):
            data = {name: each.index_select(0, rows) for name, each in flat.items()}
            inputs = data.pop("inputs", data["observations"])
            yield data, run_network(self.network, inputs, data["masks"])

    def split_by_game(self, rollout: Rollout, tensors: Tensors, count: int) -> Parts:
        """A recurrent network replays each game's steps in order, to backpropagate through time."""
        [order] = self.tensors(self.rng.permutation(self.games.size))
        seats, restarts = self.tensors(rollout.seats, rollout.restarts)
        for games in order.tensor_split(min(count, len(order))):
            data = {name: each[:, games] for name, each in tensors.items()}
            memories, outputs = rollout.first_memories[games], []
            for step in range(len(seats)):
                inputs = data["observations"][step], data["masks"][step], seats[step, games]
                output, memories = self.forward(memories, *inputs)
                memories = self.forget(memories, restarts[step, games])
                outputs.append(output)
            joined = Output(*map(torch.cat, zip(*outputs, strict=True)))
            yield {name: each.flatten(0, 1) for name, each in data.items()}, joined

    # 5. The critic learns by TD(lambda) from games of its own. It plays every seat there and makes
    # no offers, so those games are quick, and do not depend on how good the policy is yet.

    def learn_critic(self, progress: float, steps: int) -> dict[str, float]:
        config, trainer = self.config, self.critic_trainer
        rng = np.random.default_rng(derive_seed(config.seed, "critic", steps))
        for_each_game = config.critic_games * config.rollout_steps / 100
        waves = math.ceil(for_each_game * config.num_envs / CRITIC_WAVE / len(self.games.parts))
        for _ in range(waves):
            trails = []
            for part, sets in zip(self.games.parts, config.card_sets_by_part(), strict=True):
                draw = int(rng.integers(sets)) if sets else 0
                rules = config.with_drawn_cards(part.ruleset, sets, draw)
                count = math.ceil(for_each_game * len(part) / waves)
                trails.append(trainer.self_play(rules, count, progress, rng))
            metrics = trainer.learn(trails, progress, rng)
        return {f"critic/{name}": value for name, value in metrics.items()}

    # 6. The model of answers learns from how the rollout's offers were answered.

    def learn_answers(self, rollout: Rollout) -> dict[str, float]:
        if not self.actor or not self.actor.acceptance:
            return {}
        batches, answered = [], ~rollout.awaited.ravel()
        for part, made in zip(self.games.parts, rollout.proposals, strict=True):
            if made:
                decisions = np.concatenate([decisions for decisions, _ in made])
                proposals = Proposals.joined([proposals for _, proposals in made])
                order = self.rng.permutation(np.flatnonzero(answered[decisions]))
                for rows in np.array_split(order, len(order) // ANSWERS_BATCH + 1):
                    offers, accepted = self.tensors(rows, rollout.accepted.ravel()[decisions[rows]])
                    batches += [(proposals.at(offers), part.ruleset, accepted)] * (len(rows) > 0)
        if not batches:
            return {}

        rate = self.config.learning_rate * annealed(self.progress)
        self.answers_optimizer.param_groups[0]["lr"], losses = rate, []
        for number in self.rng.permutation(len(batches)):
            proposals, ruleset, accepted = batches[number]
            logits = self.actor.acceptance(proposals, ruleset)
            loss = nn.functional.binary_cross_entropy_with_logits(logits, accepted)
            self.answers_optimizer.zero_grad()
            loss.backward()
            self.answers_optimizer.step()
            losses.append(loss.item())
        share = torch.cat([accepted for *_, accepted in batches]).mean().item()
        return {"answers/loss": float(np.mean(losses)), "answers/accepted": share}


if __name__ == "__main__":
    from huerta.commands.train import main

    sys.exit(main(PPO))
