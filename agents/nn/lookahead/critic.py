"""The critic: a game's own value network, a perceptron or a user's class."""

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from agents.nn.checks import checked_tensor, refuse_instance
from agents.nn.lookahead.values import ValueNetwork, Values
from agents.nn.spec import Spec
from agents.user_code.importing import Plugin
from agents.user_code.running import blaming, fault
from tabletop.errors import shown
from tabletop.jit import Array
from tabletop.play.selection import all_fields, selection_of
from tabletop.ruleset import Ruleset
from tabletop.state import MAX_SEATS

SEATS, SEATS_V1 = "seats", "seats_v1"
"""A game's own network, with its newest features or with the first version of them."""
NOBODY_WINS = 3.0
"""The logit that nobody wins starts so far above 0 for a team, and below it among rivals."""


class FlatValues(ValueNetwork):
    """Holds a user's network, or a perceptron, that maps observations (N, F) to logits (N, 7)."""

    def __init__(self, spec: Spec, source: Plugin | int) -> None:
        super().__init__()
        make: Any = source.load() if isinstance(source, Plugin) else None
        offers = spec.bargaining.offer_history
        ruleset = spec.rules.create(**{"offer_history": offers} if offers else {})
        self._names = tuple(getattr(make, "fields", None) or all_fields(ruleset))
        fields = selection_of(ruleset, self._names).fields
        if isinstance(source, int):
            hidden = nn.Linear(fields.size, source), nn.ReLU(), nn.Linear(source, source), nn.ReLU()
            self.inner: nn.Module = nn.Sequential(*hidden, nn.Linear(source, MAX_SEATS + 1))
            return
        refuse_instance(make)
        with blaming(make):
            self.inner = make(replace(spec, observation_fields=fields))
        if not isinstance(self.inner, nn.Module):
            raise fault(make, f"must make a torch.nn.Module, not {shown(self.inner)}")

    def forward(
        self, ruleset: Ruleset, states: Array, seats: Array, face_up: bool = False
    ) -> Values:
        observations = self.tensor(selection_of(ruleset, self._names).observe(states, seats))
        with blaming(self.inner):
            returned = self.inner(observations)
        count, players = len(states), ruleset.num_players
        logits = checked_tensor(self.inner, "logits", returned, (count, MAX_SEATS + 1))
        logits = torch.cat([logits[:, :players], logits[:, -1:]], 1)
        return Values(logits, logits.new_zeros(count, players), logits.new_zeros(count, players, 0))


class Critic(nn.Module):
    """Gives each seat's chance to win. `network` is `SEATS`, "mlp" or a user's class."""

    def __init__(self, spec: Spec, network: str | Plugin, width: int, version: Any = None) -> None:
        super().__init__()
        if network in (SEATS, SEATS_V1) and spec.value_network:
            self.values: ValueNetwork = spec.value_network(width)
        else:
            self.values = FlatValues(spec, network if isinstance(network, Plugin) else width)
        if (version := 1 if network == SEATS_V1 else version) not in (None, self.values.version):
            self.values = self.values.in_version(version)

    def forward(
        self, ruleset: Ruleset, states: Array, seats: Array, face_up: bool = False
    ) -> Values:
        """A team's value starts low. If it started high, going on would always look better than
        ending the game, and the team would never learn what wins."""
        values = self.values(ruleset, states, seats, face_up)
        values.logits.select(1, -1).add_(NOBODY_WINS if ruleset.cooperative else -NOBODY_WINS)
        return values
