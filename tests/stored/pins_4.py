"""The agent and the values that release 0.2.0 added. It wrote `tests/stored/4` with this script."""

import json
import sys
from pathlib import Path

import numpy as np

import agents
from tests.stored import pins


def ppo_v2(table):
    """Its opinions are taken in the games of `heuristic_v0`, which no rounding can change."""
    bot, found = agents.load("ppo_v2", pins.TABLES[table][0]), []
    for view, _ in list(pins.views_of(table, "heuristic_v0"))[::5]:
        if not view.table.get("offer") or view.table["decision"] == "answer offer":
            probabilities, values = bot.opinion(view.stacked())
            found += [probabilities.max(), values[0]]
    return np.round(np.array(found, float), 4).tolist()


def values_v1(table):
    name, options = pins.TABLES[table]
    result = agents.arena.evaluate(
        "heuristic_v0", name, "heuristic_v0", 4, luck_adjusted=True, **options
    )
    return result["luck_adjusted"]["mean_reward"]


if __name__ == "__main__":
    pinned = {
        table: {"ppo_v2": ppo_v2(table), "values_v1": values_v1(table)} for table in pins.TABLES
    }
    Path(sys.argv[1], "play.json").write_text(json.dumps(pinned) + "\n")
