"""A suite's scenarios, made ready to play."""

from dataclasses import replace
from typing import NamedTuple

from agents.arena.play.schedule import Schedule
from agents.bench.suite import SEEN, SUITES, Suite
from agents.registry import ruleset_for
from tabletop.ruleset import Ruleset


class Planned(NamedTuple):
    track: str
    number: int
    among: str
    ruleset: Ruleset
    schedule: Schedule
    barred: bool = False
    """The run may not trade in these games."""

    @property
    def key(self) -> tuple[str, int, bool]:
        """Tells it from the suite's other tables, however many games it has."""
        return self.track, self.number, self.barred


def tables_of(suite: Suite) -> list[Planned]:
    """Return each scenario in order, and then those that are played again without trading."""
    tables = []
    for track, scenarios in suite.tracks.items():
        for number, (among, options) in enumerate(scenarios):
            ruleset = ruleset_for(suite.game, options)
            schedule, standard = (
                Schedule.one_among_others(ruleset, -(-games // len(scenarios)))
                for games in (suite.games, SUITES.get(suite.name, suite).games)
            )
            # The shipped baselines drew their members by the chunks of the standard length.
            schedule = replace(schedule, draw_seeds=standard.chunk_seeds)
            tables.append(Planned(track, number, among, ruleset, schedule))
    again = [table for table in tables if suite.measures_trade and table.track == SEEN]
    return tables + [table._replace(barred=True) for table in again]
