"""Behaviour statistics: what a game counts about how a bot plays."""

from collections import defaultdict
from collections.abc import Container

import numpy as np

from agents.arena.tables import Table
from agents.registry import entry_for
from tabletop.ruleset import Ruleset
from tabletop.view import View


class Behaviour:
    """This is one bot's tally."""

    def __init__(self, ruleset: Ruleset) -> None:
        self._statistics = entry_for(ruleset.name).behaviour_statistics
        self._seen: dict[str, list[float]] = defaultdict(list)

    def count(self, view: View, action: int, seats: Container[int]) -> None:
        """Take in one decision, anybody's, of a game in which the bot has these seats."""
        for name, value in self._statistics(view, action, seats) if self._statistics else ():
            self._seen[name].append(value)

    def means(self, games: int) -> dict[str, float]:
        return {
            name: sum(values) / games if name.endswith(" a game") else float(np.mean(values))
            for name, values in sorted(self._seen.items())
        }


def behaviour_table(by_bot: dict[str, dict[str, float]]) -> Table:
    rows = [
        [name, *(f"{each[name]:.2f}" if name in each else "-" for each in by_bot.values())]
        for name in sorted(set().union(*by_bot.values()))
    ]
    return Table("How they play", ["", *by_bot], rows)
