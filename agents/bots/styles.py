"""Families of bots: a game's heuristic, with other weights and traits as parameters."""

from typing import Any, ClassVar

import numpy as np

from agents.bots.bargaining import adapted
from agents.bots.scripted import Random, TunedBot
from tabletop.errors import InputError, unknown
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_real

LARGEST = 1e6


class Styled(TunedBot):
    """Each parameter replaces one of the heuristic's weights, or sets one of the family's traits.

    `noise` is the share of its moves that it picks at random.
    """

    trait_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, game: str, noise: float = 0.0, **parameters: Any) -> None:
        super().__init__(game)
        self.noise = checked_real(noise, 0, 1, "noise")
        known = ["noise", *self.trait_names, *(self.weights_dtype.names or ())]
        if strange := [name for name in parameters if name not in known]:
            raise InputError(unknown("parameter", strange[0], known))
        self.parameters = {k: checked_real(v, -LARGEST, LARGEST, k) for k, v in parameters.items()}

    def weights_for(self, ruleset: Ruleset) -> Array:
        weights = super().weights_for(ruleset)
        for name in self.parameters.keys() - set(self.trait_names):
            weights[name] = self.parameters[name]
        return weights

    def intended(self, views: Views) -> Array:
        """Return the actions that it would play without noise."""
        return super().act_batch(views)

    def act_batch(self, views: Views) -> Array:
        actions = self.intended(views := adapted(views))
        if self.noise:
            rows = np.flatnonzero(self.rng.random(len(views)) < self.noise)
            picks = self.rng.integers(views.seen["num_legal"][rows])
            actions[rows] = views.seen["legal"][rows, picks]
        return actions

    def action_probabilities(self, views: Views) -> Any:
        uniform = Random(self.game).action_probabilities(views)
        return (1 - self.noise) * super().action_probabilities(views) + self.noise * uniform
