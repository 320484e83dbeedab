"""Behaviour cloning: the policy imitates a teacher, who labels the learner's own positions."""

import numpy as np
from torch import Tensor

from agents.bots.base import Bot, overrides
from agents.envs.seating import ask
from tabletop.errors import InputError
from tabletop.jit import Array
from train.recipes.hooks import AuxiliaryLoss, Games, Minibatch, Rollout

TEAM_FLOOR = 0.1
"""Without the afterstate critic, a team's imitation never fades below this. A good team wins gold
in almost every game, and with so little signal it would drift."""


def warm_start_weight(progress: float, warm_start: float) -> float:
    """Return a weight that falls from 1 to 0 over the first `warm_start` of a run."""
    return max(1 - progress / warm_start, 0.0) ** 2 if warm_start else 0.0


class Imitation(AuxiliaryLoss):
    """This loss is the cross-entropy to the teacher's actions."""

    name = "imitation"

    def __init__(self, games: Games, teacher: Bot, warm_start: float, lookahead: float) -> None:
        super().__init__()
        if overrides(teacher, "reset"):
            raise InputError(
                "it advises in another's games, so it cannot keep memory", ("teacher",)
            )
        for part in games.parts:
            teacher.check(part.ruleset)
            if teacher.reads_events:
                part.pool.keep_events()
        # A teacher may be a module, so it is kept out of sight. Of a list, the first action counts.
        self._ask = lambda pool: next(ask(teacher, pool, pool.all_rows))[1]
        self.rng = teacher.rng if isinstance(teacher.rng, np.random.Generator) else None
        self._warm_start, self._scale = warm_start, max(lookahead, 1)
        self._floor = TEAM_FLOOR if games.ruleset.cooperative and not lookahead else 0.0

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        self.weight = max(warm_start_weight(progress, self._warm_start), self._floor)

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        """A team's teacher is asked to the end, because the afterstate loss favours its action."""
        if not self.weight and not games.ruleset.cooperative:
            return {}
        return {"teacher_actions": np.concatenate([self._ask(part.pool) for part in games.parts])}

    def forward(self, batch: Minibatch) -> Tensor:
        if not self.weight:
            return batch.values.new_zeros(())
        loss = -batch.log_probs.gather(1, batch.extras["teacher_actions"][:, None]).mean()
        batch.metrics["imitation_loss"] = loss
        return self._scale * self.weight * loss
