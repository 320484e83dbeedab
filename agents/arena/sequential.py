"""The sequential test of `--until-settled`.

Each deal gives one difference between the two bots. A confidence sequence (a normal mixture,
with the variance estimated from the data) covers their mean at all times at once, so
the arena may stop whenever it likes.
"""

import dataclasses
import math

import numpy as np

from agents.arena.fixtures import Fixture
from agents.arena.luck import in_wins
from agents.arena.outcomes import NO_FORFEIT
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.ruleset import Data
from tabletop.schema import checked_real

ERROR_RATE = 0.05
MARGIN, MARGINS = 0.01, (1e-6, 1.0)
MOST_GAMES = 1_000_000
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
        return (
            "better"
            if low > 0 or high < 0
            else "within margin"
            if max(-low, high) < margin
            else "open"
        )


class SequentialTest:
    """The test reads a fixture's chunks in their order, so no result depends on the workers."""

    def __init__(self, fixture: Fixture, margin: float) -> None:
        if len(fixture.about["bots"]) != 2:
            raise InputError(f"until_settled compares two bots, not {len(fixture.about['bots'])}")
        self._fixture, self._margin = fixture, checked_real(margin, *MARGINS, "margin")
        self._sequence, self._unread = ConfidenceSequence(), fixture.schedule.chunks

    def is_settled(self) -> bool:
        while self._sequence.verdict(self._margin) == "open":
            if not self._unread or not self._fixture.is_ready(self._unread[0]):
                return False
            self._sequence.add(self._differences(self._unread.pop(0)))
        return True

    def _differences(self, seeds: range) -> Array:
        """Return, for each deal, the first bot's mean result in a seat less the second's.

        In a team, a forfeit pays the offender -1 and its partners 0.
        """
        job, chunk = self._fixture.job, self._fixture.chunk(seeds)
        outcomes, seatings = chunk.outcomes, job.schedule.seatings
        results = outcomes.rewards if job.ruleset.cooperative else outcomes.shares
        if not job.ruleset.cooperative:  # a forfeit gives the win to the other bot's seats
            at = np.tile(seatings, (len(seeds), 1))
            games = np.flatnonzero(outcomes.forfeited_by != NO_FORFEIT)
            others = at[games] != at[games, outcomes.forfeited_by[games], None]
            results = results.copy()
            results[games] = others / others.sum(axis=1, keepdims=True)
        if job.luck_adjusted and chunk.luck is not None:
            results = results - in_wins(job.ruleset, chunk.luck)
        by_deal = results.reshape(len(seeds), *seatings.shape)
        return by_deal[:, seatings == 0].mean(axis=1) - by_deal[:, seatings == 1].mean(axis=1)

    def stop(self) -> Data:
        """Cut the fixture back to the games that the test has read, and return the result."""
        fixture, sequence, names = self._fixture, self._sequence, self._fixture.about["bots"]
        fixture.schedule = dataclasses.replace(fixture.schedule, seeds=sequence.count)
        verdict = sequence.verdict(self._margin)
        return {
            "bots": names,
            "verdict": verdict,
            "better": names[sequence.mean < 0] if verdict == "better" else None,
            "gap": sequence.mean,
            "gap_ci": sequence.interval(),
            "margin": self._margin,
            "error_rate": ERROR_RATE,
        }
