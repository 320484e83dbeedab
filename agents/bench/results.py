"""What one run did in a suite's games."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.arena.play.fixtures import Fixture
from agents.arena.play.outcomes import Outcomes, in_wins
from agents.arena.play.schedule import Schedule
from agents.bots.population import TEST_SIDE
from tabletop.jit import Array
from tabletop.ruleset import Data, Ruleset


class Played(NamedTuple):
    """A run's games in one scenario, as (deals, seats): it had each seat in turn."""

    results: Array
    """Its share of the win or, in a team, its reward."""
    cut_off: Array
    members: Array | None
    """(deals, seats, seats): the held-out member in each seat, if the scenario has those."""

    @classmethod
    def of(cls, ruleset: Ruleset, schedule: Schedule, among: str, outcomes: Outcomes) -> "Played":
        shape, members = (schedule.seeds, ruleset.num_players), outcomes.members
        members = (
            members.reshape(*shape, -1)
            if members is not None and among.endswith(TEST_SIDE)
            else None
        )
        return cls(
            _own(schedule, outcomes.results(ruleset)), outcomes.truncated.reshape(shape), members
        )

    def first(self, deals: int) -> "Played":
        return Played(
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
    played: Sequence[Played] = ()
    trade: Array | None = None
    """Each deal of the barred track has the run's result, less that without its trades."""

    @classmethod
    def of(cls, fixtures: list[Fixture], test_material: list[str] | None) -> "Result":
        """The fixtures in which it was barred from trading come last."""
        played, lucks, failures, seconds, usage = [], [], [], [], Counter[str]()
        for fixture in fixtures:
            job, name = fixture.job, fixture.about["bots"][0]
            outcomes, forfeits, timing, models = fixture.finish()
            usage.update(models.get(name, {}))
            played.append(Played.of(job.ruleset, job.schedule, str(job.sources[1]), outcomes))
            if outcomes.luck is not None:
                lucks.append(_own(job.schedule, in_wins(job.ruleset, outcomes.luck)).mean(axis=1))
            failures.append(forfeits[name])
            seconds.append(timing[name])
        first = next((each.first_traceback for each in failures if each.games), None)
        facts = sum(each.games for each in failures), first, float(np.mean(seconds)), test_material
        rulesets = [fixture.job.ruleset for fixture in fixtures if not fixture.job.barred]
        return cls.of_games(rulesets, played, *facts)._replace(luck=lucks, usage=dict(usage))

    @classmethod
    def of_games(
        cls,
        rulesets: list[Ruleset],
        played: list[Played],
        forfeits: int,
        first_traceback: str | None,
        seconds_per_move: float,
        test_material: list[str] | None,
    ) -> "Result":
        """Any games after those under `rulesets` are the first ones again, without its trades."""
        by_seed, count = [each.results.mean(axis=1) for each in played], len(rulesets)
        units = [1.0 if each.cooperative else 1 / each.num_players for each in rulesets]
        gains = [free - barred for free, barred in zip(by_seed, by_seed[count:], strict=False)]
        facts = forfeits, first_traceback, seconds_per_move, test_material
        trade = np.concatenate(gains) if gains else None
        return cls(by_seed[:count], units, *facts, played=played[:count], trade=trade)

    def adjusted(self) -> "Result":
        """Only the scores are adjusted."""
        pairs = zip(self.by_seed, self.luck or [], strict=True)
        return self._replace(by_seed=[plain - luck for plain, luck in pairs], played=(), trade=None)


def _own(schedule: Schedule, by_seat: Array) -> Array:
    """Return (deals, seats): the figure of the seat that the run had."""
    return by_seat.reshape(schedule.seeds, *schedule.seatings.shape)[:, schedule.seatings == 0]
