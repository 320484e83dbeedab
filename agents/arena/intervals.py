"""95% intervals for independent games."""

import math

from tabletop.jit import Array

Z = 1.959964


def rate_interval(shares: Array) -> list[float]:
    """Wilson's interval, which stays honest near 0 and 1. Shared wins only make it too wide."""
    count, rate = len(shares), float(shares.mean())
    centre = (rate + Z**2 / (2 * count)) / (1 + Z**2 / count)
    half = Z * math.sqrt(rate * (1 - rate) / count + Z**2 / (4 * count**2)) / (1 + Z**2 / count)
    return [max(min(centre - half, rate), 0.0), min(max(centre + half, rate), 1.0)]


def mean_interval(rewards: Array) -> list[float]:
    """For rewards from -1 to 1. One game at each end is added, so a streak is not a certainty."""
    count, mean = len(rewards), float(rewards.mean())
    squares = float(((rewards - mean) ** 2).sum()) + (1 - mean) ** 2 + (1 + mean) ** 2
    half = Z * math.sqrt(squares / (count + 1) / count)
    return [max(mean - half, -1.0), min(mean + half, 1.0)]
