"""Compiles one game's kernels before the tests start: python -m tests.warm_up GAME

Kernels share most of their helpers, but only within a process. Left to the tests, each worker
would compile those helpers again. With a warm cache this takes a few seconds.
"""

import sys

import numpy as np

import agents
from agents.arena.luck import luck_in
from agents.registry import entry_for
from tests.helpers import GAMES, played
from train.config import TrainConfig
from train.recipes import build

name = sys.argv[1]
game = played(GAMES[name].Game(0, max_turns=2))
actions = np.array(game.record()["actions"])
luck_in(game.ruleset, np.zeros(1, np.uint64), actions, np.array([len(actions)]))
game = GAMES[name].Game(0)
game.clone(1).observe(), game.state(), game.ruleset.scores(game._states)
games = GAMES[name].batch(2, 0)
games.step(games.reset().action_mask.argmax(axis=1))
for bot in ("random", "greedy", "heuristic", "mcts:simulations=2", "population:train", "expert"):
    agents.load(bot, name, 0).act(game.view())
    agents.load(bot, name, 0).action_probabilities(games.views())
tiny = {"env": name, "num_envs": 4, "n_steps": 4, "total_timesteps": 16, "width": 8}
answers = {"answers": "learned"} if entry_for(name).afterstates.has_answers else {}
for settings in ({"shaping": 1, "opponents": "population:train"} | answers, {"recipe": "scratch"}):
    build(TrainConfig.parse(tiny | settings)).collect_rollout()
