"""A confidence sequence covers a mean at all times at once, so a test may stop when it likes.

This one is a normal mixture, with the variance estimated from the data.
"""

import math

from tabletop.jit import Array

ERROR_RATE = 0.05
FEWEST_DEALS = 20
MIXTURE = 60.0
"""The mixture is as wide as so many deals. The sequence is tightest at eight times as many."""


class ConfidenceSequence:
    def __init__(self) -> None:
        self.count, self._total, self._squares = 0, 0.0, 0.0

    def add(self, differences: Array) -> None:
        self.count += len(differences)
        self._total += float(differences.sum())
        self._squares += float(differences @ differences)

    @property
    def mean(self) -> float:
        return self._total / max(self.count, 1)

    def interval(self) -> list[float]:
        """One difference of 1 is added to the spread, so that a run of ties is no certainty."""
        count, wider = max(self.count, 1), self.count + MIXTURE
        variance = max(self._squares - count * self.mean**2 + 1, 1) / count
        half = math.sqrt(variance * wider * math.log(wider / MIXTURE / ERROR_RATE**2)) / count
        return [self.mean - half, self.mean + half]

    def verdict(self, margin: float) -> str:
        low, high = self.interval()
        if self.count < FEWEST_DEALS:
            return "open"
        if low > 0 or high < 0:
            return "better"
        return "within margin" if max(-low, high) < margin else "open"
