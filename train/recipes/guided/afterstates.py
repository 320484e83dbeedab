"""The afterstate loss: the policy learns from a critic's Q-values of all legal actions.

One game's reward says little about one of its moves. The rules say exactly which afterstate each
move leads to, and a critic of afterstates learns from the temporal differences of every seat.
"""

import numpy as np
import torch
from torch import Tensor

from agents.envs.batch import SeatedStep
from agents.nn.afterstates import Afterstates
from agents.nn.critic import Critic
from agents.nn.network import MASKED
from tabletop.jit import Array
from train.recipes.guided.critic import update_critic
from train.recipes.guided.imitation import warm_start_weight
from train.recipes.guided.lookahead import Lookahead
from train.recipes.hooks import AuxiliaryLoss, Games, Minibatch, Rollout, annealed

TEMPERATURE = 0.005
"""In the middle of a run, the target policy is e times less sure of a move this much worse."""
REGRET_WEIGHT = 30.0
TEACHER_BONUS = 0.05
"""In a team, this is added to the Q-value of the teacher's action. It fades to a tenth."""


class AfterstateLoss(AuxiliaryLoss):
    """This loss is the policy's expected regret, and its cross-entropy to a softmax of Q-values."""

    name = "afterstates"
    optimizer: torch.optim.Optimizer

    def __init__(
        self,
        games: Games,
        afterstates: Afterstates,
        weight: float,
        warm_start: float,
        answers: Array | None = None,
    ) -> None:
        super().__init__()
        self._full_weight, self._warm_start = weight, warm_start
        self.critic = Critic(afterstates, games.ruleset.cooperative)
        self.optimizer = torch.optim.Adam(self.critic.parameters(), fused=True)
        self._lookaheads = [
            Lookahead(afterstates, self.critic, part.pool, answers) for part in games.parts
        ]

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        """The loss fades in over the warm start, while the critic still knows little."""
        self.weight = self._full_weight * (1 - warm_start_weight(progress, self._warm_start))

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        q_values = np.zeros((games.size, games.spec.num_actions), np.float32)
        for lookahead, span in zip(self._lookaheads, games.spans, strict=True):
            lookahead.write_q_values(actions[span], q_values[span])
        return {"q_values": q_values}

    def after_step(self, games: Games, step: SeatedStep) -> None:
        for lookahead, part in zip(self._lookaheads, games.parts, strict=True):
            lookahead.note_endings(part.finished.rows, part.finished.pool.states)

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        if self.critic.cooperative and "teacher_actions" in rollout.extras:
            steps = np.arange(len(rollout.actions))[:, None]
            taught = steps, rollout.games, rollout.extras["teacher_actions"]
            rollout.extras["q_values"][taught] += TEACHER_BONUS * max(1 - progress, 0.1)

    def forward(self, batch: Minibatch) -> Tensor:
        # The regret is the policy gradient over all actions at once. Alone, it would be slow to
        # revive an action that has become unlikely; the cross-entropy is not.
        q_values = torch.where(batch.masks, batch.extras["q_values"], MASKED)
        regrets = (q_values.amax(1, keepdim=True) - q_values) * batch.masks
        target = (q_values / (TEMPERATURE * (0.5 + annealed(batch.progress)))).softmax(1)
        regret = (batch.probs * regrets).sum() / len(q_values)
        cross_entropy = -(target * batch.log_probs).sum() / len(q_values)
        batch.metrics.update(regret=regret, lookahead_loss=cross_entropy)
        return self.weight * (REGRET_WEIGHT * regret + cross_entropy)

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        targets = [lookahead.td_targets() for lookahead in self._lookaheads]
        return {"critic_loss": update_critic(self.critic, self.optimizer, targets, rng)}
