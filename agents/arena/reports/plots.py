"""Results as PNG pictures. Matplotlib is imported only when one is drawn."""

import io
import warnings
from typing import Any

import numpy as np

from tabletop.errors import printable
from tabletop.jit import Array
from tabletop.ruleset import Data

MARKED = 0.04
"""The plot marks a step that moves a seat's chance by this much."""


def intervals(
    title: str, names: list[str], panels: dict[str, list[Any]], line: float | None = None
) -> bytes:
    """Each panel has a value and an interval for each name, and may have a dotted `line`."""
    from matplotlib.figure import Figure

    size = max(2.5 + 1.6 * len(panels), 8), 1.4 + 0.36 * len(names)
    figure = Figure(figsize=size, dpi=130, layout="constrained")
    [row] = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for axes, (label, entries) in zip(row, panels.items(), strict=True):
        if line is not None:
            axes.axvline(line, color="grey", linestyle=":")
        for place, (value, interval) in enumerate(entries):
            axes.plot(interval, [place] * 2, "|-", color="#2e7d32", markersize=8)
            axes.plot(value, place, "o", color="#1b5e20", markersize=4)
        axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)
    row[0].set_yticks(range(len(names)), [*map(short_label, names)], parse_math=False)
    figure.suptitle(title, fontsize=9, wrap=True)
    return as_png(figure)


def heat_map(title: str, names: list[str], cells: list[list[Any]], middle: float | None) -> bytes:
    """Each cell has a value and its interval, or is None. `middle` gets the neutral colour."""
    from matplotlib.colors import CenteredNorm
    from matplotlib.figure import Figure

    values = np.array([[cell[0] if cell else np.nan for cell in row] for row in cells])
    side, labels = 3.5 + 0.7 * len(names), [*map(short_label, names)]
    figure = Figure(figsize=(side + 1, side), dpi=130, layout="constrained")
    axes = figure.subplots()
    norm = CenteredNorm(float(np.nanmean(values)) if middle is None else middle)
    figure.colorbar(axes.imshow(values, "BrBG", norm=norm, alpha=0.7), shrink=0.7)
    for row, column in zip(*np.nonzero(~np.isnan(values)), strict=True):
        value, ends = cells[row][column]
        words = f"{value:.3f}\n±{np.abs(np.subtract(ends, value)).max():.3f}"
        axes.text(column, row, words, ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(names)), labels, rotation=40, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), labels, parse_math=False)
    figure.suptitle(title, fontsize=9, wrap=True)
    return as_png(figure)


def timeline(result: Data) -> bytes:
    """Return a record's analysis as a PNG."""
    from matplotlib.figure import Figure

    steps, team = result["timeline"], result["unit"] == "reward"
    chances = np.array([step["chances"][:1] if team else step["chances"] for step in steps])
    lucky = np.array([step["cause"] == "luck" for step in steps])
    figure = Figure(figsize=(9, 4.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for seat, own in enumerate(chances.T):
        (line,) = axes.plot(own, linewidth=1.3, label="the team" if team else f"seat {seat}")
        big = abs(np.diff(own, prepend=own[0])) >= MARKED
        _mark(axes, own, big & lucky, "o", line.get_color())
        _mark(axes, own, big & ~lucky, "s", line.get_color())
    mistakes = {(m["move"] + 1, m["seat"]) for bot in result["bots"] for m in bot["worst_moves"]}
    for at, step in enumerate(steps):
        if step["cause"] == "choice" and (step["move"], step["seat"]) in mistakes:
            axes.plot(at, chances[at, 0 if team else step["seat"]], "kx", markersize=7)
    for marker, label in (("o", "luck"), ("s", "a choice"), ("x", "a costly move")):
        axes.plot([], [], marker, color="black", fillstyle="none", label=label)
    axes.set(xlabel="dice, draws and decisions", ylabel=f"estimated {result['unit']}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    return as_png(figure)


def _mark(axes: Any, chances: Array, chosen: Array, marker: str, colour: Any) -> None:
    at = np.flatnonzero(chosen)
    axes.plot(at, chances[at], marker, color=colour, markersize=5, fillstyle="none")


def short_label(name: str) -> str:
    """Return a bot's name as a plot can show it."""
    name = printable(name)
    return name if len(name) <= 40 else f"...{name[-37:]}"


def as_png(figure: Any) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format="png")
    return picture.getvalue()
