"""A user's own statistic: a number for each seat of a finished game, averaged for each bot."""

from typing import Any

import numpy as np

from agents.arena.play.storage import ArenaFolder, records_in
from agents.arena.statistics.estimates import published
from agents.arena.statistics.ratios import ratio_of
from agents.bots.scripted import Random
from agents.user_code.importing import Plugin
from agents.user_code.running import blaming, fault
from tabletop.errors import shown
from tabletop.game import Game
from tabletop.jit import Array
from tabletop.ruleset import Data, Ruleset


class Statistic:
    def __init__(self, given: Any, ruleset: Ruleset) -> None:
        """It is tried on one random game, so that most mistakes show before the arena plays."""
        plugin, self._ruleset = Plugin.of(given, "statistic"), ruleset
        self._name, self._count = plugin.object_name, plugin.load()
        game, bot = ruleset.game_type.under(ruleset, 0), Random(ruleset.name)
        bot.reseed(0)
        while not game.done:
            game.step(bot.act(game.view()))
        self._by_seat(game)

    def _by_seat(self, game: Game) -> Array:
        with blaming(self._count):
            numbers = np.asarray(returned := self._count(game), float)
        if numbers.shape != (self._ruleset.num_players,) or not np.isfinite(numbers).all():
            raise fault(self._count, f"must return a number for each seat, not {shown(returned)}")
        return numbers

    def over(self, folder: ArenaFolder, games: int) -> Data:
        """Return each bot's mean for a seat. The intervals count deals."""
        manifest, _, schedule = folder.plan()
        width = len(schedule.seatings)
        totals, seats = np.zeros((2, len(manifest["bots"]), games // width))
        for number, record in records_in(folder, range(games)):
            deal, seating = divmod(number, width)
            places = schedule.seatings[seating], deal
            np.add.at(totals, places, self._by_seat(self._ruleset.game_type.from_record(record)))
            np.add.at(seats, places, 1)
        means = zip(manifest["bots"], map(ratio_of, totals, seats), strict=True)
        return published({"name": self._name, "bots": {bot: {"mean": each} for bot, each in means}})
