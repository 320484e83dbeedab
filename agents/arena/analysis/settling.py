"""The sequential test of `--until-settled`: each deal gives one difference between two bots."""

import dataclasses
from typing import NamedTuple

import numpy as np

from agents.arena.play.fixtures import Fixture
from agents.arena.play.outcomes import NO_FORFEIT, in_wins
from agents.arena.statistics.estimates import Estimate
from agents.arena.statistics.sequential import ERROR_RATE, ConfidenceSequence
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.schema import checked_real

MARGIN, MARGINS = 0.01, (1e-6, 1.0)
MOST_GAMES = 1_000_000


class Verdict(NamedTuple):
    bots: list[str]
    verdict: str
    better: str | None
    gap: Estimate
    margin: float
    error_rate: float = ERROR_RATE


class SequentialTest:
    """The test reads a fixture's chunks in their order, so no result depends on the workers."""

    def __init__(self, fixture: Fixture, margin: float) -> None:
        if len(fixture.about["bots"]) != 2:
            raise InputError(f"until_settled compares two bots, not {len(fixture.about['bots'])}")
        self._fixture, self._margin = fixture, checked_real(margin, *MARGINS, "margin")
        bound = 2.0 if fixture.job.ruleset.cooperative else 1.0  # a team's rewards span 2
        self._sequence, self._unread = ConfidenceSequence(bound), fixture.schedule.chunks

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
        job, outcomes = self._fixture.job, self._fixture.chunk(seeds).outcomes
        seatings = job.schedule.seatings
        results = outcomes.rewards if job.ruleset.cooperative else outcomes.shares
        if not job.ruleset.cooperative:  # a forfeit gives the win to the other bot's seats
            at = np.tile(seatings, (len(seeds), 1))
            games = np.flatnonzero(outcomes.forfeited_by != NO_FORFEIT)
            others = at[games] != at[games, outcomes.forfeited_by[games], None]
            results = results.copy()
            results[games] = others / others.sum(axis=1, keepdims=True)
        if job.luck and outcomes.luck is not None:
            results = results - in_wins(job.ruleset, outcomes.luck)
        by_deal = results.reshape(len(seeds), *seatings.shape)
        return by_deal[:, seatings == 0].mean(axis=1) - by_deal[:, seatings == 1].mean(axis=1)

    def stop(self) -> Verdict:
        """Cut the fixture back to the games that the test has read, and return the result."""
        fixture, sequence, names = self._fixture, self._sequence, self._fixture.about["bots"]
        fixture.schedule = dataclasses.replace(fixture.schedule, seeds=sequence.count)
        verdict = sequence.verdict(self._margin)
        better = names[sequence.mean < 0] if verdict == "better" else None
        gap = Estimate(sequence.mean, sequence.interval())
        return Verdict(names, verdict, better, gap, self._margin)
