"""The bots `td_v0` and `ppo_v2`, which also play the stored agents of their kinds."""

from typing import Any

import numpy as np

from agents.bots.base import Opinion
from agents.nn.lookahead.bot import LookaheadBot, softmax
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag


class TdV0(LookaheadBot):
    summary = "an earlier agent of TD learning, which makes only the small offers"
    version, networks = "td_v0", "agents.nn.lookahead.frozen.td_v0:Agent"

    def macros_in(self, ruleset: Ruleset) -> Any:
        return ruleset.macros

    def scores(self, views: Views, offers: bool) -> tuple[Array, Array]:
        from agents.nn.lookahead.frozen.td_v0 import LEAST_GAIN, values_of_moves
        from agents.nn.lookahead.search import reward_of

        ruleset, macros = views.ruleset, views.ruleset.macros
        ahead, values = values_of_moves(self.agent(ruleset), views, offers)
        scores = ahead.by_move(values, (macros or ruleset).num_actions)
        if macros:
            scores[:, macros.accept] -= LEAST_GAIN
        return scores, reward_of(
            values[ahead.best(scores[ahead.after.parents, ahead.after.moves])], ruleset
        )


class PpoV2(LookaheadBot):
    summary = "looks one move ahead, despite its name; it takes `sample=true` and `offers=false`"
    version, networks = "v2", "agents.nn.lookahead.frozen.ppo_v2:Actor"

    def __init__(self, game: str, sample: bool = False, offers: bool = True) -> None:
        super().__init__(game, offers)
        self.samples = checked_flag(sample, "sample")

    def _policy(self, ruleset: Ruleset) -> Any:
        from agents.nn.lookahead.frozen.ppo_v2 import Policy

        return Policy(self.agent(ruleset), ruleset)

    def scores(self, views: Views, offers: bool) -> tuple[Array, Array]:
        return self.prepared(views.ruleset, self._policy)(views, offers)

    def opinion(self, views: Views) -> Opinion:
        """Give the policy's own probabilities. An offer's goes to the action that opens it."""
        macros, count = self.macros_in(views.ruleset), views.ruleset.num_actions
        if macros and views.action_masks[:, macros.give_up].any():
            return super().opinion(views)
        logits, values = self.scores(views, self.offers)
        first_actions = macros.first_actions if macros else np.arange(count)
        return Opinion(softmax(logits.astype(float)) @ np.eye(count)[first_actions], values)
