"""All that `ppo.py` and `td.py` run of Huerta. It is public, so a copy of either keeps working.

It is apart from `train` itself because it imports torch, which takes seconds.
"""

from agents.nn.lookahead.offers import score_moves
from agents.nn.lookahead.search import by_place, shares_of
from agents.nn.policies.network import Output, memory_size, sample
from agents.nn.soap import Soap
from train.ppo_setup.learner import PpoLearner
from train.ppo_setup.rollout import NO_STEP, Minibatch
from train.runs.learner import annealed
from train.td_setup.learner import TdLearner
from train.td_setup.trajectories import Trajectories

__all__ = [
    "NO_STEP",
    "Minibatch",
    "Output",
    "PpoLearner",
    "Soap",
    "TdLearner",
    "Trajectories",
    "annealed",
    "by_place",
    "memory_size",
    "sample",
    "score_moves",
    "shares_of",
]
