"""Makes the baselines that ship with compost_v1: five seeds of each method, and the built-in bots.

    python benchmarks/baselines.py [--make td] [--runs runs/baselines]

It trains the runs that the folder lacks, resumes its games from there, and rewrites their files in
agents/bench/baselines. It ends with the suite's tables, and the baselines head to head.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

import agents
import train
from agents.arena.reports.tables import Table
from agents.bench import baselines, report
from agents.bench.storage import BenchFolder
from agents.bench.suite import SUITES

SUITE = SUITES["compost_v1"]
BOTS = ["random_v0", "heuristic_v0", "greedy_v0", "ppo_v0", "ppo_v1", "td_v0"]
"""The anchors come first, so that the others need not play their games again."""
METHODS = {
    "td": {"algorithm": "td"},
    "stock": None,
}
STOCK = Path(__file__).parent.parent / "examples/sb3_ppo.py"
DUEL_SEED, DUEL_GAMES = 2030, 1500
"""The seeds of a method share these games."""


def trained(method: str, seed: int, folder: Path) -> str:
    """Return the name of a method's bot, which is trained first if need be."""
    if method in BOTS:
        return method
    if (settings := METHODS[method]) is None:
        if not (model := folder / f"stock-{seed}.zip").exists():
            subprocess.run([sys.executable, STOCK, "--seed", str(seed), "--out", model], check=True)
        return f"sb3:{model}"
    if not (out := folder / method / f"seed-{seed}").joinpath("results.json").exists():
        train.learn(SUITE.game, **settings, seed=seed, threads=1, out=out, resume=out.exists())
    return str(out)


def ship(method: str, seed: int, folder: Path, workers: int | None) -> None:
    name = method if method in BOTS else f"{method}-{seed}"
    bot, out = trained(method, seed, folder), folder / "bench" / name
    result = agents.bench.run([bot], SUITE.game, suite=SUITE.name, out=out, workers=workers)
    baselines.keep(SUITE, BenchFolder(out), result["methods"][0]["runs"][0], method, name)


def head_to_head(methods: list[str], seeds: list[int], folder: Path) -> Table:
    """Each seed of the row's method sits among copies of the same seed of the column's."""

    def win_rate(row: str, column: str, seed: int) -> float:
        one, others = (trained(method, seed, folder) for method in (row, column))
        games = DUEL_GAMES // len(seeds)
        return agents.arena.evaluate(one, SUITE.game, others, games, DUEL_SEED + seed)["win_rate"]

    def cell(row: str, column: str) -> str:
        return "" if row == column else f"{np.mean([win_rate(row, column, s) for s in seeds]):.3f}"

    return Table("", ["among", *methods], [[a, *(cell(a, b) for b in methods)] for a in methods])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    every = [*BOTS, *METHODS]
    parser.add_argument("--make", nargs="*", choices=every, default=every)
    parser.add_argument("--compare", nargs="*", choices=every, default=every[1:], help="in duels")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2, 3, 4])
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--workers", type=int)
    flags = parser.parse_args()
    (folder := flags.runs / SUITE.game).mkdir(parents=True, exist_ok=True)
    for method in flags.make:
        for seed in flags.seeds if method in METHODS else [0]:
            ship(method, seed, folder, flags.workers)
    for table in report.tables(agents.bench.run([], SUITE.game, suite=SUITE.name)):
        print(table.markdown(), end="\n\n")
    print(head_to_head(flags.compare, flags.seeds, folder).markdown())
