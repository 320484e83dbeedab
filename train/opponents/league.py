"""Opponents that keep up with the learner: itself, its past snapshots, and the scripted bots."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.bots.base import Bot
from agents.loading.bots import load, pinned
from agents.registry import entry_for
from agents.user_code.running import blaming
from tabletop.jit import Array
from train.opponents.mix import Mix

SNAPSHOTS = 4
SNAPSHOTS_A_RUN = 16
RECENT_GAMES = 4000
"""A member is judged by about this many of its latest games."""
INVERSE_TEMPERATURE = 6.0
"""A member against which the learner earns 1/6 less reward is met e times as often."""
FLOOR = 0.1
"""The share of the games that is spread evenly, so that no member's record goes stale."""


class League:
    """Prioritised fictitious self-play. In each game one member has all the other seats."""

    def __init__(self, games: Mix, network: nn.Module, as_bot: Callable[[nn.Module], Bot]) -> None:
        self._games, self._network = games, network
        game = games.spec.game
        with blaming(network):
            copies = [copy.deepcopy(network) for _ in range(SNAPSHOTS)]
        self.snapshots = nn.ModuleList(copies).requires_grad_(False).eval()
        self._bots = [name for name in entry_for(game).reference_bots if name != "random"]
        self.names = [*self._bots, "self", *(f"snapshot_{number}" for number in range(SNAPSHOTS))]
        for part in games.parts:
            members: list[Bot] = [load(pinned(name, game), game) for name in self._bots]
            members += map(as_bot, (network, *self.snapshots))
            part.set_opponents(members)
        self.records = np.zeros((2, len(self.names)))
        """For each member, with old games fading: the learner's rewards, and the games played."""
        self.taken = 0
        self.leaving: int | None = None
        """The snapshot that the next one replaces. It gets no new games, and plays out its own."""
        self._weigh()

    @property
    def mean_rewards(self) -> Array:
        """A member that is new counts as an equal."""
        return self.records[0] / (self.records[1] + 50)

    def before_round(self) -> None:
        """A snapshot has the weights that played a round, and not those that it ended with."""
        self._playing = copy.deepcopy(self._network.state_dict())

    def metrics(self) -> dict[str, float]:
        rewards = zip(self.names, self.mean_rewards.tolist(), strict=True)
        return {f"league/{name}": reward for name, reward in rewards}

    def learn_from(self, members: Array, rewards: Array, before: float, after: float) -> None:
        """Take in the games of a round, which moved the run's progress from `before` to `after`.

        Now and then a snapshot takes the place of the weakest, once that has ended its games.
        """
        count, met = len(self.names), members >= 0  # nobody sits in a game of self-play
        members, rewards = members[met], rewards[met]
        new = np.array([np.bincount(members, rewards, count), np.bincount(members, None, count)])
        self.records = self.records * np.exp(-new[1] / RECENT_GAMES) + new
        if self.leaving is None and int(after * SNAPSHOTS_A_RUN) > int(before * SNAPSHOTS_A_RUN):
            weakest = int(self.mean_rewards[-SNAPSHOTS:].argmax())
            self.leaving = self.taken if self.taken < SNAPSHOTS else weakest
        if self.leaving is not None and not self._is_playing(self.leaving):
            self.snapshots[self.leaving].load_state_dict(self._playing)
            self.records[:, self.leaving - SNAPSHOTS] = 0.0
            self.taken, self.leaving = self.taken + 1, None
        self._weigh()

    def _is_playing(self, snapshot: int) -> bool:
        member = len(self.names) - SNAPSHOTS + snapshot
        return any(member in part.seated.bot_in(part.pool.all_rows) for part in self._games.parts)

    def _weigh(self) -> None:
        seated = np.arange(len(self.names)) <= len(self._bots) + self.taken
        if self.leaving is not None:
            seated[self.leaving - SNAPSHOTS] = False
        hardness = np.exp(-INVERSE_TEMPERATURE * self.mean_rewards) * seated
        probs = (1 - FLOOR) * hardness / hardness.sum() + FLOOR * seated / seated.sum()
        for part in self._games.parts:
            part.seated.opponent_probs = probs

    def state_dict(self) -> dict[str, Any]:
        tallies = {"records": torch.tensor(self.records), "taken": torch.tensor(self.taken)}
        return self.snapshots.state_dict() | tallies | {"leaving": self.leaving}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        state = dict(state)
        self.records, self.taken = state.pop("records").numpy(), int(state.pop("taken"))
        self.leaving = state.pop("leaving", None)
        self.snapshots.load_state_dict(state)
        self._weigh()
