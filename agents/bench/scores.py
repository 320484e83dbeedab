"""Scores from games, with intervals from a bootstrap that is stratified by scenario.

Each sample draws the deals of each scenario anew, the same ones for all runs and for the anchors.
The first sample of every statistic is the real one.
"""

import itertools

import numpy as np

from agents.arena.statistics.methods import compared, mean_score
from agents.arena.statistics.resampling import Resampler
from agents.bench import held_out
from agents.bench.results import Result, TableGames
from agents.bench.suite import ANCHORS, SEEN
from tabletop.jit import Array
from tabletop.ruleset import Data

SAMPLES = 2000
LEAST_RANGE = 0.05
"""With very few games the anchors can tie. Their difference then counts as this much."""


def normalised(figures: Array, low: Array, high: Array) -> Array:
    """Put figures on the scale on which the two anchors score 0 and 100."""
    return 100 * ((figures - low) / np.maximum(high - low, LEAST_RANGE))


def summarise(
    tracks: list[str],
    results: dict[str, Result],
    members: dict[str, list[str]],
    rng: np.random.Generator,
    baselines: dict[str, list[str]] | None = None,
) -> Data:
    """`tracks` names each scenario's track, and `members` each method's runs among `results`.

    The `baselines` are methods too, but are compared only with the others.
    """
    names, runs = list(dict.fromkeys(tracks)), list(results)
    means, widening = _resampled_means([result.by_seed for result in results.values()], rng)
    in_track = np.array([[track == name for name in names] for track in tracks], float)
    in_track /= in_track.sum(axis=0)
    figures, raw = means / results[runs[0]].units @ in_track, means[0] @ in_track
    low, high = (figures[:, runs.index(anchor), None] for anchor in ANCHORS)
    scores = normalised(figures, low, high)

    def drawn(own: list[str]) -> Array:
        return scores[:, [*map(runs.index, own)]]

    def track(own: list[str], number: int) -> Data:
        score, at = drawn(own)[..., [number]], [*map(runs.index, own)]
        record: Data = {"score": mean_score(score, widening), "raw": float(raw[at, number].mean())}
        if SEEN in names and names[number] != SEEN:
            record["gap"] = mean_score(drawn(own)[..., [names.index(SEEN)]] - score, widening)
        scenarios = np.flatnonzero(in_track[:, number]).tolist()
        if played := [
            [results[run].played[n] for n in scenarios] for run in own if results[run].played
        ]:
            record["cut_off"] = float(
                np.mean([each.cut_off.mean() for run in played for each in run])
            )
            record |= _by_member(played, rng)
        return record

    def method(name: str, own: list[str]) -> Data:
        by_run = zip(own, drawn(own)[0].tolist(), strict=True)
        return {
            "name": name,
            "score": mean_score(drawn(own), widening),
            "tracks": {each: track(own, number) for number, each in enumerate(names)},
            "runs": [
                _run(run, results[run], dict(zip(names, each, strict=True))) for run, each in by_run
            ],
        } | _totals([results[run] for run in own], rng)

    def comparison(a: list[str], b: list[str]) -> Data:
        return _comparison(drawn(a), drawn(b), names, widening)

    ranked = sorted(members, key=lambda name: -drawn(members[name])[0].mean())
    baselines = baselines or {}
    summary = {
        "tracks": {
            track: {"anchors": {a: float(raw[runs.index(a), number]) for a in ANCHORS}}
            for number, track in enumerate(names)
        },
        "anchors_apart": bool((high - low).min() > LEAST_RANGE),
        "methods": [method(*each) for each in members.items()],
        "comparisons": [
            {"ahead": a, "behind": b} | comparison(members[a], members[b])
            for a, b in itertools.combinations(ranked, 2)
        ],
    }
    return summary | {
        "baselines": [method(*each) for each in baselines.items()],
        "baseline_comparisons": [
            {"method": a, "baseline": b} | comparison(members[a], baselines[b])
            for a, b in itertools.product(ranked, baselines)
        ],
    }


def _by_member(runs: list[list[TableGames]], rng: np.random.Generator) -> Data:
    """Return the raw figure in those of a track's games in which each member sat."""
    seated = [each.members for run in runs for each in run if each.members is not None]
    if len(seated) < sum(map(len, runs)):
        return {}
    names = sorted(set().union(*(np.unique(each).tolist() for each in seated)) - {""})
    by_deal = np.stack([np.concatenate([_sums(each, names) for each in run]) for run in runs], 1)
    resampler = Resampler(len(by_deal), rng, SAMPLES)
    totals = resampler.totals(by_deal.reshape(len(by_deal), -1)).reshape(-1, *by_deal.shape[1:])
    figures = totals[..., 0] / np.maximum(totals[..., 1], 1e-9)
    rows = {
        name: {
            "raw": mean_score(figures[..., [number]], resampler.widening),
            "games": int(totals[0, 0, number, 1]),
        }
        for number, name in enumerate(names)
    }
    return {"members": rows}


def _sums(played: TableGames, names: list[str]) -> Array:
    """Return (deals, members, 2): the run's results at each member's tables, and their number."""
    met = np.stack([np.any(played.members == name, axis=2) for name in names], axis=2)
    return np.stack([(met * played.results[..., None]).sum(1), met.sum(1)], axis=2)


def _resampled_means(runs: list[list[Array]], rng: np.random.Generator) -> tuple[Array, float]:
    """Return (samples, runs, scenarios), and the widening that the smallest scenario needs."""
    means, widening = [], 1.0
    for by_run in zip(*runs, strict=True):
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


def _totals(results: list[Result], rng: np.random.Generator) -> Data:
    trades = [[result.trade] for result in results if result.trade is not None]
    return ({"gain_from_trade": mean_score(*_resampled_means(trades, rng))} if trades else {}) | {
        "forfeits": sum(result.forfeits for result in results),
        "test_material": held_out.combined(result.test_material for result in results),
    }


def _comparison(first: Array, second: Array, tracks: list[str], widening: float) -> Data:
    by_track = {
        track: compared(first[..., [number]], second[..., [number]], widening)
        for number, track in enumerate(tracks)
    }
    return compared(first, second, widening)._asdict() | {"tracks": by_track}
