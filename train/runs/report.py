"""A run's report: how its agent fared over time, and how it plays."""

import itertools

import numpy as np
from matplotlib.figure import Figure

from agents.arena.reports.plots import as_png, short_label
from agents.arena.reports.tables import (
    Page,
    behaviour_table,
    caveat_lines,
    evaluation_table,
)
from tabletop.ruleset import Data
from tabletop.system.atomic import write_atomically
from train.runs.folder import RunFolder

BEHAVIOUR_GAMES = 200


def headline(evaluation: Data) -> str:
    """Name the figure by which an agent is judged."""
    return "mean_reward" if "medals" in evaluation else "win_rate"


def write_report(folder: RunFolder, results: Data) -> None:
    facts = (
        f"{results['method']}. {results['steps']:,} steps in {results['seconds']:,.0f} seconds. "
        f"The agent is that of step {results['agent_steps']:,}."
    )
    if "card_sets_met" in results:
        facts += f" It met {results['card_sets_met']:,} card sets."
    _, reference = results["behaviour"]
    is_team = "medals" in results["evaluations"][0]
    columns = (
        f"the agent, among {'its own copies' if is_team else reference}",
        f"{reference}, among its own copies",
    )
    behaviour = behaviour_table(dict(zip(columns, results["behaviour"].values(), strict=True)))
    behaviour = behaviour._replace(title=f"{behaviour.title}. Each column has games of its own")
    tables = evaluation_table(results["evaluations"]), behaviour
    caption = "Strength over time, on validation seeds. Bands are 95% intervals."
    page = Page(
        folder.path.absolute().name,
        facts,
        [table for table in tables if table.rows],
        caveat_lines(results),
        pictures={folder.plot.name: caption},
    )
    write_atomically(folder.plot, _plot(results["validations"], results["evaluations"][0]))
    write_atomically(folder.report, page.markdown())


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
