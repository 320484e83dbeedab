"""A TD agent as a bot. It imports torch, which takes seconds, only at its first decision."""

import hashlib
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from agents.bots.base import BuiltIn, Opinion
from agents.bots.shipped import weights_file
from tabletop.jit import Array
from tabletop.macros import NO_ACTION
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag
from tabletop.view import Views

if TYPE_CHECKING:
    from agents.nn.td.lookahead import Lookahead
    from agents.nn.td.networks import Agent


class ShippedTd(BuiltIn):
    """The shipped agent plays one of the game's actions at a time, as any bot does."""

    summary = "taught itself by TD learning, and looks one move ahead; `td:offers=false` makes none"
    samples = False
    version = "td_v0"
    value_network: ClassVar[Any]
    """Each game's subclass says how to make its network, of some width."""

    def __init__(self, game: str, offers: bool = True) -> None:
        super().__init__(game)
        self.offers = checked_flag(offers, "offers")
        self._plans = np.zeros(0, np.int64)
        """Each slot has its latest move, so that an offer is not chosen again at each step."""

    def agent(self, ruleset: Ruleset) -> "Agent":
        from agents.nn.td.files import shipped_agent

        self.check(ruleset)
        return shipped_agent(weights_file(ruleset, self.version), type(ruleset), self.value_network)

    def load_weights(self, ruleset: Ruleset) -> None:
        self.agent(ruleset)

    def look_ahead(self, views: Views, offers: bool = True) -> "Lookahead":
        from agents.nn.td.lookahead import Lookahead

        return Lookahead(self.agent(views.ruleset), views, offers)

    def act_batch(self, views: Views) -> Array:
        if (macros := views.ruleset.macros) is None:
            ahead = self.look_ahead(views)
            return ahead.after.moves[ahead.best()]
        lacking = int(views.slots.max(initial=0)) + 1 - len(self._plans)
        self._plans = np.pad(self._plans, (0, max(lacking, 0)))
        drafting, actions = views.action_masks[:, macros.give_up], np.empty(len(views), np.int64)
        if len(rows := np.flatnonzero(drafting)):
            actions[rows] = self._next_steps(views.picked(rows))
        if len(rows := np.flatnonzero(~drafting)):
            ahead = self.look_ahead(views.picked(rows), self.offers)
            self._plans[views.slots[rows]] = moves = ahead.after.moves[ahead.best()]
            actions[rows] = macros.first_actions[moves]
        return actions

    def _next_steps(self, drafts: Views) -> Array:
        """An offer that somebody else began becomes the best that it can, or is given up."""
        ruleset, macros, rows = drafts.ruleset, drafts.ruleset.macros, np.arange(len(drafts))
        states, steps = macros.rewind(drafts.seen, ruleset)
        actions = steps[rows, self._plans[drafts.slots]]
        if len(rows := rows[(actions == NO_ACTION) | ~drafts.action_masks[rows, actions]]):
            before = Views(ruleset, states, drafts.seats, drafts.slots, None).picked(rows)
            ahead = self.look_ahead(before)
            possible = (ahead.index >= 0) & (steps[rows] != NO_ACTION)
            values = np.where(possible, ahead.values[ahead.index], -np.inf)
            best = steps[rows, values.argmax(1)]
            actions[rows] = np.where(np.isfinite(values.max(1)), best, macros.give_up)
        return actions

    def action_probabilities(self, views: Views) -> Array:
        return np.eye(views.ruleset.num_actions)[self.act_batch(views)]

    def opinion(self, views: Views) -> Opinion:
        ruleset, ahead = views.ruleset, self.look_ahead(views, False)
        share, players = ahead.values[ahead.best()], ruleset.num_players
        reward = 2 * share - 1 if ruleset.cooperative else (share * players - 1) / (players - 1)
        return Opinion(self.action_probabilities(views), reward)


class Player(ShippedTd):
    """This plays in the same way with the network of a run."""

    def __init__(self, game: str, network: "Agent", offers: bool = True) -> None:
        super().__init__(game, offers)
        self.network = network

    def agent(self, ruleset: Ruleset) -> "Agent":
        return self.network

    def fingerprint(self) -> str:
        from agents.nn.weights import tensor_bytes

        parts = map(tensor_bytes, self.network.state_dict().values())
        return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
