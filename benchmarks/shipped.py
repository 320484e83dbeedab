"""The strength of the shipped agents, on seeds that no training or validation has dealt.

python benchmarks/shipped.py compost | farming | coop | trading [--bot ppo_v1]
"""

import argparse
import functools

import numpy as np
import strength
from variants import ALL_VARIANTS

import agents
from agents.arena import evaluate, exploit, run
from agents.arena.analysis.behaviour import behaviour_of
from agents.arena.reports.tables import Table, with_span
from agents.compost.heuristic import Heuristic
from agents.registry import ruleset_for
from compost_env.cards.components import default_components
from tabletop.jit import Array
from tabletop.ruleset import Ruleset

SEED, GAMES, TEAM_GAMES, TRADING_GAMES = 2027, 20_000, 2000, 9000
win_rate = functools.partial(strength.win_rate, games=GAMES, seed=SEED)


def rivals(bot: str, game: str) -> Table:
    rows = [(n, "heuristic", "default", {}) for n in ruleset_for(game, {}).choices()["num_players"]]
    if game == "farming":
        rows += [(4, "greedy", "default", {}), (2, "optimal", "default", {})]
        rows.append((4, "heuristic", "last standing", {"ending": "last_standing"}))
    else:
        rows += [(3, "greedy", "default", {}), (3, "heuristic", "all variants", ALL_VARIANTS)]
        rows.append((3, "heuristic", "no offers", {"max_offers_per_turn": 0}))
    cells = [
        [rules, str(n), other, f"{1 / n:.3f}", win_rate(bot, game, other, num_players=n, **options)]
        for n, other, rules, options in rows
    ]
    if game == "farming":
        best = exploit(bot, game, num_players=2)["best_response_win_rate"]
        cells.append(
            ["default", "2", "the best response, which wins", "0.500", f"{best:.4f}, exactly"]
        )
    return Table("", ["rules", "players", "among", "fair share", "win rate"], cells)


def coop(bot: str) -> Table:
    rows, means, variances = [], [], []
    for predator in (*default_components().predators, None):
        cells = []
        for bugs in (2, 3, 4):
            options = {"mode": "coop", "num_players": bugs, "predator": predator}
            teams = [
                evaluate(b, "compost", b, TEAM_GAMES, SEED, **options) for b in (bot, "heuristic")
            ]
            cells.append(" / ".join(f"{team['mean_reward']:.3f}" for team in teams))
            if predator:
                means.append([team["mean_reward"] for team in teams])
                variances.append([(np.ptp(team["mean_reward_ci"]) / 2) ** 2 for team in teams])
        rows.append([predator or "none", *cells])
    mean, half = np.mean(means, axis=0), np.sum(variances, axis=0) ** 0.5 / len(means)
    overall = [with_span(m, [m - h, m + h]) for m, h in zip(mean, half, strict=True)]
    rows.append(["mean over the predators", f"{bot}: {overall[0]}", f"heuristic: {overall[1]}", ""])
    return Table("", [f"{bot} / heuristic", "2 bugs", "3 bugs", "4 bugs"], rows)


class Judging(Heuristic):
    """The heuristic, with another way to judge offers. It still makes its own."""

    def __init__(self, **changes: float) -> None:
        super().__init__("compost")
        self.changes = changes

    def weights_for(self, ruleset: Ruleset) -> Array:
        weights = super().weights_for(ruleset)
        for name, value in self.changes.items():
            weights[name] = value
        return weights


def trading(bot: str) -> Table:
    tables = {
        "as they are": (bot, "heuristic"),
        "the agent makes no offer": (f"{bot}:offers=false", "heuristic"),
        "they accept only if they gain more than the maker": (bot, Judging(accept_envy=1)),
        "they accept only a gain of a point or more": (bot, Judging(accept_margin=1)),
        "they accept any gain": (bot, Judging(accept_envy=0, accept_margin=0)),
        "they accept nothing": (bot, Judging(accept_margin=1e9)),
    }
    rows = [
        [name, win_rate(a, "compost", b, games=TRADING_GAMES)] for name, (a, b) in tables.items()
    ]
    refuser = Judging(accept_margin=1e9)
    refuser.label = "a heuristic that accepts nothing"
    board = run([bot, "heuristic", refuser], "compost", TRADING_GAMES, SEED, 1)["leaderboard"]
    rows += [
        [f"at one table: {b['bot']}", with_span(b["win_rate"], b["win_rate_ci"])] for b in board
    ]
    for name in (bot, "heuristic"):
        counts = behaviour_of(
            ruleset_for("compost", {}), agents.load(name, "compost", 0), 200, SEED
        )
        rows += [
            [f"{name}: {key}", f"{value:.2f}"] for key, value in counts.items() if "offer" in key
        ]
    return Table("", ["among two heuristics", "win rate"], rows)


if __name__ == "__main__":
    measures = {
        "compost": lambda bot: rivals(bot, "compost"),
        "farming": lambda bot: rivals(bot, "farming"),
        "coop": coop,
        "trading": trading,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--bot", default="td_v1", help="or a run folder")
    flags = parser.parse_args()
    for name in flags.measures:
        print(measures[name](flags.bot).markdown(), end="\n\n", flush=True)
