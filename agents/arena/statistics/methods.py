"""Statistics of methods, each of which has several runs, one for each training seed.

Scores are (samples, runs, tasks). The first sample is the real one, and the others resample the
deals. A bootstrap of a few runs is far too narrow, so their variance enters by Student's interval.
"""

from typing import NamedTuple

import numpy as np

from agents.arena.statistics.estimates import Estimate
from agents.arena.statistics.intervals import binomial, student
from tabletop.jit import Array


class Improvement(NamedTuple):
    gap: Estimate
    probability_of_improvement: Estimate


def mean_score(scores: Array, widening: float) -> Estimate:
    """`widening` is that of the `Resampler`."""
    return _estimate(scores.mean(axis=(1, 2)), widening, _across_runs(scores))


def compared(first: Array, second: Array, widening: float) -> Improvement:
    gap = first.mean(axis=(1, 2)) - second.mean(axis=(1, 2))
    training = float(np.hypot(_across_runs(first), _across_runs(second)))
    return Improvement(_estimate(gap, widening, training), _improvement(first, second, widening))


def _across_runs(scores: Array) -> float:
    """Return half of Student's interval. One run says nothing of the variance of training."""
    runs = scores[0].mean(axis=1)
    return student(len(runs)) * float(runs.std(ddof=1)) / len(runs) ** 0.5 if len(runs) > 1 else 0


def _estimate(statistic: Array, widening: float, training: float) -> Estimate:
    """Each side of the deals' percentile interval is added in quadrature to that of training."""
    value, (low, high) = float(statistic[0]), np.percentile(statistic[1:], [2.5, 97.5])
    below, above = np.hypot(
        widening * np.maximum([value - low, high - value], 0), training
    ).tolist()
    return Estimate(value, [value - below, value + above])


def _improvement(first: Array, second: Array, widening: float) -> Estimate:
    """Estimate the probability (Agarwal et al., 2021) that a run of the first beats a run of the
    second at a task, with all three drawn at random.

    Each end counts the pairs that the deals leave in doubt against it. It then allows for so few
    runs as a binomial interval would. One run says nothing of other runs, and gets no interval.
    """
    from scipy.special import ndtri

    gaps = first[:, :, None] - second[:, None]
    half = ndtri(1 - 0.025 / gaps.shape[-1]) * widening * gaps[1:].std(axis=0)
    value, low, high = (float(np.sign(gaps[0] + each).mean() + 1) / 2 for each in (0, -half, half))
    if (runs := min(first.shape[1], second.shape[1])) < 2:
        return Estimate(value, None)
    return Estimate(value, [binomial(low, runs)[0], binomial(high, runs)[1]])
