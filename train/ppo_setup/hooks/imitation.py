"""Behaviour cloning: the policy imitates a teacher, who labels the learner's own positions."""

import functools

import numpy as np
import torch
from torch import Tensor

from agents.bots.base import Bot, overrides
from agents.envs.seating import ask
from agents.nn.policies.network import MASKED
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.pool import Pool
from tabletop.play.view import Views
from train.ppo_setup.hooks.base import AuxiliaryLoss, Games
from train.ppo_setup.rollout import Minibatch, Rollout


class Imitation(AuxiliaryLoss):
    """The cross-entropy to the teacher's actions. Its weight fades out over the warm start."""

    name = "imitation"
    first_actions: Tensor

    def __init__(self, games: Games, teacher: Bot, warm_start: float) -> None:
        super().__init__()
        if overrides(teacher, "reset"):
            raise InputError(
                "it advises in another's games, so it cannot keep memory", ("teacher",)
            )
        for part in games.parts:
            teacher.check(part.ruleset)
            if teacher.reads_events:
                part.pool.keep_events()
        # A teacher may be a module, so it is kept out of sight.
        self._ask = functools.partial(_first_actions, teacher)
        self.rng = teacher.rng if isinstance(teacher.rng, np.random.Generator) else None
        self._warm_start, macros = warm_start, games.spec.macros_in_use
        first_actions = macros.first_actions if macros else np.arange(games.spec.num_actions)
        self.register_buffer("first_actions", torch.from_numpy(first_actions), persistent=False)

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        self.weight = max(1 - progress / self._warm_start, 0.0) ** 2

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        if not self.weight:
            return {}
        advice = np.empty(games.size, np.int64)
        for rows, views in games.tables():
            advice[rows] = self._ask(views)
        return {"teacher_actions": advice}

    def forward(self, batch: Minibatch) -> Tensor:
        """A whole offer agrees with the teacher if it goes to the partner that it chose."""
        if not self.weight:
            return batch.values.new_zeros(())
        agrees = (self.first_actions == batch.extras["teacher_actions"][:, None]) & batch.masks
        log_probs = batch.log_probs.where(agrees, MASKED).logsumexp(1)
        batch.metrics["imitation_loss"] = loss = -log_probs.where(agrees.any(1), 0.0).mean()
        return self.weight * loss


def _first_actions(teacher: Bot, views: Views) -> Array:
    """Of a list of actions, the first counts."""
    pool = Pool(views.ruleset, views.seen)
    return next(ask(teacher, pool, pool.all_rows, views))[1]
