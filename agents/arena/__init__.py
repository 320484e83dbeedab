"""Measures bots against each other."""

from agents.arena.evaluation import evaluate
from agents.arena.exploiting import exploit
from agents.arena.running import run
from agents.arena.storage import record

__all__ = ["evaluate", "exploit", "record", "run"]
