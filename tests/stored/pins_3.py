"""What the release after dc0a923 adds. `python -m tests.stored.pins_3` wrote `tests/stored/3`."""

import json

import numpy as np

import agents
from tests.helpers import ROOT
from tests.stored import pins

FILE = ROOT / "tests/stored/3/play.json"


def td_values(table):
    """They are taken in the games of `heuristic_v0`, which no rounding can change."""
    bot, found = agents.load("td_v0", pins.TABLES[table][0]), []
    for view, _ in list(pins.views_of(table, "heuristic_v0"))[::5]:
        values = bot.look_ahead(view.stacked()).values
        found += [values.max(), values[np.isfinite(values)].mean()]
    return np.round(np.array(found, float), 5).tolist()


if __name__ == "__main__":
    found = {t: {"trace": pins.trace(t, "td_v0"), "values": td_values(t)} for t in pins.TABLES}
    FILE.parent.mkdir(exist_ok=True)
    FILE.write_text(json.dumps({"td_v0": found}) + "\n")
