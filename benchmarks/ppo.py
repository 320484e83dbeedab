"""How strong PPO's runs are, and how quickly they get there.

python benchmarks/ppo.py strength RUN RUN RUN --among heuristic_v0 RUN:offers=false
python benchmarks/ppo.py passing RUN RUN RUN
python benchmarks/ppo.py profile
python benchmarks/ppo.py threads
"""

import argparse
import cProfile
import json
import os
import pstats
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from agents import arena
from train.plugins.settings import PpoSettings
from train.ppo import PPO
from train.runs.machine import tuned_process
from train.runs.training import Training

SEED = 2027
NETWORK_PASSES = {
    ("value_network.py", "forward"),
    ("actor.py", "forward"),
    ("_tensor.py", "backward"),
}


def strength(flags: argparse.Namespace) -> None:
    """The runs share a figure's games, each on seeds of its own. RUN stands for the run itself."""
    key, games = "mean_reward" if "mode" in flags.options else "win_rate", flags.games
    for other in flags.among:
        found = []
        for number, run in enumerate(flags.runs):
            table = run, flags.env, other.replace("RUN", run), games // len(flags.runs)
            found.append(arena.evaluate(*table, SEED + number, **flags.options)[key])
        each = ", ".join(f"{figure:.3f}" for figure in found)
        print(f"among {other}: {statistics.mean(found):.4f} ({each})", flush=True)


def passing(flags: argparse.Namespace) -> None:
    """Tell from when on a run's own games against `heuristic` have a mean reward above 0.

    Each mean is over five rounds, which is about 5,000 games.
    """
    for run in flags.runs:
        rows = [*map(json.loads, Path(run, "metrics.jsonl").read_text().splitlines())]
        rewards = [row.get("rollout/mean_reward", -1) for row in rows]
        means = np.convolve(rewards, np.ones(5) / 5, "valid")
        row = rows[np.flatnonzero(means <= 0)[-1] + 5]
        print(f"{run}: {row['steps']:,} steps, {row['seconds']:.0f} s of {rows[-1]['seconds']:.0f}")


def warmed_rounds(threads: int) -> Any:
    """A trained agent plays as a run does for most of its length."""
    settings = {"env": "compost", "init": "ppo", "threads": threads}
    next(rounds := Training(PpoSettings.parse(settings), PPO).rounds())
    return rounds


def profile(flags: argparse.Namespace) -> None:
    rounds = warmed_rounds(1)
    with cProfile.Profile() as profiled:
        for _ in range(2):
            next(rounds)
    stats: Any = pstats.Stats(profiled)
    spent = sum(
        times[3]
        for (file, _, name), times in stats.stats.items()
        if (Path(file).name, name) in NETWORK_PASSES
    )
    print(f"The networks' own passes take {spent / stats.total_tt:.0%} of a round.")


def threads(flags: argparse.Namespace) -> None:
    """Time the same rounds on one thread and on two, alone and beside a program that spins."""

    def seconds(count: int) -> float:
        rounds, start = warmed_rounds(count), time.perf_counter()
        for _ in range(2):
            next(rounds)
        return time.perf_counter() - start

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    one, two = seconds(1), seconds(2)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            busy_one, busy_two = seconds(1), seconds(2)
        finally:
            other.kill()
    print(f"Two threads are {one / two:.2f} times as fast as one.")
    print(f"Beside another program, they take {busy_two / busy_one:.2f} times as long as one.")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (strength, passing, profile, threads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("runs", nargs="*", default=["ppo_v2"], help="run folders, or bots")
    parser.add_argument("--env", default="compost")
    parser.add_argument("--options", type=yaml.safe_load, default={}, help="the game's, as YAML")
    parser.add_argument("--among", nargs="+", default=["heuristic_v0", "ppo_v1", "td_v0"])
    parser.add_argument("--games", type=int, default=20_000, help="for each figure")
    given = parser.parse_args()
    with tuned_process(1):
        parts[given.part](given)
