"""The arena's games a second beside the same bots' through `env()`, and its memory.

python benchmarks/arena_speed.py
"""

import argparse
import itertools
import resource
import subprocess
import sys
import tempfile
import time

import agents
from agents.arena.play.schedule import Schedule
from agents.arena.reports.tables import Table
from agents.registry import ruleset_for
from tabletop.aec import Env

BOTS = ["heuristic", "greedy"]


def through_env(game: str, seconds: float) -> float:
    ruleset = ruleset_for(game, {})
    env, bots = Env(ruleset), [agents.load(name, game, 0) for name in BOTS]
    seatings = itertools.cycle(Schedule.plan(ruleset, len(bots), 1).seatings.tolist())
    games, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        env.reset(seed=games)
        bot_of = dict(zip(env.agents, next(seatings), strict=True))
        for agent in env.agent_iter():
            done = env.terminations[agent] or env.truncations[agent]
            env.step(None if done else bots[bot_of[agent]].act(env.view()))
        games += 1
    return games / elapsed


def in_arena(game: str, games: int, workers: int | None) -> float:
    summary = agents.arena.run(BOTS, game, games, workers=workers)
    return summary["games"] / summary["timing"]["seconds"]


def megabytes(games: int) -> float:
    """The peak of one process that plays them all, with the most seats, and writes `--out`."""
    with tempfile.TemporaryDirectory() as out:
        flags = f"--env farming --players 6 --games {games} --workers 1".split()
        command = [sys.executable, "-m", "huerta", "arena", "random", "greedy", *flags]
        subprocess.run([*command, "--out", out], check=True, capture_output=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100_000)
    games = parser.parse_args().games
    memory, rows = megabytes(10 * games), []
    for name in ("farming", "compost"):
        through_env(name, 0.1), in_arena(name, 100, 1)  # compile
        slow = through_env(name, games / 25_000)
        rates = in_arena(name, games // 2, 1), in_arena(name, games, None)
        rows.append(
            [name, f"{slow:,.0f}", *(f"{rate:,.0f} ({rate / slow:.0f}x)" for rate in rates)]
        )
    print(Table("", ["game", "env()", "arena, one core", "arena, all cores"], rows).markdown())
    print(f"{10 * games:,} games peak at {memory:.0f} MB.")
