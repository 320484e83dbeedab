"""The bargaining report's gain from trade, beside the gain that is measured.

    python benchmarks/bargaining.py [--games 12000]

Each bot sits with two heuristics. The measured gain is its win rate, less that of the same bot
on the same deals when it neither makes nor accepts an offer.
"""

import argparse
import tempfile

import numpy as np

import agents
from agents import arena
from agents.arena.reports.tables import Table
from compost_env.rules import actions
from compost_env.rules.state import Phase
from tabletop.jit import Array

STYLES = "heuristic", "generous", "hard", "leader-shunning", "reciprocating", "rushing", "patient"
SEED = 2027


class Barred(agents.Bot):
    """It shows another bot a turn whose offers are used up, and declines for it."""

    reads_events = False

    def __init__(self, bot: str) -> None:
        self.bot = agents.load(bot, "compost", 0)

    def reset(self, slot: int) -> None:
        self.bot.reset(slot)

    def act_batch(self, views: agents.Views) -> Array:
        spent = views.picked(np.arange(len(views)))
        states, legal = spent.seen, spent.seen["legal"]
        states["offers_opened"][states["phase"] == Phase.TRADE.value] = (
            views.ruleset.setup.max_offers
        )
        listed = np.arange(legal.shape[1]) < states["num_legal"][:, None]
        opening = listed & (legal >= actions.OPEN_OFFER) & (legal < actions.GIVE)
        states["num_legal"] -= opening.sum(axis=1)  # they are listed last
        chosen = np.asarray(self.bot.act_batch(spent))
        assert not ((chosen >= actions.OPEN_OFFER) & (chosen < actions.ACCEPT)).any()
        return np.where(chosen == actions.ACCEPT, actions.DECLINE, chosen)


def figures(bot: str, games: int) -> list[float]:
    with tempfile.TemporaryDirectory() as out:
        table = [f"it={bot}", "left=heuristic", "right=heuristic"]
        arena.run(table, "compost", games // 10, SEED, 1, out=out)
        [own] = (each for each in arena.bargaining(out)["bots"] if each["name"] == "it")
    free, barred = (
        arena.evaluate(each, "compost", "heuristic", games, SEED)["win_rate"]
        for each in (bot, Barred(bot))
    )
    return [own["share_of_surplus"], own["gain_as_partner"], own["gain_from_trade"], free - barred]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=12_000)
    games = parser.parse_args().games
    found = {name: figures(f"population_v0:train:{name}", games) for name in STYLES}
    found["ppo_v1"] = figures("ppo_v1", games)
    columns = ["bot", "share of the surplus", "gain as partner", "estimated gain", "measured gain"]
    rows = [[name, *(f"{x:.3f}" for x in each)] for name, each in found.items()]
    print(Table("", columns, rows).markdown())
    *_, estimated, measured = np.array(list(found.values())).T
    print(f"correlation {np.corrcoef(estimated, measured)[0, 1]:.2f}", end=", ")
    print(f"mean of measured less estimated {np.mean(measured - estimated):.3f}")


if __name__ == "__main__":
    main()
