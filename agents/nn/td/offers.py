"""A TD agent's rule for making and answering offers."""

import numpy as np
import torch

from agents.bots.bargaining import adapted
from agents.nn.lookahead import LEAST_GAIN, Lookahead, Valued, valued
from agents.nn.tastes import offers_to_answer
from agents.nn.td.agent import Agent
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.play.worlds import Worlds, run_starts

ALIKE = 0.7
"""A refusal rules out this share of the cases in which a partner would have accepted the offer."""


def answer_inputs(
    agent: Agent, before: Valued, rows: Array, after: Valued, offers: Array, partners: Array
) -> torch.Tensor:
    """Describe each of the `offers` among `after`, which were made in these `rows` of `before`."""
    sides, device = np.stack([np.zeros_like(partners), partners]), agent.device
    chances, units = before.chances[rows, sides], before.units[rows, sides].transpose(2, 0, 1)
    gains, changes = (
        after.chances[offers, sides] - chances,
        after.units[offers, sides].transpose(2, 0, 1) - units,
    )
    return agent.answers.inputs(
        *(torch.from_numpy(each).to(device) for each in (chances, gains, units, changes))
    )


class TdLookahead(Lookahead):
    """A look-ahead in which an offer's value allows for the chance that it is declined."""

    def __init__(self, agent: Agent, views: Views, offers: Array | bool = True) -> None:
        self._agent = agent
        super().__init__(agent, adapted(views, True, agent.offer_history), offers, keep_units=True)
        if len(self.offers):
            self._foresee_answers()
        if agent.tastes.bias_trades:
            self._bias_answers()

    def would_offer(self) -> Array | bool:
        return self._agent.tastes.would_ask(self.worlds)

    def guess(self, views: Views, seeds: Array) -> Worlds:
        """A released agent keeps its four fixed guesses at the secrets, so it plays as it did."""
        return Worlds.dealt(views.ruleset, views.seen, seeds, (), 1)

    def scores(self) -> Array:
        scores = self.values.copy()
        if macros := self.ruleset.macros:
            scores[self.after.moves == macros.accept] -= LEAST_GAIN
        return scores

    @torch.inference_mode()
    def _foresee_answers(self) -> None:
        """Offers that would not gain their maker anything are dropped first."""
        offers, ruleset = self.offers, self.ruleset
        self.makers, rows = np.unique(self.after.parents[offers], return_inverse=True)
        makers = self.worlds.take(self.makers)
        self._standing = makers.observe(fields=["offers_left", "declined"])
        before = valued(self._agent, makers, makers.seat, keep_units=True)
        gains = self.values[offers] - before.chances[rows, 0]
        if (tastes := self._agent.tastes).bias_trades:
            macros, numbers = ruleset.macros, self.after.moves[offers] - ruleset.num_actions
            chances = before.chances[rows], self.valued.chances[offers]
            gains += tastes.bias(
                makers, rows, macros.partners[numbers], *chances, macros.balances[numbers]
            )
        self.values[offers] = -np.inf
        kept = gains > LEAST_GAIN
        self.offers, self._rows, self.gains = offers[kept], rows[kept], gains[kept]
        self.partners = ruleset.macros.partners[self.after.moves[self.offers] - ruleset.num_actions]
        self.inputs = answer_inputs(
            self._agent, before, self._rows, self.valued, self.offers, self.partners
        )
        if self._agent.offer_history:
            past = makers.observe(fields=["offer_history"])[self._rows]
            known = (
                torch.from_numpy(each).to(self.inputs.device) for each in (past, self.partners)
            )
            self.inputs = torch.cat([self.inputs, self._agent.values.conduct(*known)], 1)
        self.accepted = self._agent.answers(self.inputs).sigmoid().cpu().numpy()
        self.untraded = before.chances[self._rows, 0]
        self.values[self.offers] = self.untraded + self._worth()

    def _bias_answers(self) -> None:
        macros, chances = self.ruleset.macros, self.valued.chances
        if len(rows := np.flatnonzero(self.index[:, macros.accept] >= 0)):
            asked, (taken, left) = (
                self.worlds.take(rows),
                self.index[rows][:, [macros.accept, macros.decline]].T,
            )
            makers, got = offers_to_answer(asked)
            self.values[taken] += self._agent.tastes.bias(
                asked, np.arange(len(rows)), makers, chances[left], chances[taken], got
            )

    def _worth(self) -> Array:
        """Return what each offer is worth, after the refusals of this turn.

        The agent keeps no memory. It takes the refused offers to be those that it would have made
        first, and after each it expects less of the same partner.
        """
        accepted, rows, partners = self.accepted.astype(float), self._rows, self.partners
        refusals = np.rint(3 * self._standing[:, 1:]).astype(int)
        offers_left = np.rint(4 * self._standing[:, 0]) + refusals.sum(1)
        countering = self.index[self.makers, self.ruleset.macros.accept] >= 0
        refusals[countering], offers_left[countering] = 0, 1  # a refusal would end the haggling
        while True:
            worth = _expected_gains(self.gains, accepted, offers_left[rows])
            if not len(to_refusers := np.flatnonzero(refusals[rows, partners])):
                return np.where(worth > LEAST_GAIN, worth, -np.inf)

            # In each game, take the best offer to a partner who has refused as one that it refused.
            ranked = to_refusers[np.lexsort((-worth[to_refusers], rows[to_refusers]))]
            refused = ranked[run_starts(rows[ranked])]
            refusers = rows[refused], partners[refused]
            refusals[refusers] -= 1
            offers_left[rows[refused]] -= 1

            by_partner = np.zeros(refusals.shape)
            by_partner[refusers] = ALIKE * accepted[refused]
            ruled_out = by_partner[rows, partners]
            accepted = np.maximum(accepted - ruled_out, 0) / (1 - ruled_out)
            accepted[refused] = 0.0


def _expected_gains(gains: Array, accepted: Array, offers_left: Array) -> Array:
    """A refusal costs only one of the turn's offers, so a long shot is worth more early."""
    penalty = 2 / (1 + np.minimum(offers_left, 3))
    return gains * accepted / (accepted + (1 - accepted) * penalty + 1e-12)
