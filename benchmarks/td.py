"""TD learning and the simulator: their speed, and their agents' strength.

python benchmarks/td.py speed
python benchmarks/td.py start
python benchmarks/td.py compost RUN RUN RUN     # also: farming, coop; a RUN can be td_v0
"""

import argparse
import cProfile
import os
import pstats
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

from playing import Play, play_batch, rate_of
from speed import OURS, warmed

from agents import arena
from agents.arena.reports.tables import Table
from agents.compost.value_network import USUAL_FIELDS
from train.runs.machine import tuned_process
from train.runs.training import Training
from train.td import TD, Settings

SEED, SIZE = 2027, 1024


def expanding(games: Any) -> Play:
    """Each afterstate is made and observed once. Imagining the worlds is part of the time."""
    while True:
        worlds = games.views().imagine(0)
        after = worlds.afterstates()
        yield len(after.observe(worlds.seat[after.parents]))


def speed(flags: argparse.Namespace) -> None:
    rows = []
    for name, fields in (("farming", None), ("compost", None), ("compost", USUAL_FIELDS)):
        games = OURS[name].batch(SIZE, 0, fields=fields)
        plays = warmed(play_batch(games)), warmed(expanding(games))
        turns = [[rate_of(play, 0.3) for play in plays] for _ in range(5)]
        steps, afterstates = map(statistics.median, zip(*turns, strict=True))
        figures = f"{steps:,.0f}", f"{afterstates:,.0f}", f"{afterstates / steps:.2f}"
        rows.append([name, "td's" if fields else "all", *figures])
    columns = ["game", "fields", "batch steps a second", "afterstates a second", "ratio"]
    print(Table("", columns, rows).markdown())
    for name, offers_from in (("farming", 0), ("compost", 1), ("compost", 0)):
        print(f"{name}, offers from {offers_from}: {network_share(name, offers_from):.0%} network")


def network_share(game: str, offers_from: float) -> float:
    """Return the share of some rounds that the value network's forward and backward passes take."""
    settings = {"env": game, "algorithm": "td", "init": "td", "offers_from": offers_from}
    next(rounds := Training(Settings.parse(settings), TD).rounds())
    with cProfile.Profile() as profile:
        for _ in range(3):
            next(rounds)
    stats: Any = pstats.Stats(profile)
    passes = ("value_network.py", "forward"), ("_tensor.py", "backward")
    spent = (
        times[3]
        for (file, _, name), times in stats.stats.items()
        if (os.path.basename(file), name) in passes  # noqa: PTH119
    )
    return sum(spent) / stats.total_tt


def start(flags: argparse.Namespace) -> None:
    """Time each algorithm from an empty cache to the end of a first, tiny round."""
    for algorithm in ("ppo", "td"):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-u", f"train/{algorithm}.py", "--env", "compost"]
            command += ["--num-envs", "8", "--threads", "1", "--out", f"{folder}/run"]
            begun, cold = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": folder}
            pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            with subprocess.Popen(command, env=cold, **pipes) as run:
                next(line for line in run.stdout or [] if "steps" in line)
                run.kill()
            print(f"{algorithm}: {time.perf_counter() - begun:.0f} s", flush=True)


def strength(flags: argparse.Namespace, game: str, others: list[str], **options: Any) -> None:
    """The runs share a figure's games, each on seeds of its own. RUN stands for the run itself."""
    key = "mean_reward" if options.get("mode") else "win_rate"
    for other in others:
        found = [
            arena.evaluate(
                run,
                game,
                other.replace("RUN", run),
                flags.games // len(flags.runs),
                SEED + n,
                **options,
            )[key]
            for n, run in enumerate(flags.runs)
        ]
        each = ", ".join(f"{x:.3f}" for x in found)
        print(f"among {other} {options or ''}: {statistics.mean(found):.4f} ({each})", flush=True)


def compost(flags: argparse.Namespace) -> None:
    strength(flags, "compost", ["heuristic_v0", "ppo_v1", "greedy_v0", "RUN:offers=false"])


def farming(flags: argparse.Namespace) -> None:
    strength(flags, "farming", ["heuristic_v0"])
    for run in flags.runs:
        exact = arena.exploit(run, "farming", num_players=2)["best_response_win_rate"]
        print(f"at two players, the best response to {run} wins {exact:.5f}", flush=True)


def coop(flags: argparse.Namespace) -> None:
    for predator in ("hen", "centipede"):
        strength(flags, "compost", ["RUN"], mode="coop", predator=predator)


def main() -> None:
    parts = {each.__name__: each for each in (speed, start, compost, farming, coop)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("runs", nargs="*", default=["td_v0"])
    parser.add_argument("--games", type=int, default=20_000, help="for each figure")
    flags = parser.parse_args()
    with tuned_process(1):
        parts[flags.part](flags)


if __name__ == "__main__":
    main()
