"""Lists afterstates: the positions that legal actions lead to, before any die or draw.

The guided recipe's critic values each afterstate from its features, which describe it seat by seat
and item by item. Afterstates fall into groups, and a group has the value of its best member. As a
rule, group i belongs to the i-th legal action.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.bots.scripted import TunedBot
from agents.nn import answers
from tabletop.fields import Fields
from tabletop.jit import Array, Record, compiled, kernel, record_dtype
from tabletop.log import new_logs
from tabletop.pool import Pool
from tabletop.ruleset import Ruleset
from tabletop.state import MAX_LEGAL, MAX_SEATS

MAX_AFTERSTATES = 256
"""One decision may list at most this many afterstates."""
NO_ACTION = -1
ANY_ACTION = -2
DECLINED = 0.004
"""A declined offer is charged this. It is free in the game, but would fill the rollouts."""

AFTERSTATE = record_dtype(
    [
        ("row", np.int64),
        ("groups", np.int64),  # a bit set
        ("reached_by", np.int64),  # the action after which play is sure to stand here, if any
        ("chance", np.float64),  # that it comes about: an offer may be declined
        ("otherwise", np.int64),  # the afterstate that comes about if this one does not
        ("offer", np.int64, (4,)),  # the partner, and what the offer adds to its maker's hand
        ("rewards", np.float32, (MAX_SEATS,)),  # NaN for a seat that is still playing
    ]
)


class AfterstateBuffer(NamedTuple):
    """A game's `list_afterstates` writes to this buffer."""

    afterstates: Array
    seats: Array
    """(afterstates, players) records of features, whose first field is 1 for a seat in play."""
    items: Array
    """(items, afterstates, players) records of features."""
    used: Array
    """(1,): how many afterstates are filled."""
    worlds: Array
    """Two states: the one in which to decide, and one of scratch."""
    logs: Array
    answer_model: Array
    """These are the weights of `agents.nn.answers`. If empty, partners answer as `heuristic`."""
    answer_inputs: Array

    def filled(self) -> tuple[Array, Array, Array]:
        """Return the afterstates, and their features by seat and by item as plain numbers."""
        count = self.used[0]
        seats, items = (each[..., None].view(np.float32) for each in (self.seats, self.items))
        return self.afterstates[:count], seats[:count], items[:, :count]

    def clear(self) -> None:
        for features in self.filled()[1:]:
            features.fill(0)
        self.used[0] = 0


@compiled
def fresh_world(buffer: AfterstateBuffer) -> Record:
    """Return a copy of the state in which to decide."""
    buffer.worlds[1] = buffer.worlds[0]
    return buffer.worlds[1]


@compiled
def add_afterstate(buffer: AfterstateBuffer, world: Record, groups: int, reached_by: int) -> int:
    """Add an afterstate with blank features, and return its number."""
    afterstate = buffer.afterstates[buffer.used[0]]
    afterstate.groups, afterstate.reached_by, afterstate.chance = groups, reached_by, 1.0
    for seat in range(MAX_SEATS):
        afterstate.rewards[seat] = world.returns[seat] if world.status[seat] else np.nan
    buffer.used[0] += 1
    return buffer.used[0] - 1


class Afterstates:
    """One game's entry points. The module of its functions must name this object `AFTERSTATES`.

    The game supplies:

    - `list_afterstates(state, setup, weights, scratch, buffer)`: add those of one decision. The
      weights are those of its `heuristic`.
    - `write_q_values(state, setup, group_values, out)`: write each legal action's value.
    - `potential(state, setup, seat)`: a rough measure of progress, about 0 to 1, for shaping.
    - `describe_answer(state, setup, weights, scratch, action, out)`, if the game has offers: write
      the inputs of `agents.nn.answers`, and return 1 for an acceptance, 0 for a refusal, or -1.

    A critic's file records the `version` of its features. A released version never changes.
    """

    def __init__(
        self,
        list_afterstates: Callable[..., None],
        write_q_values: Callable[..., None],
        potential: Callable[..., float],
        heuristic: type[TunedBot],
        scratch_for: Callable[[Ruleset], Array],
        seat_fields: Fields,
        items: int,
        item_fields: Fields,
        describe_answer: Callable[..., int] | None = None,
        version: int = 1,
    ) -> None:
        self.version, self.has_answers = version, describe_answer is not None
        self.heuristic, self.scratch_for = heuristic, scratch_for
        self.seat_fields, self.items, self.item_fields = seat_fields, items, item_fields
        self.__module__ = list_afterstates.__module__

        @kernel
        def list_rows(
            states: Array,
            setups: Array,
            weights: Array,
            scratches: Array,
            row: int,
            buffer: AfterstateBuffer,
        ) -> int:
            """List games from `row` on while there is room. Return the first row that is left."""
            while row < len(states) and buffer.used[0] + MAX_AFTERSTATES <= len(buffer.afterstates):
                first, buffer.worlds[0] = buffer.used[0], states[row]
                list_afterstates(buffer.worlds[0], setups[0], weights[0], scratches[0], buffer)
                for index in range(first, buffer.used[0]):
                    buffer.afterstates[index].row = row
                row += 1
            return row

        @kernel
        def q_value_rows(
            states: Array, setups: Array, afterstates: Array, values: Array, best: Array, out: Array
        ) -> None:
            """`values` is by afterstate and seat, `out` by row and action; `best` is scratch."""
            index = 0
            while index < len(afterstates):
                row = afterstates[index].row
                best[:] = -np.inf
                while index < len(afterstates) and afterstates[index].row == row:
                    afterstate, seat = afterstates[index], states[row].seat
                    value = float(values[index, seat])
                    if afterstate.chance < 1:
                        declined = values[afterstate.otherwise, seat] - DECLINED
                        value = declined + afterstate.chance * (value - declined)
                    for group in range(MAX_LEGAL):
                        if (afterstate.groups >> group) & 1:
                            best[group] = max(best[group], value)
                    index += 1
                write_q_values(states[row], setups[0], best, out[row])

        @kernel
        def potential_rows(states: Array, setups: Array, out: Array) -> None:
            for row in range(len(states)):
                out[row] = potential(states[row], setups[0], states[row].seat)

        @kernel
        def answer_rows(
            states: Array,
            setups: Array,
            weights: Array,
            scratches: Array,
            actions: Array,
            inputs: Array,
            out: Array,
        ) -> None:
            for row in range(len(states)):
                out[row] = describe_answer(  # type: ignore[misc]
                    states[row], setups[0], weights[0], scratches[0], actions[row], inputs[row]
                )

        self.list_rows, self.q_value_rows = list_rows, q_value_rows
        self.potential_rows, self._answer_rows = potential_rows, answer_rows
        self.tools_for = functools.lru_cache(64)(self._tools_for)

    def _tools_for(self, ruleset: Ruleset) -> tuple[Array, Array, Array]:
        """Return the setups, weights and scratches that the entry points take."""
        weights = self.heuristic(ruleset.name).weights_for(ruleset)
        return ruleset.setups, weights, self.scratch_for(ruleset)

    def answers_in(self, pool: Pool, rows: Array, actions: Array) -> tuple[Array, Array]:
        """For those of the actions that answer an offer, describe it and tell if it is accepted."""
        inputs, accepted = np.empty((len(rows), answers.INPUTS)), np.empty(len(rows), np.int64)
        tools = self.tools_for(pool.ruleset)
        self._answer_rows(pool.states.take(rows), *tools, actions, inputs, accepted)
        return inputs[accepted >= 0], accepted[accepted >= 0]

    def __reduce__(self) -> str:
        """Copies and pickles refer to this object by name, since it holds compiled code."""
        return "AFTERSTATES"

    def new_buffer(self, ruleset: Ruleset, answer_model: Array | None = None) -> AfterstateBuffer:
        """The buffer is small, so that the critic's work on it stays in the processor's cache."""
        shape = MAX_AFTERSTATES + 2048 // ruleset.num_players, ruleset.num_players
        return AfterstateBuffer(
            np.zeros(shape[0], AFTERSTATE),
            np.zeros(shape, self.seat_fields.dtype),
            np.zeros((self.items, *shape), self.item_fields.dtype),
            np.zeros(1, np.int64),
            np.zeros(2, ruleset.state_dtype),
            new_logs(1, on=False),
            np.zeros((0, 0)) if answer_model is None else answer_model,
            np.zeros(answers.INPUTS),
        )
