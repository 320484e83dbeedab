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
from agents.arena.games_csv import write_games
from agents.arena.outcomes import Outcomes
from agents.arena.referee import Chunk
from agents.arena.schedule import Schedule
from agents.nn import values
from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.files import read_json, replacing, write_atomically, write_json
from tabletop.folders import holding, is_unused
from tabletop.formats import VERSIONS, heading, without_heading
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole, with_field_keys

MANIFEST = "arena.json"
DEFAULT_SETTINGS: Data = {"move_time": None, "chunk_seeds": None, "growing": False}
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
        content, arrays["values"] = io.BytesIO(), values.VERSION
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
                read = [json.loads(str(text)) for text in texts]
                luck = saved.get("luck") if str(saved.get("values")) == values.VERSION else None
                rest: list[Any] = [*arrays, *read, saved.get("scores"), luck, saved.get("usage")]
                return Chunk(outcomes, *rest)
        except _DAMAGED:
            return None

    def finish(self, summary: Data, ruleset: Ruleset, schedule: Schedule) -> None:
        with replacing(self.path / "games.csv") as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            write_games(csv.writer(text), summary, ruleset, schedule, self.played)
            text.detach()
        write_atomically(self.path / "summary.md", report.page(summary).markdown())
        write_atomically(self.path / "leaderboard.png", report.plot(summary))
        write_json(self.path / "summary.json", summary)

    def summary(self) -> Data:
        if not (file := self.path / "summary.json").exists():
            raise InputError(f"the arena in {self.path} has not finished; run it again to resume")
        without_heading(summary := read_json(file), "arena")
        return summary

    def played(self, seeds: range) -> Chunk:
        if (chunk := self.load(seeds)) is None:
            problem = f"{self.path} lacks some of its games"
            raise InputError(f"{problem}; run the arena again with its bots to resume")
        return chunk

    def plan(self) -> tuple[Data, Ruleset, Schedule]:
        """Return the manifest, and the rules and the schedule that it describes."""
        manifest = self.manifest()
        try:
            rules = entry_for(manifest["game"]).game.ruleset_type
            without_heading(manifest, "arena", rules.version)
            ruleset = rules.from_written(with_field_keys(manifest["options"]))
            checked_seed(int(manifest["seed"]))
            schedule = _schedule_in(manifest)
            if schedule.seatings.max() >= len(manifest["bots"]):
                raise ValueError("a seat has no bot")
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"cannot read {self.path / MANIFEST}: {error}") from None
        return manifest, ruleset, schedule


def _schedule_in(manifest: Data) -> Schedule:
    chunking = manifest.get("chunk_seeds"), bool(manifest.get("growing"))
    return Schedule(np.array(manifest["seating_plan"]), int(manifest["seeds"]), *chunking)


def record(out: str | os.PathLike[str], game: int) -> Data:
    """Return the record of one game in an arena's folder, by its number in `games.csv`."""
    folder = ArenaFolder(out)
    manifest, _, schedule = folder.plan()
    game = checked_whole(game, 0, schedule.games - 1, "game")
    if not (found := list(records_in(folder, range(game, game + 1)))):
        raise InputError(f"game {game} is not in {folder.path} yet; run the arena again to resume")
    seating = schedule.seatings[game % len(schedule.seatings)]
    return found[0][1] | {"names": [manifest["bots"][bot] for bot in seating]}


def records_in(folder: ArenaFolder, games: range) -> Iterator[tuple[int, Data]]:
    """Yield the number and the record of each of these games that is stored."""
    manifest, _, schedule = folder.plan()
    start = heading("record", manifest["version"])
    start |= {"huerta": manifest.get("huerta", ""), "options": manifest["options"]}
    width = len(schedule.seatings)
    for seeds in schedule.chunks:
        first = seeds.start * width
        wanted = range(max(games.start, first), min(games.stop, seeds.stop * width))
        if wanted and (chunk := folder.load(seeds)):
            dealt = schedule.game_seeds(int(manifest["seed"]), seeds).tolist()
            actions = np.split(chunk.actions, np.cumsum(chunk.lengths))
            for game in wanted:
                yield (
                    game,
                    start
                    | {"seed": dealt[game - first], "actions": actions[game - first].tolist()},
                )
