"""Turns an arena's games into a leaderboard, comparisons and tables, all with intervals."""

import itertools
import math

import numpy as np

from agents.arena import ratings
from agents.arena.intervals import games_worth
from agents.arena.luck import in_wins
from agents.arena.methods import compared, estimate, with_runs_resampled
from agents.arena.outcomes import NO_FORFEIT, Outcomes
from agents.arena.resampling import RESAMPLES, Resampler
from agents.arena.schedule import Schedule
from agents.nn.values import VERSION
from tabletop.jit import Array
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset

POWER = 0.8416
"""This is the normal quantile for a power of 0.8."""


def summarise(
    ruleset: Ruleset,
    names: list[str],
    schedule: Schedule,
    outcomes: Outcomes,
    seed: int,
    methods: dict[str, list[int]] | None = None,
    luck: Array | None = None,
) -> Data:
    """`methods` has the numbers of the bots that each method's training seeds gave."""
    kind = _Teams if ruleset.cooperative else _Rivals
    summary = kind(names, schedule, outcomes, seed, methods or {}).summary(ruleset)
    if luck is None:
        return summary
    adjusted = kind(names, schedule, outcomes, seed, methods or {}, luck).summary(ruleset)
    plain = outcomes.rewards if ruleset.cooperative else outcomes.shares
    worth = games_worth(plain, plain - in_wins(ruleset, luck))
    return summary | {"luck_adjusted": {"values": VERSION, "games_worth": worth} | adjusted}


class _Summary:
    figure: str
    """Bots are ranked by this."""

    def __init__(
        self,
        names: list[str],
        schedule: Schedule,
        outcomes: Outcomes,
        seed: int,
        methods: dict[str, list[int]],
        luck: Array | None = None,
    ) -> None:
        """The luck of forfeited games is taken off too: only over all games is its mean 0."""
        self.methods = methods
        self.luck = np.zeros((1, outcomes.rewards.shape[1])) if luck is None else luck
        self.names, self.schedule, self.outcomes = names, schedule, outcomes
        self.rng = np.random.default_rng(derive_seed(seed, "resampling"))
        self.resampler = Resampler(schedule.seeds, self.rng)
        self.sits = schedule.seatings[..., None] == np.arange(len(names))
        """(seatings, seats, bots)"""
        self.clean = outcomes.forfeited_by == NO_FORFEIT
        games = np.flatnonzero(~self.clean)
        offenders = np.full(len(self.clean), NO_FORFEIT, np.int8)
        offenders[games] = schedule.seatings[
            games % len(schedule.seatings), outcomes.forfeited_by[games]
        ]
        self.forfeits = np.zeros((RESAMPLES + 1, len(schedule.seatings), len(names)))
        """(samples, seatings, bots): the share of the games that each bot forfeited."""
        for bot in np.unique(offenders[games]):
            self.forfeits[..., bot] = self.means(offenders == bot)
        self.finished = self.means(self.clean)
        self.counted = self.finished[..., None] + self.forfeits
        """(samples, seatings, bots): a game that another bot forfeited says nothing about a bot."""

    def means(self, by_game: Array) -> Array:
        """(samples, seatings, ...): the mean over seeds."""
        by_seed = by_game.reshape(self.schedule.seeds, -1, *by_game.shape[1:])
        return self.resampler.totals(by_seed) / self.schedule.seeds

    def games_of(self, bot: int, seatings: Array) -> int:
        """Count the games of these seatings that count for a bot."""
        return round(self.counted[0, seatings, bot].sum() * self.schedule.seeds)

    def rate(self, key: str, rates: Array, games: float = np.inf) -> Data:
        return {key: float(rates[0]), f"{key}_ci": self.resampler.rate_interval(rates, games)}

    def reward(self, rewards: Array, games: float) -> Data:
        interval = self.resampler.reward_interval(rewards, games)
        return {"mean_reward": float(rewards[0]), "mean_reward_ci": interval}

    def ranked(self, scores: Array, entries: list[Data], least_gap: float) -> Data:
        """Return the leaderboard by (samples, bots) scores, and a verdict on each pair of bots."""
        order = sorted(range(len(self.names)), key=lambda bot: -round(scores[0, bot], 9))
        return self._by_method(scores) | {
            "leaderboard": [{"bot": self.names[bot], **entries[bot]} for bot in order],
            "comparisons": [
                {"ahead": self.names[a], "behind": self.names[b]}
                | self._verdict(scores[:, a] - scores[:, b], least_gap)
                for a, b in itertools.combinations(order, 2)
            ],
        }

    def _by_method(self, scores: Array) -> Data:
        """Where a method has several runs, its interval takes in the luck of training too."""
        if all(len(bots) == 1 for bots in self.methods.values()):
            return {}
        drawn = {
            name: with_runs_resampled(scores[:, bots, None], self.rng)
            for name, bots in self.methods.items()
        }
        order = sorted(drawn, key=lambda name: -drawn[name][0].mean())
        return {
            "methods": [
                {"name": name, "bots": [self.names[bot] for bot in self.methods[name]]}
                | estimate(self.figure, drawn[name].mean(axis=(1, 2)))
                for name in order
            ],
            "method_comparisons": [
                {"ahead": a, "behind": b} | compared(drawn[a], drawn[b])
                for a, b in itertools.combinations(order, 2)
            ],
        }

    def _verdict(self, gap: Array, least_gap: float) -> Data:
        """If the gap is real, `games_to_settle` would show it four times in five."""
        interval, error = self.resampler.interval(gap), self.resampler.error(gap)
        apart = interval[0] > 1e-9 and error > 1e-12
        times = ((1.96 + POWER) * error / max(gap[0], least_gap)) ** 2
        hopeless = not self.outcomes.shares.any() and self.outcomes.truncated.any()
        needed = None if apart or hopeless else math.ceil(self.schedule.games * max(times, 2))
        return {
            "gap": float(gap[0]),
            "gap_ci": interval,
            "told_apart": apart,
            "games_to_settle": needed,
        }


def _ratio(part: Array, whole: Array, otherwise: float = 0.0) -> Array:
    """Divide two statistics. A resample with nothing to divide by repeats the real arena's."""
    first = part[0] / whole[0] if whole[0] > 0 else otherwise
    return np.divide(part, whole, out=np.full(len(part), first), where=whole > 0)


class _Rivals(_Summary):
    figure = "rating"

    def summary(self, ruleset: Ruleset) -> Data:
        shares = self.means(self.outcomes.shares - in_wins(ruleset, self.luck))
        wins = np.einsum("rls,lsb->rlb", shares, self.sits)
        paid = self.means(np.where(self.clean[:, None], self.outcomes.rewards, 0.0) - self.luck)
        seats = self.sits.sum(axis=1)
        rewards = np.einsum("rls,lsb->rlb", paid, self.sits) - self.forfeits
        tables, table_of = np.unique(seats, axis=0, return_inverse=True)
        at_table = (table_of.reshape(-1, 1) == np.arange(len(tables))) * float(self.schedule.seeds)
        own = np.maximum(wins.sum(axis=1), 0) * self.schedule.seeds  # less luck, it may be below 0
        decided = np.maximum(wins.sum(axis=2) @ at_table, 0)
        if self.luck.any():
            decided *= (own.sum(axis=1) / np.maximum(decided.sum(axis=1), 1e-9))[:, None]
        totals = own, decided
        rated = ratings.fit(tables, *totals, self.rng, at_table.T @ self.forfeits)
        entries = []
        for bot in range(len(self.names)):
            turns, games = (
                self.counted[..., bot] @ seats[:, bot],
                self.games_of(bot, seats[:, bot] > 0),
            )
            entries.append(
                {
                    "rating": float(rated[0, bot]),
                    "rating_ci": self.resampler.interval(rated[:, bot]),
                }
                | self.rate("win_rate", _ratio(wins[..., bot].sum(axis=1), turns), games)
                | self.reward(_ratio(rewards[..., bot].sum(axis=1), turns), games)
                | {"games": games}
            )
        finished = self.finished.sum(axis=1)
        by_seat = np.column_stack([_ratio(each, finished) for each in shares.sum(axis=1).T])
        return self.ranked(rated, entries, least_gap=1.0) | {
            "fair_share": 1 / ruleset.num_players,
            "head_to_head": {
                self.names[a]: {
                    self.names[b]: self._duel(wins, seats, a, b)
                    for b in range(len(self.names))
                    if b != a
                }
                for a in range(len(self.names))
            },
            "seats": [
                {"seat": seat, "edge": float(by_seat[0, seat] - by_seat[0].mean())}
                | self.rate("win_rate", by_seat[:, seat], int(self.clean.sum()))
                for seat in range(ruleset.num_players)
            ],
        }

    def _duel(self, wins: Array, seats: Array, a: int, b: int) -> Data:
        """Return a's part of the wins that go to a or b where both sit, seat for seat.

        Either's forfeit is a win for the other. A third bot's forfeit leaves the game out.
        """
        both = (seats[:, a] > 0) & (seats[:, b] > 0)
        seats, forfeits = seats[both], self.forfeits[:, both]
        counted = self.finished[:, both] + forfeits[..., a] + forfeits[..., b]
        rates = []
        for bot, other in ((a, b), (b, a)):
            given = forfeits[..., other] @ (seats[:, bot] / (seats.sum(axis=1) - seats[:, other]))
            rates.append(_ratio(wins[:, both, bot].sum(axis=1) + given, counted @ seats[:, bot]))
        games, either = round(counted[0].sum() * self.schedule.seeds), rates[0] + rates[1]
        share = _ratio(rates[0], either, otherwise=0.5)
        return self.rate("share", share, games if either[0] else 0) | {"games": games}


class _Teams(_Summary):
    figure = "mean_reward"

    def summary(self, ruleset: Ruleset) -> Data:
        by_game = np.where(self.clean, self.outcomes.rewards[:, 0], 0.0)
        won = self.outcomes.shares[:, 0] > 0
        rewards, losses = self.means(by_game - self.luck[:, 0]), self.means(by_game < 0)
        medals = {
            name: self.means(won & np.isclose(by_game, reward))
            for name, reward in ruleset.medals.items()
        }

        def mean(figures: Array, bot: int, chosen: Array, forfeit: float) -> Array:
            totals = figures[:, chosen] + forfeit * self.forfeits[:, chosen, bot]
            return _ratio(totals.sum(axis=1), self.counted[:, chosen, bot].sum(axis=1))

        def entry(bot: int, chosen: Array) -> Data:
            games = self.games_of(bot, chosen)
            return (
                self.reward(mean(rewards, bot, chosen, -1), games)
                | self.rate("loss_rate", mean(losses, bot, chosen, 1), games)
                | {
                    "medals": {
                        name: float(mean(m, bot, chosen, 0)[0]) for name, m in medals.items()
                    }
                }
                | {"games": games}
            )

        seats, bots = self.sits.sum(axis=1), range(len(self.names))
        cross_play: Data = {name: {} for name in self.names}
        for a, b in itertools.product(bots, repeat=2):
            wanted = np.bincount([a] + [b] * (ruleset.num_players - 1), minlength=len(bots))
            if (chosen := (seats == wanted).all(axis=1)).any():
                cross_play[self.names[a]][self.names[b]] = entry(a, chosen)
        scores = np.column_stack([mean(rewards, bot, seats[:, bot] > 0, -1) for bot in bots])
        entries = [entry(bot, seats[:, bot] > 0) for bot in bots]
        return self.ranked(scores, entries, least_gap=0.005) | {"cross_play": cross_play}
