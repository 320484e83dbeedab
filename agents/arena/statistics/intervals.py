"""95% intervals for independent games."""

import math

import numpy as np

from agents.arena.statistics.estimates import Estimate
from tabletop.jit import Array

Z = 1.959964
FEW_SEEDS = 30
"""An interval that rests on fewer deals than this is rough, and its result says so."""


def binomial(rate: float, games: float) -> list[float]:
    """Return Clopper and Pearson's interval, which covers any rate from any number of games."""
    from scipy.special import betaincinv

    wins, losses = rate * games, (1 - rate) * games
    low = betaincinv(wins, losses + 1, 0.025) if wins > 0 else 0.0
    return [float(low), float(betaincinv(wins + 1, losses, 0.975) if losses > 0 else 1.0)]


def student(count: int) -> float:
    """Return how many standard errors make the 95% interval of a mean of so many values."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 0.975))


def rate_of(shares: Array) -> Estimate:
    """Estimate a win rate. Shared wins only make its interval a little too wide."""
    return Estimate(rate := float(shares.mean()), binomial(rate, len(shares)))


def reward_of(rewards: Array) -> Estimate:
    """Estimate a mean reward. A -1 and a 1 are added to the spread, so no streak is a certainty."""
    count, mean = len(rewards), float(rewards.mean())
    squares = float(((rewards - mean) ** 2).sum()) + (1 - mean) ** 2 + (1 + mean) ** 2
    half = student(count + 2) * math.sqrt(squares / (count + 1) / count)
    return Estimate(mean, [max(mean - half, -1.0), min(mean + half, 1.0)])


def mean_of(values: Array, low: float, high: float) -> Estimate:
    """Estimate a mean that is known to lie between `low` and `high`, with Student's interval."""
    count, mean = len(values), values.mean()
    half = student(count) * values.std(ddof=1) / count**0.5 if count > 1 else np.inf
    value, *interval = np.clip([mean, mean - half, mean + half], low, high).tolist()
    return Estimate(value, interval)


def loss_of(values: Array, largest: float) -> Estimate:
    """Estimate a mean of losses, which are skewed and often 0, with a gamma interval.

    As in Fay and Feuer's, the upper end allows for one more loss of the `largest` size.
    """
    from scipy.special import gammaincinv

    def end(mean: float, variance: float, tail: float) -> float:
        return float(gammaincinv(mean**2 / variance, tail) * variance / mean) if variance else mean

    count, mean = len(values), float(values.mean())
    if count < 2:
        return Estimate(mean, None)
    variance = float(values.var(ddof=1)) / count * (student(count) / Z) ** 2
    more = max(largest, float(values.max())) / count
    return Estimate(mean, [end(mean, variance, 0.025), end(mean + more, variance + more**2, 0.975)])


def games_worth(plain: Array, adjusted: Array) -> float | None:
    """Return how many plain games one adjusted game is worth: the ratio of their variances."""
    return float(plain.var() / adjusted.var()) if adjusted.var() else None
