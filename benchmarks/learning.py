"""Draws the strength of some runs at three-player compost against their steps.

    python benchmarks/learning.py LABEL=FOLDER ... --plot docs/pictures/training.png

Each folder holds the seeds of one method. A point is their mean win rate among `heuristic` in the
runs' own validation games, and a band is the range of the seeds.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

FAIR_SHARE = 1 / 3


def curves(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the millions of steps, and each seed's win rates."""
    runs = [json.loads(file.read_text())["validations"] for file in folder.glob("*/results.json")]
    steps = np.array([each["steps"] for each in runs[0]]) / 1e6
    return steps, np.array([[each["score"] for each in run] for run in runs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", metavar="LABEL=FOLDER")
    parser.add_argument("--plot", default="training.png")
    flags = parser.parse_args()
    figure = Figure(figsize=(6.5, 3.2), dpi=120, layout="constrained")
    axes = figure.subplots()
    for method in flags.methods:
        label, _, folder = method.rpartition("=")
        steps, wins = curves(Path(folder))
        (line,) = axes.plot(steps, wins.mean(0), label=f"{label}, {len(wins)} seeds")
        axes.fill_between(steps, wins.min(0), wins.max(0), color=line.get_color(), alpha=0.15)
    axes.axhline(FAIR_SHARE, color="grey", linestyle="--", label="as good as heuristic")
    axes.set(xlabel="millions of decisions", ylabel="games won against two heuristics")
    axes.set(xlim=(0, None), ylim=(0, 0.5))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(flags.plot)


if __name__ == "__main__":
    main()
