"""Compiles one game's kernels before the tests start: python -m tests.warm_up GAME

Kernels share most of their helpers, but only within a process. Left to the tests, each worker
would compile those helpers again. This needs no torch, so CI runs it while torch installs.
"""

import importlib
import sys

import numpy as np

import agents
from agents.arena.analysis.luck import luck_in
from agents.registry import entry_for

entry = entry_for(name := sys.argv[1])
game = entry.game(0)
ruleset, view = game.ruleset, game.view()
game.clone(1).observe(), game.state(), game.action_mask(), view.imagine(0)
game.step(action := view.legal_actions[0])
seeds, one = np.zeros(1, np.uint64), np.ones(1, np.int64)
luck_in(ruleset, seeds, one * action, one, lambda ruleset, states: np.zeros((len(states), 1)))

games = importlib.import_module(f"{name}_env").batch(2, 0)
out = games.step(games.reset().action_mask.argmax(axis=1))
styled = list(entry.populations["population_v0:train"].rivals)[-1]
for source in ("random", "greedy", "heuristic", "mcts:simulations=2", f"population:train:{styled}"):
    bot = agents.load(source, name, 0)
    bot.act(view), bot.action_probabilities(games.views())
seated = agents.batch(name, 2, "random", 0, whole_offers=entry.spec.macros is not None)
seated.step(seated.reset().action_mask.argmax(axis=1))

entry.spec.features(out.observation, False)
ruleset.scores(games.pool.states)
games.views().imagine(0, []).afterstates().observe(fields=["waits_for"])
if name == "compost":
    solo = entry.game(0, mode="solo").view()
    next(solo.ruleset.certain_losses(solo.stacked().seen, solo.legal_actions))
