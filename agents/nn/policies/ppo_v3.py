"""The bot `ppo_v3`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agents.bots.shipped import weights_file
from agents.nn.policies.shipped import ShippedAgent
from agents.nn.spec import Spec
from tabletop.jit import Array
from tabletop.play.macros import Macros
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag

if TYPE_CHECKING:
    from agents.nn.policies.bot import Policy


@functools.cache
def _loaded(file: Path, rules: type[Ruleset], network: Callable[[Spec, int], Any]) -> Any:
    from agents.nn.policies.files import load_network

    return load_network(file, Spec.of(rules, macros=rules.macros, policy_network=network))


class ShippedPolicy(ShippedAgent):
    """Each game's subclass has its `policy_network`."""

    summary = (
        "taught itself by PPO, from the observation alone; `ppo:sample=true` draws its moves, "
        "and `ppo:offers=false` makes no offers"
    )
    version = "v3"
    policy_network: ClassVar[Any]

    def __init__(self, game: str, sample: bool = False, offers: bool = True) -> None:
        super().__init__(game, sample)
        self.offers = checked_flag(offers, "offers")

    def _policy(self, ruleset: Ruleset) -> "Policy":
        from agents.nn.policies.bot import policy_for

        file = weights_file(ruleset, self.version)
        network, spec = _loaded(file, type(ruleset), self.policy_network)
        policy = policy_for(spec, network, self.samples, self.offers)
        policy.rng = self.rng
        return policy

    def whole_moves(self, views: Views) -> tuple[Macros, Array] | None:
        return self.policy(views.ruleset).whole_moves(views)
