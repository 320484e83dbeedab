"""How a TD agent chooses: it values every afterstate, and plays the best. Training plays so too."""

from typing import NamedTuple

import numpy as np
import torch

from agents.nn.td.networks import Agent
from agents.nn.td.tastes import offers_to_answer
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from tabletop.view import Views
from tabletop.worlds import Afterstates, Worlds

AT_ONCE = 2000
"""So many positions go through the network together. A power of two is slower in the cache."""
DETERMINIZATIONS = 4
"""A move that ends the game is judged over so many deals of the hidden cards."""
LEAST_GAIN = 0.001
"""An offer is made, or accepted, only if it adds this much to the chance of a win."""
ALIKE = 0.7
"""A refusal rules out this share of the cases in which a partner would have accepted the offer."""


def shares_of(returns: Array, ruleset: Ruleset) -> Array:
    """Turn rewards by seat into shares of one win. A team shares its reward, scaled to 0 to 1."""
    players = ruleset.num_players
    return (
        (returns + 1) / 2 / players
        if ruleset.cooperative
        else (returns * (players - 1) + 1) / players
    )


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
    agent: Agent, positions: Worlds | Afterstates, seats: Array, keep_units: bool = False
) -> Valued:
    """The units are needed only to foresee the answers to offers."""
    ruleset, count, observations = positions.ruleset, len(seats), positions.observe(seats)
    players, network, device = ruleset.num_players, agent.values, next(agent.parameters()).device
    chances, points = (
        np.empty((players, count), np.float32),
        np.zeros((2, players, count), np.float32),
    )
    units = np.empty((network.units * keep_units, players, count), np.float32)
    fitted = ~positions.done
    for start in range(0, count, AT_ONCE):
        at = slice(start, start + AT_ONCE)
        seen = agent.unpacked(torch.from_numpy(observations[at]).to(device), ruleset)
        judgement = agent(seen, ruleset)
        chances[:, at] = judgement.logits.softmax(0)[:-1].cpu()
        if (scored := network.points(seen, ruleset)) is not None:
            points[:, :, at] = torch.stack([scored, judgement.coming]).cpu()
        if (trading := network.still_trading(seen)) is not None:
            fitted[at] &= ~trading.cpu().numpy()
        if len(units):
            units[:, :, at] = judgement.units.gather(
                1, judgement.places.expand(network.units, -1, -1)
            ).cpu()
    if len(over := np.flatnonzero(positions.done)):
        chances.T[over] = by_place(shares_of(positions.returns[over], ruleset), seats[over])
        points[1][:, over] = 0
    return Valued(observations, chances.T, points.T, fitted, units.T)


def own_share(by_places: Array, ruleset: Ruleset) -> Array:
    """Return what counts for the observer: its own entry or, in a team, the sum."""
    return by_places.sum(1) if ruleset.cooperative else by_places[:, 0]


def answer_inputs(
    agent: Agent, before: Valued, rows: Array, after: Valued, offers: Array, partners: Array
) -> torch.Tensor:
    """Describe each of the `offers` among `after`, which were made in these `rows` of `before`."""
    sides, device = np.stack([np.zeros_like(partners), partners]), next(agent.parameters()).device
    chances, units = before.chances[rows, sides], before.units[rows, sides].transpose(2, 0, 1)
    gains, changes = (
        after.chances[offers, sides] - chances,
        after.units[offers, sides].transpose(2, 0, 1) - units,
    )
    return agent.answers.inputs(
        *(torch.from_numpy(each).to(device) for each in (chances, gains, units, changes))
    )


class Lookahead:
    """Every move of N decisions, with its value for the seat that decides."""

    def __init__(self, agent: Agent, views: Views, offers: Array | bool = True) -> None:
        views = views.adapted(True, agent.offer_history)
        ruleset, fields = views.ruleset, agent.values.fields_for(views.ruleset)
        self.ruleset, self.seats, self._agent = ruleset, views.seats, agent
        self.worlds = views.imagine(np.zeros(len(views), np.uint64), fields)
        self.after = after = self.worlds.afterstates(offers & agent.tastes.would_ask(self.worlds))
        self.offers = np.flatnonzero(after.moves >= ruleset.num_actions)
        """These afterstates follow an offer."""
        self.valued = valued(agent, after, self.seats[after.parents], len(self.offers) > 0)
        self._average_endings(views)
        self.index = np.full((len(views), (ruleset.macros or ruleset).num_actions), -1)
        """(N, moves): each legal move's afterstate."""
        self.index[after.parents, after.moves] = np.arange(len(after))
        self.values = own_share(self.valued.chances, ruleset).copy()
        """Each afterstate has its value. An offer's is taken as accepted."""
        if len(self.offers):
            self._foresee_answers()
        if agent.tastes.bias_trades:
            self._bias_answers()

    def _average_endings(self, views: Views) -> None:
        """The network sees no secrets, but who wins may turn on them."""
        after, ruleset = self.after, self.ruleset
        if not ruleset.has_secrets or not len(rows := np.unique(after.parents[after.done])):
            return
        ending, shares = np.flatnonzero(after.done), []
        for deal in range(DETERMINIZATIONS):
            again = views.picked(rows).imagine(np.full(len(rows), deal), []).afterstates(False)
            shares.append(shares_of(again.returns[again.done], ruleset))
        observers = self.seats[after.parents[ending]]
        self.valued.chances[ending] = by_place(np.mean(shares, axis=0), observers)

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

        It keeps no memory. It takes the refused offers to be those that it would have made first,
        and after each it expects less of the same partner.
        """
        accepted, rows, partners = self.accepted.astype(float), self._rows, self.partners
        refusals = np.rint(3 * self._standing[:, 1:]).astype(int)
        left = np.rint(4 * self._standing[:, 0]) + refusals.sum(1)
        countering = self.index[self.makers, self.ruleset.macros.accept] >= 0
        refusals[countering], left[countering] = 0, 1  # a refusal would end the haggling
        while True:
            # A refusal costs only one of the turn's offers, so a long shot is worth more early.
            penalty = 2 / (1 + np.minimum(left, 3))[rows]
            worth = self.gains * accepted / (accepted + (1 - accepted) * penalty + 1e-12)
            if not len(asked := np.flatnonzero(refusals[rows, partners])):
                return np.where(worth > LEAST_GAIN, worth, -np.inf)
            asked = asked[np.lexsort((-worth[asked], rows[asked]))]
            refused = asked[np.diff(rows[asked], prepend=-1) > 0]
            ruled_out = np.zeros(refusals.shape)
            at = rows[refused], partners[refused]
            ruled_out[at], refusals[at], left[at[0]] = (
                ALIKE * accepted[refused],
                refusals[at] - 1,
                left[at[0]] - 1,
            )
            accepted = np.maximum(accepted - ruled_out[rows, partners], 0) / (
                1 - ruled_out[rows, partners]
            )
            accepted[refused] = 0.0

    def best(self, bonus: Array | float = 0.0) -> Array:
        """Return the afterstate of each decision's best move. `bonus` is added to the values."""
        after, macros, values = self.after, self.ruleset.macros, self.values + bonus
        if macros:
            values[after.moves == macros.accept] -= LEAST_GAIN
        starts = np.flatnonzero(np.diff(after.parents, prepend=-1))
        tops = np.flatnonzero(values == np.maximum.reduceat(values, starts)[after.parents])
        return tops[np.diff(after.parents[tops], prepend=-1) > 0]
