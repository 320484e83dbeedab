"""Rates every legal action by the critic's view of where it leads, and teaches that critic.

One game's reward says little about one of its moves. The rules say exactly where each move leads,
and a critic of those positions learns from the temporal differences of every seat.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.foresight import ANY_ACTION, Foresight, Listing
from tabletop.jit import Array
from tabletop.pool import Pool
from tabletop.state import MAX_LEGAL, Status
from train.critic import Critic

LAMBDA = 0.6
BATCH_SIZE = 512


class Sketches(NamedTuple):
    """Positions that play passed through."""

    rows: Array
    seats: Array
    items: Array
    """By position first, like the rest: picking along another axis would copy them all."""
    values: Array


class Lookahead:
    """For one pool of games."""

    def __init__(self, foresight: Foresight, critic: Critic, pool: Pool) -> None:
        self._foresight, self._critic, self._pool = foresight, critic, pool
        ruleset = pool.ruleset
        guide = foresight.guide(ruleset.name)
        self._tools = ruleset.setups, guide.weights_for(ruleset), foresight.desk_for(ruleset)
        self._listing: Listing = foresight.new_listing(ruleset)
        self._worth = np.zeros(MAX_LEGAL)
        self._trail: list[tuple[Sketches, Array, Array]] = []
        self._reached: list[Sketches] = []

    @torch.inference_mode()
    def rate(self, actions: Array, out: Array) -> None:
        """Write each legal action's worth, and remember where the chosen ones lead."""
        states, listing, row = self._pool.states, self._listing, 0
        device, players = self._critic.strength.weight.device, self._pool.ruleset.num_players
        while row < len(states):
            row = self._foresight.list_rows(states, *self._tools, row, listing)
            outcomes, seats, items = listing.filled()
            values = self._critic(*(torch.from_numpy(a).to(device) for a in (seats, items)))
            paid = outcomes["rewards"][:, :players]
            known = np.where(np.isnan(paid), values.cpu().numpy(), paid)
            self._foresight.rate_rows(states, self._tools[0], outcomes, known, self._worth, out)
            by, rows = outcomes["reached_by"], outcomes["row"]
            going_on = np.isnan(paid[np.arange(len(rows)), states["seat"][rows]])
            kept = np.flatnonzero(((by == actions[rows]) | (by == ANY_ACTION)) & going_on)
            sketched = rows, seats, items.swapaxes(0, 1), known
            self._reached.append(Sketches(*(each[kept] for each in sketched)))
            listing.wipe()

    def note_endings(self, rows: Array) -> None:
        """Call it after each step, with the games that ended for the learner."""
        states, players = self._pool.states, self._pool.ruleset.num_players
        paid = states["status"][rows, :players] != Status.PLAYING
        rewards = np.where(paid, states["returns"][rows, :players], np.nan)
        self._trail.append((_joined(self._reached), rows, rewards))
        self._reached = []

    def lessons(self) -> Sketches:
        """The rollout's sketches, each with its lambda-return in place of its values."""
        shape = len(self._pool.states), self._pool.ruleset.num_players
        ahead, parts = np.full(shape, np.nan, np.float32), []
        for (rows, seats, items, values), ended, rewards in reversed(self._trail):
            ahead[ended] = rewards
            told = ~np.isnan(ahead[rows]).all(axis=1)  # the last of each row only bootstraps
            targets = np.where(np.isnan(ahead[rows]), values, ahead[rows])
            ahead[rows] = values + LAMBDA * (targets - values)
            parts.append(Sketches(rows[told], seats[told], items[told], targets[told]))
        self._trail = []
        return _joined(parts)


def _joined(parts: list[Sketches]) -> Sketches:
    return Sketches(*map(np.concatenate, zip(*parts, strict=True)))


def teach(
    critic: Critic,
    optimizer: torch.optim.Optimizer,
    lookaheads: list[Lookahead],
    rng: np.random.Generator,
) -> float:
    """One pass over a rollout, with games of every kind in each minibatch. Return the mean loss."""
    device = critic.strength.weight.device
    by_players: dict[int, list[Sketches]] = {}
    for sketches in (each.lessons() for each in lookaheads):
        by_players.setdefault(sketches.values.shape[1], []).append(sketches)
    lessons = [
        [torch.from_numpy(array).to(device) for array in _joined(parts)[1:]]
        for parts in by_players.values()
    ]
    count = sum(len(targets) for *_, targets in lessons)
    steps, total = -(-count // BATCH_SIZE), 0.0
    orders = [np.array_split(rng.permutation(len(each[0])), max(steps, 1)) for each in lessons]
    for step in range(steps):
        errors: list[Tensor] = []
        for lesson, order in zip(lessons, orders, strict=True):
            chosen = torch.from_numpy(order[step]).to(device)
            seats, items, targets = (each.index_select(0, chosen) for each in lesson)
            errors.append((critic(seats, items.transpose(0, 1)) - targets).square().sum(1))
        loss = torch.cat(errors).sum() * (steps / count)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item() / steps
    return total
