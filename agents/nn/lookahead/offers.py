"""How a look-ahead agent trades: it makes the offer with the best gain times chance."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from agents.bots.bargaining import adapted
from agents.nn.lookahead.agent import Agent
from agents.nn.lookahead.opponent_model import Offers
from agents.nn.lookahead.search import Lookahead, look_ahead
from agents.nn.lookahead.tastes import Tastes
from tabletop.jit import Array
from tabletop.play.view import Views

LEAST_GAIN = 0.001
"""A trade must add this much to the chance of a win."""


class Trades(NamedTuple):
    """The moves of a look-ahead that make an offer, or accept one."""

    at: Array
    """Their afterstates."""
    rows: Array
    """Their decisions."""
    partners: Array
    """How many seats after the decider the other side sits."""
    terms: Array
    """What each adds to the decider's hand."""
    before: Array
    """(M, players): each seat's chance to win without the trade."""
    gains: Array
    """(M, 2): what the decider gains, by its tastes, and what the other side gains."""

    def where(self, kept: Array) -> "Trades":
        return Trades(*(each[kept] for each in self))

    def as_offers(self, ahead: Lookahead) -> Offers:
        return Offers(ahead.after.states.take(self.at), self.partners, self.gains)


def trades_in(ahead: Lookahead, negotiation: Array, tastes: Tastes) -> tuple[Trades, Trades]:
    """Return the offers and the acceptances."""
    ruleset, moves, parents = ahead.views.ruleset, ahead.after.moves, ahead.after.parents
    macros, probabilities = ruleset.macros.largest, ahead.evaluation.probabilities

    def described(at: Array, partners: Array, terms: Array, before: Array) -> Trades:
        rows, changes = parents[at], probabilities[at] - before
        gains = np.column_stack([changes[:, 0], changes[np.arange(len(at)), partners]])
        trades = Trades(at, rows, partners, terms, before, gains)
        if tastes.bias_trades:
            gains[:, 0] += tastes.bias(ruleset, negotiation[rows], partners, terms, before, changes)
        return trades

    offers, accepts = (moves >= macros.first).nonzero()[0], (moves == macros.accept).nonzero()[0]
    numbers, asked = moves[offers] - macros.first, parents[accepts]
    standing = ahead.standing.probabilities[parents[offers]]
    terms, declined = negotiation["terms"][asked], probabilities[moves == macros.decline]
    return (
        described(offers, macros.partners[numbers], macros.balances[numbers], standing),
        described(accepts, negotiation["maker"][asked], terms, declined),
    )


class Scored(NamedTuple):
    ahead: Lookahead
    scores: Array
    """(M,): the chance to win that each move is expected to leave, or -inf."""
    offers: Trades | None = None
    """The offers that would gain their makers something."""
    chances: Array | None = None
    """That each of those is accepted."""


def allowed_moves(agent: Agent, views: Views, negotiation: Array, offering: Array | bool) -> Array:
    """Return the legal moves (N, moves), less the offers that the agent will not make now.

    It repeats no offer that was refused this turn, and stops if it cannot recall them all.
    """
    macros = views.ruleset.macros.largest
    moves, asks = macros.masks_in(views), offering & agent.tastes.would_ask(negotiation)
    if (refusals := negotiation["refusals"].sum(1)).any() or negotiation["maker"].any():
        declined, past = negotiation["declined"].cumsum(1), negotiation["past_move"]
        failed = (declined <= refusals[:, None]) & (negotiation["accepted"] == 0) & (past > 0)
        moves[failed.nonzero()[0], past[failed]] = False
        asks &= (declined[:, -1] >= refusals) | (negotiation["offers_sent"] <= past.shape[1])
    moves[:, macros.first :] &= asks[:, None]
    return moves


def score_moves(
    agent: Agent, views: Views, offering: Array | bool = True, rng: Generator | None = None
) -> Scored:
    """Score the moves of N decisions, with offers in those that are `offering`.

    With `rng`, as in training, a shortlist of half the length is drawn by the ranker's logits.
    """
    views, macros = adapted(views, True, agent.offer_history), views.ruleset.macros
    if not macros or not (np.any(offering) or views.action_masks[:, macros.accept].any()):
        ahead = look_ahead(agent, views)
        return Scored(ahead, ahead.values)
    negotiation = macros.negotiation(views)
    moves = allowed_moves(agent, views, negotiation, offering)
    return score_trades(agent, views, moves, negotiation, rng)


@torch.inference_mode()
def score_trades(
    agent: Agent, views: Views, moves: Array, negotiation: Array, rng: Generator | None = None
) -> Scored:
    """Score the `moves` of a mask. All offers but a shortlist are taken out of it."""
    ruleset, offers = views.ruleset, moves[:, views.ruleset.macros.first :]
    if len(makers := np.flatnonzero(offers.any(1))):
        states = views.seen.take(makers)
        read = agent.opponent_model.read(ruleset, states)
        logits = agent.ranker(read).cpu().numpy()
        offers[makers] = _best_few(offers[makers], logits, agent.ranker.shortlist, rng)

    ahead = look_ahead(agent, views, moves)
    made, taken = trades_in(ahead, negotiation, agent.tastes)
    scores = ahead.values
    scores[taken.at] = taken.before[:, 0] + taken.gains[:, 0] - LEAST_GAIN
    scores[made.at] = -np.inf
    if not (gaining := made.gains[:, 0] > LEAST_GAIN).any():
        return Scored(ahead, scores)
    made = made.where(gaining)
    rows = makers.searchsorted(made.rows)
    chances = agent.opponent_model.chances(ruleset, states, read, rows, made.as_offers(ahead))
    scores[made.at] = made.before[:, 0] + made.gains[:, 0] * chances
    return Scored(ahead, scores, made, chances)


def _best_few(allowed: Array, logits: Array, count: int, rng: Generator | None) -> Array:
    if rng:  # Gumbel noise draws without replacement
        count //= 2
        logits[allowed] -= np.log(rng.standard_exponential(allowed.sum(), np.float32) + 1e-30)
    logits = np.where(allowed, logits, -np.inf)
    least = np.sort(logits, axis=1)[:, -min(count, logits.shape[1]), None]
    return allowed & (logits >= least)
