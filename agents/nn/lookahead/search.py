"""Looks one move ahead: a critic values the afterstate of each legal move."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from agents.nn.lookahead.critic import Critic
from tabletop import rng
from tabletop.jit import Array, joined_records
from tabletop.play.view import Views
from tabletop.play.worlds import Afterstates, Worlds, run_starts
from tabletop.ruleset import Ruleset

AT_ONCE = 1500
"""So many positions go through a network together, which keeps them in the cache."""
DETERMINIZATIONS = 4
"""A move that ends the game is valued over so many deals of the hidden cards."""


def shares_of(returns: Array, ruleset: Ruleset) -> Array:
    """Turn rewards by seat into shares of one win. A team shares its reward, scaled to 0 to 1."""
    players = ruleset.num_players
    if ruleset.cooperative:
        return (returns + 1) / 2 / players
    return (returns * (players - 1) + 1) / players


def own_share(by_places: Array, ruleset: Ruleset) -> Array:
    """Return what counts for the observer: its own entry or, in a team, the sum."""
    return by_places.sum(1) if ruleset.cooperative else by_places[:, 0].copy()


def reward_of(share: Array, ruleset: Ruleset) -> Array:
    """Return the reward that a seat expects from its `own_share`."""
    players = ruleset.num_players
    return 2 * share - 1 if ruleset.cooperative else (share * players - 1) / (players - 1)


def by_place(by_seat: Array, observers: Array) -> Array:
    """Count the seats of (N, players) from the observers. `-observers` counts from seat 0 again."""
    count, players = by_seat.shape
    return by_seat[np.arange(count)[:, None], (observers[:, None] + np.arange(players)) % players]


def spans_of(count: int) -> list[slice]:
    return [slice(start, start + AT_ONCE) for start in range(0, count, AT_ONCE)]


class Evaluation(NamedTuple):
    """N positions as one seat of each sees them, with the seats counted from that one."""

    probabilities: Array
    """(N, players): that each seat wins."""
    predicted_points: Array
    embeddings: Array
    """(N, players, units), with no units unless they were asked for."""


@torch.inference_mode()
def evaluate(
    critic: Critic,
    ruleset: Ruleset,
    states: Array,
    seats: Array,
    face_up: bool = False,
    embeddings: bool = False,
) -> Evaluation:
    """A game that is over has its result."""
    probabilities, points = np.empty((2, len(states), ruleset.num_players), np.float32)
    kept = np.empty((*points.shape, critic.values.units if embeddings else 0), np.float32)
    for span in spans_of(len(states)):
        values = critic(ruleset, states[span], seats[span], face_up)
        # Torch's softmax is slow on so short an axis, or rounds equal rows unequally.
        logits = values.logits.cpu().numpy().T.copy()
        weights = np.exp(logits - logits.max(0))
        probabilities[span] = (weights[:-1] / weights.sum(0)).T
        points[span] = values.predicted_points.cpu().numpy()
        if embeddings:
            kept[span] = values.embeddings.cpu().numpy()
    if len(over := (states["playing"] == 0).nonzero()[0]):
        returns = states["returns"][over, : ruleset.num_players]
        probabilities[over], points[over] = by_place(shares_of(returns, ruleset), seats[over]), 0
    return Evaluation(probabilities, points, kept)


class Lookahead(NamedTuple):
    """The moves of N decisions, with the values of their M afterstates."""

    views: Views
    after: Afterstates
    evaluation: Evaluation
    """As the seats that decide see the afterstates."""
    standing: Evaluation
    """And the N positions themselves, where the seat is trading."""

    @property
    def values(self) -> Array:
        """(M,): each move's value for the seat that decides."""
        return own_share(self.evaluation.probabilities, self.views.ruleset)

    def best(self, scores: Array) -> Array:
        """Return the afterstate of each decision's move with the highest score."""
        parents = self.after.parents
        best_scores = np.maximum.reduceat(scores, run_starts(parents))
        tied = np.flatnonzero(scores == best_scores[parents])
        return tied[run_starts(parents[tied])]

    def by_move(self, scores: Array, moves: int, otherwise: float = -np.inf) -> Array:
        """Lay a number for each afterstate out as (N, moves)."""
        table = np.full((len(self.views), moves), otherwise, scores.dtype)
        table[self.after.parents, self.after.moves] = scores
        return table


def imagined(views: Views, deal: int = 0) -> Worlds:
    """Return worlds to play moves in. No die or hidden card enters a critic's values."""
    seeds = np.full(len(views), _seed_of(deal))
    return Worlds.dealt(views.ruleset, views.seen, seeds, (), 1)


@functools.cache
def _seed_of(deal: int) -> np.uint64:
    return rng.imagined(np.array([deal], np.uint64))[0]


def look_ahead(
    critic: Critic,
    views: Views,
    moves: Array | None = None,
    embeddings: bool = False,
    imagine: Callable[[Views, int], Worlds] = imagined,
) -> Lookahead:
    """Value the legal `moves` in a mask (N, moves), or else all but the offers.

    An offer is taken as accepted.
    """
    ruleset, worlds, macros = views.ruleset, imagined(views), views.ruleset.macros
    after = worlds.afterstates(offers=False) if moves is None else worlds.after(moves)
    states, seats, count = after.states, views.seats[after.parents], len(after)
    trading = after.parents[:0]
    if macros and moves is not None:
        trading = (
            moves[:, macros.first :].any(1) | critic.values.is_trading(views.seen)
        ).nonzero()[0]
        states = joined_records([states, views.seen.take(trading)])
        seats = np.concatenate([seats, views.seats[trading]])
    both = evaluate(critic, ruleset, states, seats, embeddings=embeddings)
    evaluation = Evaluation(*(each[:count] for each in both))
    standing = Evaluation(*(np.zeros((len(views), *each.shape[1:]), np.float32) for each in both))
    for own, each in zip(standing, both, strict=True):
        own[trading] = each[count:]

    # The critic sees no secrets, but who wins may turn on them.
    if ruleset.has_secrets and len(ending := np.flatnonzero(after.done)):
        deciding, shares = views.picked(np.unique(after.parents[ending])), []
        for deal in range(DETERMINIZATIONS):
            again = imagine(deciding, deal).afterstates(offers=False)
            shares.append(shares_of(again.returns[again.done], ruleset))
        evaluation.probabilities[ending] = by_place(np.mean(shares, axis=0), seats[ending])
    return Lookahead(views, after, evaluation, standing)
