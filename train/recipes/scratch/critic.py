"""The centralised critic's record of a rollout, and its loss. `ppo.py` has its advantages."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from agents.envs.batch import SeatedStep
from agents.nn.all_seats import POINTS, VALUE, AllSeatsNetwork
from agents.user_code.running import fault
from tabletop.jit import Array
from tabletop.state import MAX_SEATS
from train.opponents.mix import Mix
from train.recipes.config import TrainConfig
from train.recipes.hooks import AuxiliaryLoss, Games, Minibatch, Rollout

POINTS_WEIGHT = 3.0
"""Predicting the coming points is an auxiliary task, with this many times the value's weight."""


class SeatSteps(NamedTuple):
    """The T steps of a rollout in N games, for every seat, counted from seat 0."""

    predictions: Array
    """(T + 1, N, players, 2): each seat's value, and the points that it will soon gain."""
    gains: Array
    """(T, N, players, 2): the reward and the points that the step gave it."""
    paid: Array
    """(T, N, players): its game ended at this step."""
    turned: Array
    """(T, N): the step ended a turn."""


class CentralCritic(AuxiliaryLoss):
    """It records every seat's values, and trains the predictions that PPO's own loss does not."""

    name = "central_critic"
    informed: Tensor
    """Until a new critic has seen a reward its values are noise, so its advantages are left at 0.
    PPO would scale that noise up, and could learn never to score, after which no reward comes."""

    def __init__(self, games: Mix, network: nn.Module, config: TrainConfig) -> None:
        super().__init__()
        self._games, self._config, self._network = games, config, [network]  # it is no part of this
        self._points_in = network.points if isinstance(network, AllSeatsNetwork) else lambda _: None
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

    def after_step(self, games: Games, step: SeatedStep) -> None:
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

    @property
    def seated(self) -> Array:
        """(N, players): a smaller table of a mix lacks some seats."""
        return self._places < self._players

    def steps_of(self, rollout: Rollout) -> SeatSteps:
        if not rollout.predictions[0].numel():
            shape = f"(N, {MAX_SEATS}), one for each seat,"
            raise fault(
                self._network[0], f"must return values of shape {shape} for --central-critic"
            )
        pairs = zip(rollout.predictions, [*rollout.seats, self._games.seats()], strict=True)
        predictions = np.array([self._by_seat(each.cpu().numpy(), seats) for each, seats in pairs])
        gains = np.zeros_like(predictions[:-1])
        for step, now in enumerate(self._steps):
            gains[step, ..., VALUE] = now["rewards"]
            if (points := self._points_in(rollout.observations[step])) is not None:
                gains[step, ..., POINTS] = now["points"] - self._by_seat(points, now["seats"])
        self.informed |= bool(gains[..., VALUE].any())
        paid, turned = (np.array([now[key] for now in self._steps]) for key in ("paid", "turned"))
        return SeatSteps(predictions, gains, paid, turned)

    @property
    def knows_points(self) -> bool:
        return "points" in self._steps[0]

    def set_targets(self, rollout: Rollout, by_seat: Array) -> None:
        """The network counts seats from the one that decides, whose target is PPO's return."""
        targets = np.array([*map(self._by_place, by_seat, rollout.seats)])
        rollout.returns = targets[:, :, 0, VALUE].copy()
        unpaid = np.array([self._by_place(now["unpaid"], now["seats"]) for now in self._steps])
        both = np.array([1, POINTS_WEIGHT * self.knows_points], np.float32)
        weights = (unpaid & self.seated)[..., None] * both
        weights[:, :, 0, VALUE] = 0  # PPO's own value loss has this one
        rollout.extras |= {"seat_targets": targets, "seat_weights": weights}

    def forward(self, batch: Minibatch) -> Tensor:
        targets, weights = batch.extras["seat_targets"], batch.extras["seat_weights"]
        errors = batch.predictions[:, : targets.shape[1]] - targets
        batch.metrics["seats_loss"] = loss = (errors.square() * weights).sum() / len(errors)
        return self._config.vf_coef * loss
