"""The built-in bots' playing strength, on seeds that no tuning has used.

python benchmarks/strength.py heuristic | coop | mcts | solver
"""

import argparse
from typing import Any

import numpy as np
from variants import ALL_VARIANTS

from agents.arena import evaluate, exploit
from agents.arena.reports.tables import Table, with_span
from agents.farming.solver.exact import solver_for
from agents.loading.bots import BotSource
from compost_env.cards.components import default_components

SEED = 2026


def win_rate(
    bot: BotSource, game: str, against: BotSource, games: int, seed: int = SEED, **options: Any
) -> str:
    result = evaluate(bot, game, against, games, seed, **options)
    return with_span(result["win_rate"], result["win_rate_ci"])


def heuristic() -> Table:
    tables: list[tuple[str, str, int, dict[str, Any]]] = [
        *(("farming", "default", players, {}) for players in (2, 3, 4, 5, 6)),
        ("farming", "last standing", 4, {"ending": "last_standing"}),
        *(("compost", "default", players, {}) for players in (2, 3, 4, 5)),
        ("compost", "all variants", 3, ALL_VARIANTS),
    ]
    rows = [
        [
            game,
            rules,
            str(n),
            win_rate("heuristic", game, "greedy", 20_000, num_players=n, **options),
        ]
        for game, rules, n, options in tables
    ]
    return Table("", ["game", "rules", "players", "heuristic among greedy"], rows)


def coop() -> Table:
    def reward(bugs: int, predator: str | None) -> str:
        options = {"mode": "coop", "num_players": bugs, "predator": predator}
        result = evaluate("heuristic", "compost", None, 6000, SEED, **options)
        return with_span(result["mean_reward"], result["mean_reward_ci"])

    rows = [
        [predator or "none", *(reward(bugs, predator) for bugs in (2, 3, 4))]
        for predator in (None, *default_components().predators)
    ]
    return Table("", ["predator", "2 bugs", "3 bugs", "4 bugs"], rows)


def mcts() -> Table:
    ladder = [("compost", 60, 3000), ("compost", 250, 3000), ("compost", None, 3000)]
    ladder += [("farming", 8, 30_000), ("farming", 50, 30_000), ("farming", None, 30_000)]
    rows = []
    for game, simulations, games in ladder:
        bot = f"mcts:simulations={simulations}" if simulations else "mcts"
        rows.append([game, bot, f"{games:,}", win_rate(bot, game, "heuristic", games)])
    return Table("", ["game", "bot", "games", "among heuristic"], rows)


def solver() -> Table:
    rows = []
    for ending in ("last_with_tokens", "last_standing"):
        solved, options = solver_for(ending), {"num_players": 2, "ending": ending}
        at_random = solved.uniform(np.ones(len(solved.node_of)))
        for bot, policy in (("random", at_random), ("optimal", solved.optimal)):
            played = evaluate(bot, "farming", bot, 2_000_000, SEED, **options)
            simulated = [*played["win_rate_by_seat"], played["no_winner"] / played["games"]]
            figures = solved.values(policy)[solved.start], simulated
            rows.append([ending, f"{bot} against itself", *map(_figures, figures)])
        for bot in ("random", "greedy", "heuristic"):
            exact = exploit(bot, "farming", **options)["by_seat"]
            rows.append([ending, f"best response to {bot}", _figures(exact), ""])
    return Table("", ["ending", "", "exact: seat 0, seat 1, bank", "simulated"], rows)


def _figures(values: Any) -> str:
    return ", ".join(f"{value:.5f}" for value in values)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (heuristic, coop, mcts, solver)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    for name in parser.parse_args().measures:
        print(measures[name]().markdown(), end="\n\n", flush=True)
