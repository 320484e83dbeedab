"""A TD agent as a bot."""

from typing import TYPE_CHECKING

import numpy as np

from agents.nn.players.afterstates import AfterstatePlayer
from tabletop.jit import Array
from tabletop.play.view import Views

if TYPE_CHECKING:
    from agents.nn.td.agent import Agent
    from agents.nn.td.offers import TdLookahead


class ShippedTd(AfterstatePlayer):
    summary = "taught itself by TD learning, and looks one move ahead; `td:offers=false` makes none"
    version = "td_v0"

    def look_ahead(self, views: Views, offers: bool = True) -> "TdLookahead":
        from agents.nn.td.offers import TdLookahead  # torch takes seconds to import

        return TdLookahead(self.agent(views.ruleset), views, offers)

    def scores(self, views: Views, offers: bool) -> tuple[Array, Array]:
        from agents.nn.lookahead import reward_of

        ahead = self.look_ahead(views, offers)
        scores = np.where(ahead.index >= 0, ahead.scores()[ahead.index], -np.inf)
        return scores, reward_of(ahead.values[ahead.best()], views.ruleset)


class TdPlayer(ShippedTd):
    """Plays in the same way with the network of a run."""

    def __init__(self, game: str, network: "Agent", offers: bool = True) -> None:
        super().__init__(game, offers)
        self.network = network
