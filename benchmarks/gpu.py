"""The games and PPO on an NVIDIA GPU, beside Pgx on the same card.

    python benchmarks/gpu.py [games] [training] [run]        # Pgx needs JAX with CUDA

`games` counts decisions a second under random legal play, with the observation and the mask, and
with choosing the action as part of the time. `training` counts PPO's steps a second. `run` makes
the default run, and measures its snapshots among `heuristic`. No figure includes compiling.
"""

import argparse
import json
import os
import statistics
import time
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX would take most of the card

import torch
from playing import Play, play_pgx, steps_a_second

import agents
import compost_env
import farming_env
import train
from agents.arena.reports.tables import Table
from train.ppo import PPO
from train.ppo_setup.settings import PpoSettings
from train.runs.machine import tuned_process
from train.runs.training import Training

SIZES = 1024, 16_384, 131_072, 1_048_576
SEED, SNAPSHOTS = 2027, 20


def play_on_gpu(games: Any) -> Play:
    """As Pgx's loop does, this waits for the GPU after every step."""
    mask = games.reset().action_mask
    while True:
        luck = torch.empty_like(mask, dtype=torch.uint8).random_(1, 256)
        mask = games.step((luck * mask).argmax(1)).action_mask
        torch.cuda.synchronize()
        yield len(games)


def rate(play: Play) -> float:
    for _ in range(200):  # compile, and let the games spread over all their stages
        next(play)
    return statistics.median(steps_a_second(play, 0.2) for _ in range(3))


def games(flags: argparse.Namespace) -> Table:
    def ours(make: Any, **options: Any) -> Any:
        return lambda size: play_on_gpu(make(size, seed=0, device="cuda", **options))

    def seated(size: int, **options: Any) -> Any:
        return agents.batch("compost", size, whole_offers=True, **options)

    contenders = {
        "Pgx's backgammon": (lambda size: play_pgx("backgammon", size), SIZES[:3]),
        "compost": (ours(compost_env.batch), SIZES),
        "Farming Dice": (ours(farming_env.batch), SIZES),
        "compost, your decisions among heuristic": (ours(seated), SIZES[:3]),
    }
    rates = {name: [rate(make(n)) for n in sizes] for name, (make, sizes) in contenders.items()}
    peer, rows = max(rates["Pgx's backgammon"]), []
    for name, each in rates.items():
        cells = [f"{one / 1e6:.1f}" for one in each] + [""] * (len(SIZES) - len(each))
        rows.append([name, *cells, f"{max(each) / peer:.1f}"])
    columns = ["games at once", *(f"{size:,}" for size in SIZES), "best, over Pgx's"]
    return Table("Millions of decisions a second", columns, rows)


def training(flags: argparse.Namespace) -> Table:
    rows = []
    for opponents in ("self", ""):
        config = PpoSettings.parse({"env": "compost", "device": "cuda", "opponents": opponents})
        run = Training(config, PPO)
        rounds = run.rounds()
        for _ in range(5):
            next(rounds)
        steps, start = run.learner.steps, time.perf_counter()
        for _ in range(16):
            next(rounds)
        speed = (run.learner.steps - steps) / (time.perf_counter() - start)
        rows.append([config.opponents, f"{speed / 1e6:.2f}"])
    return Table("Training", ["opponents", "millions of steps a second"], rows)


def run(flags: argparse.Namespace) -> Table:
    """The clock starts at the end of the first round, which compiles, and includes validation."""
    settings = {"device": "cuda", "snapshots": SNAPSHOTS, "seed": flags.seed, "resume": True}
    out = Path(train.learn("compost", out=flags.out, **settings)["out"])
    log = [*map(json.loads, (out / "metrics.jsonl").read_text().splitlines())]
    reached = [
        next(row for row in log if row["steps"] * SNAPSHOTS >= number * log[-1]["steps"])
        for number in range(1, SNAPSHOTS + 1)
    ]
    seconds = [row["seconds"] - log[0]["seconds"] for row in reached]
    rows = []
    for number in max(sum(each <= 60 for each in seconds), 1), SNAPSHOTS:
        wins = agents.arena.evaluate(f"{out}@{number}", "compost", "heuristic", flags.games, SEED)
        steps = reached[number - 1]["steps"]
        rows.append([f"{seconds[number - 1]:.0f}", f"{steps:,}", f"{wins['win_rate']:.3f}"])
    return Table("The default run", ["seconds", "steps", "wins among heuristic"], rows)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (games, training, run)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--out", default="runs/gpu", help="the folder of the run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--games", type=int, default=20_000, help="for each win rate")
    given = parser.parse_args()
    print(torch.cuda.get_device_name())
    for part in given.parts:
        with tuned_process(1):
            table = parts[part](given)
        print(table.title, table.markdown(), sep="\n\n", end="\n\n", flush=True)
