"""Turns an arena's games into a leaderboard, comparisons and tables, all with intervals."""

import itertools
import math

import numpy as np

from agents.arena import ratings
from agents.arena.outcomes import NO_FORFEIT, Outcomes
from agents.arena.resampling import Resampler
from agents.arena.schedule import Schedule
from tabletop.jit import Array
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset

POWER = 0.8416
"""This is the normal quantile for a power of 0.8."""


def summarise(
    ruleset: Ruleset, names: list[str], schedule: Schedule, outcomes: Outcomes, seed: int
) -> Data:
    kind = _Teams if ruleset.cooperative else _Rivals
    return kind(names, schedule, outcomes, seed).summary(ruleset)


class _Summary:
    def __init__(self, names: list[str], schedule: Schedule, outcomes: Outcomes, seed: int) -> None:
        self.names, self.schedule, self.outcomes = names, schedule, outcomes
        self.rng = np.random.default_rng(derive_seed(seed, "resampling"))
        self.resampler = Resampler(schedule.seeds, self.rng)
        self.sits = schedule.seatings[..., None] == np.arange(len(names))
        """(seatings, seats, bots)"""

    def means(self, by_game: Array) -> Array:
        """(samples, seatings, ...): the mean over seeds."""
        by_seed = by_game.reshape(self.schedule.seeds, -1, *by_game.shape[1:])
        return self.resampler.totals(by_seed) / self.schedule.seeds

    def rate(self, key: str, rates: Array) -> Data:
        return {key: float(rates[0]), f"{key}_ci": self.resampler.rate_interval(rates)}

    def reward(self, rewards: Array) -> Data:
        interval = self.resampler.reward_interval(rewards)
        return {"mean_reward": float(rewards[0]), "mean_reward_ci": interval}

    def ranked(self, scores: Array, entries: list[Data], least_gap: float) -> Data:
        """Return the leaderboard by (samples, bots) scores, and a verdict on each pair of bots."""
        order = sorted(range(len(self.names)), key=lambda bot: -round(scores[0, bot], 9))
        games = self.sits.any(axis=1).sum(axis=0) * self.schedule.seeds
        return {
            "leaderboard": [
                {"bot": self.names[bot], **entries[bot], "games": int(games[bot])} for bot in order
            ],
            "comparisons": [
                {"ahead": self.names[a], "behind": self.names[b]}
                | self._verdict(scores[:, a] - scores[:, b], least_gap)
                for a, b in itertools.combinations(order, 2)
            ],
        }

    def _verdict(self, gap: Array, least_gap: float) -> Data:
        """If the gap is real, `games_to_settle` would show it four times in five."""
        interval, error = self.resampler.interval(gap), self.resampler.error(gap)
        apart = interval[0] > 1e-9 and error > 1e-12
        times = ((1.96 + POWER) * error / max(gap[0], least_gap)) ** 2
        needed = None if apart else math.ceil(self.schedule.games * max(times, 2))
        return {
            "gap": float(gap[0]),
            "gap_ci": interval,
            "told_apart": apart,
            "games_to_settle": needed,
        }


class _Rivals(_Summary):
    def summary(self, ruleset: Ruleset) -> Data:
        shares, rewards = self.means(self.outcomes.shares), self.means(self.outcomes.rewards)
        credit = np.einsum("rls,lsb->rlb", self.means(self._credit()), self.sits)
        seats = self.sits.sum(axis=1)
        tables, table_of = np.unique(seats, axis=0, return_inverse=True)
        decided = credit.sum(axis=2) @ (table_of[:, None] == np.arange(len(tables)))
        scale = self.schedule.seeds
        rated = ratings.fit(tables, credit.sum(axis=1) * scale, decided * scale, self.rng)
        entries = [
            {"rating": float(rated[0, bot]), "rating_ci": self.resampler.interval(rated[:, bot])}
            | self.rate("win_rate", shares[:, self.sits[..., bot]].mean(axis=1))
            | self.reward(rewards[:, self.sits[..., bot]].mean(axis=1))
            for bot in range(len(self.names))
        ]
        by_seat = shares.mean(axis=1)
        return self.ranked(rated, entries, least_gap=1.0) | {
            "fair_share": 1 / ruleset.num_players,
            "head_to_head": {
                self.names[a]: {
                    self.names[b]: self._duel(credit, seats, a, b)
                    for b in range(len(self.names))
                    if b != a
                }
                for a in range(len(self.names))
            },
            "seats": [
                {"seat": seat, "edge": float(by_seat[0, seat] - by_seat[0].mean())}
                | self.rate("win_rate", by_seat[:, seat])
                for seat in range(ruleset.num_players)
            ],
        }

    def _credit(self) -> Array:
        """Return the shares of each win. A forfeit is a win shared by the other bots' seats."""
        games = np.flatnonzero(self.outcomes.forfeited_by != NO_FORFEIT)
        if not len(games):
            return self.outcomes.shares
        bots = self.schedule.seatings[games % len(self.schedule.seatings)]
        others = bots != bots[np.arange(len(games)), self.outcomes.forfeited_by[games], None]
        credit = self.outcomes.shares.copy()
        credit[games] = others / others.sum(axis=1, keepdims=True)
        return credit

    def _duel(self, credit: Array, seats: Array, a: int, b: int) -> Data:
        """Return a's part of the wins that go to a or b where both sit, seat for seat."""
        both = (seats[:, a] > 0) & (seats[:, b] > 0)
        mine, theirs = (credit[:, both, bot].sum(axis=1) / seats[both, bot].sum() for bot in (a, b))
        either = mine + theirs
        part = np.divide(mine, either, out=np.full(len(mine), 0.5), where=either > 0)
        duel = self.rate("share", part) | {"games": int(both.sum()) * self.schedule.seeds}
        return duel if either[0] else duel | {"share_ci": [0.0, 1.0]}


class _Teams(_Summary):
    def summary(self, ruleset: Ruleset) -> Data:
        by_game = self.outcomes.rewards.min(axis=1)  # a forfeit pays -1 to the offender alone
        won = self.outcomes.shares[:, 0] > 0
        rewards, losses = self.means(by_game), self.means(by_game < 0)
        medals = {
            name: self.means(won & np.isclose(by_game, reward))
            for name, reward in ruleset.medals.items()
        }

        def entry(chosen: Array) -> Data:
            return (
                self.reward(rewards[:, chosen].mean(axis=1))
                | self.rate("loss_rate", losses[:, chosen].mean(axis=1))
                | {"medals": {name: float(m[0, chosen].mean()) for name, m in medals.items()}}
            )

        seats, bots = self.sits.sum(axis=1), range(len(self.names))
        cross_play: Data = {name: {} for name in self.names}
        for a, b in itertools.product(bots, repeat=2):
            wanted = np.bincount([a] + [b] * (ruleset.num_players - 1), minlength=len(bots))
            if (chosen := (seats == wanted).all(axis=1)).any():
                cross_play[self.names[a]][self.names[b]] = entry(chosen)
        scores = np.column_stack([rewards[:, seats[:, bot] > 0].mean(axis=1) for bot in bots])
        entries = [entry(seats[:, bot] > 0) for bot in bots]
        return self.ranked(scores, entries, least_gap=0.005) | {"cross_play": cross_play}
