"""Learns how the players at the table answer offers, so that no rule for it is assumed."""

import functools

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn import answers
from agents.nn.afterstates import Afterstates
from tabletop.jit import Array
from tabletop.pool import Pool
from train.recipes.hooks import AuxiliaryLoss, Games, Minibatch, Rollout

BATCH_SIZE = 128


class AnswerModel(AuxiliaryLoss):
    """This is a classifier of answers. It adds no loss: the afterstate loss reads its `table`."""

    name = "answers"
    optimizer: torch.optim.Optimizer

    def __init__(self, games: Games, afterstates: Afterstates) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.randn(answers.SHAPE) * 0.3)
        self.optimizer = torch.optim.Adam([self.weights])
        self.table = np.zeros(answers.SHAPE)
        self._afterstates, self._seen = afterstates, list[tuple[Array, Array]]()
        for part in games.parts:
            part.seated.watch_bots(functools.partial(self._watch, part.pool))

    def _watch(self, pool: Pool, rows: Array, actions: Array) -> None:
        self._seen.append(self._afterstates.answers_in(pool, rows, actions))

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        self.table[:] = self.weights.detach().cpu().numpy()

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        for part, span in zip(games.parts, games.spans, strict=True):
            self._watch(part.pool, part.pool.all_rows, actions[span])
        return {}

    def forward(self, batch: Minibatch) -> Tensor:
        return batch.values.new_zeros(())

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        inputs, accepted = (
            torch.from_numpy(np.concatenate(each)).to(self.weights)
            for each in zip(*self._seen, strict=True)
        )
        self._seen, losses = [], []
        order = rng.permutation(len(accepted))
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            logits = (inputs[rows] @ self.weights[:, :-1].T).relu() @ self.weights[:, -1]
            loss = nn.functional.binary_cross_entropy_with_logits(logits, accepted[rows])
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(loss.item())
        return {"answer_loss": float(np.mean(losses))} if losses else {}
