"""The loop of any run: a learner's rounds, with the league between them."""

from collections.abc import Iterator

import numpy as np

from agents.bots.base import Bot
from agents.user_code.running import fault, seeded_globals
from tabletop.errors import InputError, shown
from tabletop.rng import derive_seed
from tabletop.system.devices import device_for
from train.opponents.league import League
from train.opponents.mix import Mix
from train.opponents.settings import LEAGUE
from train.runs.learner import Learner, new_bot, new_network
from train.runs.settings import Settings


class Training:
    def __init__(self, config: Settings, algorithm: type[Learner], resuming: bool = False) -> None:
        """A run that is `resuming` from a checkpoint does not need its starting weights."""
        device_for(config.device)  # an absent device is no fault of the algorithm
        self.config, self.games = config, Mix(config)
        with seeded_globals(derive_seed(config.seed, "weights")):
            self.network = new_network(algorithm, config)
            with algorithm.explaining(config, "__init__"):
                self.learner = algorithm.create(config, self.games, self.network, resuming)
        if getattr(self.learner, "network", None) is not self.network:
            raise fault(algorithm, "must pass its config, games and network to super().__init__")
        self.league = None
        if config.opponents == LEAGUE and not self.games.ruleset.cooperative:
            self.league = League(self.games, self.network, self.learner.league_bot)

    def bot(self) -> Bot:
        return new_bot(type(self.learner), self.config, self.network)

    def rounds(self) -> Iterator[dict[str, float]]:
        """Yield the metrics of each round, until the run's steps are done."""
        learner, rounds = self.learner, self.learner.learn()
        while learner.progress < 1:
            before, self.games.payments = learner.steps, []
            if self.league:
                self.league.before_round()
            with learner.explaining(self.config, "learn_round"):
                own = next(rounds)
            own = self._checked(own, before)
            yield self._results(before) | own

    def _results(self, before: int) -> dict[str, float]:
        if not self.games.payments:
            return {}
        by_step = list(zip(*self.games.payments, strict=True))
        opponents, rewards = map(np.concatenate, by_step[:2])
        metrics = {}
        if len(rewards):
            metrics = {
                "rollout/mean_reward": float(rewards.mean()),
                "rollout/games": sum(by_step[2]),
            }
        if self.league:
            earlier = before / self.config.total_timesteps
            self.league.learn_from(opponents, rewards, earlier, self.learner.progress)
        return metrics | (self.league.metrics() if self.league else {})

    def _checked(self, metrics: dict[str, float] | None, before: int) -> dict[str, float]:
        learner = self.learner
        if not isinstance(learner.steps, int | np.integer) or learner.steps <= before:
            raise fault(learner.learn_round, "must add the decisions that it played to self.steps")
        learner.steps = int(learner.steps)
        if not all(each.isfinite().all() for each in self.network.parameters()):
            raise InputError(f"the network's weights are NaN or infinite at step {learner.steps:,}")
        try:
            return {k if "/" in k else f"train/{k}": float(v) for k, v in (metrics or {}).items()}
        except (AttributeError, TypeError, ValueError, RuntimeError):
            problem = f"must return a dict of numbers, not {shown(metrics)}"
            raise fault(learner.learn_round, problem) from None
