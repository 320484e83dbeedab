"""The `games.csv` of an arena, or of a benchmark's track, with one row for each game."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from agents.arena.play.outcomes import NO_FORFEIT, Outcomes
from agents.arena.play.schedule import Schedule
from tabletop.errors import printable
from tabletop.ruleset import Data
from tabletop.storage.formats import VERSIONS
from tabletop.system.atomic import replacing


def rows_of(
    bots: list[str], seed: int, schedule: Schedule, outcomes: Outcomes, **constants: object
) -> Iterator[Data]:
    """A field by seat, such as `rewards`, has the columns `reward_0`, `reward_1` and so on."""
    names, width = np.array([as_cell(name) for name in bots], object), len(schedule.seatings)
    if outcomes.scores is None:
        outcomes = outcomes._replace(scores=np.full(outcomes.shares.shape, None))
    leading = {"format_version": VERSIONS["arena"]} | constants
    for seeds in schedule.chunks:
        games = np.arange(seeds.start * width, seeds.stop * width)
        fields = {key: np.full(len(games), each) for key, each in leading.items()}
        fields |= {"game": games, "seed": schedule.game_seeds(seed, seeds)}
        fields["bots"] = names[schedule.seatings[games % width]]
        fields |= {k: each[games] for k, each in outcomes._asdict().items() if each is not None}
        if "members" in fields:
            fields["members"] = np.vectorize(as_cell, [object])(fields["members"])
        offenders = fields["forfeited_by"].astype(object)
        fields["forfeited_by"] = np.where(offenders == NO_FORFEIT, "", offenders)
        columns = {}
        for key, each in fields.items():
            if each.ndim == 1:
                columns[key] = each
            else:
                columns |= {f"{key.removesuffix('s')}_{n}": c for n, c in enumerate(each.T)}
        for row in zip(*(column.tolist() for column in columns.values()), strict=True):
            yield dict(zip(columns, row, strict=True))


def write_games(path: Path, parts: Sequence[Iterator[Data]]) -> None:
    """Join the rows of some tables. A smaller table leaves the cells of its absent seats empty."""
    firsts = [next(rows) for rows in parts]
    columns = dict.fromkeys(itertools.chain(*sorted(firsts, key=len, reverse=True)))
    with replacing(path) as file:
        writer = csv.DictWriter(text := io.TextIOWrapper(file, "utf-8", newline=""), columns)
        writer.writeheader()
        for first, rows in zip(firsts, parts, strict=True):
            writer.writerows(itertools.chain([first], rows))
        text.detach()


def as_cell(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
