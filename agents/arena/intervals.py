"""95% intervals for independent games."""

import math

import numpy as np

from tabletop.jit import Array

Z = 1.959964


def wilson(rate: float, games: float, z: float = Z) -> list[float]:
    """Return Wilson's interval, which stays honest near 0 and 1."""
    centre = (rate + z**2 / (2 * games)) / (1 + z**2 / games)
    half = z * math.sqrt(rate * (1 - rate) / games + z**2 / (4 * games**2)) / (1 + z**2 / games)
    return [max(min(centre - half, rate), 0.0), min(max(centre + half, rate), 1.0)]


def rate_interval(shares: Array) -> list[float]:
    """Return a win rate's interval. Shared wins only make it a little too wide."""
    return wilson(float(shares.mean()), len(shares))


def mean_interval(rewards: Array) -> list[float]:
    """Return the interval of a mean reward. A -1 and a 1 are added, so no streak is a certainty."""
    count, mean = len(rewards), float(rewards.mean())
    squares = float(((rewards - mean) ** 2).sum()) + (1 - mean) ** 2 + (1 + mean) ** 2
    half = Z * math.sqrt(squares / (count + 1) / count)
    return [max(mean - half, -1.0), min(mean + half, 1.0)]


def normal_interval(values: Array, low: float, high: float) -> list[float]:
    """Return Student's interval for a mean that is known to lie between `low` and `high`."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return [low, high]
    half = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values))
    return np.clip(values.mean() + np.array([-half, half]), low, high).tolist()


def games_worth(plain: Array, adjusted: Array) -> float | None:
    """Return how many plain games one adjusted game is worth: the ratio of their variances."""
    return float(plain.var() / adjusted.var()) if adjusted.var() else None
