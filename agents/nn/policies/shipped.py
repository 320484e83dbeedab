"""A shipped policy as a bot. This class is `ppo_v0` and `ppo_v1`, and `ppo_v3` extends it."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from agents.bots.base import BuiltIn, Opinion
from agents.bots.shipped import weights_file
from agents.nn.features import Features
from agents.nn.spec import Spec
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag

if TYPE_CHECKING:
    from torch import nn

    from agents.nn.policies.bot import Policy


@functools.cache
def _network(file: Path, rules: type[Ruleset], features: Features) -> "nn.Module":
    from agents.nn.policies.files import load_network

    return load_network(file, Spec.of(rules, features))[0]


class ShippedAgent(BuiltIn):
    """Each game's subclass names the features that its shipped weights were trained on."""

    summary = "an earlier agent, taught by heuristic; `sample=true` draws its moves"
    features: ClassVar[Features]
    version: ClassVar[str] = "v0"

    def __init__(self, game: str, sample: bool = False) -> None:
        super().__init__(game)
        self.samples = checked_flag(sample, "sample")

    def _policy(self, ruleset: Ruleset) -> "Policy":
        from agents.nn.policies.bot import Policy

        network = _network(weights_file(ruleset, self.version), type(ruleset), self.features)
        policy = Policy(self.game, network, self.samples)
        policy.rng = self.rng
        return policy

    def policy(self, ruleset: Ruleset) -> "Policy":
        return self.prepared(ruleset, self._policy)

    def load_weights(self, ruleset: Ruleset) -> None:
        self.policy(ruleset)

    def act_batch(self, views: Views) -> Array:
        return self.policy(views.ruleset).act_batch(views)

    def action_probabilities(self, views: Views) -> Array | None:
        return self.policy(views.ruleset).action_probabilities(views)

    def opinion(self, views: Views) -> Opinion:
        return self.policy(views.ruleset).opinion(views)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._prepared = None
