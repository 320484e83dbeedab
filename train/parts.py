"""All that `ppo.py` and `td.py` take from Huerta. It is public, so a copy of either keeps working.

It is apart from `train` itself because it imports torch, which takes seconds.
"""

from agents.envs.batch import SeatedBatch, SeatedStep
from agents.nn.network import MASKED, Output, memory_size, run_network, sample
from agents.nn.ppo.acceptance import Proposals
from agents.nn.ppo.actor import Actor
from agents.nn.ppo.prospects import Foresight, Gains, proposals_in
from agents.nn.soap import Soap
from agents.nn.td.offers import TdLookahead
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.rng import derive_seed
from train.critic import CriticTrainer, Played, Schedule, Trail, annealed
from train.opponents.mix import Mix
from train.plugins.assembly import PpoLearner
from train.plugins.rollout import NO_STEP, Minibatch, Rollout
from train.plugins.settings import PpoSettings
from train.runs.machine import side_by_side
from train.td_assembly import TdLearner, TdSettings

__all__ = [
    "MASKED",
    "NO_STEP",
    "Actor",
    "Array",
    "CriticTrainer",
    "Foresight",
    "Gains",
    "Minibatch",
    "Mix",
    "Output",
    "Played",
    "PpoLearner",
    "PpoSettings",
    "Proposals",
    "Rollout",
    "Schedule",
    "SeatedBatch",
    "SeatedStep",
    "Soap",
    "TdLearner",
    "TdLookahead",
    "TdSettings",
    "Trail",
    "Views",
    "annealed",
    "derive_seed",
    "memory_size",
    "proposals_in",
    "run_network",
    "sample",
    "side_by_side",
]
