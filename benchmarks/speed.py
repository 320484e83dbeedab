"""Decisions a second beside our peers, with observation and mask, under random legal play.

    python benchmarks/speed.py        # the peers come with: pip install '.[peers]'

The games differ, so this compares what a step costs, and not the same work. Contenders take turns
on the same cores, so that a noisy machine slows all alike, and each figure is the median of its
turns. Choosing the random action is part of the time. Batches run at their best size.
"""

import argparse
import os
import statistics
from collections.abc import Callable
from functools import partial

import pettingzoo
from pettingzoo.env_registry.exceptions import FailedToImport
from playing import Play, play_batch, play_env, play_game, play_open_spiel, play_pgx, steps_a_second
from variants import ALL_VARIANTS

import compost_env
import farming_env
from agents.arena.reports.tables import Table

OURS = {"farming": farming_env, "compost": compost_env}
SIZES = (64, 256, 1024, 4096, 16_384)
Start = Callable[[], tuple[Play, str]]
"""It sets a contender up, and says how."""


def warmed(play: Play) -> Play:
    """Compile, and let a batch's games spread over all their stages."""
    next(play)
    steps_a_second(play, 0.4)
    return play


def alone(make: Callable[[], Play]) -> Start:
    return lambda: (warmed(make()), "")


def at_best_size(make: Callable[[int], Play]) -> Start:
    def start() -> tuple[Play, str]:
        plays = {size: warmed(make(size)) for size in SIZES}
        size = max(plays, key=lambda size: steps_a_second(plays[size], 0.5))
        return plays[size], f", {size:,} at once"

    return start


def groups(cores: int) -> list[dict[str, Start]]:
    """The first of each is its yardstick. Pgx uses all cores, and so do our batches."""

    def classic(name: str) -> Start:
        return alone(lambda: play_env(pettingzoo.make("aec", f"classic/{name}")))

    def batches(game: str, **options: object) -> Start:
        make = partial(OURS[game].batch, seed=0, threads=cores, **options)
        return at_best_size(lambda size: play_batch(make(size), threads=cores))

    return [
        {f"PettingZoo {name}": classic(name) for name in ("connect_four-v3", "tictactoe-v3")}
        | {f"{n} env()": alone(partial(play_env, game.env())) for n, game in OURS.items()},
        {f"OpenSpiel {n}": alone(partial(play_open_spiel, n)) for n in ("backgammon", "pig")}
        | {f"{name} Game": alone(partial(play_game, game)) for name, game in OURS.items()},
        {f"Pgx {n}": at_best_size(partial(play_pgx, n)) for n in ("backgammon", "connect_four")}
        | {f"{name} batch": batches(name) for name in OURS}
        | {"compost batch, all variants": batches("compost", **ALL_VARIANTS)},
    ]


def compare(group: dict[str, Start], turns: int, seconds: float) -> list[list[str]]:
    started = {}
    for name, start in group.items():
        try:
            started[name] = start()
        except (ImportError, FailedToImport):
            continue
    rounds = [
        {n: steps_a_second(p, seconds) for n, (p, _) in started.items()} for _ in range(turns)
    ]
    rates = {name: statistics.median(each[name] for each in rounds) for name in started}
    yardstick = rates.get(next(iter(group)))
    return [
        [
            name + started[name][1],
            f"{rates[name]:,.0f}",
            f"{rates[name] / yardstick:.1f}" if yardstick else "",
        ]
        if name in started
        else [name, "not run: it is not installed", ""]
        for name in group
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each turn")
    parser.add_argument("--batches", action="store_true", help="compare only with Pgx")
    flags = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = "cpu"
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for group in groups(cores or 1)[2 if flags.batches else 0 :]:
        columns = ["", "decisions a second", f"times {next(iter(group))}"]
        rows = compare(group, flags.turns, flags.seconds)
        print(Table("", columns, rows).markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
