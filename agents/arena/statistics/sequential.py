"""A confidence sequence covers a mean at all times at once, so a test may stop when it likes.

This one is an empirical Bernstein bound. For differences X of at least -1 with the mean m, and any
bet b from 0 to 1, exp(b sum(X - m) - psi(b) sum(X^2)) is a supermartingale, where psi(b) is
-log(1 - b) - b (Fan, Grama and Liu, 2015). Ville's inequality bounds it at all times, and the error
rate is shared among a few bets and the two sides. It needs no normality, so it holds where two bots
differ on only a few deals.
"""

import numpy as np

from tabletop.jit import Array

ERROR_RATE = 0.05
BETS = 0.8 / 2.0 ** np.arange(10)
"""Large bets are tight while the squares are few, and small ones once they are many."""


class ConfidenceSequence:
    def __init__(self, bound: float = 1.0) -> None:
        """No difference is larger than `bound`. If luck makes one so, the bound grows to it."""
        self._bound = bound
        self.count, self._total, self._squares = 0, 0.0, 0.0

    def add(self, differences: Array) -> None:
        self.count += len(differences)
        self._bound = float(np.abs(differences).max(initial=self._bound))
        self._total += float(differences.sum())
        self._squares += float(differences @ differences)

    @property
    def mean(self) -> float:
        return self._total / max(self.count, 1)

    def interval(self) -> list[float]:
        evidence, squares = np.log(2 * len(BETS) / ERROR_RATE), self._squares / self._bound**2
        totals = (evidence - (np.log1p(-BETS) + BETS) * squares) / BETS
        half = self._bound * float(totals.min()) / max(self.count, 1)
        return [self.mean - half, self.mean + half]

    def verdict(self, margin: float) -> str:
        low, high = self.interval()
        if low > 0 or high < 0:
            return "better"
        return "within margin" if max(-low, high) < margin else "open"
