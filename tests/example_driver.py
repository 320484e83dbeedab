"""Runs a framework's example for a few updates, and prints what its games went through.

An illegal action would raise. It runs in the frameworks' own environment.
"""

import collections
import contextlib
import importlib
import json
import sys

from agents.cluster import connected
from tabletop.aec import Env
from tabletop.state import Status

seen = collections.Counter()
step = Env.step


def watched(env, action):
    game = env._game
    acted, playing = vars(game).setdefault("acted", set()), game.seats_playing
    if action is not None:
        acted.add(game.seat)
        seen["decisions"] += 1
    step(env, action)
    if game.seats_playing < playing:
        paid = [s for s in range(env.ruleset.num_players) if game.status(s) != Status.PLAYING]
        seen["out early"] += not game.done
        seen["never acted"] += any(seat not in acted for seat in paid)


Env.step = watched
sys.path.insert(0, "examples")
example = importlib.import_module(sys.argv[1])
with connected("local") if sys.argv[1] == "rllib_ppo" else contextlib.nullcontext():  # one start
    for flags in (
        "--env farming --players 2 --steps 400",
        "--env farming --players 4 --steps 200",
        "--env compost --steps 100",
    ):
        example.main([*flags.split(), "--updates", "2", "--games", "12"])
print(json.dumps(seen))
