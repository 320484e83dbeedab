"""The simulator's speed, and the share of a round of TD learning that is its network's passes.

python benchmarks/td.py
"""

import cProfile
import os
import pstats
import statistics
from typing import Any

from playing import Play, play_batch, steps_a_second
from speed import OURS, warmed

from agents.arena.reports.tables import Table
from agents.compost.value_inputs import USUAL_FIELDS
from train.parts import TdSettings
from train.runs.machine import tuned_process
from train.runs.training import Training
from train.td import TD

SIZE = 1024


def expanding(games: Any) -> Play:
    """Each afterstate is made and observed once. Imagining the worlds is part of the time."""
    while True:
        worlds = games.views().imagine(0)
        after = worlds.afterstates()
        yield len(after.observe(worlds.seat[after.parents]))


def speed() -> None:
    rows = []
    for name, fields in (("farming", None), ("compost", None), ("compost", USUAL_FIELDS)):
        games = OURS[name].batch(SIZE, 0, fields=fields)
        plays = warmed(play_batch(games)), warmed(expanding(games))
        turns = [[steps_a_second(play, 0.3) for play in plays] for _ in range(5)]
        steps, afterstates = map(statistics.median, zip(*turns, strict=True))
        figures = f"{steps:,.0f}", f"{afterstates:,.0f}", f"{afterstates / steps:.2f}"
        rows.append([name, "td's" if fields else "all", *figures])
    columns = ["game", "fields", "batch steps a second", "afterstates a second", "ratio"]
    print(Table("", columns, rows).markdown())
    for name, offers_from in (("farming", 0), ("compost", 1), ("compost", 0)):
        print(f"{name}, offers from {offers_from}: {network_share(name, offers_from):.0%} network")


def network_share(game: str, offers_from: float) -> float:
    """Return the share of some rounds that the value network's forward and backward passes take."""
    settings = {"env": game, "algorithm": "td", "init": "td", "offers_from": offers_from}
    settings["threads"] = 1
    next(rounds := Training(TdSettings.parse(settings), TD).rounds())
    with cProfile.Profile() as profile:
        for _ in range(3):
            next(rounds)
    stats: Any = pstats.Stats(profile)
    passes = ("value_network.py", "forward"), ("_tensor.py", "backward")
    spent = (
        times[3]
        for (file, _, name), times in stats.stats.items()
        if (os.path.basename(file), name) in passes  # noqa: PTH119
    )
    return sum(spent) / stats.total_tt


if __name__ == "__main__":
    with tuned_process(1):
        speed()
