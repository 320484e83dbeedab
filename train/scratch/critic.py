"""A centralised critic: the network values every seat at every decision, whoever makes it.

Plain GAE compares a seat's value with that at its own next decision, after the others have moved
and many dice have fallen. Here the very next decision of anybody's serves, which is far less noisy.
"""

import numpy as np
import torch
from torch import Tensor

from agents.envs.batch import Step
from agents.nn.all_seats import POINTS, VALUE, AllSeatsNetwork
from tabletop.jit import Array
from train.config import TrainConfig
from train.hooks import AuxiliaryLoss, Games, Minibatch, Rollout
from train.opponents.mix import Mix

LAMBDA_FALL = 0.6
"""Lambda falls by this share over a run: a better critic's targets need less of the dice."""
POINTS_DISCOUNT = 0.8
"""The points that a seat gains count this much less for each turn that they lie ahead."""
POINTS_WEIGHT = 3.0
"""Their prediction is an auxiliary task, with this many times the weight of the value's."""


class CentralCritic(AuxiliaryLoss):
    """It gives PPO its advantages and returns, and trains the predictions that PPO does not."""

    name = "central_critic"
    informed: Tensor
    """Until a new critic has seen a reward its values are noise, so its advantages are left at 0.
    PPO would scale that noise up, and could learn never to score, after which no reward comes."""

    def __init__(self, games: Mix, network: AllSeatsNetwork, config: TrainConfig) -> None:
        super().__init__()
        self._games, self._config, self._points_in = games, config, network.points
        self.register_buffer("informed", torch.tensor(config.init is not None))
        sizes = [span.stop - span.start for span in games.spans]
        self._players = np.repeat([part.num_players for part in games.parts], sizes)[:, None]
        self._rows, self._places = np.arange(games.size)[:, None], np.arange(games.num_players)

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        self._steps: list[dict[str, Array]] = []

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        mix = self._games
        self._steps.append({"seats": mix.seats(), "unpaid": mix.unpaid(), "turn": mix.turns()})
        return {}

    def after_step(self, games: Games, step: Step) -> None:
        """In a game that has just ended, the points are its last."""
        now, restarted = self._steps[-1], step.terminated | step.truncated
        now |= {"rewards": step.rewards, "paid": step.seat_done}
        now["turned"] = restarted | (self._games.turns() != now["turn"])
        if (points := self._points_in(step.observation)) is not None:
            now["points"] = self._by_seat(points, step.seat)
            ended = np.flatnonzero(restarted)
            last = self._points_in(self._games.last_seen(ended, np.zeros_like(ended)))
            assert last is not None
            now["points"][ended] = last[:, : games.num_players]

    def _by_seat(self, by_place: Array, observers: Array) -> Array:
        """Reorder (N, seats, ...) from counting at the observer to counting at seat 0."""
        return by_place[self._rows, (self._places - observers[:, None]) % self._players]

    def _by_place(self, by_seat: Array, observers: Array) -> Array:
        return by_seat[self._rows, (self._places + observers[:, None]) % self._players]

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        deciders = [*rollout.seats, self._games.seats()]
        pairs = zip(rollout.predictions, deciders, strict=True)
        predictions = np.array([self._by_seat(each.cpu().numpy(), seats) for each, seats in pairs])
        gae_lambda = self._config.gae_lambda * (1 - LAMBDA_FALL * progress)
        targets = self._targets(rollout, predictions, np.float32(gae_lambda))
        self.informed |= any(step["rewards"].any() for step in self._steps)
        rollout.advantages = self._advantages(rollout, predictions[..., VALUE])
        rollout.advantages *= self.informed.item()
        if self._games.ruleset.cooperative and "points" in self._steps[0]:
            rollout.advantages += (1 - progress) * self._team_points(rollout, predictions)
        rollout.returns = targets[:, :, 0, VALUE].copy()

        unpaid = np.array([self._by_place(step["unpaid"], step["seats"]) for step in self._steps])
        unpaid &= self._places < self._players
        points = POINTS_WEIGHT if "points" in self._steps[0] else 0.0
        weights = unpaid[..., None] * np.array([1, points], np.float32)
        weights[:, :, 0, VALUE] = 0  # PPO's own value loss has this one
        rollout.extras |= {"seat_targets": targets, "seat_weights": weights}

    def _targets(self, rollout: Rollout, predictions: Array, gae_lambda: np.float32) -> Array:
        """Return TD(lambda) targets, by place. Lambda and the discounts apply once a turn."""
        discounts = np.array([self._config.gamma, POINTS_DISCOUNT], np.float32)
        targets, target = np.empty_like(predictions[:-1]), predictions[-1]
        for step, now in reversed(list(enumerate(self._steps))):
            following = predictions[step + 1]
            blended = discounts * (following + gae_lambda * (target - following))
            target = np.where(now["turned"][:, None, None], blended, target)
            target[now["paid"]] = 0
            target[..., VALUE] += now["rewards"]
            if (points := self._points_in(rollout.observations[step])) is not None:
                now["gained"] = now["points"] - self._by_seat(points, now["seats"])
                target[..., POINTS] += now["gained"]
            targets[step] = self._by_place(target, now["seats"])
        return targets

    def _advantages(self, rollout: Rollout, values: Array) -> Array:
        """An action's advantage is the change that it makes to its own seat's value.

        A whole offer is judged once it is answered, and the answer from before the offer. Both
        values are then seen from the maker's side, and the critic's errors mostly cancel.
        """
        rewards, paid, turned = (
            np.array([step[key] for step in self._steps]) for key in ("rewards", "paid", "turned")
        )
        discounts = np.where(turned, np.float32(self._config.gamma), np.float32(1))
        before, after = (
            values[:-1].copy(),
            np.where(paid, rewards, discounts[..., None] * values[1:]),
        )
        offered = rollout.actions[:-1] >= self._games.ruleset.num_actions
        steps, games = np.nonzero(
            offered & ~turned[:-1] & (rollout.seats[1:] != rollout.seats[:-1])
        )
        after[steps, games], before[steps + 1, games] = (
            after[steps + 1, games],
            before[steps, games],
        )
        return np.take_along_axis(after - before, rollout.seats[..., None], 2)[..., 0]

    def _team_points(self, rollout: Rollout, predictions: Array) -> Array:
        """Return the change that each action makes to the points that its team can expect.

        A new team loses every game, so its rewards alone would never show it the way.
        """
        changes, seated = np.zeros_like(rollout.rewards), self._places < self._players
        for step, now in enumerate(self._steps):
            discounts = (
                np.where(now["turned"], np.float32(POINTS_DISCOUNT), 1) * ~rollout.restarts[step]
            )
            later = discounts[:, None] * predictions[step + 1, ..., POINTS]
            change = now["gained"] + later - predictions[step, ..., POINTS]
            changes[step] = (change * seated).sum(1)
        return changes

    def forward(self, batch: Minibatch) -> Tensor:
        targets, weights = batch.extras["seat_targets"], batch.extras["seat_weights"]
        errors = batch.predictions[:, : targets.shape[1]] - targets
        batch.metrics["seats_loss"] = loss = (errors.square() * weights).sum() / len(errors)
        return self._config.vf_coef * loss
