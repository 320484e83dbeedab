"""The table of baselines: every built-in bot, and each recipe over three training seeds.

python benchmarks/baselines.py --env compost --runs runs/baselines

It trains the runs that the folder lacks, and resumes its games from there.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import agents
import train
from agents.bench import report
from agents.bench.suite import suite_for

SEEDS = range(3)
QUICK_BOTS = ["random_v0", "greedy_v0", "heuristic_v0", "ppo_v0", "ppo_v1"]
SEARCH_BOTS = ["mcts_v0", "expert_v0"]
"""These take far longer over a move, so they play a share of the games."""
STOCK = Path(__file__).parent.parent / "examples/sb3_ppo.py"


def trained(game: str, folder: Path) -> dict[str, list[str]]:
    methods: dict[str, list[str]] = {"guided": [], "scratch": [], "stock": []}
    for seed in SEEDS:
        for recipe in ("guided", "scratch"):
            out = folder / recipe / f"seed-{seed}"
            if not (out / "results.json").exists():
                train.learn(game, recipe=recipe, seed=seed, threads=1, out=out, resume=out.exists())
            methods[recipe].append(str(out))
        if not (model := folder / f"stock-{seed}.zip").exists():
            flags = "--env", game, "--seed", str(seed), "--out", model
            subprocess.run([sys.executable, STOCK, *flags], check=True)
        methods["stock"].append(f"sb3:{model}")
    return methods


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="compost")
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--search-share", type=float, default=0.03)
    parser.add_argument("--workers", type=int)
    flags = parser.parse_args()
    game, folder = flags.env, flags.runs / flags.env
    methods = {name: [name] for name in QUICK_BOTS} | trained(game, folder)
    summary = agents.bench.run(methods, game, out=folder / "bench", workers=flags.workers)
    few = round(suite_for(game).games * flags.search_share)
    search = agents.bench.run(
        SEARCH_BOTS, game, games=few, out=folder / f"bench-{few}", workers=flags.workers
    )
    together = summary | {"methods": summary["methods"] + search["methods"], "comparisons": []}
    print(report.tables(together)[0].markdown(), end="\n\n")
    print(report.tables(summary)[1].markdown())
