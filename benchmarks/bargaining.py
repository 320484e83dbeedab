"""The bargaining report's gain from trade, beside the gain that is measured.

    python benchmarks/bargaining.py [--games 12000]

Each bot sits with two heuristics. The measured gain is its win rate, less that of the same bot
on the same deals when it neither makes nor accepts an offer.
"""

import argparse
import tempfile

import numpy as np

from agents import arena
from agents.arena.reports.tables import Table

STYLES = "heuristic", "generous", "hard", "leader-shunning", "reciprocating", "rushing", "patient"
SEED = 2027


def figures(bot: str, games: int) -> list[float]:
    with tempfile.TemporaryDirectory() as out:
        table = [f"it={bot}", "left=heuristic", "right=heuristic"]
        arena.run(table, "compost", games // 10, SEED, 1, out=out)
        [own] = (each for each in arena.bargaining(out)["bots"] if each["name"] == "it")
    measured = arena.evaluate(bot, "compost", "heuristic", games, SEED, gain_from_trade=True)
    estimates = own["share_of_surplus"], own["gain_as_partner"], own["gain_from_trade"]
    return [*estimates, measured["gain_from_trade"]]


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
