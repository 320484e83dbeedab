"""How a batch's cost grows with its size and falls with threads, and how long a first move takes.

python benchmarks/scaling.py
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from playing import play_batch

import compost_env
import farming_env
from agents.arena.reports.tables import Table

GAMES = {"farming": farming_env, "compost": compost_env}
FIRST_MOVE = (
    "import {0}_env; e = {0}_env.env(); e.reset(0); e.step(e.last()[0]['action_mask'].argmax())"
)


def nanoseconds(batches: dict[Any, Any]) -> dict[Any, float]:
    """A decision's, inside `step`. The batches take turns, once their games have spread out."""
    spent: dict[Any, list[float]] = {key: [] for key in batches}
    plays = {key: play_batch(games, spent[key]) for key, games in batches.items()}
    for turn in range(-1, flags.turns):
        for key, play in plays.items():
            list(itertools.islice(play, 40 if turn < 0 else max(200_000 // len(batches[key]), 3)))
    return {key: 1e9 * statistics.median(spent[key][40:]) / len(batches[key]) for key in batches}


def bytes_a_game(game: Any, size: int) -> float:
    """At the peak of a step, with the arrays of the last one still held."""
    tracemalloc.start()
    list(itertools.islice(play_batch(game.batch(size, 0)), 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


def sizes() -> Table:
    rows = []
    for name, game in GAMES.items():
        kinds = itertools.product(flags.sizes, (1, 2))
        cost = nanoseconds({(n, t): game.batch(n, 0, threads=t) for n, t in kinds})
        rows += [
            [
                name,
                f"{n:,}",
                f"{cost[n, 1]:.0f}",
                f"{bytes_a_game(game, n):,.0f}",
                f"{cost[n, 1] / cost[n, 2]:.2f}",
            ]
            for n in flags.sizes
        ]
    return Table(
        "", ["game", "games", "ns a decision", "bytes a game", "gain from two threads"], rows
    )


def machines_own_gain() -> float:
    """From two threads that share nothing: each sorts its own numbers."""
    numbers = np.random.default_rng(0).random(20_000)

    def seconds(threads: int) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(
                pool.map(
                    lambda _: [np.sort(numbers, kind="stable")[0] for _ in range(100)], range(2)
                )
            )
        return time.perf_counter() - start

    return statistics.median(seconds(1) / seconds(2) for _ in range(flags.turns))


def start_up() -> Table:
    scripts = {"import numba": "import numba"}
    scripts |= {f"import {name}_env, and one move": FIRST_MOVE.format(name) for name in GAMES}

    def seconds(script: str) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", script], check=True)
        return time.perf_counter() - start

    turns = [
        {name: seconds(script) for name, script in scripts.items()} for _ in range(flags.turns + 1)
    ]
    times = {name: statistics.median(turn[name] for turn in turns[1:]) for name in scripts}
    rows = [[name, f"{t:.2f}", f"{t / times['import numba']:.1f}"] for name, t in times.items()]
    return Table("", ["a new process, with a warm cache", "seconds", "times import numba"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[4096, 16_384, 65_536])
    parser.add_argument("--turns", type=int, default=7)
    flags = parser.parse_args()
    print(sizes().markdown(), end="\n\n", flush=True)
    print(f"Two threads that share nothing gain {machines_own_gain():.2f} here.", end="\n\n")
    print(start_up().markdown())
