"""The model of answers: the chance that an offer is accepted, learned from answers alone."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.nn.spec import Spec
from agents.nn.values import SEATS, Critic
from tabletop.ruleset import Ruleset

WIDTH = 48
GAIN_SCALE = 50
"""A good trade adds about 0.02 to the chance of a win. This brings that near 1."""


class Proposals(NamedTuple):
    """M offers, made in N positions, as their makers see them."""

    before: Tensor
    """(N, F): the critic's observation of each position."""
    history: Tensor
    """(N, H): its `offer_history`, if the agent has one."""
    rows: Tensor
    """(M,): the position of each offer."""
    after: Tensor
    """(M, F): the critic's observation once the offer is accepted."""
    partners: Tensor
    """(M,): how many seats after the maker its partner sits."""
    gains: Tensor
    """(M, 2): what the critic expects the maker and the partner to gain."""

    @classmethod
    def joined(cls, parts: list["Proposals"]) -> "Proposals":
        """Join some in which each offer has a position of its own."""
        whole = cls(*map(torch.cat, zip(*parts, strict=True)))
        return whole._replace(rows=torch.arange(len(whole.rows), device=whole.rows.device))

    def at(self, offers: Tensor | slice) -> "Proposals":
        used, rows = self.rows[offers].unique(return_inverse=True)
        own = self.after[offers], self.partners[offers], self.gains[offers]
        return Proposals(self.before[used], self.history[used], rows, *own)


class Acceptance(nn.Module):
    """A second network of the critic's kind reads the position before and after each offer.

    It has weights of its own because a partner need not value positions as the critic does.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.reader = Critic(spec, SEATS, WIDTH)
        values = self.reader.values
        conduct = values.conduct_size if spec.bargaining.offer_history else 0
        inputs = 3 * values.units + 2 + conduct
        self.hidden = nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.direct = nn.Linear(inputs, 1, bias=False)
        nn.init.zeros_(self.direct.weight)
        self.likeness = nn.Parameter(torch.tensor(2.0))
        """How far partners judge as the critic does. The model starts by believing that they do."""

    def forward(self, proposals: Proposals, ruleset: Ruleset) -> Tensor:
        """Return the logit that each offer is accepted."""
        count, rows, partners = len(proposals.before), proposals.rows, proposals.partners
        seen = self.reader.unpacked(torch.cat([proposals.before, proposals.after]), ruleset)
        judgement = self.reader.values(seen, ruleset)
        units, total = judgement.units.flatten(1), judgement.places.shape[1]

        def of(places: Tensor | int, positions: Tensor) -> Tensor:
            return units.index_select(1, judgement.places[places, positions] * total + positions)

        after, partner = torch.arange(count, total, device=rows.device), of(partners, rows)
        changes = torch.cat([of(0, after) - of(0, rows), of(partners, after) - partner])
        gains = GAIN_SCALE * proposals.gains
        inputs = [partner.T, 4 * changes.T, gains]
        if proposals.history.shape[1]:
            inputs.append(self.reader.values.conduct(proposals.history[rows], partners))
        joined = torch.cat(inputs, 1)
        learned = self.hidden(joined) + self.direct(joined)
        return self.likeness * (5 * gains[:, 1]).tanh() + 3 * learned[:, 0]
