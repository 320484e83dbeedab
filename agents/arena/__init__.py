"""Measures bots against each other."""

from agents.arena.evaluation import evaluate

__all__ = ["evaluate"]
