"""The table of games and their bots. A new game is one more entry."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import compost_env
import farming_env
from agents.bot import BuiltIn
from agents.compost import foresight as compost_foresight
from agents.compost import greedy as compost_greedy
from agents.compost import heuristic as compost_heuristic
from agents.compost import mcts as compost_mcts
from agents.compost import reading as compost_reading
from agents.compost.habits import habits as compost_habits
from agents.farming import foresight as farming_foresight
from agents.farming import greedy as farming_greedy
from agents.farming import heuristic as farming_heuristic
from agents.farming import mcts as farming_mcts
from agents.farming import reading as farming_reading
from agents.farming.habits import habits as farming_habits
from agents.farming.optimal import Optimal
from agents.foresight import Foresight
from agents.reading import Reader
from agents.rule_bot import Random
from agents.shipped import Ppo
from tabletop.game import Game
from tabletop.ruleset import Ruleset
from tabletop.schema import find
from tabletop.view import View


@dataclass(frozen=True)
class Entry:
    game: type[Game]
    bots: dict[str, type[BuiltIn]]
    """By versioned name, oldest first. A released version never changes."""
    reader: Reader
    foresight: Foresight
    habits: Callable[[View, int, Container[int]], Iterator[tuple[str, float]]]

    @property
    def name(self) -> str:
        return self.game.ruleset_type.name


GAMES = {
    entry.name: entry
    for entry in (
        Entry(
            compost_env.Game,
            {
                "random_v0": Random,
                "greedy_v0": compost_greedy.Greedy,
                "heuristic_v0": compost_heuristic.Heuristic,
                "mcts_v0": compost_mcts.Mcts,
                "ppo_v0": Ppo,
            },
            compost_reading.READER,
            compost_foresight.FORESIGHT,
            compost_habits,
        ),
        Entry(
            farming_env.Game,
            {
                "random_v0": Random,
                "greedy_v0": farming_greedy.Greedy,
                "heuristic_v0": farming_heuristic.Heuristic,
                "mcts_v0": farming_mcts.Mcts,
                "optimal_v0": Optimal,
                "ppo_v0": Ppo,
            },
            farming_reading.READER,
            farming_foresight.FORESIGHT,
            farming_habits,
        ),
    )
}


def entry_for(game: Any) -> Entry:
    return list(GAMES.values())[find("game", game, GAMES)]


def ruleset_for(game: Any, options: Mapping[str, Any]) -> Ruleset:
    return entry_for(game).game.ruleset_type.create(**options)
