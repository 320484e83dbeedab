"""The trained agents that come with the package. docs/agents.md has a card for each."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from agents.bot import BuiltIn, Opinion
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag
from tabletop.view import Views

if TYPE_CHECKING:
    from agents.network import Network
    from agents.policy import Policy


def weights_file(ruleset: Ruleset) -> Path:
    name = f"{ruleset.name}{'_coop' * ruleset.cooperative}_v0.safetensors"
    return Path(__file__).with_name(name)


@functools.cache
def _network(file: Path) -> "Network":
    from agents.network import load_network  # torch takes seconds to import

    return load_network(file)


class Ppo(BuiltIn):
    summary = "the trained agent that comes with Huerta; `ppo:sample=true` draws its moves"

    def __init__(self, game: str, sample: bool = False) -> None:
        super().__init__(game)
        self.samples = checked_flag(sample, "sample")

    def _policy(self, ruleset: Ruleset) -> "Policy":
        from agents.policy import Policy

        policy = Policy(self.game, _network(weights_file(ruleset)), self.samples)
        policy.rng = self.rng
        return policy

    def act_batch(self, views: Views) -> Array:
        return self.prepared(views.ruleset, self._policy).act_batch(views)

    def action_probabilities(self, views: Views) -> Array:
        return self.prepared(views.ruleset, self._policy).action_probabilities(views)

    def opinion(self, views: Views) -> Opinion:
        return self.prepared(views.ruleset, self._policy).opinion(views)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._prepared = None
