"""Behaviour statistics: what a game counts about how a bot plays."""

from collections import defaultdict
from collections.abc import Container

import numpy as np

from agents.arena.play.referee import play_once_each
from agents.arena.play.schedule import in_each_seat
from agents.bots.base import Bot
from agents.loading.bots import load
from agents.registry import entry_for
from tabletop.play.view import View
from tabletop.ruleset import Ruleset


class Behaviour:
    """One bot's tally."""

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


def behaviour_of(ruleset: Ruleset, bot: Bot, games: int, seed: int) -> dict[str, float]:
    """Count how a bot plays among the strongest reference or, in a team, among its own copies."""
    entry, tally = entry_for(ruleset.name), Behaviour(ruleset)
    if entry.behaviour_statistics is None:
        return {}
    bots = [bot, load(entry.usual_rival, ruleset.name)]
    bot_at = in_each_seat(ruleset, games) * (not ruleset.cooperative)
    for seeds, referee in play_once_each(ruleset, bots, bot_at, seed):
        actions, lengths = referee.actions()
        for row, played in enumerate(np.split(actions, np.cumsum(lengths)[:-1])):
            game = ruleset.game_type.under(ruleset, int(seeds[row]))
            seats = np.flatnonzero(referee.bot_at[row] == 0).tolist()
            for action in played.tolist():
                tally.count(game.view(), action, seats)
                game.step(action)
    return tally.means(games)
