"""A run's report: how its agent fared over time, and how it plays."""

import io
import os
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from agents.arena.tables import Table, escaped, evaluation_table
from agents.bot import Bot
from agents.games import entry_for
from agents.loading import load
from tabletop.files import write_atomically
from tabletop.rng import derive_seed, held_out_seeds
from tabletop.ruleset import Data, Ruleset
from train.run_folder import RunFolder

HABIT_GAMES = 200


def headline(evaluation: Data) -> str:
    """The figure by which an agent is judged."""
    return "mean_reward" if "medals" in evaluation else "win_rate"


def habits(ruleset: Ruleset, bot: Bot, games: int, seed: int) -> dict[str, float]:
    """How a bot plays among heuristics or, in a team, among its own copies."""
    others = load("heuristic", ruleset.name, derive_seed(seed, "habits"))
    players, seen = ruleset.num_players, defaultdict(list)
    for number, game_seed in enumerate(held_out_seeds(seed, 0, games).tolist()):
        game = ruleset.game_type.under(ruleset, game_seed)
        seats = range(players) if ruleset.cooperative else [number % players]
        while not game.done:
            view = game.view()
            action = (bot if view.seat in seats else others).act(view)
            for name, value in entry_for(ruleset.name).habits(view, action, seats):
                seen[name].append(value)
            game.step(action)
    return {
        name: sum(values) / games if name.endswith(" a game") else float(np.mean(values))
        for name, values in sorted(seen.items())
    }


def write_report(folder: RunFolder, results: Data) -> None:
    by_bot = results["habits"]
    rows = [
        [name, *(f"{each[name]:.2f}" if name in each else "-" for each in by_bot.values())]
        for name in sorted(set().union(*by_bot.values()))
    ]
    final = evaluation_table(results["evaluations"])
    parts = [
        f"# {escaped(os.fspath(folder.path.absolute().name))}",
        f"{results['steps']:,} steps in {results['seconds']:,.0f} seconds. The agent is that of "
        f"step {results['agent_steps']:,}. `config.yaml` has the settings.",
        "## Results",
        escaped(final.title),
        final.markdown(),
        "## Over time",
        "On validation seeds, which the results above do not use. Bands are 95% intervals.",
        f"![Strength against each bot over time]({folder.plot.name})",
        "## How it plays",
        Table("", ["", *by_bot], rows).markdown(),
    ]
    write_atomically(folder.plot, _plot(results["validations"], results["evaluations"][0]))
    write_atomically(folder.report, "\n\n".join(parts) + "\n")


def _plot(validations: list[Data], example: Data) -> bytes:
    figure = Figure(figsize=(7.5, 4.2), dpi=130, layout="constrained")
    axes, steps = figure.subplots(), [each["steps"] for each in validations]
    for name, marker in zip(validations[0]["against"], "os^D", strict=False):
        value, low, high = np.array([each["against"][name] for each in validations]).T
        (line,) = axes.plot(steps, value, marker=marker, markersize=4, label=name)
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    if "fair_share" in example:
        axes.axhline(example["fair_share"], color="grey", linestyle=":", label="fair share")
    axes.set(xlabel="learner steps", ylabel=headline(example).replace("_", " "))
    axes.legend(title="against" if "fair_share" in example else "with")
    axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
