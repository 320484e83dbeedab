"""The bot `expert`: a search of every afterstate, judged by the shipped agent and its critic."""

from typing import ClassVar

import numpy as np

from agents.bots.base import Opinion
from agents.bots.shipped import CRITIC, weights_file
from agents.nn import answers
from agents.nn.afterstates import AfterstateBuffer, Afterstates
from agents.nn.shipped import ShippedAgent
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from tabletop.state import MAX_LEGAL
from tabletop.view import Views

UNLIKELY = 1e-4
"""The prior counts no action as less likely than this."""


class Expert(ShippedAgent):
    """It plays the action with the best sum of its Q-value and the policy's log-probability."""

    summary = "ppo_v1 with a search over the outcomes of each move, and over whole offers"
    version = "v1"
    afterstates: ClassVar[Afterstates]
    prior_weight: ClassVar[float] = 0.002

    def __init__(self, game: str) -> None:
        super().__init__(game)

    def determinizations(self, ruleset: Ruleset) -> int:
        """Return over how many deals of the hidden cards the critic's values are averaged."""
        return 1

    def foresee_answers(self, worlds: Views, listed: Array, values: Array) -> None:
        """Set the `chance` of each afterstate that depends on another player's consent."""

    def priors(self, views: Views) -> Array:
        probs = self.policy(views.ruleset).opinion(views).probabilities
        assert probs is not None
        return self.prior_weight * np.log(np.maximum(probs, UNLIKELY))

    def q_values(self, views: Views) -> Array:
        """The deals are always the same, so that it keeps to its plan while it builds an offer."""
        from agents.nn.weights import shipped_critic  # torch takes seconds to import

        ruleset, count = views.ruleset, self.determinizations(views.ruleset)
        worlds = views.picked(np.arange(len(views)).repeat(count))
        seeds = np.tile(np.arange(count, dtype=np.uint64), len(views))
        ruleset.kernels.imagine_rows(worlds.seen, ruleset.setups, seeds)
        file = weights_file(ruleset, self.version, CRITIC)
        critic = shipped_critic(file, self.afterstates, ruleset.version, ruleset.cooperative)
        tools, buffer = self.afterstates.tools_for(ruleset), self._buffer(ruleset)
        out, row = np.zeros((len(worlds), ruleset.num_actions), np.float32), 0
        while row < len(worlds):
            row = self.afterstates.list_rows(worlds.seen, *tools, row, buffer)
            listed, values = buffer.filled()[0], critic.values_in(buffer)
            self.foresee_answers(worlds, listed, values)
            best = np.zeros(MAX_LEGAL)
            self.afterstates.q_value_rows(worlds.seen, tools[0], listed, values, best, out)
            buffer.clear()
        return out.reshape(len(views), count, -1).mean(axis=1)

    def _buffer(self, ruleset: Ruleset) -> AfterstateBuffer:
        """A blank model of answers gives every offer an even chance, so all are listed."""
        return self.afterstates.new_buffer(ruleset, np.zeros(answers.SHAPE))

    def act_batch(self, views: Views) -> Array:
        views = views.adapted()
        scores = self.q_values(views) + self.priors(views)
        return np.where(views.action_masks, scores, -np.inf).argmax(axis=1)

    def action_probabilities(self, views: Views) -> Array:
        return np.eye(views.ruleset.num_actions)[self.act_batch(views)]

    def opinion(self, views: Views) -> Opinion:
        return super().opinion(views)._replace(probabilities=self.action_probabilities(views))
