"""Does an agent that was trained among heuristics fall among new opponents, and what helps?

    python benchmarks/generalisation.py [--runs runs/baselines] [METHOD ...]

All runs are of the guided recipe. Those of `guided` are the benchmark's baselines. The others are
a fifth as long, and learn how offers are answered.
"""

import argparse
from pathlib import Path

import numpy as np

import agents
import train
from agents.arena.reports.tables import Table
from agents.arena.statistics.intervals import Z, mean_of
from agents.bots.population import TEST_V1, TRAIN_V1

SEED, GAMES = 2031, 12_000
"""The seeds of a method share these games."""
SHORT = {"total_timesteps": 1_000_000, "answers": "learned"}
METHODS = {
    "guided": ({}, 5),
    "short": (SHORT, 3),
    "short-population": (SHORT | {"opponents": TRAIN_V1}, 3),
    "short-history": (SHORT | {"opponents": TRAIN_V1, "offer_history": 8}, 3),
}


def win_rates(name: str, seed: int, folder: Path) -> list[float]:
    """Return a run's win rates among heuristics, and among the held-out opponents."""
    settings, seeds = METHODS[name]
    if not (out := folder / name / f"seed-{seed}").joinpath("results.json").exists():
        settings = settings | {"seed": seed, "threads": 1, "eval_games": 3}
        train.learn("compost", **settings, out=out, resume=out.exists())
    return [
        agents.arena.evaluate(out, "compost", among, GAMES // seeds, SEED + seed)["win_rate"]
        for among in ("heuristic_v0", TEST_V1)
    ]


def row(name: str, folder: Path) -> list[str]:
    """The gap's interval is the wider of that across the seeds and that across the games."""
    rates = np.array([win_rates(name, seed, folder) for seed in range(METHODS[name][1])])
    means = rates.mean(0)
    gap, (_, high) = mean_of(rates[:, 0] - rates[:, 1], -1, 1)
    margin = max(high - gap, Z * np.sqrt((means * (1 - means)).sum() / GAMES))
    return [name, *(f"{each:.3f}" for each in means), f"{gap:.3f}±{margin:.3f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"))
    flags = parser.parse_args()
    rows = [row(name, flags.runs / "compost") for name in flags.methods]
    print(Table("", ["method", "among heuristic", "among new opponents", "gap"], rows).markdown())
