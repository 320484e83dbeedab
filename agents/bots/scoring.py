"""A bot that plays the legal action with the best score, whole offers included."""

from typing import Any

import numpy as np

from agents.bots.bargaining import adapted
from agents.bots.base import Bot
from tabletop.errors import InputError, shown
from tabletop.jit import Array
from tabletop.play.view import Views


class ScoringBot(Bot):
    """A subclass defines `scores`. Under a spec with whole offers, it scores those too."""

    reads_events = False

    def __init__(self, spec: Any) -> None:
        if not hasattr(spec, "macros_in_use"):
            raise InputError(f"a ScoringBot is made from agents.spec(game), not from {shown(spec)}")
        self.macros, self.bargaining = spec.macros_in_use, spec.bargaining

    def scores(self, observations: Array) -> Any:
        """Map observations (N, F) to a score for each action (N, A), legal or not.

        The scores may be an array or a torch tensor.
        """
        raise NotImplementedError

    def act_batch(self, views: Views) -> Array:
        views = adapted(views, *self.bargaining)
        if self.macros is None:
            return self._best(views.observations, views.action_masks)
        observations, masks, steps = self.macros.decisions(views)
        return steps[np.arange(len(views)), self._best(observations, masks)]

    def _best(self, observations: Array, masks: Array) -> Array:
        scores = self.scores(observations)
        scores = np.asarray(scores.detach().cpu() if hasattr(scores, "detach") else scores)
        if scores.shape != masks.shape:
            problem = f"scores must have the shape {masks.shape}, not {scores.shape}"
            raise InputError(f"{problem}; make the bot from the spec that it was trained with")
        if np.isnan(scores[masks]).any():
            raise InputError("scores has NaN for a legal action")
        return np.where(masks, scores.clip(-np.finfo(np.float32).max), -np.inf).argmax(1)
