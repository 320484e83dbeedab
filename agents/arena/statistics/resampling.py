"""95% intervals from resampling whole seeds, since games that share a seed are not independent."""

import numpy as np

from agents.arena.statistics.estimates import Estimate
from agents.arena.statistics.intervals import Z, binomial, student
from tabletop.jit import Array

RESAMPLES = 500
MAX_BLOCKS = 1000
"""With more seeds than this, blocks of whole seeds are resampled."""


class Resampler:
    """A statistic is an array whose first entry is the real arena's, and the rest resamples'."""

    def __init__(self, seeds: int, rng: np.random.Generator, samples: int = RESAMPLES) -> None:
        self.seeds, blocks = seeds, min(seeds, MAX_BLOCKS)
        self._starts = np.arange(blocks) * seeds // blocks
        drawn = rng.multinomial(blocks, np.full(blocks, 1 / blocks), samples)
        self._weights = np.vstack([np.ones(blocks), drawn])
        self._weights *= seeds / (self._weights @ np.diff(self._starts, append=seeds))[:, None]
        # The bootstrap's spread is too small in a small sample, and is itself uncertain.
        self._inflation = blocks / (blocks - 1)
        self.quantile = student(blocks)
        self.widening = self._inflation**0.5 * self.quantile / Z
        """A percentile interval must be so many times as wide."""

    def totals(self, by_seed: Array) -> Array:
        """Return the sum over seeds, as a statistic."""
        return np.tensordot(self._weights, np.add.reduceat(by_seed, self._starts, dtype=float), 1)

    def error(self, statistic: Array) -> float:
        return float(np.sqrt(statistic[1:].var(ddof=1) * self._inflation))

    def estimate(self, statistic: Array) -> Estimate:
        value, half = float(statistic[0]), self.quantile * self.error(statistic)
        return Estimate(value, [value - half, value + half])

    def rate(self, rates: Array, games: float) -> Estimate:
        """The interval is binomial, for as many independent games as give the same spread.

        `games` is how many the rate rests on, where forfeits have left fewer than the seeds.
        """
        if not (seeds := min(self.seeds, games)):
            return Estimate(float(rates[0]), [0.0, 1.0])
        rate = float(np.clip(rates[0], 0, 1))
        variance = self.error(rates) ** 2 + (0.25 / seeds) ** 2
        # A seed is worth at least one game, also when every seed has come out the same.
        worth = max(rate * (1 - rate) / variance, seeds)
        return Estimate(float(rates[0]), binomial(rate, worth * (Z / self.quantile) ** 2))

    def reward(self, rewards: Array, games: float) -> Estimate:
        """A mean reward lies between -1 and 1."""
        ends = self.rate((rewards + 1) / 2, games).interval or []
        return Estimate(float(rewards[0]), [2 * end - 1 for end in ends])
