"""A bot that plays the legal action with the best score, whole offers included."""

from typing import Any

import numpy as np

from agents.bots.bargaining import adapted
from agents.bots.base import Bot
from tabletop.jit import Array
from tabletop.play.view import Views


class ScoringBot(Bot):
    """A subclass defines `scores`. Under a spec with whole offers, it scores those too."""

    reads_events = False

    def __init__(self, spec: Any) -> None:
        self.macros, self.bargaining = spec.macros_in_use, spec.bargaining

    def scores(self, observations: Array) -> Any:
        """Map observations (N, F) to a score for each action (N, A), legal or not."""
        raise NotImplementedError

    def act_batch(self, views: Views) -> Array:
        views = adapted(views, *self.bargaining)
        if self.macros is None:
            return np.where(views.action_masks, self.scores(views.observations), -np.inf).argmax(1)
        observations, masks, steps = self.macros.decisions(views)
        best = np.where(masks, self.scores(observations), -np.inf).argmax(1)
        return steps[np.arange(len(views)), best]
