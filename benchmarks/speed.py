"""Decisions a second on one core, with observation and mask, under random legal play.

    python benchmarks/speed.py

The yardstick is PettingZoo's connect four, a simpler game, in the same run. Contenders take turns,
so that a noisy machine slows all alike, and each figure is the median of its turns. Choosing the
random action is part of the time.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from pettingzoo.classic import connect_four_v3
from variants import ALL_VARIANTS

import compost_env
import farming_env
from agents.arena.tables import Table
from tabletop.jit import Array, kernel

YARDSTICK = "PettingZoo connect_four_v3.env()"

Play = Iterator[int]
"""It plays for ever, and yields how many decisions it has made since it last yielded."""


def play_env(env: Any) -> Play:
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    while True:
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = observation["action_mask"].nonzero()[0]
                env.step(legal[int(rng.random() * len(legal))])
                decisions += 1
        env.reset()
        yield decisions


def play_game(game_module: ModuleType) -> Play:
    rng = np.random.default_rng(0)
    while True:
        game, decisions = game_module.Game(seed=rng.integers(2**62)), 0
        while not game.done:
            game.observe(game.seat)
            legal = game.legal_actions()
            game.step(legal[int(rng.random() * len(legal))])
            decisions += 1
        yield decisions


@kernel
def pick_legal(masks: Array, chances: Array, actions: Array) -> None:
    for row in range(len(masks)):
        legal = 0
        for action in range(masks.shape[1]):
            legal += masks[row, action]
        left, action = int(chances[row] * legal) + 1, -1
        while left:
            action += 1
            left -= masks[row, action]
        actions[row] = action


def play_batch(games: Any) -> Play:
    rng, actions = np.random.default_rng(0), np.zeros(len(games), np.int64)
    out = games.reset()
    while True:
        pick_legal(out.action_mask, rng.random(len(games)), actions)
        out = games.step(actions)
        yield len(games)


def contenders(size: int) -> dict[str, Callable[[], Play]]:
    return {
        YARDSTICK: lambda: play_env(connect_four_v3.env()),
        "farming env()": lambda: play_env(farming_env.env()),
        "compost env()": lambda: play_env(compost_env.env()),
        "farming Game": lambda: play_game(farming_env),
        "compost Game": lambda: play_game(compost_env),
        f"farming batch({size})": lambda: play_batch(farming_env.batch(size, 0)),
        f"compost batch({size})": lambda: play_batch(compost_env.batch(size, 0)),
        f"compost batch({size}), all variants": lambda: play_batch(
            compost_env.batch(size, 0, **ALL_VARIANTS)
        ),
    }


def rate_of(play: Play, seconds: float) -> float:
    decisions, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        decisions += next(play)
    return decisions / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4096)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.6, help="of each turn")
    flags = parser.parse_args()
    plays = {name: start() for name, start in contenders(flags.batch).items()}
    for play in plays.values():  # compile, and let a batch's games spread over all stages
        next(play)
        rate_of(play, flags.seconds)
    turns = [{n: rate_of(p, flags.seconds) for n, p in plays.items()} for _ in range(flags.turns)]
    rates = {name: statistics.median(turn[name] for turn in turns) for name in plays}
    rows = [
        [name, f"{rate:,.0f}", f"{rate / rates[YARDSTICK]:.1f}"] for name, rate in rates.items()
    ]
    print(Table("", ["surface", "decisions a second", "times the yardstick"], rows).markdown())
    for module in (farming_env, compost_env):
        rules = module.Game.ruleset_type
        print(f"A {rules.name} state takes {rules.state_dtype.itemsize} bytes.")


if __name__ == "__main__":
    main()
