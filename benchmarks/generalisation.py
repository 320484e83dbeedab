"""Does an agent that was trained among heuristics fall among new opponents, and what helps?

    python benchmarks/generalisation.py --runs runs/baselines

All runs are of the default, guided recipe. The first five are the benchmark's baselines.
"""

import argparse
from pathlib import Path

import agents
import train
from agents.arena.reports.tables import Table, with_span
from agents.bench.suite import SEEN, Scenario, Suite, register_suite
from agents.bots.population import TEST_V1, TRAIN_V1

NEW = "new opponents"
TRACKS = {SEEN: [Scenario("heuristic_v0")], NEW: [Scenario(TEST_V1)]}
AMONG_MANY = {"opponents": TRAIN_V1, "answers": "learned"}
METHODS = {
    "guided": ({}, 5),
    "population": (AMONG_MANY, 1),
    "history": (AMONG_MANY | {"offer_history": 8}, 1),
}


def trained(name: str, seed: int, folder: Path) -> str:
    if not (out := folder / name / f"seed-{seed}").joinpath("results.json").exists():
        settings = METHODS[name][0] | {"seed": seed, "threads": 1, "eval_games": 60}
        train.learn("compost", **settings, out=out, resume=out.exists())
    return str(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--games", type=int, default=6000)
    parser.add_argument("--workers", type=int)
    flags = parser.parse_args()
    folder = flags.runs / "compost"
    methods = {
        name: [trained(name, seed, folder) for seed in range(seeds)]
        for name, (_, seeds) in METHODS.items()
    }
    register_suite(Suite("from_heuristic", "compost", flags.games, TRACKS))
    result = agents.bench.run(
        methods, "compost", suite="from_heuristic", out=folder / "gap", workers=flags.workers
    )
    rows = []
    for method in result["methods"]:
        seen, new = (method["tracks"][track] for track in TRACKS)
        figures = (seen, "score"), (new, "score"), (new, "gap")
        scores = [with_span(each[key], each[f"{key}_ci"], 1) for each, key in figures]
        rows.append([method["name"], f"{seen['raw']:.3f}", f"{new['raw']:.3f}", *scores])
    columns = ["method", "wins among heuristic", f"among {NEW}", "score", f"in {NEW}", "gap"]
    print(Table("", columns, rows).markdown(), result["tracks"], sep="\n")
