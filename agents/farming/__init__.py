"""The bots, features and afterstates of Farming Dice. Importing this registers the game."""

import farming_env
from agents.farming.afterstates import AFTERSTATES
from agents.farming.features import FEATURES
from agents.farming.greedy import Greedy
from agents.farming.heuristic import Heuristic
from agents.farming.search import Mcts
from agents.farming.solver.optimal import Optimal, exact_best_response
from agents.farming.statistics import behaviour_statistics
from agents.nn.shipped import ShippedAgent
from agents.registry import register_game


class Ppo(ShippedAgent):
    features = FEATURES


register_game(
    farming_env.Game,
    {
        "greedy_v0": Greedy,
        "heuristic_v0": Heuristic,
        "mcts_v0": Mcts,
        "optimal_v0": Optimal,
        "ppo_v0": Ppo,
    },
    total_timesteps=3_000_000,
    behaviour_statistics=behaviour_statistics,
    features=FEATURES,
    afterstates=AFTERSTATES,
    best_response=exact_best_response,
)
