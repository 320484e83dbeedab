"""A run's report: how its agent fared over time, and how it plays."""

import itertools
import os

import numpy as np
from matplotlib.figure import Figure

from agents.arena.behaviour import Behaviour, behaviour_table
from agents.arena.report import as_png, short_label
from agents.arena.tables import escaped, evaluation_table
from agents.bots.base import Bot
from agents.bots.guard import calling
from agents.bots.moves import checked_in
from agents.loading import load
from agents.registry import entry_for
from tabletop.files import write_atomically
from tabletop.rng import derive_seed, held_out_seeds
from tabletop.ruleset import Data, Ruleset
from train.run_folder import RunFolder

BEHAVIOUR_GAMES = 200


def headline(evaluation: Data) -> str:
    """Name the figure by which an agent is judged."""
    return "mean_reward" if "medals" in evaluation else "win_rate"


def behaviour_statistics(ruleset: Ruleset, bot: Bot, games: int, seed: int) -> dict[str, float]:
    """Count how a bot plays among the strongest yardstick or, in a team, among its own copies."""
    entry = entry_for(ruleset.name)
    if entry.behaviour_statistics is None:
        return {}
    others = load(entry.yardsticks[-1], ruleset.name, derive_seed(seed, "habits"))
    players, tally = ruleset.num_players, Behaviour(ruleset)
    for number, game_seed in enumerate(held_out_seeds(seed, 0, games).tolist()):
        game = ruleset.game_type.under(ruleset, game_seed)
        seats = range(players) if ruleset.cooperative else [number % players]
        for seat in range(players):
            with calling(player := bot if seat in seats else others):
                player.reset(seat)
        while not game.done:
            view = game.view()
            with calling(player := bot if view.seat in seats else others):
                actions = checked_in(game, player.act(view))
            for step, action in enumerate(actions):
                view = game.view() if step else view
                tally.count(view, action, seats)
                game.step(action)
    return tally.means(games)


def write_report(folder: RunFolder, results: Data) -> None:
    behaviour = behaviour_table(results["habits"])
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
    ]
    if behaviour.rows:
        parts += ["## How it plays", behaviour.markdown()]
    write_atomically(folder.plot, _plot(results["validations"], results["evaluations"][0]))
    write_atomically(folder.report, "\n\n".join(parts) + "\n")


def _plot(validations: list[Data], example: Data) -> bytes:
    figure = Figure(figsize=(7.5, 4.2), dpi=130, layout="constrained")
    axes, lines = figure.subplots(), {}
    for name, marker in zip(validations[-1]["against"], itertools.cycle("os^Dv<>")):
        points = [[v["steps"], *v["against"][name]] for v in validations if name in v["against"]]
        steps, value, low, high = np.array(points).T
        (line,) = axes.plot(steps, value, marker=marker, markersize=4)
        lines[line] = short_label(name)
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    if "fair_share" in example:
        lines[axes.axhline(example["fair_share"], color="grey", linestyle=":")] = "fair share"
    axes.set(xlabel="learner steps", ylabel=headline(example).replace("_", " "))
    title = "against" if "fair_share" in example else "with"
    for text in axes.legend(list(lines), list(lines.values()), title=title).get_texts():
        text.set_parse_math(False)
    axes.grid(alpha=0.3)
    return as_png(figure)
