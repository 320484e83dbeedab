"""The bots, networks and benchmarks of Farming Dice. Importing this registers the game."""

from typing import Any

import farming_env
from agents.bench.suite import register_suite
from agents.farming.appraisal import APPRAISAL
from agents.farming.frozen.features import FEATURES
from agents.farming.greedy import Greedy
from agents.farming.heuristic import Heuristic
from agents.farming.populations import POPULATIONS
from agents.farming.search import Mcts
from agents.farming.solver.optimal import Optimal, exact_best_response
from agents.farming.statistics import behaviour_statistics
from agents.farming.suite import SUITE_V0, SUITE_V1
from agents.nn.lookahead.bot import LookaheadBot
from agents.nn.lookahead.frozen import bots as earlier
from agents.nn.policies.ppo_v3 import ShippedPolicy
from agents.nn.policies.shipped import ShippedAgent
from agents.nn.spec import Spec
from agents.registry import register_game


class Ppo(ShippedAgent):
    features = FEATURES


class PpoV1(Ppo):
    version = "v1"


def policy_network(spec: Spec, width: int) -> Any:
    from agents.farming.policy_network import FarmingNetwork  # torch takes seconds to import

    return FarmingNetwork(spec, width)


def value_network(width: int) -> Any:
    from agents.farming.value_network import FarmingValues  # torch takes seconds to import

    return FarmingValues(width)


class TdV1(LookaheadBot):
    value_network = staticmethod(value_network)


class Td(earlier.TdV0):
    value_network = staticmethod(value_network)


class PpoV2(earlier.PpoV2):
    value_network = staticmethod(value_network)


class PpoV3(ShippedPolicy):
    policy_network = staticmethod(policy_network)


register_game(
    farming_env.Game,
    {
        "greedy_v0": Greedy,
        "heuristic_v0": Heuristic,
        "mcts_v0": Mcts,
        "optimal_v0": Optimal,
        "td_v0": Td,
        "ppo_v0": Ppo,
        "ppo_v1": PpoV1,
        "ppo_v2": PpoV2,
        "ppo_v3": PpoV3,
        "td_v1": TdV1,
    },
    td_timesteps=4_000_000,
    total_timesteps=2_400_000,
    behaviour_statistics=behaviour_statistics,
    appraisal=APPRAISAL,
    value_network=value_network,
    policy_network=policy_network,
    ppo_timesteps=6_000_000,
    populations=POPULATIONS,
    features=FEATURES,
    best_response=exact_best_response,
)
register_suite(SUITE_V0)
register_suite(SUITE_V1)
