"""Draws how some default runs at three-player compost pass `heuristic`.

    python benchmarks/learning.py RUN RUN ... --plot docs/pictures/training.png

Each point is the win rate in a run's own training games, over a few rounds.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from train.runs.folder import RunFolder

PLAYERS, ROUNDS = 3, 3


def curve(run: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the millions of steps, and the win rate in the rounds that led up to each."""
    rows = [*map(json.loads, RunFolder(run).metrics.read_text().splitlines())]
    games = np.array([row.get("rollout/games", 0) for row in rows])
    rewards = np.array([row.get("rollout/mean_reward", 0) for row in rows])
    wins = games * (rewards * (PLAYERS - 1) + 1) / PLAYERS
    won, played = (np.convolve(each, np.ones(ROUNDS))[: len(rows)] for each in (wins, games))
    return np.array([row["steps"] for row in rows]) / 1e6, won / played


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--plot", default="training.png")
    flags = parser.parse_args()
    figure = Figure(figsize=(6.5, 3.2), dpi=120, layout="constrained")
    axes = figure.subplots()
    for run in flags.runs:
        (line,) = axes.plot(*curve(run), color="tab:green", alpha=0.7, linewidth=1.2)
    line.set_label(f"the default run, {len(flags.runs)} seeds")
    axes.axhline(1 / PLAYERS, color="grey", linestyle="--", label="as good as heuristic")
    axes.set(xlabel="millions of decisions", ylabel="games won against two heuristics")
    axes.set(xlim=(0, None), ylim=(0, 0.5))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(flags.plot)


if __name__ == "__main__":
    main()
