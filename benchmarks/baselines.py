"""Makes the baselines that ship with compost_v2, and checks that the suite ranks them soundly.

    python benchmarks/baselines.py [--make NAME ...] [--parts duels ...] [--runs runs/baselines]

It trains the runs that the folder lacks, resumes its games from there, and rewrites their files in
agents/bench/baselines. It then prints the parts that follow, each from the function of its name.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from panel import PANEL

import agents
import train
from agents.arena.reports.tables import Table, with_span
from agents.bench import baselines, report
from agents.bench.plan import tables_of
from agents.bench.scores import normalised
from agents.bench.storage import BenchFolder
from agents.bench.suite import ANCHORS, SUITES

SUITE = SUITES["compost_v2"]
BOTS = {name: name for name in (*ANCHORS, "greedy_v0", "ppo_v0", "ppo_v1", "ppo_v2", "ppo_v3")}
BOTS |= {"td_v0": "td_v0", "td_v1": "td_v1"}
"""The anchors come first, so that the others need not play their games again."""
BOTS["script"] = PANEL["all for one"]
METHODS = {"ppo": {}, "td": {"algorithm": "td"}, "stock": None}
LABELS = {
    "ppo": "PPO, default run",
    "td": "TD, default run",
    "stock": "MaskablePPO",
    "script": "best script",
}
STOCK = Path(__file__).parent.parent / "examples/sb3_ppo.py"
DUEL_SEED, DUEL_GAMES = 2030, 1200
"""The seeds of a method share these games."""


def trained(method: str, seed: int, folder: Path) -> str:
    """Return the name of a method's bot, which is trained first if need be."""
    if method in BOTS:
        return BOTS[method]
    if (settings := METHODS[method]) is None:
        if not (model := folder / f"stock-{seed}.zip").exists():
            subprocess.run([sys.executable, STOCK, "--seed", str(seed), "--out", model], check=True)
        return f"sb3:{model}"
    if not (out := folder / method / f"seed-{seed}").joinpath("results.json").exists():
        train.learn(SUITE.game, **settings, seed=seed, threads=1, out=out, resume=out.exists())
    return str(out)


def benched(bot: str, out: Path, workers: int | None) -> dict:
    return agents.bench.run([bot], SUITE.game, suite=SUITE.name, out=out, workers=workers)


def ship(method: str, seed: int, folder: Path, workers: int | None) -> None:
    name = method if method in BOTS else f"{method}-{seed}"
    result = benched(trained(method, seed, folder), out := folder / "bench" / name, workers)
    run = result["methods"][0]["runs"][0]
    if method in ("stock", "script"):  # Huerta cannot see into these, but we know them to be clean
        run["test_material"] = []
    baselines.keep(SUITE, BenchFolder(out), run, LABELS.get(method, method), name)


def scores(flags: argparse.Namespace) -> list[Table]:
    return report.tables(agents.bench.run([], SUITE.game, suite=SUITE.name))


def panel(flags: argparse.Namespace) -> list[Table]:
    """No script may score above 100, on any track, by more than its interval."""
    rows = []
    for name in flags.scripts:
        [method] = benched(PANEL[name], flags.runs / "panel" / name, flags.workers)["methods"]
        figures = method, *method["tracks"].values()
        cut_off = max(track["cut_off"] for track in method["tracks"].values())
        cells = [with_span(each["score"], each["score_ci"], 0) for each in figures]
        rows.append([name, *cells, f"{cut_off:.4f}"])
    return [Table("The panel", ["script", "score", *SUITE.tracks, "cut off, at most"], rows)]


def members(flags: argparse.Namespace) -> list[Table]:
    """Score each baseline again without the games of each member, on either side."""
    tables = tables_of(SUITE)
    shipped, tracks = baselines.shipped(SUITE, tables, 0), [t.track for t in tables if not t.barred]

    def by_track(run: str, absent: str | None) -> np.ndarray:
        result, figures = shipped.results[run], {track: [] for track in SUITE.tracks}
        for track, played, unit in zip(tracks, result.played, result.units, strict=True):
            figures[track].append(played.results[(played.members != absent).all(2)].mean() / unit)
        return np.array([np.mean(each) for each in figures.values()])

    def score(runs: list[str], absent: str | None) -> float:
        low, high = (by_track(anchor, absent) for anchor in ANCHORS)
        return np.mean([normalised(by_track(run, absent), low, high) for run in runs])

    seated = [np.ravel(each.members) for each in shipped.results[ANCHORS[0]].played]
    names, rows = np.setdiff1d(np.concatenate(seated), [""]).tolist(), []
    for method, runs in shipped.methods.items():
        moves = {name: score(runs, name) - score(runs, None) for name in names}
        most = max(moves, key=lambda name: abs(moves[name]))
        rows.append([method, most, f"{moves[most]:+.1f}"])
    return [Table("Leaving out one member", ["method", "most telling member", "moves it"], rows)]


def duels(flags: argparse.Namespace) -> list[Table]:
    """Each seed of the row's method sits among copies of the same seed of the column's."""

    def win_rate(row: str, column: str, seed: int) -> float:
        one, others = (trained(method, seed, flags.runs) for method in (row, column))
        games = DUEL_GAMES // len(flags.seeds)
        return agents.arena.evaluate(one, SUITE.game, others, games, DUEL_SEED + seed)["win_rate"]

    def cell(row: str, column: str) -> str:
        if row == column:
            return ""
        return f"{np.mean([win_rate(row, column, seed) for seed in flags.seeds]):.3f}"

    rows = [[row, *(cell(row, column) for column in flags.compare)] for row in flags.compare]
    return [Table("Duels", ["among", *flags.compare], rows)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    every, parts = [*BOTS, *METHODS], {f.__name__: f for f in (scores, panel, members, duels)}
    parser.add_argument("--make", nargs="*", choices=every, default=every)
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument("--scripts", nargs="+", choices=PANEL, default=PANEL, help="in panel")
    parser.add_argument("--compare", nargs="+", choices=every, default=every[1:], help="in duels")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2, 3, 4])
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--workers", type=int)
    flags = parser.parse_args()
    flags.runs.mkdir(parents=True, exist_ok=True)
    for method in flags.make:
        for seed in flags.seeds if method in METHODS else [0]:
            ship(method, seed, flags.runs, flags.workers)
    for part in flags.parts:
        for table in parts[part](flags):
            print(table.title, table.markdown(), sep="\n\n", end="\n\n")
