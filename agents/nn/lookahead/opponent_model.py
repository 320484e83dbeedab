"""The opponent model gives the chance that an offer is accepted. It learns from answers alone."""

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from agents.bots.bargaining import Bargaining
from agents.nn.lookahead.critic import SEATS, Critic
from agents.nn.lookahead.search import spans_of
from agents.nn.lookahead.values import Layers, SeatValues
from agents.nn.spec import Spec
from tabletop.jit import Array
from tabletop.ruleset import Ruleset

WIDTH = 48
GAIN_SCALE = 50
"""A good trade adds about 0.02 to the chance of a win. This brings that near 1."""


class Offers(NamedTuple):
    """M offers, as their makers see them."""

    after: Array
    """(M,): the state once each is accepted."""
    partners: Array
    """(M,): how many seats after the maker its partner sits."""
    gains: Array
    """(M, 2): what the critic expects the maker and the partner to gain."""

    def at(self, rows: Array | slice) -> "Offers":
        after = self.after[rows] if isinstance(rows, slice) else self.after.take(rows)
        return Offers(after, self.partners[rows], self.gains[rows])


class OpponentModel(nn.Module):
    """A second network of the critic's kind reads the position before and after each offer.

    It has weights of its own because a partner need not value positions as the critic does.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.reader = Critic(spec, SEATS, WIDTH)
        values = self.reader.values
        history = values.history_size if spec.bargaining.offer_history else 0
        inputs = 3 * values.units + 2 + history
        self.hidden = nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.direct = nn.Linear(inputs, 1, bias=False)
        for parameter in (self.direct.weight, *self.hidden[-1].parameters()):
            nn.init.zeros_(parameter)
        self.likeness = nn.Parameter(torch.tensor(2.0))
        """The weight of the prior, which is that partners judge a trade as the critic does."""

    def read(self, ruleset: Ruleset, states: Array) -> Layers:
        """Read positions as the seats that decide in them see them."""
        return self._values.layers(ruleset, states, states["seat"].copy())

    @property
    def _values(self) -> SeatValues:
        return cast(SeatValues, self.reader.values)

    def forward(
        self, ruleset: Ruleset, states: Array, read: Layers, rows: Array, offers: Offers
    ) -> Tensor:
        """Return the logit that each offer is accepted. It is made in that row of the `states`."""
        reader, makers = self._values, states["seat"][rows]
        before = read.embeddings.index_select(0, reader.tensor(rows))
        changes = 4 * (reader.layers(ruleset, offers.after, makers).embeddings - before)
        partners = reader.tensor(np.arange(len(rows)) * ruleset.num_players + offers.partners)
        of_partners = [each.flatten(0, 1).index_select(0, partners) for each in (before, changes)]
        gains = GAIN_SCALE * reader.tensor(offers.gains)
        inputs = [of_partners[0], changes[:, 0], of_partners[1], gains]
        if Bargaining.of(ruleset).offer_history:
            seats = (makers + offers.partners) % ruleset.num_players
            inputs.append(reader.history_features(ruleset, states.take(rows), seats))
        joined = torch.cat(inputs, 1)
        learned = self.hidden(joined) + self.direct(joined)
        return self.likeness * (5 * gains[:, 1]).tanh() + 3 * learned[:, 0]

    @torch.inference_mode()
    def chances(
        self, ruleset: Ruleset, states: Array, read: Layers, rows: Array, offers: Offers
    ) -> Array:
        chances = np.empty(len(rows), np.float32)
        for span in spans_of(len(rows)):
            logits = self(ruleset, states, read, rows[span], offers.at(span))
            chances[span] = logits.sigmoid().cpu().numpy()
        return chances
