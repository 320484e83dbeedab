"""What the release after dc0a923 adds. `python -m tests.stored.pins_3` wrote `tests/stored/3`."""

import json

import numpy as np

import agents
from agents.bench.plan import tables_of
from agents.bench.suite import SUITES
from agents.bots.population import TEST_V1, TRAIN_V1
from agents.registry import entry_for
from compost_env.components import load_components
from tests.helpers import GAMES, HAGGLING, ROOT
from tests.stored import pins, pins_2

FILE = ROOT / "tests/stored/3/play.json"
TABLES = {key: pins.TABLES[key] for key in ("compost", "farming-4")}
TABLES["haggling"] = "compost", HAGGLING
NEW_SUITES = "compost_v1", "compost_coop_v0", "farming_v1"


def td_values(table):
    """They are taken in the games of `heuristic_v0`, which no rounding can change."""
    bot, found = agents.load("td_v0", pins.TABLES[table][0]), []
    for view, _ in list(pins.views_of(table, "heuristic_v0"))[::5]:
        values = bot.look_ahead(view.stacked()).values
        found += [values.max(), values[np.isfinite(values)].mean()]
    return np.round(np.array(found, float), 5).tolist()


def bots_at(table):
    """Each member of population_v1 at its game's own table, and every released bot in haggling."""
    name, bots = TABLES[table][0], []
    for side in (TRAIN_V1, TEST_V1):
        bots += [side, *(f"{side}:{each}" for each in entry_for(name).populations[side].rivals)]
    return bots if table in pins.TABLES else [*bots[:1], "heuristic_v0", "ppo_v1", "td_v0"]


def trace(table, bot):
    """Return a hash of the observations and the moves of a game's start."""
    name, options = TABLES[table]
    game, bot, seen = GAMES[name].Game(0, **options), agents.load(bot, name, 0), []
    for seat in range(game.ruleset.num_players):
        bot.reset(seat)
    while not game.done and len(seen) < pins.MOVES:
        seen.append(game.view().observation)
        game.step(bot.act(game.view()))
    return pins.digest(np.array(seen), np.array(game.record()["actions"]))


def card_sets():
    return [load_components(f"generated_v1:{number}").hash for number in pins_2.CARD_SETS]


def suite(name):
    """A suite is its scenarios, and the size of their schedules."""
    return [
        [each.track, each.among, each.schedule.games, each.barred, dict(scenario.options)]
        for each in tables_of(SUITES[name])
        for scenario in [SUITES[name].tracks[each.track][each.number]]
    ]


if __name__ == "__main__":
    found = {t: {"trace": pins.trace(t, "td_v0"), "values": td_values(t)} for t in pins.TABLES}
    pinned = {
        "td_v0": found,
        "traces": {table: {bot: trace(table, bot) for bot in bots_at(table)} for table in TABLES},
        "generated_v1": card_sets(),
        "suites": {name: suite(name) for name in NEW_SUITES},
    }
    FILE.parent.mkdir(exist_ok=True)
    FILE.write_text(json.dumps(pinned) + "\n")
