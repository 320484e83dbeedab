"""Lists where each legal action leads, short of any dice or draw, for training's critic to judge.

Such a position is an outcome, and a sketch describes it seat by seat, and item by item.
Outcomes fall into groups, and a group is worth its best outcome. As a rule, group i is the i-th
legal action's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.rule_bot import TunedBot
from tabletop.fields import Fields
from tabletop.jit import Array, Record, compiled, kernel, record_dtype
from tabletop.log import new_logs
from tabletop.ruleset import Ruleset
from tabletop.state import MAX_LEGAL, MAX_SEATS

MAX_OUTCOMES = 256
"""The most that one decision may list."""
NO_ACTION = -1
ANY_ACTION = -2

OUTCOME = record_dtype(
    [
        ("row", np.int64),
        ("groups", np.int64),  # a bit set
        ("reached_by", np.int64),  # the action after which play is sure to stand here, if any
        ("rewards", np.float32, (MAX_SEATS,)),  # NaN for a seat that is still playing
    ]
)


class Listing(NamedTuple):
    """What a game's `foresee` writes to."""

    outcomes: Array
    seats: Array
    """(outcomes, players) records, the first field of which is 1 for a seat in play."""
    items: Array
    """(items, outcomes, players) records."""
    used: Array
    """(1,): how many outcomes are filled."""
    worlds: Array
    """Two states: the one in which to decide, and one of scratch."""
    logs: Array

    def filled(self) -> tuple[Array, Array, Array]:
        """The outcomes, and their sketches by seat and by item as plain numbers."""
        count = self.used[0]
        seats, items = (each[..., None].view(np.float32) for each in (self.seats, self.items))
        return self.outcomes[:count], seats[:count], items[:, :count]

    def wipe(self) -> None:
        for sketches in self.filled()[1:]:
            sketches.fill(0)
        self.used[0] = 0


@compiled
def fresh_world(listing: Listing) -> Record:
    """A copy of the state in which to decide."""
    listing.worlds[1] = listing.worlds[0]
    return listing.worlds[1]


@compiled
def add_outcome(listing: Listing, world: Record, groups: int, reached_by: int) -> int:
    """Return its number. Its sketch is left blank."""
    outcome = listing.outcomes[listing.used[0]]
    outcome.groups, outcome.reached_by = groups, reached_by
    for seat in range(MAX_SEATS):
        outcome.rewards[seat] = world.returns[seat] if world.status[seat] else np.nan
    listing.used[0] += 1
    return listing.used[0] - 1


class Foresight:
    """The entry points for one game, which supplies:

    - `foresee(state, setup, weights, desk, listing)`: add the outcomes of one decision. The weights
      are those of its `guide`.
    - `spread(state, setup, worth, out)`: from each group's worth, write each legal action's.
    - `potential(state, setup, seat)`: a rough measure of progress, about 0 to 1, for shaping.
    """

    def __init__(
        self,
        foresee: Callable[..., None],
        spread: Callable[..., None],
        potential: Callable[..., float],
        guide: type[TunedBot],
        desk_for: Callable[[Ruleset], Array],
        seat_fields: Fields,
        items: int,
        item_fields: Fields,
    ) -> None:
        self.guide, self.desk_for = guide, desk_for
        self.seat_fields, self.items, self.item_fields = seat_fields, items, item_fields

        @kernel
        def list_rows(
            states: Array, setups: Array, weights: Array, desks: Array, row: int, listing: Listing
        ) -> int:
            """From `row` on, for as long as there is room. Return the first row that is left."""
            while row < len(states) and listing.used[0] + MAX_OUTCOMES <= len(listing.outcomes):
                first, listing.worlds[0] = listing.used[0], states[row]
                foresee(listing.worlds[0], setups[0], weights[0], desks[0], listing)
                for index in range(first, listing.used[0]):
                    listing.outcomes[index].row = row
                row += 1
            return row

        @kernel
        def rate_rows(
            states: Array, setups: Array, outcomes: Array, values: Array, worth: Array, out: Array
        ) -> None:
            """`values` is by outcome and seat, `out` by row and action, and `worth` is scratch."""
            index = 0
            while index < len(outcomes):
                row = outcomes[index].row
                worth[:] = -np.inf
                while index < len(outcomes) and outcomes[index].row == row:
                    for group in range(MAX_LEGAL):
                        if (outcomes[index].groups >> group) & 1:
                            worth[group] = max(worth[group], values[index, states[row].seat])
                    index += 1
                spread(states[row], setups[0], worth, out[row])

        @kernel
        def potential_rows(states: Array, setups: Array, seats: Array, out: Array) -> None:
            for row in range(len(states)):
                out[row] = potential(states[row], setups[0], seats[row])

        self.list_rows, self.rate_rows, self.potential_rows = list_rows, rate_rows, potential_rows

    def new_listing(self, ruleset: Ruleset) -> Listing:
        """It is small, so that the critic's work on it stays in the processor's cache."""
        shape = MAX_OUTCOMES + 2048 // ruleset.num_players, ruleset.num_players
        return Listing(
            np.zeros(shape[0], OUTCOME),
            np.zeros(shape, self.seat_fields.dtype),
            np.zeros((self.items, *shape), self.item_fields.dtype),
            np.zeros(1, np.int64),
            np.zeros(2, ruleset.state_dtype),
            new_logs(1, on=False),
        )
