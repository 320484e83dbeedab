"""Ratios of sums, such as a gain for each game or a share of a surplus, with intervals by deal."""

import numpy as np

from agents.arena.statistics.estimates import Estimate
from agents.arena.statistics.intervals import Z, binomial, student
from tabletop.jit import Array

FEWEST = 10
"""A ratio has an interval if at least so many deals add to it."""
NOTHING = Estimate(None, None)  # type: ignore[arg-type]
"""A figure that rests on nothing."""


def ratio_of(tops: Array, bottoms: Array) -> Estimate:
    """Each deal has its own two sums. The interval is the delta method's.

    Gains are rare and skewed, so each end allows for one more deal like the furthest that way.
    """
    if (total := bottoms.sum()) <= 0:
        return NOTHING
    ratio, count = float(tops.sum() / total), int(np.count_nonzero(bottoms))
    residuals = tops - ratio * bottoms
    if min(count, int(np.count_nonzero(tops))) < FEWEST:
        return Estimate(ratio, None)
    half = student(count) * (np.square(residuals).sum() * count / (count - 1)) ** 0.5
    ends = np.array([residuals.min() - half, residuals.max() + half])
    return Estimate(ratio, (ratio + ends / total).tolist())


def share_of_hits(hits: Array, trials: Array) -> Estimate:
    """The interval is binomial, for as many independent trials as give the deals' spread."""
    if not (count := int(np.count_nonzero(trials))):
        return NOTHING
    rate, worth = float(hits.sum() / trials.sum()), float(count)
    if count > 1 and (spread := np.square(hits - rate * trials).sum() / trials.sum() ** 2):
        worth = min(rate * (1 - rate) / spread, trials.sum()) * (Z / student(count)) ** 2
    return Estimate(rate, binomial(rate, worth))
