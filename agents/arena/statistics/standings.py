"""Turns an arena's games into a leaderboard, comparisons and tables, all with intervals."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from agents.arena.statistics import ratings
from agents.arena.statistics.estimates import Estimate
from agents.arena.statistics.methods import compared, mean_score
from agents.arena.statistics.resampling import RESAMPLES, Resampler
from tabletop.jit import Array

POWER = 0.8416
"""The normal quantile for a power of 0.8."""

Sections = dict[str, Any]
"""Each section of a summary holds records, in a list or by the bots' names."""


class RivalRow(NamedTuple):
    rating: Estimate
    win_rate: Estimate
    mean_reward: Estimate
    games: int


class TeamRow(NamedTuple):
    mean_reward: Estimate
    loss_rate: Estimate
    medals: dict[str, float]
    games: int


class Comparison(NamedTuple):
    ahead: str
    behind: str
    gap: Estimate
    told_apart: bool
    games_to_settle: int | None
    """If the gap is real, so many games would show it four times in five."""


class Duel(NamedTuple):
    share: Estimate
    games: int


class Among(NamedTuple):
    win_rate: Estimate
    games: int


class SeatRow(NamedTuple):
    seat: int
    edge: float
    win_rate: Estimate


class Standings:
    """Game g of the arrays by game was played by seating g % len(seatings)."""

    figure: str
    """Bots are ranked by this."""

    def __init__(
        self,
        names: list[str],
        methods: dict[str, list[int]],
        seatings: Array,
        offenders: Array,
        hopeless: bool,
        rng: np.random.Generator,
    ) -> None:
        """`methods` has the numbers of each method's bots, and `offenders` that of the bot that
        forfeited each game, or -1. More games are `hopeless` if they would all be cut off."""
        self.names, self.methods, self.hopeless, self.rng = names, methods, hopeless, rng
        self.seeds, self.clean = len(offenders) // len(seatings), offenders < 0
        self.resampler = Resampler(self.seeds, rng)
        self.sits = seatings[..., None] == np.arange(len(names))
        """(seatings, seats, bots)"""
        self.forfeits = np.zeros((RESAMPLES + 1, len(seatings), len(names)))
        """(samples, seatings, bots): the share of the games that each bot forfeited."""
        for bot in np.unique(offenders[~self.clean]):
            self.forfeits[..., bot] = self.means(offenders == bot)
        self.finished = self.means(self.clean)
        self.counted = self.finished[..., None] + self.forfeits
        """(samples, seatings, bots): a game that another bot forfeited says nothing about a bot."""

    def means(self, by_game: Array) -> Array:
        """(samples, seatings, ...): the mean over seeds."""
        by_seed = by_game.reshape(self.seeds, -1, *by_game.shape[1:])
        return self.resampler.totals(by_seed) / self.seeds

    def games_of(self, bot: int, seatings: Array) -> int:
        """Count the games of these seatings that count for a bot."""
        return round(self.counted[0, seatings, bot].sum() * self.seeds)

    def among_copies(self) -> Iterator[tuple[int, int, Array]]:
        """Yield two bots, and the seatings in which the first sits among copies of the second."""
        seats, count = self.sits.sum(axis=1), len(self.names)
        for a, b in itertools.product(range(count), repeat=2):
            wanted = np.bincount([a] + [b] * (self.sits.shape[1] - 1), minlength=count)
            if (chosen := (seats == wanted).all(axis=1)).any():
                yield a, b, chosen

    def ranked(self, scores: Array, rows: list[Any], least_gap: float) -> Sections:
        """Return the leaderboard by (samples, bots) scores, and a verdict on each pair of bots."""
        order = sorted(range(len(self.names)), key=lambda bot: -round(scores[0, bot], 9))
        pairs = itertools.combinations(order, 2)
        return self._by_method(scores) | {
            "leaderboard": [{"bot": self.names[bot], **rows[bot]._asdict()} for bot in order],
            "comparisons": [self._compared(scores, a, b, least_gap) for a, b in pairs],
        }

    def _by_method(self, scores: Array) -> Sections:
        """Where a method has several runs, its interval takes in the variance of training too."""
        if all(len(bots) == 1 for bots in self.methods.values()):
            return {}
        drawn = {name: scores[:, bots, None] for name, bots in self.methods.items()}
        widening = self.resampler.widening
        order = sorted(drawn, key=lambda name: -drawn[name][0].mean())
        return {
            "methods": [
                {"name": name, "bots": [self.names[bot] for bot in self.methods[name]]}
                | {self.figure: mean_score(drawn[name], widening)}
                for name in order
            ],
            "method_comparisons": [
                {"ahead": a, "behind": b} | compared(drawn[a], drawn[b], widening)._asdict()
                for a, b in itertools.combinations(order, 2)
            ],
        }

    def _compared(self, scores: Array, a: int, b: int, least_gap: float) -> Comparison:
        gaps = scores[:, a] - scores[:, b]
        gap, error = self.resampler.estimate(gaps), self.resampler.error(gaps)
        apart = gap.value - self.resampler.quantile * error > 1e-9 and error > 1e-12
        times = ((1.96 + POWER) * error / max(gap.value, least_gap)) ** 2
        needed = None if apart or self.hopeless else math.ceil(len(self.clean) * max(times, 2))
        return Comparison(self.names[a], self.names[b], gap, apart, needed)


def _ratio(part: Array, whole: Array, otherwise: float = 0.0) -> Array:
    """Divide two statistics. A resample with nothing to divide by repeats the real arena's."""
    first = part[0] / whole[0] if whole[0] > 0 else otherwise
    return np.divide(part, whole, out=np.full(len(part), first), where=whole > 0)


class Rivals(Standings):
    figure = "rating"

    def sections(self, shares: Array, rewards: Array) -> Sections:
        """Both arrays are by game and seat, and may be luck-adjusted."""
        resampler, shares, seats = self.resampler, self.means(shares), self.sits.sum(axis=1)
        wins = np.einsum("rls,lsb->rlb", shares, self.sits)
        paid = np.einsum("rls,lsb->rlb", self.means(rewards), self.sits) - self.forfeits
        tables, table_of = np.unique(seats, axis=0, return_inverse=True)
        at_table = (table_of.reshape(-1, 1) == np.arange(len(tables))) * float(self.seeds)
        own = np.maximum(wins.sum(axis=1), 0) * self.seeds  # less luck, it may be below 0
        decided = np.maximum(wins.sum(axis=2) @ at_table, 0)
        decided *= (own.sum(axis=1) / np.maximum(decided.sum(axis=1), 1e-9))[:, None]
        rated = ratings.fit(tables, own, decided, self.rng, at_table.T @ self.forfeits)
        rows, bots = [], list(enumerate(self.names))
        for bot, _ in bots:
            turns = self.counted[..., bot] @ seats[:, bot]
            games = self.games_of(bot, seats[:, bot] > 0)
            rate = resampler.rate(_ratio(wins[..., bot].sum(axis=1), turns), games)
            reward = resampler.reward(_ratio(paid[..., bot].sum(axis=1), turns), games)
            rows.append(RivalRow(resampler.estimate(rated[:, bot]), rate, reward, games))
        by_seat = [_ratio(each, self.finished.sum(axis=1)) for each in shares.sum(axis=1).T]
        mean, games = np.mean(by_seat, axis=0)[0], int(self.clean.sum())
        crossed = {"cross_play": self._cross_play(wins)} if seats.max() == len(by_seat) else {}
        return (
            self.ranked(rated, rows, least_gap=1.0)
            | crossed
            | {
                "fair_share": 1 / len(by_seat),
                "head_to_head": {
                    name: {other: self._duel(wins, seats, a, b) for b, other in bots if b != a}
                    for a, name in bots
                },
                "seats": [
                    SeatRow(seat, float(rates[0] - mean), resampler.rate(rates, games))
                    for seat, rates in enumerate(by_seat)
                ],
            }
        )

    def _cross_play(self, wins: Array) -> Sections:
        matrix: Sections = {name: {} for name in self.names}
        for a, b, chosen in self.among_copies():
            turns = self.counted[:, chosen, a] @ self.sits[chosen, :, a].sum(axis=1)
            games = self.games_of(a, chosen)
            rate = self.resampler.rate(_ratio(wins[:, chosen, a].sum(axis=1), turns), games)
            matrix[self.names[a]][self.names[b]] = Among(rate, games)
        return matrix

    def _duel(self, wins: Array, seats: Array, a: int, b: int) -> Duel:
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
        games, either = round(counted[0].sum() * self.seeds), rates[0] + rates[1]
        share = _ratio(rates[0], either, otherwise=0.5)
        return Duel(self.resampler.rate(share, games if either[0] else 0), games)


class Teams(Standings):
    figure = "mean_reward"

    def sections(self, rewards: Array, lost: Array, medals: dict[str, Array]) -> Sections:
        """Each array is by game. The rewards may be luck-adjusted."""
        rewards, lost = self.means(rewards), self.means(lost)
        medals = {name: self.means(earned) for name, earned in medals.items()}

        def mean(figures: Array, bot: int, chosen: Array, forfeit: float) -> Array:
            totals = figures[:, chosen] + forfeit * self.forfeits[:, chosen, bot]
            return _ratio(totals.sum(axis=1), self.counted[:, chosen, bot].sum(axis=1))

        def row(bot: int, chosen: Array) -> TeamRow:
            games = self.games_of(bot, chosen)
            reward = self.resampler.reward(mean(rewards, bot, chosen, -1), games)
            rates = {name: float(mean(each, bot, chosen, 0)[0]) for name, each in medals.items()}
            return TeamRow(
                reward, self.resampler.rate(mean(lost, bot, chosen, 1), games), rates, games
            )

        seats, bots = self.sits.sum(axis=1), range(len(self.names))
        cross_play: Sections = {name: {} for name in self.names}
        for a, b, chosen in self.among_copies():
            cross_play[self.names[a]][self.names[b]] = row(a, chosen)
        scores = np.column_stack([mean(rewards, bot, seats[:, bot] > 0, -1) for bot in bots])
        rows = [row(bot, seats[:, bot] > 0) for bot in bots]
        return self.ranked(scores, rows, least_gap=0.005) | {"cross_play": cross_play}
