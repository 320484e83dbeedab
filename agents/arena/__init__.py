"""Measures bots against each other."""

from agents.arena.analysis import analyse
from agents.arena.evaluation import evaluate
from agents.arena.exploiting import exploit
from agents.arena.running import adjust, run
from agents.arena.storage import record

__all__ = ["adjust", "analyse", "evaluate", "exploit", "record", "run"]
