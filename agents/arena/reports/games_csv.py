"""An arena's `games.csv`, with one row for each game."""

import csv
import io
from pathlib import Path

import numpy as np

from agents.arena.play.outcomes import NO_FORFEIT, Outcomes
from agents.arena.play.schedule import Schedule
from tabletop.errors import printable
from tabletop.storage.formats import VERSIONS
from tabletop.system.atomic import replacing


def write_games(
    path: Path, bots: list[str], seed: int, schedule: Schedule, outcomes: Outcomes
) -> None:
    """A field by seat, such as `rewards`, has the columns `reward_0`, `reward_1` and so on."""
    names, width = np.array([as_cell(name) for name in bots], object), len(schedule.seatings)
    if outcomes.scores is None:
        outcomes = outcomes._replace(scores=np.full(outcomes.shares.shape, None))
    with replacing(path) as file:
        writer = csv.writer(text := io.TextIOWrapper(file, "utf-8", newline=""))
        for seeds in schedule.chunks:
            games = np.arange(seeds.start * width, seeds.stop * width)
            fields = {"format_version": np.full(len(games), VERSIONS["arena"]), "game": games}
            fields["seed"] = schedule.game_seeds(seed, seeds)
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
            writer.writerows([] if seeds.start else [columns])
            writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
        text.detach()


def as_cell(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
