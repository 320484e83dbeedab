"""Looks one move ahead: a critic values the afterstate of every legal move."""

from typing import NamedTuple

import numpy as np
import torch

from agents.nn.values import Critic
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.play.worlds import Afterstates, Worlds, run_starts
from tabletop.ruleset import Ruleset

AT_ONCE = 2000
"""So many positions go through the network together. A power of two is slower in the cache."""
DETERMINIZATIONS = 4
"""A move that ends the game is judged over so many deals of the hidden cards."""
LEAST_GAIN = 0.001
"""An offer is made only if it adds this much to the chance of a win."""


def shares_of(returns: Array, ruleset: Ruleset) -> Array:
    """Turn rewards by seat into shares of one win. A team shares its reward, scaled to 0 to 1."""
    players = ruleset.num_players
    if ruleset.cooperative:
        return (returns + 1) / 2 / players
    return (returns * (players - 1) + 1) / players


def own_share(by_places: Array, ruleset: Ruleset) -> Array:
    """Return what counts for the observer: its own entry or, in a team, the sum."""
    return by_places.sum(1) if ruleset.cooperative else by_places[:, 0]


def reward_of(share: Array, ruleset: Ruleset) -> Array:
    """Return the reward that a seat expects from its `own_share`."""
    players = ruleset.num_players
    return 2 * share - 1 if ruleset.cooperative else (share * players - 1) / (players - 1)


def by_place(by_seat: Array, observers: Array) -> Array:
    """Count the seats of (N, players) from the observers. `-observers` counts from seat 0 again."""
    players = by_seat.shape[1]
    return np.take_along_axis(by_seat, (observers[:, None] + np.arange(players)) % players, 1)


class Valued(NamedTuple):
    """N positions as one seat of each sees them, with the seats counted from that one."""

    observations: Array
    chances: Array
    """(N, players): the chance that each seat wins."""
    points: Array
    """(N, players, 2): each seat's points, and those that it will soon gain."""
    fitted: Array
    """(N,) bool: the network is to be fitted to such a position."""
    units: Array
    """(N, players, units)."""

    def at(self, rows: Array) -> "Valued":
        return Valued(*(each[rows] for each in self))


@torch.inference_mode()
def valued(
    critic: Critic, positions: Worlds | Afterstates, seats: Array, keep_units: bool = False
) -> Valued:
    """The units are needed only to foresee the answers to offers."""
    ruleset, network, count = positions.ruleset, critic.values, len(seats)
    observations, players = positions.observe(seats), ruleset.num_players
    chances = np.empty((players, count), np.float32)
    points = np.zeros((2, players, count), np.float32)
    units = np.empty((network.units * keep_units, players, count), np.float32)
    fitted = ~positions.done
    for start in range(0, count, AT_ONCE):
        at = slice(start, start + AT_ONCE)
        seen = critic.unpacked(torch.from_numpy(observations[at]).to(critic.device), ruleset)
        judgement = critic.judge(seen, ruleset)
        chances[:, at] = judgement.logits.softmax(0)[:-1].cpu()
        scored = network.points(seen, ruleset)
        if scored is not None and judgement.coming is not None:
            points[:, :, at] = torch.stack([scored, judgement.coming]).cpu()
        if (trading := network.still_trading(seen)) is not None:
            fitted[at] &= ~trading.cpu().numpy()
        if len(units):
            units[:, :, at] = judgement.units_by_place().cpu()
    if len(over := np.flatnonzero(positions.done)):
        chances.T[over] = by_place(shares_of(positions.returns[over], ruleset), seats[over])
        points[1][:, over] = 0
    return Valued(observations, chances.T, points.T, fitted, units.T)


def imagined_for(critic: Critic, views: Views) -> Worlds:
    """Return worlds that show what the critic reads. No die or hidden card enters its values."""
    return views.imagine(np.zeros(len(views), np.uint64), critic.values.fields_for(views.ruleset))


class Lookahead:
    """Every move of N decisions, with its value for the seat that decides.

    `offers` says in which of the decisions offers are listed too. Each is taken as accepted.
    """

    larger_offers = False

    def __init__(
        self, critic: Critic, views: Views, offers: Array | bool = False, keep_units: bool = False
    ) -> None:
        self.ruleset, self.seats = ruleset, seats = views.ruleset, views.seats
        self.worlds = imagined_for(critic, views)
        offering = offers & self.would_offer()
        self.after = after = self.worlds.afterstates(offering, self.larger_offers)
        self.offers = np.flatnonzero(after.moves >= ruleset.num_actions)
        """The afterstates that follow an offer."""
        keep_units &= len(self.offers) > 0
        self.valued = valued(critic, after, seats[after.parents], keep_units)
        self._average_endings(views)
        self.values = own_share(self.valued.chances, ruleset).copy()
        macros = ruleset.macros
        moves = (macros.largest if macros and self.larger_offers else macros or ruleset).num_actions
        self.index = np.full((len(views), moves), -1)
        """(N, moves): each legal move's afterstate, and -1 for the others."""
        self.index[after.parents, after.moves] = np.arange(len(after))

    def would_offer(self) -> Array | bool:
        return True

    def scores(self) -> Array:
        """Return, for each afterstate, the number by which its move is chosen."""
        return self.values

    def guess(self, views: Views, seeds: Array) -> Worlds:
        return views.imagine(seeds, [])

    def _average_endings(self, views: Views) -> None:
        """The network sees no secrets, but who wins may turn on them."""
        after, ruleset = self.after, self.ruleset
        if not ruleset.has_secrets or not len(rows := np.unique(after.parents[after.done])):
            return
        ending, shares = np.flatnonzero(after.done), []
        for deal in range(DETERMINIZATIONS):
            worlds = self.guess(views.picked(rows), np.full(len(rows), deal, np.uint64))
            again = worlds.afterstates(offers=False)
            shares.append(shares_of(again.returns[again.done], ruleset))
        observers = self.seats[after.parents[ending]]
        self.valued.chances[ending] = by_place(np.mean(shares, axis=0), observers)

    def best(self, bonus: Array | float = 0.0) -> Array:
        """Return the afterstate of each decision's best move. `bonus` is added to the scores."""
        parents, scores = self.after.parents, self.scores() + bonus
        best_scores = np.maximum.reduceat(scores, run_starts(parents))
        tied = np.flatnonzero(scores == best_scores[parents])
        return tied[run_starts(parents[tied])]


def answered(worlds: Worlds, offers: Array) -> tuple[Afterstates, Array, Array]:
    """Send an offer in each world, and return the afterstates of its answers.

    The two arrays have, for each world, the afterstate in which the offer is accepted, and how many
    seats after its maker the partner sits.
    """
    ruleset, asked = worlds.ruleset, worlds.take(None)
    asked.step(offers)
    after = asked.afterstates(False)
    partners = (asked.seat - worlds.seat) % ruleset.num_players
    return after, np.flatnonzero(after.moves == ruleset.macros.accept), partners
