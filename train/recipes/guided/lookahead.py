"""One step of lookahead in a pool of games: Q-values for the policy, TD targets for the critic."""

import numpy as np

from agents.nn.afterstates import ANY_ACTION, Afterstates
from agents.nn.critic import Critic
from tabletop.jit import Array
from tabletop.pool import Pool
from tabletop.state import MAX_LEGAL, Status
from train.recipes.guided.critic import Samples, joined

LAMBDA = 0.6


class Lookahead:
    def __init__(
        self, afterstates: Afterstates, critic: Critic, pool: Pool, answers: Array | None = None
    ) -> None:
        """`answers` is the live table of a learned model of answers to offers."""
        self._afterstates, self._critic, self._pool = afterstates, critic, pool
        self._buffer = afterstates.new_buffer(pool.ruleset, answers)
        self._best = np.zeros(MAX_LEGAL)
        self._trail: list[tuple[Samples, Array, Array]] = []
        self._reached: list[Samples] = []

    def write_q_values(self, actions: Array, out: Array) -> None:
        """Write each legal action's Q-value, and remember the afterstates of the chosen ones."""
        states, buffer, row = self._pool.states, self._buffer, 0
        tools = self._afterstates.tools_for(self._pool.ruleset)
        while row < len(states):
            row = self._afterstates.list_rows(states, *tools, row, buffer)
            (listed, seats, items), known = buffer.filled(), self._critic.values_in(buffer)
            self._afterstates.q_value_rows(states, tools[0], listed, known, self._best, out)
            by, rows = listed["reached_by"], listed["row"]
            going_on = np.isnan(listed["rewards"][np.arange(len(rows)), states["seat"][rows]])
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
