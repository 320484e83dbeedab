"""The luck in a game: for each die and draw, the value after it less the mean over what could come.

Each term has a mean of 0, whatever the value function and whoever plays. So a result less its luck
is unbiased, and its variance is small where the values are good. A value
never sees the order of the deck or the dice to come.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from agents.arena.play.replay import replayed
from agents.arena.play.workers import LuckMeter
from agents.bots.shipped import weights_file
from agents.nn.appraisal import VERSION, Appraisal
from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.log import REFEREE
from tabletop.play.pool import Pool
from tabletop.play.view import Views
from tabletop.play.worlds import run_starts
from tabletop.ruleset import Ruleset
from tabletop.state import Status

if TYPE_CHECKING:
    from agents.nn.lookahead.critic import Critic

AT_ONCE = 512
"""So many games are replayed together."""

Network = Callable[[Ruleset, Array], Array]
"""It maps whole states at chance to each seat's expected reward."""


def appraisal_for(ruleset: Ruleset) -> Appraisal:
    if (appraisal := entry_for(ruleset.name).appraisal) is None:
        raise InputError(f"{ruleset.name} has no value network, so its luck cannot be measured")
    return appraisal


def rewards_by(critic: "Critic", ruleset: Ruleset, states: Array) -> Array:
    from agents.nn.lookahead.search import evaluate, reward_of  # torch takes seconds to import

    seats = np.zeros(len(states), np.int64)
    shares = evaluate(critic, ruleset, states, seats, face_up=True).probabilities
    return reward_of(shares.sum(1, keepdims=True) if ruleset.cooperative else shares, ruleset)


def shipped_network(ruleset: Ruleset, states: Array) -> Array:
    from agents.nn.lookahead.files import shipped_critic  # torch takes seconds to import

    file, network = weights_file(ruleset, VERSION), entry_for(ruleset.name).spec.value_network
    return rewards_by(shipped_critic(file, type(ruleset), network), ruleset, states)


class Values:
    """Values any state: `heuristic` plays on to the next die or draw, and a network judges."""

    def __init__(self, ruleset: Ruleset, network: Network | None = None) -> None:
        self.ruleset, self._appraisal = ruleset, appraisal_for(ruleset)
        self._network = network or shipped_network
        self._bot = self._appraisal.heuristic(ruleset.name)
        self._bot.reseed(0)

    def play_to_chance(self, pool: Pool, rows: Array) -> None:
        states = pool.states
        while len(rows := rows[states["num_legal"][rows] > 0]):
            seats = states["seat"][rows]
            views = Views(self.ruleset, states.take(rows), seats, seats, None)
            pool.advance(rows, self._bot.act_batch(views))

    def known(self, states: Array, rows: Array) -> Array:
        """Return copies of states without what chance has in store."""
        return self.ruleset.concealed(states, rows, np.full(len(rows), REFEREE))

    def of(self, copies: Array) -> Array:
        """Return each seat's expected reward. The states are used up."""
        pool, seats = Pool(self.ruleset, copies), slice(self.ruleset.num_players)
        self.play_to_chance(pool, pool.all_rows)
        values, waiting = np.zeros((len(copies), seats.stop)), copies["chance"] != 0
        valued = waiting & self._appraisal.is_valued(copies)
        if len(rows := np.flatnonzero(valued)):
            values[rows] = self._network(self.ruleset, copies.take(rows))
        if len(rows := np.flatnonzero(waiting & ~valued)):
            values[rows] = self.by_outcome(copies.take(rows))[0]
        paid = copies["status"][:, seats] != Status.PLAYING.value
        return np.where(paid, copies["returns"][:, seats], values)

    def by_outcome(self, states: Array) -> tuple[Array, Array, Array]:
        """For states at chance, return the mean value, and the value after each outcome.

        The last array has, for each state and outcome, the row of that value.
        """
        probs = self.ruleset.outcome_probabilities(states, np.arange(len(states)))
        parents, outcomes = probs.nonzero()
        children = Pool(self.ruleset, states.take(parents))
        children.advance(children.all_rows, np.ascontiguousarray(outcomes))
        values, index = self.of(children.states), np.zeros(probs.shape, np.int64)
        index[parents, outcomes] = children.all_rows
        starts = run_starts(parents)
        return np.add.reduceat(values * probs[parents, outcomes, None], starts), values, index

    def luck_of(self, states: Array, rows: Array, outcomes: Array) -> Array:
        mean, values, index = self.by_outcome(self.known(states, rows))
        return values[index[np.arange(len(rows)), outcomes]] - mean


def luck_in(
    ruleset: Ruleset, seeds: Array, actions: Array, lengths: Array, network: Network | None = None
) -> Array:
    """Return (games, seats): the reward that each seat owes to luck. No bot is asked anything."""
    values, luck = Values(ruleset, network), np.zeros((len(seeds), ruleset.num_players))
    starts = np.concatenate([[0], np.cumsum(lengths)])
    for first in range(0, len(seeds), AT_ONCE):
        games = slice(first, min(first + AT_ONCE, len(seeds)))
        pool = Pool.empty(ruleset, games.stop - first)
        pool.begin(pool.all_rows, seeds[games])
        own = actions[starts[first] : starts[games.stop]]
        for rows, moves, at_chance in replayed(pool, seeds[games], own, lengths[games]):
            if at_chance:
                luck[first + rows] += values.luck_of(pool.states, rows, moves)
    return luck


def meter_for(ruleset: Ruleset) -> LuckMeter:
    """A game that has no value network is refused here, before any play."""
    appraisal_for(ruleset)
    return LuckMeter(VERSION, luck_in)
