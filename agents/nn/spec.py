"""What a network, a reward function or an auxiliary loss is told about its game."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from agents.bots.bargaining import Bargaining
from agents.nn.features import Features
from tabletop.errors import InputError
from tabletop.fields import Fields
from tabletop.play.macros import Macros
from tabletop.ruleset import Ruleset

ENTITIES = "entities"
"""A game's own network reads each of its like things, such as cards, with the same weights."""
NETWORKS = ENTITIES, "mlp", "shared", "structured", "standardised"
"""Huerta's observation networks. All but the first two are kept for stored agents."""


@dataclass(frozen=True)
class Spec:
    """A spec is the same for every player count and variant of a game, but for `bargaining`."""

    game: str
    version: str
    num_actions: int
    observation_fields: Fields
    state_fields: Fields
    features: Features | None
    """The hand-made inputs of the `shared` network, for a game that has them."""
    macros: Macros | None = None
    structured: Callable[["Spec", int], Any] | None = None
    """Makes the game's own `structured` network, of a given width."""
    whole_offers: bool = False
    """If this is set, `num_actions` counts the macro-actions too."""
    value_network: Callable[[int], Any] | None = None
    """Makes the game's own network of afterstates, of a given width."""
    bargaining: Bargaining = Bargaining()  # noqa: RUF009
    rules: type[Ruleset] = Ruleset  # type: ignore[type-abstract]
    policy_network: Callable[["Spec", int], Any] | None = None
    """Makes the game's own `entities` network, of a given width."""

    @classmethod
    def of(cls, rules: type[Ruleset], features: Features | None = None, **more: Any) -> "Spec":
        fields = rules.observation_fields, rules.state_fields
        return cls(
            rules.name, rules.version, rules.num_actions, *fields, features, rules=rules, **more
        )

    def with_bargaining(self, bargaining: Bargaining) -> "Spec":
        if bargaining == self.bargaining:
            return self
        offers = bargaining.offer_history
        rules = self.rules.create(offer_history=offers) if offers else self.rules
        seen, whole = rules.observation_fields, rules.state_fields
        return replace(self, observation_fields=seen, state_fields=whole, bargaining=bargaining)

    def with_whole_offers(self, whole_offers: bool = True) -> "Spec":
        if not whole_offers:
            return self
        if self.macros is None:
            raise InputError(f"{self.game} has no offers", ("whole_offers",))
        return replace(self, num_actions=self.macros.num_actions, whole_offers=True)

    def with_larger_offers(self) -> "Spec":
        """Return the spec with every whole offer that the game has, if it has any."""
        return (
            replace(self, macros=self.macros.largest).with_whole_offers() if self.macros else self
        )

    @property
    def macros_in_use(self) -> Macros | None:
        return self.macros if self.whole_offers else None

    @property
    def observation_size(self) -> int:
        return self.observation_fields.size

    @property
    def history(self) -> slice:
        """Where `offer_history` stands in an observation. It may be empty."""
        return self.observation_fields.get("offer_history", slice(0, 0))

    @property
    def state_size(self) -> int:
        return self.state_fields.size
