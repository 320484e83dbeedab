"""Decisions a second beside our peers, with an observation each, under random legal play.

    python benchmarks/speed.py        # the peers come with: pip install '.[peers]'

The games differ, so this compares what a step costs, and not the same work. Contenders take turns
on the same cores, so that a noisy machine slows all alike, and each figure is the median of its
turns. Choosing the random action is part of the time. Batches run at their best size.
Seated bots play at random too, and only the caller's decisions count: about one in three.
"""

import argparse
import os
import statistics
from collections.abc import Callable
from functools import partial

import gymnasium
import pettingzoo
from gymnasium.vector import SyncVectorEnv
from pettingzoo.env_registry.exceptions import FailedToImport
from playing import (
    Play,
    play_batch,
    play_env,
    play_game,
    play_gymnasium,
    play_gymnasium_vector,
    play_one_seat,
    play_open_spiel,
    play_pgx,
    play_rl_environment,
    play_text,
    play_vec_env,
    steps_a_second,
)
from stable_baselines3.common.vec_env import DummyVecEnv
from variants import ALL_VARIANTS

import agents
import compost_env
import farming_env
import huerta  # noqa: F401 (it registers the games)
from agents.arena.reports.tables import Table

OURS = {"farming": farming_env, "compost": compost_env}
SIZES, VECTOR_SIZES = [256, 1024, 4096, 16_384], (8, 256)
WARM_UP = {"seconds": 0.4}
Start = Callable[[], tuple[Play, str]]
"""It sets a contender up, and says how."""


def warmed(play: Play) -> Play:
    """Compile, and let a batch's games spread over all their stages."""
    next(play)
    steps_a_second(play, WARM_UP["seconds"])
    return play


def alone(make: Callable[[], Play]) -> Start:
    return lambda: (warmed(make()), "")


def at_best_size(make: Callable[[int], Play]) -> Start:
    def start() -> tuple[Play, str]:
        plays = {size: warmed(make(size)) for size in SIZES}
        size = max(plays, key=lambda size: steps_a_second(plays[size], WARM_UP["seconds"]))
        return plays[size], f", {size:,} at once"

    return start


def taxi() -> gymnasium.Env:
    """Taxi is Gymnasium's own environment with a mask."""
    [name] = (name for name in gymnasium.registry if name.startswith("Taxi-"))
    env = gymnasium.make(name)
    env.action_masks = lambda: env.unwrapped.action_mask(env.unwrapped.s)
    return env


def groups(cores: int) -> dict[str, dict[str, Start]]:
    """The first of each is its yardstick. Pgx uses all cores, and so do our batches."""

    def classic(name: str) -> Start:
        return alone(lambda: play_env(pettingzoo.make("aec", f"classic/{name}")))

    def batches(game: str, **options: object) -> Start:
        make = partial(OURS[game].batch, seed=0, threads=cores, **options)
        return at_best_size(lambda size: play_batch(make(size), threads=cores))

    def seated(game: str) -> Start:
        return at_best_size(lambda size: play_batch(agents.batch(game, size, "random", 0)))

    def of(play: Callable[..., Play], make: Callable[..., object], *given, **named) -> Start:
        return alone(lambda: play(make(*given, **named)))

    found = {
        "aec": {f"PettingZoo {n}": classic(n) for n in ("connect_four-v3", "tictactoe-v3")}
        | {f"{name} env()": of(play_env, game.env) for name, game in OURS.items()}
        | {"compost env(), whole offers": of(play_env, compost_env.env, whole_offers=True)},
        "game": {
            f"OpenSpiel {n}": alone(partial(play_open_spiel, n)) for n in ("backgammon", "pig")
        }
        | {f"{name} Game": alone(partial(play_game, game)) for name, game in OURS.items()},
        "openspiel": {
            f"rl_environment, {name}": alone(partial(play_rl_environment, name))
            for name in ("backgammon", "huerta_farming", "huerta_compost")
        },
        "batch": {
            f"Pgx {n}": at_best_size(partial(play_pgx, n)) for n in ("backgammon", "connect_four")
        }
        | {f"{name} batch": batches(name) for name in OURS}
        | {"compost batch, all variants": batches("compost", **ALL_VARIANTS)}
        | {f"{name} agents.batch": seated(name) for name in OURS},
        "seat": {
            "one seat of PettingZoo's connect four": of(
                play_one_seat, pettingzoo.make, "aec", "classic/connect_four-v3"
            ),
            "Gymnasium's Taxi": of(play_gymnasium, taxi),
        }
        | {f"{n} seat_env": of(play_gymnasium, agents.seat_env, n, "random") for n in OURS},
        "text": {
            "OpenSpiel backgammon, in words": alone(partial(play_open_spiel, "backgammon", True))
        }
        | {f"{n} text_env": of(play_text, agents.text_env, n, "random") for n in OURS},
    }
    for size in VECTOR_SIZES:
        found[f"vec_env-{size}"] = {
            f"DummyVecEnv of {size} Taxis": of(play_vec_env, DummyVecEnv, [taxi] * size)
        } | {f"{n} vec_env": of(play_vec_env, agents.vec_env, n, size, "random") for n in OURS}
        own = {name: (f"huerta/{name}-v0", size) for name in OURS}
        found[f"make_vec-{size}"] = {
            f"SyncVectorEnv of {size} Taxis": of(
                play_gymnasium_vector, SyncVectorEnv, [taxi] * size
            )
        } | {
            f"{n} make_vec": of(
                play_gymnasium_vector, gymnasium.make_vec, *own[n], opponents="random"
            )
            for n in OURS
        }
    return found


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
            f"{rates[name] / yardstick:.2f}" if yardstick else "",
        ]
        if name in started
        else [name, "not run: it is not installed", ""]
        for name in group
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each turn")
    parser.add_argument("--only", nargs="+", choices=groups(1), default=groups(1))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="of the batches")
    flags = parser.parse_args()
    SIZES[:], WARM_UP["seconds"] = flags.sizes, flags.seconds
    os.environ["JAX_PLATFORMS"] = "cpu"
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for group in map(groups(cores or 1).get, flags.only):
        columns = ["", "decisions a second", f"times {next(iter(group))}"]
        rows = compare(group, flags.turns, flags.seconds)
        print(Table("", columns, rows).markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
