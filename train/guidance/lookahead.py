"""One step of lookahead in a pool of games: Q-values for the policy, TD targets for the critic."""

import numpy as np
import torch

from agents.nn.afterstates import ANY_ACTION, Afterstates
from tabletop.jit import Array
from tabletop.pool import Pool
from tabletop.state import MAX_LEGAL, Status
from train.guidance.critic import Critic, Samples, joined

LAMBDA = 0.6


class Lookahead:
    def __init__(self, afterstates: Afterstates, critic: Critic, pool: Pool) -> None:
        self._afterstates, self._critic, self._pool = afterstates, critic, pool
        ruleset = pool.ruleset
        weights = afterstates.heuristic(ruleset.name).weights_for(ruleset)
        self._tools = ruleset.setups, weights, afterstates.scratch_for(ruleset)
        self._buffer = afterstates.new_buffer(ruleset)
        self._best = np.zeros(MAX_LEGAL)
        self._trail: list[tuple[Samples, Array, Array]] = []
        self._reached: list[Samples] = []

    @torch.inference_mode()
    def write_q_values(self, actions: Array, out: Array) -> None:
        """Write each legal action's Q-value, and remember the afterstates of the chosen ones."""
        states, buffer, row = self._pool.states, self._buffer, 0
        device, players = self._critic.strength.weight.device, self._pool.ruleset.num_players
        while row < len(states):
            row = self._afterstates.list_rows(states, *self._tools, row, buffer)
            listed, seats, items = buffer.filled()
            values = self._critic(*(torch.from_numpy(a).to(device) for a in (seats, items)))
            paid = listed["rewards"][:, :players]
            known = np.where(np.isnan(paid), values.cpu().numpy(), paid)
            self._afterstates.q_value_rows(states, self._tools[0], listed, known, self._best, out)
            by, rows = listed["reached_by"], listed["row"]
            going_on = np.isnan(paid[np.arange(len(rows)), states["seat"][rows]])
            kept = np.flatnonzero(((by == actions[rows]) | (by == ANY_ACTION)) & going_on)
            samples = rows, seats, items.swapaxes(0, 1), known
            self._reached.append(Samples(*(each[kept] for each in samples)))
            buffer.clear()

    def note_endings(self, rows: Array, final_states: Array) -> None:
        """Call this after each step, with the games that ended for the learner."""
        players = self._pool.ruleset.num_players
        paid = final_states["status"][:, :players] != Status.PLAYING
        rewards = np.where(paid, final_states["returns"][:, :players], np.nan)
        self._trail.append((joined(self._reached), rows, rewards))
        self._reached = []

    def td_targets(self) -> Samples:
        """Return the rollout's afterstates, each with its TD(lambda) target as its values."""
        shape = len(self._pool.states), self._pool.ruleset.num_players
        ahead, parts = np.full(shape, np.nan, np.float32), []
        for (rows, seats, items, values), ended, rewards in reversed(self._trail):
            ahead[ended] = rewards
            known = ~np.isnan(ahead[rows]).all(axis=1)  # the last of each row only bootstraps
            targets = np.where(np.isnan(ahead[rows]), values, ahead[rows])
            ahead[rows] = values + LAMBDA * (targets - values)
            parts.append(Samples(rows[known], seats[known], items[known], targets[known]))
        self._trail = []
        return joined(parts)
