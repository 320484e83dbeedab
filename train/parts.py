"""All that `ppo.py` and `td.py` take from Huerta. It is public, so a copy of either keeps working.

It is apart from `train` itself because it imports torch, which takes seconds.
"""

from agents.envs.batch import SeatedBatch
from agents.nn.network import Output, memory_size, sample
from agents.nn.soap import Soap
from agents.nn.td.offers import TdLookahead
from tabletop.jit import Array
from tabletop.play.view import Views
from train.critic import CriticTrainer, Played, Schedule, Trail, annealed
from train.opponents.mix import Mix
from train.plugins.assembly import PpoLearner
from train.plugins.rollout import NO_STEP, Minibatch, Rollout
from train.plugins.settings import PpoSettings
from train.runs.machine import side_by_side
from train.td_assembly import TdLearner, TdSettings

__all__ = [
    "NO_STEP",
    "Array",
    "CriticTrainer",
    "Minibatch",
    "Mix",
    "Output",
    "Played",
    "PpoLearner",
    "PpoSettings",
    "Rollout",
    "Schedule",
    "SeatedBatch",
    "Soap",
    "TdLearner",
    "TdLookahead",
    "TdSettings",
    "Trail",
    "Views",
    "annealed",
    "memory_size",
    "sample",
    "side_by_side",
]
