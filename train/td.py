"""TD(lambda) on afterstates, as in TD-Gammon (Tesauro, 1995). It learns to trade from nothing.

    python train/td.py --env compost        # the same as: huerta train --algorithm td --env compost

A network gives each seat's chance to win from an afterstate: where a move leads, before any die or
draw. The agent plays the move whose afterstate is best, which is `TdLookahead`. This file is the
playing and the model of answers, and `critic.py` fits the values. docs/td.md has the equations.
"""

import sys
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from train.parts import (
    Array,
    CriticTrainer,
    Mix,
    Played,
    Schedule,
    SeatedBatch,
    TdLearner,
    TdLookahead,
    TdSettings,
    Trail,
    annealed,
    side_by_side,
)


class TD(TdLearner):
    def __init__(self, config: TdSettings, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        schedule = Schedule(*(getattr(config, name) for name in Schedule._fields))
        self.trainer = CriticTrainer(self.network, schedule)
        self.answers_optimizer = torch.optim.Adam(self.network.answers.parameters())

    def learn_round(self) -> dict[str, float]:
        self.network.eval()
        trails, answers = self.play()
        self.network.train()
        return self.trainer.learn(trails, self.progress, self.rng) | self.learn_answers(answers)

    # 1. Playing. Each game takes one decision at each step, by whichever of the learner's seats is
    # to act. Offers cost the most time, so they begin late, and in only some of the games.

    def play(self) -> tuple[list[Trail], list[tuple[Tensor, Array]]]:
        """Return the steps of each share of the games, and how bots answered its offers."""
        games, threads, answers = self.games, self.config.threads, []
        shares = [
            (part, np.arange(start, len(part), threads))
            for part in games.parts
            for start in range(min(threads, len(part)))
        ]
        trails: list[Trail] = [(part.ruleset, []) for part, _ in shares]
        games.look()
        for _ in range(self.config.n_steps):
            jobs = [
                partial(TdLookahead, self.network, part.views(rows), self.offering(part, rows))
                for part, rows in shares
            ]
            aheads = side_by_side(jobs, threads)
            chosen = [self.trainer.explore(ahead, self.progress, self.rng) for ahead in aheads]
            moves = {part: np.empty(len(part), np.int64) for part in games.parts}
            for (part, rows), ahead, best in zip(shares, aheads, chosen, strict=True):
                moves[part][rows] = ahead.after.moves[best]
            games.step(np.concatenate([*moves.values()]))
            self.steps += games.size

            for number, (part, rows) in enumerate(shares):
                ahead, best, (_, trail) = aheads[number], chosen[number], trails[number]
                ended = np.flatnonzero(np.isin(rows, part.finished.rows))
                returns = part.finished.returns[np.isin(part.finished.rows, rows)]
                reached = ahead.valued.at(best)
                trail.append(Played(np.arange(len(rows)), ahead.seats, reached, ended, returns))
                if len(answered := np.flatnonzero(part.answers[rows] >= 0)):
                    sent = np.searchsorted(ahead.offers, best[answered])
                    answers.append((ahead.inputs[sent], part.answers[rows[answered]]))
        return trails, answers

    def offering(self, part: SeatedBatch, rows: Array) -> Array:
        share = self.config.offering * (self.progress >= self.config.offers_from)
        return rows < share * len(part)

    # 2. The answers. In self-play a partner judges as the agent does. Any other partner's answers
    # teach a classifier how offers are really received.

    def learn_answers(self, answers: list[tuple[Tensor, Array]]) -> dict[str, float]:
        if not answers:
            return {}
        inputs = torch.cat([each for each, _ in answers])
        accepted = torch.from_numpy(np.concatenate([each for _, each in answers])).to(inputs)
        rate = self.config.learning_rate * annealed(self.progress)
        self.answers_optimizer.param_groups[0]["lr"], losses = rate, []
        for rows in np.array_split(self.rng.permutation(len(inputs)), len(inputs) // 256 + 1):
            logits = self.network.answers(inputs[rows])
            loss = nn.functional.binary_cross_entropy_with_logits(logits, accepted[rows])
            self.answers_optimizer.zero_grad()
            loss.backward()
            self.answers_optimizer.step()
            losses.append(loss.item())
        return {"answer_loss": float(np.mean(losses)), "accepted": accepted.mean().item()}


if __name__ == "__main__":
    from huerta.commands.train import main

    sys.exit(main(TD))
