"""What a network, a reward function or an auxiliary loss is told about its game."""

from dataclasses import dataclass

from agents.nn.features import Features
from tabletop.fields import Fields
from tabletop.ruleset import Ruleset


@dataclass(frozen=True)
class Spec:
    """A spec is the same for every player count and variant of a game."""

    game: str
    version: str
    num_actions: int
    observation_fields: Fields
    state_fields: Fields
    features: Features | None
    """These are the hand-made inputs of the `shared` network, for a game that has them."""

    @classmethod
    def of(cls, rules: type[Ruleset], features: Features | None = None) -> "Spec":
        fields = rules.observation_fields, rules.state_fields
        return cls(rules.name, rules.version, rules.num_actions, *fields, features)

    @property
    def observation_size(self) -> int:
        return self.observation_fields.size

    @property
    def state_size(self) -> int:
        return self.state_fields.size
