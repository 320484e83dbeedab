"""Opponents that keep up with the learner: itself, its past snapshots, and the rule bots."""

import copy

import numpy as np

from agents.bot import Bot
from agents.loading import load
from agents.network import Network
from agents.policy import Policy
from agents.single_seat import SingleSeat
from tabletop.jit import Array

BOTS = ("greedy", "heuristic")
SNAPSHOTS = 4
SNAPSHOTS_A_RUN = 16
MEMORY = 4000
"""About how many of its latest games a member is judged by."""
SHARPNESS = 6.0
"""A member against which the learner earns 1/6 less reward is met e times as often."""
FLOOR = 0.1
"""The share of games that is spread evenly, so that no member's record goes stale."""


class League:
    """In each game one member has all the other seats."""

    def __init__(self, games: list[SingleSeat], network: Network) -> None:
        self._games, self._network = games, network
        game = games[0].ruleset.name
        self.snapshots = [copy.deepcopy(network).requires_grad_(False) for _ in range(SNAPSHOTS)]
        self.names = [*BOTS, "self", *(f"snapshot_{number}" for number in range(SNAPSHOTS))]
        for part in games:
            members: list[Bot] = [load(name, game) for name in BOTS]
            members += [Policy(game, each, sample=True) for each in (network, *self.snapshots)]
            part.set_opponents(members)
        self.records = np.zeros((2, len(self.names)))
        """By member, with old games fading: the learner's rewards, and the number of games."""
        self.taken = 0
        self._weigh()

    @property
    def mean_rewards(self) -> Array:
        """A member that is new counts as an equal."""
        return self.records[0] / (self.records[1] + 50)

    def learn_from(self, members: Array, rewards: Array, progress: float) -> None:
        """Take in a rollout's games, and perhaps a snapshot, in place of the weakest."""
        count = len(self.names)
        new = np.array([np.bincount(members, rewards, count), np.bincount(members, None, count)])
        self.records = self.records * np.exp(-new[1] / MEMORY) + new
        if progress * SNAPSHOTS_A_RUN >= self.taken + 1:
            weakest = int(self.mean_rewards[-SNAPSHOTS:].argmax())
            slot = self.taken if self.taken < SNAPSHOTS else weakest
            self.snapshots[slot].load_state_dict(self._network.state_dict())
            self.records[:, slot - SNAPSHOTS] = 0.0
            self.taken += 1
        self._weigh()

    def restore(self, records: list[list[float]], taken: int) -> None:
        self.records, self.taken = np.array(records), taken
        self._weigh()

    def _weigh(self) -> None:
        seated = np.arange(len(self.names)) <= len(BOTS) + self.taken
        hardness = np.exp(-SHARPNESS * self.mean_rewards) * seated
        for part in self._games:
            part.odds = (1 - FLOOR) * hardness / hardness.sum() + FLOOR * seated / seated.sum()
