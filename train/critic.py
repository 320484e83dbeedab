"""Fits a critic of afterstates by TD(lambda). `td.py` and PPO's optional critic share it.

One chain of afterstates runs through each game, whoever moved, and every seat learns from all of
it. docs/td.md has the equations.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.nn.lookahead import Lookahead, Valued, by_place, reward_of, shares_of
from agents.nn.soap import Soap
from agents.nn.values import Critic
from tabletop.jit import Array
from tabletop.play.batch import Batch
from tabletop.ruleset import Ruleset

POINTS_DISCOUNT = 0.9
"""Points count this much less for each afterstate that they lie ahead."""
LAMBDA_FALL = 0.5
"""Lambda falls by this share over a run: a better network's targets need less of the dice."""
LONGEST_GAME, STRAGGLERS = 200, 0.03
"""Self-play stops after so many decisions, or when only this share of its games are left."""


def annealed(progress: float, floor: float = 0.02) -> float:
    """Return the share of an annealed setting that is left. It falls linearly to the floor."""
    return max(1 - progress, floor)


class Schedule(NamedTuple):
    """How a critic learns at the start of a run. All but the size of a minibatch then fall."""

    batch_size: int = 768
    learning_rate: float = 0.005
    td_lambda: float = 0.7
    noise: float = 0.005
    points_weight: float = 1.0


class Played(NamedTuple):
    """One step of some games of one table."""

    games: Array
    """The numbers of the games that took the step."""
    seats: Array
    reached: Valued
    """The afterstates of the moves that were chosen."""
    ended: Array
    """The places, among `games`, of those that ended."""
    returns: Array
    """Their rewards, with NaN for a bot that would have played on."""


Trail = tuple[Ruleset, list[Played]]
"""The rules of some games, and their steps in order."""


class Samples(NamedTuple):
    """Afterstates with their targets. The seats are counted from the observer."""

    observations: Array
    chances: Array
    coming: Array


class CriticTrainer:
    def __init__(self, critic: Critic, schedule: Schedule = Schedule()) -> None:  # noqa: B008
        self.critic, self.schedule = critic, schedule
        self.optimizer = Soap(critic.values.parameters())

    def explore(self, ahead: Lookahead, progress: float, rng: np.random.Generator) -> Array:
        """Choose each decision's afterstate. The noise shrinks near 0, where a new team's lie."""
        chances = ahead.values.clip(0, 1)
        scale = self.schedule.noise * annealed(progress) * 4 * chances * (1 - chances)
        return ahead.best(scale * rng.gumbel(size=len(chances)))

    def self_play(
        self, ruleset: Ruleset, count: int, progress: float, rng: np.random.Generator
    ) -> Trail:
        """Play so many new games in the simulator, in every seat and with no offers.

        A game that is cut off counts as lost by all, so that the critic sees no gain in blocking.
        """
        seed = int(rng.integers(2**63))
        dealt = Batch(ruleset, count, seed, copy=False, events=False, threads=1, fields=[])
        dealt.reset()
        worlds = dealt.views().imagine(rng.integers(2**63, size=count))
        games, trail = np.arange(count), list[Played]()
        while len(games) > STRAGGLERS * count and len(trail) < LONGEST_GAME:
            ahead = Lookahead(self.critic, worlds.views(games))
            chosen = self.explore(ahead, progress, rng)
            worlds.step(ahead.after.moves[chosen], games)
            done = worlds.done[games]
            returns, reached = worlds.returns[games[done]], ahead.valued.at(chosen)
            returns[worlds.truncated[games[done]]] = reward_of(np.zeros(()), ruleset)
            trail.append(Played(games, ahead.seats, reached, np.flatnonzero(done), returns))
            games = games[~done]
        return ruleset, trail

    def learn(
        self, trails: list[Trail], progress: float, rng: np.random.Generator
    ) -> dict[str, float]:
        """Take one pass of cross-entropy over the trails. A minibatch is of one table."""
        schedule, left, batches = self.schedule, annealed(progress), []
        for ruleset, trail in trails:
            samples = td_targets(ruleset, trail, schedule.td_lambda * (1 - LAMBDA_FALL * progress))
            order = rng.permutation(len(samples.chances))
            parts = np.array_split(order, max(round(len(order) / schedule.batch_size), 1))
            batches += [(ruleset, samples, rows) for rows in parts if len(rows)]

        self.optimizer.param_groups[0]["lr"] = schedule.learning_rate * left
        history = defaultdict(list)
        for number in rng.permutation(len(batches)):
            ruleset, samples, rows = batches[number]
            tensors = (torch.from_numpy(each[rows]).to(self.critic.device) for each in samples)
            losses = self._losses(ruleset, *tensors)
            points_loss = schedule.points_weight * left**2 * losses.get("points_loss", 0)
            self.optimizer.zero_grad()
            (losses["value_loss"] + points_loss).backward()
            self.optimizer.step()
            for name, loss in losses.items():
                history[name].append(loss.item())
        return {name: float(np.mean(terms)) for name, terms in history.items()}

    def _losses(
        self, ruleset: Ruleset, observations: Tensor, chances: Tensor, coming: Tensor
    ) -> dict[str, Tensor]:
        seen = self.critic.unpacked(observations, ruleset)
        judgement = self.critic.judge(seen, ruleset)
        targets = torch.cat([chances.T, 1 - chances.sum(1)[None]])  # the last is nobody's
        log_chances = judgement.logits.log_softmax(0)
        if ruleset.cooperative:  # a team wins as one
            targets = torch.stack([targets[:-1].sum(0), targets[-1]])
            log_chances = torch.stack([log_chances[:-1].logsumexp(0), log_chances[-1]])
        losses = {"value_loss": -(targets * log_chances).sum(0).mean()}
        if judgement.coming is not None and self.critic.values.points(seen, ruleset) is not None:
            losses["points_loss"] = (judgement.coming - coming.T).square().sum(0).mean()
        return losses


def td_targets(ruleset: Ruleset, trail: list[Played], td_lambda: float) -> Samples:
    """Walk back through the games, carrying each one's lambda-returns by seat.

    A game's last afterstate has no target, and only bootstraps. One in the midst of trading is no
    link of the chain.
    """
    shape = len(trail[0].games), ruleset.num_players
    chances_ahead, points_ahead = np.full(shape, np.nan), np.full(shape, np.nan)
    samples = []
    for games, seats, reached, ended, returns in reversed(trail):
        # The critic counts seats from the mover. A chain needs the same seats throughout.
        chances = by_place(reached.chances, -seats)
        points = by_place(reached.points[..., 0], -seats)
        coming = by_place(reached.points[..., 1], -seats)

        # Where a game ended, its result is the target.
        chances_ahead[games[ended]] = outcomes(shares_of(returns, ruleset), chances[ended])
        points_ahead[games[ended]] = points[ended]
        chance_targets, point_targets = chances_ahead[games], points_ahead[games] - points
        has_target = ~np.isnan(chance_targets[:, :1])

        rows = np.flatnonzero(has_target[:, 0] & reached.fitted)
        targets = (by_place(each[rows], seats[rows]) for each in (chance_targets, point_targets))
        samples.append(Samples(reached.observations[rows], *targets))

        # The afterstate before this one gets a mix of this one's estimate and its target.
        chances = np.where(has_target, chances + td_lambda * (chance_targets - chances), chances)
        coming = np.where(has_target, coming + td_lambda * (point_targets - coming), coming)
        links = reached.fitted
        chances_ahead[games[links]] = chances[links]
        points_ahead[games[links]] = (points + POINTS_DISCOUNT * coming)[links]
    return Samples(*(np.concatenate(each, dtype=np.float32) for each in zip(*samples, strict=True)))


def outcomes(shares: Array, estimates: Array) -> Array:
    """Bots that outlive the learner share the rest of the win as it last estimated."""
    unknown, shares = np.isnan(shares), np.nan_to_num(shares).clip(0, 1)
    rest = estimates * unknown / (1 - (estimates * ~unknown).sum(1, keepdims=True)).clip(1e-6)
    shares = shares + rest * (1 - shares.sum(1, keepdims=True))
    return shares / shares.sum(1, keepdims=True).clip(1)
