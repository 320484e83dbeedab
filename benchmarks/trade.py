"""Whether an agent has learned to trade, at three-player compost.

    python benchmarks/trade.py RUN [--games 20000]

The agent plays among `heuristic` and among its own copies, as it is and barred from offering.
"""

import argparse

import numpy as np
from shipped import SEED, Silent
from strength import win_rate

import agents
from agents.arena.reports.tables import Table
from compost_env import actions
from tabletop.jit import Array


class Counting(agents.Bot):
    """It plays as another bot does, and counts its answers to offers of a bot that `marks`."""

    reads_events = False

    def __init__(self, bot: str, waiting: set[int], counts: Array, marks: bool) -> None:
        self.bot, self.waiting, self.counts, self.marks = (
            agents.load(bot, "compost"),
            waiting,
            counts,
            marks,
        )

    def act_batch(self, views: agents.Views) -> Array:
        chosen, tables = np.asarray(self.bot.act_batch(views)), views.slots // 3
        if self.marks:
            self.waiting.update(tables[chosen == actions.SEND].tolist())
        for row in np.flatnonzero(views.action_masks[:, actions.ACCEPT]):
            if tables[row] in self.waiting:
                self.waiting.remove(tables[row])
                self.counts += 1, chosen[row] == actions.ACCEPT
        return chosen


def row(bot: str, among: str, games: int) -> list[str]:
    waiting: set[int] = set()
    counts = np.zeros(2, int)
    agent, others = Counting(bot, waiting, counts, True), Counting(among, waiting, counts, False)
    free = win_rate(agent, "compost", others, games=games, seed=SEED)
    barred = win_rate(Silent(bot), "compost", among, games=games, seed=SEED)
    name = "its own copies" if among == bot else among
    return [name, *(f"{count / games:.2f}" for count in counts), free, barred]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bot")
    parser.add_argument("--games", type=int, default=20_000)
    flags = parser.parse_args()
    columns = ["among", "offers sent a game", "accepted", "win rate", "barred from offering"]
    rows = [row(flags.bot, among, flags.games) for among in ("heuristic", flags.bot)]
    print(Table("", columns, rows).markdown())


if __name__ == "__main__":
    main()
