"""Draws strength against time at three-player compost.

    python benchmarks/learning.py NAME=RUN NAME=RUN --plot training.png

A run's points are its own validations, and its clock includes them.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from train.runs.folder import RunFolder

BOTS = "greedy", "heuristic"
Curve = list[tuple[float, dict[str, list[float]]]]
"""Each point has its seconds, and for each bot a win rate with the two ends of its interval."""


def of_run(folder: RunFolder) -> Curve:
    rows = map(json.loads, folder.metrics.read_text().splitlines())
    seconds = {row["steps"]: row["seconds"] for row in rows}
    validations = json.loads(folder.results.read_text())["validations"]
    return [(seconds[each["steps"]], each["against"]) for each in validations]


def plot(curves: dict[str, Curve], file: str) -> None:
    figure = Figure(figsize=(8.5, 3.6), dpi=110, layout="constrained")
    for axes, bot in zip(figure.subplots(1, 2, sharey=True), BOTS, strict=True):
        for (name, curve), marker in zip(curves.items(), "os^Dv<>", strict=False):
            minutes = [seconds / 60 for seconds, _ in curve]
            rates, lows, highs = zip(*(against[bot] for _, against in curve), strict=True)
            (line,) = axes.plot(minutes, rates, marker=marker, markersize=4, label=name)
            axes.fill_between(minutes, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
        axes.axhline(1 / 3, color="grey", linestyle=":", label="fair share")
        axes.set(xlabel="minutes of training", title=f"win rate among {bot}", ylim=(0, 0.55))
        axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="NAME=RUN")
    parser.add_argument("--plot", default="training.png")
    flags = parser.parse_args()
    named = (each.split("=", 1) for each in flags.runs)
    curves = {name: of_run(RunFolder(Path(run))) for name, run in named}
    plot(curves, flags.plot)


if __name__ == "__main__":
    main()
