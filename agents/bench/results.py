"""What one run did in a suite's games."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.arena.play.fixtures import Totals
from agents.arena.play.outcomes import Outcomes, in_wins
from agents.arena.play.schedule import Schedule
from agents.bench.plan import Planned
from tabletop.jit import Array
from tabletop.ruleset import Data


class TableGames(NamedTuple):
    """A run's games in one scenario, as (deals, seats): it had each seat in turn."""

    results: Array
    """Its share of the win or, in a team, its reward."""
    cut_off: Array
    members: Array | None
    """(deals, seats, seats): the member in each seat, unless the games were stored without."""

    @classmethod
    def of(cls, table: Planned, outcomes: Outcomes) -> "TableGames":
        shape, members = (table.schedule.seeds, table.ruleset.num_players), outcomes.members
        return cls(
            _own(table.schedule, outcomes.results(table.ruleset)),
            outcomes.truncated.reshape(shape),
            None if members is None else members.reshape(*shape, -1),
        )

    def first(self, deals: int) -> "TableGames":
        return TableGames(
            self.results[:deals],
            self.cut_off[:deals],
            None if self.members is None else self.members[:deals],
        )


class Result(NamedTuple):
    """Each list has one entry for each scenario."""

    by_seed: list[Array]
    """Each deal has the run's mean share of the win over all seats or, in a team, mean reward."""
    units: list[float]
    """What makes scenarios alike: the fair share of wins at that table, or 1 in a team."""
    forfeits: int
    first_traceback: str | None
    seconds_per_move: float
    test_material: list[str] | None
    luck: list[Array] | None = None
    """The part of `by_seed` that is owed to luck, if it was measured."""
    usage: Data | None = None
    """A language model has these counts."""
    played: Sequence[TableGames] = ()
    trade: Array | None = None
    """Each deal of the barred track has the run's result, less that without its trades."""

    @classmethod
    def of(
        cls, tables: list[Planned], totals: list[Totals], test_material: list[str] | None
    ) -> "Result":
        played, lucks, failures, seconds, usage = [], [], [], [], Counter[str]()
        for table, (outcomes, forfeits, timing, models) in zip(tables, totals, strict=True):
            name = next(iter(timing))  # the run comes before its opponents
            usage.update(models.get(name, {}))
            played.append(TableGames.of(table, outcomes))
            if outcomes.luck is not None:
                luck = _own(table.schedule, in_wins(table.ruleset, outcomes.luck))
                lucks.append(luck.mean(axis=1))
            failures.append(forfeits[name])
            seconds.append(timing[name])
        first = next((each.first_traceback for each in failures if each.games), None)
        facts = sum(each.games for each in failures), first, float(np.mean(seconds)), test_material
        return cls.of_games(tables, played, *facts)._replace(luck=lucks, usage=dict(usage))

    @classmethod
    def of_games(
        cls,
        tables: list[Planned],
        played: list[TableGames],
        forfeits: int,
        first_traceback: str | None,
        seconds_per_move: float,
        test_material: list[str] | None,
    ) -> "Result":
        at = {table.key: each for table, each in zip(tables, played, strict=True)}
        free = [table for table in tables if not table.barred]
        by_seed = [at[table.key].results.mean(axis=1) for table in free]
        units = [1.0 if t.ruleset.cooperative else 1 / t.ruleset.num_players for t in free]
        gains = [
            (at[table._replace(barred=False).key].results - at[table.key].results).mean(axis=1)
            for table in tables
            if table.barred
        ]
        facts = forfeits, first_traceback, seconds_per_move, test_material
        trade = np.concatenate(gains) if gains else None
        return cls(by_seed, units, *facts, played=[at[table.key] for table in free], trade=trade)

    def adjusted(self) -> "Result":
        """Only the scores are adjusted."""
        pairs = zip(self.by_seed, self.luck or [], strict=True)
        return self._replace(by_seed=[plain - luck for plain, luck in pairs], played=(), trade=None)


def _own(schedule: Schedule, by_seat: Array) -> Array:
    """Return (deals, seats): the figure of the seat that the run had."""
    return by_seat.reshape(schedule.seeds, *schedule.seatings.shape)[:, schedule.seatings == 0]
