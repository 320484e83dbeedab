"""The bots, networks and benchmarks of Compostate Bien. Importing this registers the game."""

from typing import Any

import compost_env
from agents.bench.suite import register_suite
from agents.compost.appraisal import APPRAISAL
from agents.compost.frozen.features import FEATURES
from agents.compost.frozen.ppo import PpoV1
from agents.compost.greedy import Greedy
from agents.compost.heuristic import Heuristic
from agents.compost.populations import POPULATIONS
from agents.compost.search import Mcts
from agents.compost.statistics import behaviour_statistics
from agents.compost.suite import SUITES
from agents.nn.lookahead.bot import LookaheadBot
from agents.nn.lookahead.frozen import bots as earlier
from agents.nn.policies.ppo_v3 import ShippedPolicy
from agents.nn.policies.shipped import ShippedAgent
from agents.nn.spec import Spec
from agents.registry import register_game
from compost_env.whole_offers import WHOLE_OFFERS


class Ppo(ShippedAgent):
    features = FEATURES


def structured(spec: Spec, width: int) -> Any:
    from agents.compost.frozen.structured import Structured  # torch takes seconds to import

    return Structured(spec, width)


def policy_network(spec: Spec, width: int) -> Any:
    from agents.compost.policy_network import CompostNetwork  # torch takes seconds to import

    return CompostNetwork(spec, width)


def value_network(width: int) -> Any:
    from agents.compost.value_network import CompostValues  # torch takes seconds to import

    return CompostValues(width)


class TdV1(LookaheadBot):
    value_network = staticmethod(value_network)


class Td(earlier.TdV0):
    value_network = staticmethod(value_network)


class PpoV2(earlier.PpoV2):
    value_network = staticmethod(value_network)


class PpoV3(ShippedPolicy):
    policy_network = staticmethod(policy_network)


register_game(
    compost_env.Game,
    {
        "greedy_v0": Greedy,
        "heuristic_v0": Heuristic,
        "mcts_v0": Mcts,
        "td_v0": Td,
        "ppo_v0": Ppo,
        "ppo_v1": PpoV1,
        "ppo_v2": PpoV2,
        "ppo_v3": PpoV3,
        "td_v1": TdV1,
    },
    total_timesteps=2_400_000,
    behaviour_statistics=behaviour_statistics,
    appraisal=APPRAISAL,
    value_network=value_network,
    policy_network=policy_network,
    ppo_timesteps=18_000_000,
    populations=POPULATIONS,
    features=FEATURES,
    macros=WHOLE_OFFERS,
    structured=structured,
    td_timesteps=4_700_000,
)
for _suite in SUITES:
    register_suite(_suite)
