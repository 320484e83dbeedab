"""What `--luck-adjusted` gains and costs, whether it is honest, and what `analyse` finds.

python benchmarks/luck.py worth | honesty | optimal | flaws
"""

import argparse
import tempfile
import time

import numpy as np
from variants import ALL_VARIANTS

import agents
from agents import arena
from agents.arena.analysis.luck import luck_in
from agents.arena.play.chunks import play_chunk
from agents.arena.play.schedule import Schedule
from agents.arena.reports.tables import Table, with_span
from agents.arena.statistics.intervals import mean_of
from agents.arena.statistics.sequential import ConfidenceSequence
from agents.farming.solver.best_response import policy_of
from agents.farming.solver.exact import solver_for
from agents.registry import ruleset_for
from compost_env.rules.actions import ACCEPT, DECLINE
from farming_env.actions import MOVE_CROP
from tabletop.ruleset import Ruleset

SEED = 2029


def worth() -> Table:
    rows = []
    for game, rules, options, bot in [
        ("farming", "4 players", {}, "heuristic"),
        ("farming", "4 players", {}, "ppo"),
        ("farming", "last standing", {"ending": "last_standing"}, "heuristic"),
        ("compost", "3 players", {}, "heuristic"),
        ("compost", "3 players", {}, "ppo"),
        ("compost", "all variants", ALL_VARIANTS, "heuristic"),
        ("compost", "generated:1000000", {"components": "generated:1000000"}, "heuristic"),
        ("compost", "co-op, any predator", {"mode": "coop", "predator": "random"}, "heuristic"),
    ]:
        games, seconds = 2000 if bot == "heuristic" and not options else 800, []
        arena.evaluate(bot, game, "heuristic", 4, luck_adjusted=True, **options)
        for adjusted in (False, True):
            start = time.process_time()
            found = arena.evaluate(
                bot, game, "heuristic", games, SEED, luck_adjusted=adjusted, **options
            )
            seconds.append((time.process_time() - start) / games)
        gain, cost = found["luck_adjusted"]["games_worth"], 1000 * (seconds[1] - seconds[0])
        figures = gain, 1000 * seconds[0], cost, cost / (gain - 1)
        rows.append([game, rules, bot, f"{games:,}", *(f"{each:.1f}" for each in figures)])
    columns = ["one adjusted game is worth", "ms to play", "ms to adjust", "pays from, ms a game"]
    return Table("", ["game", "rules", "among heuristic", "games", *columns], rows)


def exact_win_rate(bot: str, other: str) -> float:
    solver = solver_for("last_with_tokens")
    own, theirs = (policy_of(agents.load(each, "farming"), solver) for each in (bot, other))
    policies = [np.where(solver.seat_of == seat, own, theirs) for seat in range(2)]
    return np.mean([solver.values(each)[solver.start, s] for s, each in enumerate(policies)])


def nonsense(ruleset: Ruleset, states: np.ndarray) -> np.ndarray:
    piles = states["piles"][:, : ruleset.num_players]
    return np.sin(7 * piles @ np.arange(piles.shape[2]) + states["faces"].sum(1)[:, None]) / 4


def honesty() -> Table:
    """Each of 60,000 deals is played from one seat, as `eval` does, in 600 runs of 100 games."""
    ruleset, names, rng = (
        ruleset_for("farming", {"num_players": 2}),
        ("greedy", "random"),
        np.random.default_rng(0),
    )
    bots, truth = [agents.load(name, "farming") for name in names], exact_win_rate(*names)
    games = []
    for seat in range(2):
        schedule = Schedule(np.array([[seat, 1 - seat]]), 30_000)
        chunk = play_chunk(ruleset, bots, schedule.seatings, range(30_000), SEED + seat, {})
        games.append((chunk, schedule.game_seeds(SEED + seat, range(30_000))))
    rows = []
    for label, network in {"none": False, "shipped": None, "nonsense": nonsense}.items():
        by_seat = []
        for seat, (chunk, seeds) in enumerate(games):
            luck = (
                0
                if network is False
                else luck_in(ruleset, seeds, chunk.actions, chunk.lengths, network)
            )
            by_seat.append((chunk.outcomes.shares - luck / 2)[:, seat])
        wins = np.column_stack(by_seat).ravel()
        intervals = np.array([mean_of(run, 0, 1).interval for run in wins.reshape(600, -1)])
        covered = ((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])).mean()
        missed = np.mean([_ever_misses(2 * wins - 1, rng) for _ in range(1000)])
        mean = with_span(wins.mean(), mean_of(wins, 0, 1).interval, 4)
        rows.append([label, mean, f"{truth:.4f}", f"{100 * covered:.1f}", f"{100 * missed:.1f}"])
    columns = ["values", "greedy among random", "exactly", "intervals that cover, %"]
    return Table("", [*columns, "sequential tests that ever miss, %"], rows)


def _ever_misses(differences: np.ndarray, rng: np.random.Generator) -> bool:
    """A verdict can be wrong only if the sequence has missed the mean at some look."""
    sequence, truth = ConfidenceSequence(), differences.mean()
    for seeds in Schedule(np.zeros((2, 2)), 20_000, growing=True).chunks:
        sequence.add(rng.choice(differences, len(seeds)))
        low, high = sequence.interval()
        if sequence.count >= 20 and not low <= truth <= high:
            return True
    return False


def optimal() -> Table:
    names = "optimal_v0", "heuristic_v0"
    summary = arena.run(names, "farming", 20_000, SEED, 1, luck_adjusted=True, num_players=2)
    own, other = exact_win_rate(*names), exact_win_rate(*names[::-1])
    rows = [["the solver", f"{own / (own + other):.4f}", ""]]
    for label, each in {"plain": summary, "adjusted": summary["luck_adjusted"]}.items():
        duel, [pair] = each["head_to_head"][names[0]][names[1]], each["comparisons"]
        rows.append([label, with_span(duel["share"], duel["share_ci"], 4), str(pair["told_apart"])])
    return Table("", ["20,000 games", "optimal's share of the wins", "told apart"], rows)


class Flawed(agents.Bot):
    """This is `heuristic`, but it picks its dice at random, or accepts every offer."""

    reads_events, label = False, "flawed"

    def __init__(self, game: str) -> None:
        self.game = game

    def act_batch(self, views: agents.Views) -> np.ndarray:
        seed = int(self.rng.integers(2**32))
        own, any_ = (
            agents.load(b, self.game, seed).act_batch(views) for b in ("heuristic", "random")
        )
        if self.game == "farming":
            return np.where(own < MOVE_CROP, any_, own)
        return np.where(own == DECLINE, ACCEPT, own)


def flaws() -> Table:
    rows = []
    for game, players, others, games in [
        ("farming", 2, ["heuristic"], 600),
        ("farming", 4, ["heuristic"], 600),
        ("compost", 3, ["heuristic", "ppo"], 150),
    ]:
        with tempfile.TemporaryDirectory() as out:
            arena.run([Flawed(game), *others], game, games, SEED, 1, out=out, num_players=players)
            for bot in arena.analyse(out, games, 0)["bots"]:
                kinds = sorted(bot["by_kind"].items(), key=lambda pair: -pair[1]["loss"])
                losses = ", ".join(f"{kind} {each['loss']:.4f}" for kind, each in kinds[:3])
                rows.append([f"{game}, {players} players", bot["name"], losses])
    return Table("", ["game", "bot", "its largest losses a game"], rows)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (worth, honesty, optimal, flaws)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    for name in parser.parse_args().measures:
        print(measures[name]().markdown(), end="\n\n", flush=True)
