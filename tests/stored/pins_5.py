"""What release 0.3.0 added to `pins_4.py`. It wrote `tests/stored/5` with this script."""

import json
import sys
from pathlib import Path

import numpy as np

import agents
from tests.stored import pins


def ppo_v3(table):
    """Its opinions are taken in the games of `heuristic_v0`, which no rounding can change."""
    bot, found = agents.load("ppo_v3", pins.TABLES[table][0]), []
    for view, _ in list(pins.views_of(table, "heuristic_v0"))[::5]:
        probabilities, values = bot.opinion(view.stacked())
        found += [probabilities.max(), probabilities[0, view.legal_actions[0]], values[0]]
    return np.round(np.array(found, float), 4).tolist()


def td_v1(table):
    """The scores of its best move, and of its first, in the same games."""
    bot, found = agents.load("td_v1", pins.TABLES[table][0]), []
    for view, _ in list(pins.views_of(table, "heuristic_v0"))[::5]:
        [scores] = bot.scores(view.stacked(), True)[0]
        found += [scores.max(), scores[np.isfinite(scores)][0]]
    return np.round(np.array(found, float), 5).tolist()


if __name__ == "__main__":
    for bot in (ppo_v3, td_v1):
        pinned = {table: bot(table) for table in pins.TABLES}
        Path(sys.argv[1], f"{bot.__name__}.json").write_text(json.dumps(pinned) + "\n")
