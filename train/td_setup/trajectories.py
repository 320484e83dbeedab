"""What TD learning keeps of a round: the afterstates that were chosen, and the offers sent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.nn.lookahead.offers import Scored
from agents.nn.lookahead.opponent_model import Offers
from tabletop.jit import Array, joined_records
from tabletop.ruleset import Ruleset

AWAITED = -1


class Transition(NamedTuple):
    """One step of some games. The critic's estimates count seats from those that moved."""

    games: Array
    seats: Array
    afterstates: Array
    probabilities: Array
    predicted_points: Array
    ended: Array = np.zeros(0, np.int64)
    """The places, among `games`, of those that ended."""
    returns: Array = np.zeros(0)
    """Their rewards from seat 0 on, with NaN for a bot that would have played on."""


class SentOffers(NamedTuple):
    states: Array
    """The position in which each was made."""
    offers: Offers
    worths: Array
    """(M, offers): gain times chance for all of its shortlist, and -1 for the others."""
    accepted: Array

    def at(self, rows: Array) -> "SentOffers":
        own = self.offers.at(rows), self.worths[rows], self.accepted[rows]
        return SentOffers(self.states.take(rows), *own)


class Trajectories:
    """The steps of the games of one table, in order."""

    def __init__(self, ruleset: Ruleset) -> None:
        self.ruleset, self.steps = ruleset, list[Transition]()
        self._sent: list[SentOffers] = []
        self._asking = np.zeros(0, np.int64)
        """The games in which the latest step sent an offer."""

    def add_moves(self, games: Array, scored: Scored, chosen: Array) -> Array:
        """Note the afterstates that were `chosen` in these games, and return their moves."""
        views, after, (probabilities, points, _), _ = scored.ahead
        moves, estimates = after.moves[chosen], (probabilities[chosen], points[chosen])
        self.steps.append(Transition(games, views.seats, after.states.take(chosen), *estimates))
        if len(self._asking):  # a seat of the learner's answers in the step after an offer
            accepted = self._sent[-1].accepted
            accepting = games[moves == self.ruleset.macros.accept]
            awaited = (accepted == AWAITED) & np.isin(self._asking, games)
            accepted[awaited] = np.isin(self._asking[awaited], accepting)
        asking = np.flatnonzero(moves >= self.ruleset.num_actions)
        self._asking = games[asking]
        if len(asking):
            self._sent.append(self._offers_sent(scored, asking, chosen[asking]))
        return moves

    def _offers_sent(self, scored: Scored, asking: Array, chosen: Array) -> SentOffers:
        ahead, _, offers, chances = scored
        assert offers is not None
        worths, macros = np.zeros(len(ahead.after), np.float32), self.ruleset.macros.largest
        worths[offers.at] = offers.gains[:, 0] * chances
        by_offer = ahead.by_move(worths, macros.num_actions, -1)[asking, macros.first :]
        sent = offers.where(offers.at.searchsorted(chosen)).as_offers(ahead)
        awaited = np.full(len(chosen), AWAITED, np.float32)
        return SentOffers(ahead.views.seen.take(asking), sent, by_offer, awaited)

    def add_results(self, ended: Array, returns: Array, answers: Array | None = None) -> None:
        """Note which games the latest moves ended, and how bots answered their offers.

        The games of other tables may be among them.
        """
        step = self.steps[-1]
        own = np.isin(ended, step.games)
        places = step.games.searchsorted(ended[own])
        returns = returns[own, : self.ruleset.num_players]
        self.steps[-1] = step._replace(ended=places, returns=returns)
        if answers is not None and len(self._asking):
            self._sent[-1].accepted[:] = answers[self._asking]

    def answered_offers(self) -> SentOffers | None:
        rows = [(each.states, *each.offers, each.worths, each.accepted) for each in self._sent]
        if not rows:
            return None
        states, *offers, worths, accepted = self.joined(rows)
        sent = SentOffers(states, Offers(*offers), worths, accepted)
        return sent.at(np.flatnonzero(accepted != AWAITED))

    @staticmethod
    def joined(steps: Sequence[Sequence[Array]]) -> list[Array]:
        return [joined_records(arrays) for arrays in zip(*steps, strict=True)]
