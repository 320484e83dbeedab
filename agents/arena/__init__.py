"""Measures bots against each other."""

from agents.arena.analysing import analyse
from agents.arena.evaluation import evaluate
from agents.arena.exploiting import exploit
from agents.arena.play.storage import record
from agents.arena.running import adjust, run
from agents.arena.trading import bargaining, offers

__all__ = ["adjust", "analyse", "bargaining", "evaluate", "exploit", "offers", "record", "run"]
