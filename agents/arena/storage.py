"""An arena's folder: each chunk is saved as it ends, so that an interrupted arena can resume."""

import contextlib
import csv
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from agents.arena import report
from agents.arena.outcomes import NO_FORFEIT, Outcomes
from agents.arena.referee import Chunk
from agents.arena.schedule import Schedule
from agents.registry import entry_for
from tabletop.errors import InputError, printable
from tabletop.files import replacing, write_atomically, write_json
from tabletop.folders import holding, is_unused
from tabletop.formats import VERSIONS, heading, without_heading
from tabletop.rng import held_out_seeds
from tabletop.ruleset import Data
from tabletop.schema import checked_whole, with_field_keys

MANIFEST = "arena.json"
DEFAULT_SETTINGS: Data = {"move_time": None, "chunk_seeds": None}
"""A manifest that lacks one of an arena's settings was played with this value of it."""
_NOT_COMPARED = "huerta", "format_version", "bot_files"
_DAMAGED = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)


class ArenaFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()

    @contextlib.contextmanager
    def claimed(self, manifest: Data) -> Iterator[None]:
        """Hold an empty folder, or one that has this very arena, against other processes."""
        with holding(self.path, lambda: self._check(manifest)):
            if not any(self.path.glob("chunks/*.npz")):
                write_json(self.path / MANIFEST, manifest)
            (self.path / "chunks").mkdir(exist_ok=True)
            yield

    def _check(self, manifest: Data) -> None:
        if not (self.path / MANIFEST).exists():
            if not is_unused(self.path):
                problem = f"{self.path} is not empty, and holds no arena"
                raise InputError(f"{problem}; choose another folder")
            return
        stored, wanted = self.manifest(), json.loads(json.dumps(manifest))
        if stored.get("version") == wanted["version"]:
            stored = self._as_today(stored)
        for key in wanted:
            if key not in _NOT_COMPARED and stored.get(key) != wanted[key]:
                problem = f"{self.path} holds another arena, which differs in its {key}"
                raise InputError(f"{problem}; choose another folder")

    def _as_today(self, stored: Data) -> Data:
        """Return a stored manifest as today's Huerta would write it, new defaults included."""
        try:
            rules = entry_for(stored.get("game")).game.ruleset_type
            ruleset = rules.from_written(with_field_keys(stored.get("options")))
        except InputError as error:
            raise InputError(f"cannot read {self.path / MANIFEST}: {error}") from None
        rules_today = {
            "options": ruleset.written_options(),
            "components_hash": ruleset.components_hash(),
        }
        return DEFAULT_SETTINGS | stored | rules_today

    def manifest(self) -> Data:
        file = self.path / MANIFEST
        try:
            manifest = json.loads(file.read_bytes())
            without_heading(manifest, "arena")
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
        return manifest

    def bots(self) -> list[str]:
        """Return the names of the bots of the arena that the folder holds, if it holds one."""
        with contextlib.suppress(InputError, KeyError, TypeError):
            return list(self.manifest()["bots"])
        return []

    def _file(self, seeds: range) -> Path:
        return self.path / "chunks" / f"{seeds.start:09}-{seeds.stop:09}.npz"

    def save(self, seeds: range, chunk: Chunk) -> None:
        arrays: Data = {
            key: value for key, value in vars(chunk).items() if isinstance(value, np.ndarray)
        }
        arrays |= chunk.outcomes._asdict() | {"format_version": VERSIONS["arena"]}
        content = io.BytesIO()
        arrays |= {"failures": json.dumps(chunk.failures), "files": json.dumps(chunk.files)}
        np.savez_compressed(content, **arrays)
        write_atomically(self._file(seeds), content.getvalue())

    def load(self, seeds: range) -> Chunk | None:
        """Return None if the chunk is missing or damaged, and so has to be played."""
        try:
            with self._file(seeds).open("rb") as file, np.load(file, allow_pickle=False) as saved:
                outcomes = Outcomes(*(saved[key] for key in Outcomes._fields))
                arrays = [saved[key] for key in ("actions", "lengths", "seconds", "moves")]
                texts = saved["failures"], saved.get("files", "{}")
                return Chunk(outcomes, *arrays, *(json.loads(str(text)) for text in texts))
        except _DAMAGED:
            return None

    def finish(self, summary: Data, schedule: Schedule, outcomes: Outcomes) -> None:
        with replacing(self.path / "games.csv") as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            _write_games(csv.writer(text), summary, schedule, outcomes)
            text.detach()
        write_atomically(self.path / "summary.md", report.markdown(summary))
        write_atomically(self.path / "leaderboard.png", report.plot(summary))
        write_json(self.path / "summary.json", summary)


def _write_games(writer: Any, summary: Data, schedule: Schedule, outcomes: Outcomes) -> None:
    width, seats = schedule.seatings.shape
    by_seat = [f"{what}_{seat}" for what in ("bot", "reward", "share") for seat in range(seats)]
    writer.writerow(
        ["format_version", "game", "seed", *by_seat, "turns", "truncated", "forfeited_by"]
    )
    names = np.array([_as_cell(name) for name in summary["bots"]], object)
    for seeds in schedule.chunks:
        games = np.arange(seeds.start * width, seeds.stop * width)
        game_seeds = held_out_seeds(summary["seed"], seeds.start, seeds.stop).repeat(width)
        offenders = outcomes.forfeited_by[games].astype(object)
        offenders[offenders == NO_FORFEIT] = None
        columns = [np.full(len(games), VERSIONS["arena"]), games, game_seeds]
        columns += [*names[schedule.seatings[games % width]].T]
        columns += [*outcomes.rewards[games].T, *outcomes.shares[games].T]
        columns += [outcomes.turns[games], outcomes.truncated[games], offenders]
        writer.writerows(zip(*(column.tolist() for column in columns), strict=True))


def _as_cell(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def record(out: str | os.PathLike[str], game: int) -> Data:
    """Return the record of one game in an arena's folder, by its number in `games.csv`."""
    folder = ArenaFolder(out)
    manifest = folder.manifest()
    try:
        schedule = Schedule(
            np.array(manifest["seating_plan"]), int(manifest["seeds"]), manifest.get("chunk_seeds")
        )
        start = heading("record", manifest["version"])
        start |= {key: manifest[key] for key in ("huerta", "options")}
        seed = int(manifest["seed"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{folder.path / MANIFEST} is damaged: {error!r}") from None
    game = checked_whole(game, 0, schedule.games - 1, "game")
    number = game // len(schedule.seatings)
    seeds = next(seeds for seeds in schedule.chunks if number in seeds)
    if (chunk := folder.load(seeds)) is None:
        raise InputError(f"game {game} is not in {folder.path} yet; run the arena again to resume")
    row = game - seeds.start * len(schedule.seatings)
    actions = chunk.actions[chunk.lengths[:row].sum() :][: chunk.lengths[row]]
    return start | {
        "seed": int(held_out_seeds(seed, number, number + 1)[0]),
        "actions": actions.tolist(),
    }
