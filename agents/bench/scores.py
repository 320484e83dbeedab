"""Scores from games, with intervals from a bootstrap that is stratified by scenario.

Each sample draws the deals of each scenario anew, the same ones for all runs and for the anchors,
and then draws each method's runs. The first sample of every statistic is the real one.
"""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from agents.arena.fixtures import Fixture
from agents.arena.luck import in_wins
from agents.arena.methods import compared, estimate, with_runs_resampled
from agents.arena.resampling import Resampler
from agents.arena.schedule import Schedule
from agents.bench.suite import ANCHORS
from tabletop.jit import Array
from tabletop.ruleset import Data

SAMPLES = 2000
LEAST_RANGE = 0.05
"""With very few games the anchors can tie. Their difference then counts as this much."""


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
            outcomes, luck, forfeits, timing, models = fixture.finish()
            usage.update(models.get(name := fixture.about["bots"][0], {}))
            by_seed.append(
                _own(schedule, outcomes.rewards if ruleset.cooperative else outcomes.shares)
            )
            if luck is not None:
                lucks.append(_own(schedule, in_wins(ruleset, luck)))
            units.append(1.0 if ruleset.cooperative else 1 / ruleset.num_players)
            failures.append(forfeits[name])
            seconds.append(timing[name])
        first = next((each["first_traceback"] for each in failures if each["games"]), None)
        count = sum(each["games"] for each in failures)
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
    means = _resampled_means(list(results.values()), rng)
    in_track = np.array([[track == name for name in names] for track in tracks], float)
    in_track /= in_track.sum(axis=0)
    figures, raw = means / results[runs[0]].units @ in_track, means[0] @ in_track
    low, high = (figures[:, runs.index(anchor), None] for anchor in ANCHORS)
    scores = 100 * ((figures - low) / np.maximum(high - low, LEAST_RANGE))

    methods: list[Data] = []
    drawn = {}
    for name, own in members.items():
        at = [runs.index(run) for run in own]
        drawn[name] = with_runs_resampled(scores[:, at], rng)
        by_track = drawn[name].mean(axis=1)
        methods.append(
            {"name": name}
            | estimate("score", by_track.mean(axis=1))
            | {
                "tracks": {
                    track: estimate("score", by_track[:, number])
                    | {"raw": float(raw[at, number].mean())}
                    for number, track in enumerate(names)
                },
                "runs": [
                    _run(run, results[run], dict(zip(names, each.tolist(), strict=True)))
                    for run, each in zip(own, scores[0, at], strict=True)
                ],
            }
            | _marks([results[run] for run in own])
        )
    ranked = [method["name"] for method in sorted(methods, key=lambda method: -method["score"])]
    return {
        "tracks": {
            track: {"anchors": {a: float(raw[runs.index(a), number]) for a in ANCHORS}}
            for number, track in enumerate(names)
        },
        "anchors_apart": bool((high - low).min() > LEAST_RANGE),
        "methods": methods,
        "comparisons": [
            {"ahead": a, "behind": b} | _comparison(drawn[a], drawn[b], names)
            for a, b in itertools.combinations(ranked, 2)
        ],
    }


def _resampled_means(results: list[Result], rng: np.random.Generator) -> Array:
    """Return (samples, runs, scenarios)."""
    means = []
    for by_run in zip(*(result.by_seed for result in results), strict=True):
        by_seed = np.column_stack(by_run)
        means.append(Resampler(len(by_seed), rng, SAMPLES).totals(by_seed) / len(by_seed))
    return np.stack(means, axis=2)


def _run(name: str, result: Result, scores: dict[str, float]) -> Data:
    facts = "forfeits", "first_traceback", "seconds_per_move", "test_material"
    overall: Data = {"bot": name, "score": float(np.mean(list(scores.values()))), "tracks": scores}
    if result.usage:
        overall["language_models"] = {name: result.usage}
    return overall | {key: getattr(result, key) for key in facts}


def _marks(results: list[Result]) -> Data:
    met = sorted({each for result in results for each in result.test_material or []})
    unknown = not met and any(result.test_material is None for result in results)
    return {
        "forfeits": sum(result.forfeits for result in results),
        "test_material": None if unknown else met,
    }


def _comparison(first: Array, second: Array, tracks: list[str]) -> Data:
    by_track = {
        track: compared(first[..., [number]], second[..., [number]])
        for number, track in enumerate(tracks)
    }
    return compared(first, second) | {"tracks": by_track}
