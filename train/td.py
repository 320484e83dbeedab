"""TD(lambda) on afterstates, as in TD-Gammon (Tesauro, 1995), with an opponent model for offers.

    python train/td.py --env compost        # the same as: huerta train --algorithm td --env compost

A critic gives each seat's chance to win from an afterstate: where a move leads, before any die or
draw. The agent plays the move whose afterstate is best. It first learns its values in self-play,
with no offers. It then meets its opponents, and learns from their answers which offers they accept.
`score_moves` is the look-ahead, which the trained bot shares. docs/td.md has the equations.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from train.parts import Soap, TdLearner, Trajectories, annealed, by_place, score_moves, shares_of

if TYPE_CHECKING:
    from agents.nn.lookahead.critic import Critic
    from agents.nn.lookahead.search import Lookahead
    from tabletop.jit import Array
    from tabletop.ruleset import Ruleset
    from train.opponents.mix import Mix
    from train.td_setup.settings import TdSettings, ValueSettings

POINTS_DISCOUNT = 0.9
"""Points count this much less for each afterstate that they lie ahead."""
OFFERS_BATCH = 384
TEAM_BONUS = 0.1
"""At the start of a team's run, the best card adds this much to the score of a move."""


class TD(TdLearner):
    def __init__(self, config: TdSettings, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        self.optimizers = {"values": Soap(self.network.values.parameters())}
        if games.ruleset.macros:
            models = nn.ModuleList([self.network.opponent_model, self.network.ranker])
            self.optimizers["offers"] = Soap(models.parameters())

    def learn_round(self) -> dict[str, float]:
        self.network.eval()
        tables = self.play()
        self.network.train()
        optimizer = self.optimizers["values"]
        metrics = fit_values(self.network, optimizer, tables, self.config, self.progress, self.rng)
        metrics |= self.fit_opponent_model(tables)
        self.steps += self.config.n_steps * self.games.size
        self.seat_players()
        return metrics

    # 1. Playing. Each game takes one decision at each step, by whichever of the learner's seats is
    # to act. Until the share `offers_from` of the run, it has every seat and makes no offers.

    def play(self) -> list[Trajectories]:
        tables: dict[Ruleset, Trajectories] = {}
        offering = self.offering()
        for _ in range(self.config.n_steps):
            moves, playing = np.empty(self.games.size, np.int64), []
            for games, views in self.games.tables():
                scored = score_moves(self.network, views, offering[games], self.rng)
                scores = scored.scores + self.bonus_for_points(scored.ahead)
                chosen = explore(scored.ahead, scores, self.config, self.progress, self.rng)
                table = tables.setdefault(views.ruleset, Trajectories(views.ruleset))
                moves[games] = table.add_moves(games, scored, chosen)
                playing.append(table)
            self.games.step(moves)
            results = self.games.results()
            for table in playing:
                table.add_results(*results)
        return list(tables.values())

    def bonus_for_points(self, ahead: Lookahead) -> Array | float:
        """A new team loses most games that it ends, so it may learn to stall, and then never see a
        win. It therefore leans to the moves that score, less and less."""
        ruleset, after = ahead.views.ruleset, ahead.after
        if not ruleset.cooperative or self.config.init:
            return 0.0
        points = self.network.values.points(ruleset, after.states, ahead.views.seats[after.parents])
        return TEAM_BONUS * annealed(self.progress) ** 2 * points.sum(1)

    # 2. The offers. The opponent model learns which are accepted, and the ranker which of a
    # shortlist have the best gain times chance.

    def fit_opponent_model(self, tables: list[Trajectories]) -> dict[str, float]:
        batches, history = [], defaultdict(list)
        for table in tables:
            if sent := table.answered_offers():
                parts = minibatches(len(sent.accepted), OFFERS_BATCH, self.rng)
                batches += [(table.ruleset, sent.at(rows)) for rows in parts]

        rate = self.config.learning_rate * annealed(self.progress_with_offers)
        for number in self.rng.permutation(len(batches)):
            (ruleset, sent), model = batches[number], self.network.opponent_model
            accepted, worths = map(self.network.values.tensor, (sent.accepted, sent.worths))
            read = model.read(ruleset, sent.states)
            logits = model(ruleset, sent.states, read, np.arange(len(accepted)), sent.offers)
            answer_loss = nn.functional.binary_cross_entropy_with_logits(logits, accepted)

            listed = worths >= 0
            targets = (worths.clamp(min=0) + 1e-9 * listed).square()
            log_probs = self.network.ranker(read).masked_fill(~listed, -1e4).log_softmax(1)
            ranking_loss = -((targets * log_probs).sum(1) / targets.sum(1)).mean()

            loss = (answer_loss + ranking_loss / 2) * weight_of(len(accepted), OFFERS_BATCH)
            descend(self.optimizers["offers"], rate, loss)
            self.network.ranker.offers_seen += len(accepted)
            history["answer_loss"].append(answer_loss.item())
            history["ranking_loss"].append(ranking_loss.item())
            history["accepted"].append(sent.accepted.mean())
        return {name: float(np.mean(terms)) for name, terms in history.items()}


# 3. The values. One chain of afterstates runs through each game, whoever moved, and every seat
# learns from all of it. PPO's `--critic afterstates` calls these functions too.


def explore(
    ahead: Lookahead,
    scores: Array,
    config: ValueSettings,
    progress: float,
    rng: np.random.Generator,
) -> Array:
    """Choose each decision's afterstate. The noise shrinks near 0, where a new team starts."""
    values = scores.clip(0, 1)
    scale = config.noise * annealed(progress) * 4 * values * (1 - values)
    return ahead.best(scores + scale * rng.gumbel(size=len(scores)))


def lambda_returns(critic: Critic, table: Trajectories, td_lambda: float) -> list[Array]:
    """Return afterstates, their observers, and the targets of their winners and future points.

    This walks back through the games. The last afterstate of a game that goes on has no target, and
    only bootstraps. One in the midst of trading is no link of the chain.
    """
    ruleset, network, samples = table.ruleset, critic.values, []
    shape = 1 + max(step.games.max() for step in table.steps), ruleset.num_players
    wins_ahead, points_ahead = np.full(shape, np.nan), np.full(shape, np.nan)
    for step in reversed(table.steps):
        # The critic counts seats from the mover, but a chain needs the same seats throughout.
        games, seats, ended = step.games, step.seats, step.ended
        wins, future = by_place(step.probabilities, -seats), by_place(step.predicted_points, -seats)
        points = by_place(network.points(ruleset, step.afterstates, seats), -seats)

        # Where a game ended, its result is the target.
        wins_ahead[games[ended]] = outcomes(shares_of(step.returns, ruleset), wins[ended])
        points_ahead[games[ended]] = points[ended]
        win_targets, point_targets = wins_ahead[games], points_ahead[games] - points
        has_target = ~np.isnan(win_targets[:, :1])
        links = (step.afterstates["playing"] > 0) & ~network.is_trading(step.afterstates)
        rows = np.flatnonzero(has_target[:, 0] & links)
        targets = [by_place(each[rows], seats[rows]) for each in (win_targets, point_targets)]
        samples.append((step.afterstates.take(rows), seats[rows], *np.array(targets, np.float32)))

        # The afterstate before this one gets a mix of this one's estimate and its target.
        wins = np.where(has_target, wins + td_lambda * (win_targets - wins), wins)
        future = np.where(has_target, future + td_lambda * (point_targets - future), future)
        wins_ahead[games[links]] = wins[links]
        points_ahead[games[links]] = (points + POINTS_DISCOUNT * future)[links]
    return table.joined(samples)


def outcomes(shares: Array, estimates: Array) -> Array:
    """Bots that outlive the learner share the rest of the win as it last estimated."""
    unknown, shares = np.isnan(shares), np.nan_to_num(shares).clip(0, 1)
    rest = estimates * unknown / (1 - (estimates * ~unknown).sum(1, keepdims=True)).clip(1e-6)
    shares = shares + rest * (1 - shares.sum(1, keepdims=True))
    return shares / shares.sum(1, keepdims=True).clip(1)


def fit_values(
    critic: Critic,
    optimizer: torch.optim.Optimizer,
    tables: list[Trajectories],
    config: ValueSettings,
    progress: float,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Take one pass of cross-entropy over the trajectories. A minibatch is of one table."""
    left, batches, history = annealed(progress), [], defaultdict(list)
    for table in tables:
        # Lambda falls to half: a better critic's targets need less of the dice.
        samples = lambda_returns(critic, table, config.td_lambda * (1 - progress / 2))
        parts = minibatches(len(samples[0]), config.batch_size, rng)
        batches += [(table.ruleset, samples, rows) for rows in parts]

    for number in rng.permutation(len(batches)):
        ruleset, samples, rows = batches[number]
        states, seats, wins, points = (each.take(rows, 0) for each in samples)
        values = critic(ruleset, states, seats)
        targets = critic.values.tensor(np.vstack([wins.T, 1 - wins.sum(1)]))  # the last is nobody's
        log_probs = values.logits.T.contiguous().log_softmax(0)
        if ruleset.cooperative:  # a team wins as one
            targets = torch.stack([targets[:-1].sum(0), targets[-1]])
            log_probs = torch.stack([log_probs[:-1].logsumexp(0), log_probs[-1]])
        loss = -(targets * log_probs).sum(0).mean()
        history["value_loss"].append(loss.item())
        if critic.values.predicts_points:
            errors = values.predicted_points - critic.values.tensor(points)
            points_loss = errors.square().sum() / len(rows)
            history["points_loss"].append(points_loss.item())
            loss = loss + config.points_weight * left**2 * points_loss
        loss = loss * weight_of(len(rows), config.batch_size)
        descend(optimizer, config.learning_rate * left, loss)
    return {name: float(np.mean(terms)) for name, terms in history.items()}


def minibatches(count: int, size: int, rng: np.random.Generator) -> list[Array]:
    return np.array_split(rng.permutation(count), max(round(count / size), 1)) if count else []


def weight_of(count: int, size: int) -> float:
    """A table with few games gives a small minibatch, whose noise must not count in full."""
    return min(2 * count / size, 1.0)


def descend(optimizer: torch.optim.Optimizer, learning_rate: float, loss: Tensor) -> None:
    optimizer.param_groups[0]["lr"] = learning_rate
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


if __name__ == "__main__":
    from huerta.commands.train import main

    sys.exit(main(TD))
