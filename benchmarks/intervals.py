"""Are the arena's intervals honest, and how many games does pairing save?

    python benchmarks/intervals.py

Coverage comes from many small arenas at two-player Farming Dice, whose true odds the solver knows.
"""

import argparse
import itertools
from collections import defaultdict
from typing import Any

import numpy as np

import agents
from agents.arena.analysis.summary import summarise
from agents.arena.play.chunks import play_chunk
from agents.arena.play.outcomes import Outcomes
from agents.arena.play.schedule import Schedule
from agents.arena.reports.tables import Table
from agents.arena.statistics import ratings
from agents.arena.statistics.estimates import published
from agents.farming.solver.best_response import policy_of
from agents.farming.solver.exact import solver_for
from agents.registry import ruleset_for
from tabletop.ruleset import Data, Ruleset

BOTS = ["random", "greedy", "optimal"]


def play(ruleset: Ruleset, names: list[str], games: int, seed: int) -> tuple[Schedule, Outcomes]:
    """An arena's games, in one chunk for speed."""
    schedule = Schedule.plan(ruleset, len(names), games)
    bots = [agents.load(name, ruleset.name) for name in names]
    chunk = play_chunk(ruleset, bots, schedule.seatings, range(schedule.seeds), seed, {})
    return schedule, chunk.outcomes


def truth() -> dict[tuple[Any, ...], float]:
    solver, count = solver_for("last_with_tokens"), len(BOTS)
    policies = [policy_of(agents.load(name, "farming"), solver) for name in BOTS]
    pairs = list(itertools.permutations(range(count), 2))
    wins, by_seat = np.zeros((count, count)), []
    for a, b in pairs:
        probs = solver.values(np.where(solver.seat_of == 0, policies[a], policies[b]))[solver.start]
        wins[a, b], wins[b, a] = wins[a, b] + probs[0], wins[b, a] + probs[1]
        by_seat.append(probs[:2])
    tables = list(itertools.combinations(range(count), 2))
    seats = np.array([np.bincount(table, minlength=count) for table in tables])
    decided = np.array([[wins[a, b] + wins[b, a] for a, b in tables]])
    rated = ratings.fit(
        seats, 1e9 * wins.sum(axis=1)[None], 1e9 * decided, np.random.default_rng(0)
    )[0]
    known: dict[tuple[Any, ...], float] = {}
    for a, b in pairs:
        known["rating", BOTS[a]] = rated[a]
        known["win rate", BOTS[a]] = wins[a].sum() / (2 * (count - 1))
        known["rating gap", BOTS[a], BOTS[b]] = rated[a] - rated[b]
        known["head to head", BOTS[a], BOTS[b]] = wins[a, b] / (wins[a, b] + wins[b, a])
    return known | {("seat", seat): rate for seat, rate in enumerate(np.mean(by_seat, axis=0))}


def intervals_of(summary: Data) -> dict[tuple[Any, ...], list[float]]:
    found = {("seat", seat["seat"]): seat["win_rate_ci"] for seat in summary["seats"]}
    for entry in summary["leaderboard"]:
        found["rating", entry["bot"]] = entry["rating_ci"]
        found["win rate", entry["bot"]] = entry["win_rate_ci"]
    return found | {
        key: interval
        for pair in summary["comparisons"]
        for a, b in [(pair["ahead"], pair["behind"])]
        for key, interval in (
            (("rating gap", a, b), pair["gap_ci"]),
            (("head to head", a, b), summary["head_to_head"][a][b]["share_ci"]),
        )
    }


def coverage(arenas: int) -> Table:
    ruleset, known, rows = ruleset_for("farming", {"num_players": 2}), truth(), []
    for games in (180, 1200):
        hits = defaultdict(list)
        for seed in range(arenas):
            schedule, outcomes = play(ruleset, BOTS, games, seed)
            summary = published(summarise(ruleset, BOTS, schedule.seatings, outcomes, seed))
            for key, (low, high) in intervals_of(summary).items():
                hits[key[0]].append(low <= known[key] <= high)
        rows.append([f"{games:,}", *(f"{100 * np.mean(hits[kind]):.1f}" for kind in sorted(hits))])
    return Table("", ["games an arena", *sorted(hits)], rows)


def pairing(games: int) -> Table:
    """Shuffling each seating's games across seeds leaves the same games, but unpaired."""
    rows, rng = [], np.random.default_rng(0)
    for game, players, names in [
        ("farming", 2, ["heuristic", "greedy"]),
        ("farming", 2, ["optimal", "heuristic"]),
        ("farming", 4, ["heuristic", "greedy"]),
        ("compost", 3, ["heuristic", "greedy"]),
    ]:
        ruleset = ruleset_for(game, {"num_players": players})
        schedule, paired = play(ruleset, names, games, 0)
        order = rng.permuted(np.arange(schedule.games).reshape(schedule.seeds, -1), axis=0).ravel()
        widths = [
            np.ptp(
                summarise(ruleset, names, schedule.seatings, outcomes, seed)["comparisons"][
                    0
                ].gap.interval
            )
            for outcomes in (paired, Outcomes(*(array[order] for array in paired[:5])))
            for seed in range(5)
        ]
        times = (np.mean(widths[5:]) / np.mean(widths[:5])) ** 2
        rows.append([game, str(players), ", ".join(names), f"{times:.1f}"])
    return Table("", ["game", "players", "bots", "unpaired games that a paired one is worth"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arenas", type=int, default=1000)
    parser.add_argument("--games", type=int, default=30_000, help="for the gain from pairing")
    flags = parser.parse_args()
    print(coverage(flags.arenas).markdown(), pairing(flags.games).markdown(), sep="\n\n")
