"""The networks of a look-ahead agent."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn.lookahead.critic import Critic
from agents.nn.lookahead.opponent_model import WIDTH, OpponentModel
from agents.nn.lookahead.tastes import Tastes
from agents.nn.lookahead.values import Layers
from agents.nn.spec import Spec
from agents.user_code.importing import Plugin
from tabletop.play.macros import Macros

SHORTLIST, FIRST_SHORTLIST, OFFERS_TO_SHORTEN = 16, 32, 20_000
"""So many offers are valued in a decision. A new ranker lets more through, until it is trained."""


class Ranker(nn.Module):
    """Scores all the offers of a position in one pass, so that only the best few are valued.

    It learns which offers the look-ahead will find best, like GNU Backgammon's pruning networks.
    """

    columns: Tensor
    offers_seen: Tensor

    def __init__(self, macros: Macros) -> None:
        super().__init__()
        balances, kinds = np.unique(macros.balances, axis=0, return_inverse=True)
        columns = (macros.partners - 1) * len(balances) + kinds
        self.register_buffer("columns", torch.from_numpy(columns), persistent=False)
        self.register_buffer("offers_seen", torch.tensor(0))
        self.maker, self.partner = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.head = nn.Linear(2 * WIDTH, len(balances))
        nn.init.zeros_(self.head.weight)
        self.head.bias.data[:] = -torch.from_numpy(abs(balances).sum(1))  # small offers first

    @property
    def shortlist(self) -> int:
        untrained = max(1 - int(self.offers_seen) / OFFERS_TO_SHORTEN, 0)
        return SHORTLIST + round((FIRST_SHORTLIST - SHORTLIST) * untrained)

    def forward(self, read: Layers) -> Tensor:
        """Return (N, offers) logits. Those of an absent partner mean nothing."""
        pairs = self.maker(read.hidden[:, :1]) + self.partner(read.hidden[:, 1:])
        logits = self.head(pairs.relu_()).flatten(1)
        return logits[:, self.columns % logits.shape[1]]


class Agent(Critic):
    """A critic and, in a game with offers, an opponent model and a ranker."""

    def __init__(
        self, spec: Spec, network: str | Plugin, width: int, tastes: Tastes, version: Any = None
    ) -> None:
        super().__init__(spec, network, width, version)
        self.tastes, self.offer_history = tastes, spec.bargaining.offer_history
        if spec.macros:
            self.opponent_model, self.ranker = OpponentModel(spec), Ranker(spec.macros.largest)
