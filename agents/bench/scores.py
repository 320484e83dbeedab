"""Scores from games, with intervals from a bootstrap that is stratified by scenario.

Each sample draws the deals of each scenario anew, the same ones for all runs and for the anchors.
The first sample of every statistic is the real one.
"""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from agents.arena.play.fixtures import Fixture
from agents.arena.play.outcomes import in_wins
from agents.arena.play.schedule import Schedule
from agents.arena.statistics.estimates import Estimate
from agents.arena.statistics.methods import compared, mean_score
from agents.arena.statistics.resampling import Resampler
from agents.bench import held_out
from agents.bench.suite import ANCHORS
from tabletop.jit import Array
from tabletop.ruleset import Data

SAMPLES = 2000
LEAST_RANGE = 0.05
"""With very few games the anchors can tie. Their difference then counts as this much."""


class TrackScore(NamedTuple):
    score: Estimate
    raw: float
    """This is the win rate, or a team's reward."""


class Result(NamedTuple):
    """This is what one run did, with one entry of each list for each scenario."""

    by_seed: list[Array]
    """Each deal has the run's mean share of the win over all seats or, in a team, mean reward."""
    units: list[float]
    """These make scenarios alike: the fair share of wins at that table, or 1 in a team."""
    forfeits: int
    first_traceback: str | None
    seconds_per_move: float
    test_material: list[str] | None
    luck: list[Array] | None = None
    """This is the part of `by_seed` that is owed to luck, if it was measured."""
    usage: Data | None = None
    """A language model has these counts."""

    @classmethod
    def of(cls, fixtures: list[Fixture], test_material: list[str] | None) -> "Result":
        by_seed, lucks, units, failures, seconds = [], [], [], [], []
        usage = Counter[str]()
        for fixture in fixtures:
            ruleset, schedule = fixture.job.ruleset, fixture.job.schedule
            outcomes, forfeits, timing, models = fixture.finish()
            usage.update(models.get(name := fixture.about["bots"][0], {}))
            by_seed.append(_own(schedule, outcomes.results(ruleset)))
            if outcomes.luck is not None:
                lucks.append(_own(schedule, in_wins(ruleset, outcomes.luck)))
            units.append(1.0 if ruleset.cooperative else 1 / ruleset.num_players)
            failures.append(forfeits[name])
            seconds.append(timing[name])
        first = next((each.first_traceback for each in failures if each.games), None)
        count = sum(each.games for each in failures)
        per_move = float(np.mean(seconds))
        return cls(by_seed, units, count, first, per_move, test_material, lucks, dict(usage))

    def adjusted(self) -> "Result":
        pairs = zip(self.by_seed, self.luck or [], strict=True)
        return self._replace(by_seed=[plain - luck for plain, luck in pairs])


def _own(schedule: Schedule, by_seat: Array) -> Array:
    """Return each deal's mean over the seats that the run had."""
    by_seating = by_seat.reshape(schedule.seeds, *schedule.seatings.shape)
    return by_seating[:, schedule.seatings == 0].mean(axis=1)


def summarise(
    tracks: list[str],
    results: dict[str, Result],
    members: dict[str, list[str]],
    rng: np.random.Generator,
) -> Data:
    """`tracks` names each scenario's track, and `members` each method's runs among `results`."""
    names, runs = list(dict.fromkeys(tracks)), list(results)
    means, widening = _resampled_means(list(results.values()), rng)
    in_track = np.array([[track == name for name in names] for track in tracks], float)
    in_track /= in_track.sum(axis=0)
    figures, raw = means / results[runs[0]].units @ in_track, means[0] @ in_track
    low, high = (figures[:, runs.index(anchor), None] for anchor in ANCHORS)
    scores = 100 * ((figures - low) / np.maximum(high - low, LEAST_RANGE))

    methods: list[Data] = []
    drawn = {}
    for name, own in members.items():
        at = [runs.index(run) for run in own]
        drawn[name] = scores[:, at]
        methods.append(
            {
                "name": name,
                "score": mean_score(drawn[name], widening),
                "tracks": {
                    track: TrackScore(
                        mean_score(drawn[name][..., [number]], widening),
                        float(raw[at, number].mean()),
                    )
                    for number, track in enumerate(names)
                },
                "runs": [
                    _run(run, results[run], dict(zip(names, each.tolist(), strict=True)))
                    for run, each in zip(own, scores[0, at], strict=True)
                ],
            }
            | _marks([results[run] for run in own])
        )
    ranked = [
        method["name"] for method in sorted(methods, key=lambda method: -method["score"].value)
    ]
    return {
        "tracks": {
            track: {"anchors": {a: float(raw[runs.index(a), number]) for a in ANCHORS}}
            for number, track in enumerate(names)
        },
        "anchors_apart": bool((high - low).min() > LEAST_RANGE),
        "methods": methods,
        "comparisons": [
            {"ahead": a, "behind": b} | _comparison(drawn[a], drawn[b], names, widening)
            for a, b in itertools.combinations(ranked, 2)
        ],
    }


def _resampled_means(results: list[Result], rng: np.random.Generator) -> tuple[Array, float]:
    """Return (samples, runs, scenarios), and the widening that the smallest scenario needs."""
    means, widening = [], 1.0
    for by_run in zip(*(result.by_seed for result in results), strict=True):
        by_seed = np.column_stack(by_run)
        resampler = Resampler(len(by_seed), rng, SAMPLES)
        means.append(resampler.totals(by_seed) / len(by_seed))
        widening = max(widening, resampler.widening)
    return np.stack(means, axis=2), widening


def _run(name: str, result: Result, scores: dict[str, float]) -> Data:
    facts = "forfeits", "first_traceback", "seconds_per_move", "test_material"
    overall: Data = {"bot": name, "score": float(np.mean(list(scores.values()))), "tracks": scores}
    if result.usage:
        overall["language_models"] = {name: result.usage}
    return overall | {key: getattr(result, key) for key in facts}


def _marks(results: list[Result]) -> Data:
    return {
        "forfeits": sum(result.forfeits for result in results),
        "test_material": held_out.combined(result.test_material for result in results),
    }


def _comparison(first: Array, second: Array, tracks: list[str], widening: float) -> Data:
    by_track = {
        track: compared(first[..., [number]], second[..., [number]], widening)
        for number, track in enumerate(tracks)
    }
    return compared(first, second, widening)._asdict() | {"tracks": by_track}
