"""An arena's folder: each chunk is saved as it ends, so that an interrupted arena can resume."""

import contextlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from agents.arena.play.chunks import Chunk
from agents.arena.play.outcomes import Outcomes
from agents.arena.play.schedule import Schedule
from agents.bots.language_model import without_delivery
from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole, with_field_keys
from tabletop.storage.folders import ResultsFolder
from tabletop.storage.formats import VERSIONS, heading, without_heading
from tabletop.storage.json_files import reading_json, write_json
from tabletop.system.atomic import write_atomically

MANIFEST = "arena.json"
DEFAULT_SETTINGS: Data = {
    "move_time": None,
    "chunk_seeds": None,
    "growing": False,
    "earlier_chunks": [],
    "own_deals": False,
    "draw_seeds": None,
}
"""A manifest that lacks one of an arena's settings was played with this value of it."""
_NOT_COMPARED = "huerta", "format_version", "bot_files", "bot_labels", "users_bots"
_LENGTH = "games", "seeds", "chunk_seeds", "earlier_chunks"
"""The settings that change when an arena is made longer."""
_AS_JSON = "failures", "files"
_DAMAGED = (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


class ArenaFolder(ResultsFolder):
    kind, manifest_name = "arena", MANIFEST

    @contextlib.contextmanager
    def claimed(self, manifest: Data) -> Iterator[None]:
        """Hold an empty folder, or one that has this very arena, against other processes."""
        with self.held(manifest):
            if not any(self.path.glob("chunks/*.npz")):
                write_json(self.manifest_file, manifest)
            (self.path / "chunks").mkdir(exist_ok=True)
            yield

    def continued(self, schedule: Schedule) -> Schedule:
        """Start a schedule with the chunks of the folder's arena, if that is no longer."""
        with contextlib.suppress(InputError):
            stored = self.plan()[2]
            if stored.seeds == schedule.seeds:
                return replace(schedule, earlier_chunks=stored.earlier_chunks)
            if stored.seeds < schedule.seeds:
                return replace(schedule, earlier_chunks=tuple(each.stop for each in stored.chunks))
        return schedule

    def drawn_as_stored(self, schedule: Schedule) -> Schedule:
        with contextlib.suppress(InputError):
            return replace(schedule, draw_seeds=self.plan()[2].draw_seeds)
        return schedule

    def chunked_as_stored(self, schedule: Schedule) -> Schedule:
        with contextlib.suppress(InputError):
            if (stored := self.plan()[2]).seeds == schedule.seeds:
                return replace(schedule, chunk_seeds=stored.chunk_seeds)
        return schedule

    def lengthen(self, manifest: Data) -> None:
        """Call this once the stored games are known to be of today's bots."""
        if (stored := self.manifest())["seeds"] != manifest["seeds"]:
            write_json(self.manifest_file, stored | {key: manifest[key] for key in _LENGTH})

    def difference(self, manifest: Data) -> str | None:
        stored, wanted = self.manifest(), json.loads(json.dumps(manifest))
        if stored.get("version") == wanted["version"]:
            stored = self._as_today(stored)
        for each in (stored, wanted):
            each["bots"] = [without_delivery(str(bot)) for bot in each.get("bots", [])]
        # The games of a user's bot whose code has changed are judged once they are loaded.
        for number in np.flatnonzero(wanted.get("users_bots", [])):
            for each in (stored, wanted):
                each.get("bot_fingerprints", [])[number : number + 1] = [None]
        is_longer = wanted.get("earlier_chunks", [])[-1:] == [stored.get("seeds")]
        free = _NOT_COMPARED + (_LENGTH if is_longer else ())
        return next((k for k in wanted if k not in free and stored.get(k) != wanted[k]), None)

    def _as_today(self, stored: Data) -> Data:
        """Return a stored manifest as today's Huerta would write it, new defaults included."""
        try:
            rules = entry_for(stored.get("game")).game.ruleset_type
            ruleset = rules.from_written(with_field_keys(stored.get("options")))
        except InputError as error:
            raise InputError(f"cannot read {self.manifest_file}: {error}") from None
        rules_today = {
            "options": ruleset.written_options(),
            "components_hash": ruleset.components_hash(),
        }
        return DEFAULT_SETTINGS | stored | rules_today

    def manifest(self) -> Data:
        file = self.manifest_file
        if (self.path / "bench.json").exists():
            example = next(self.path.glob("games/*/*"), self.path / "games/BOT/TRACK")
            raise InputError(
                f"{self.path} holds a benchmark; name one of its arenas, such as {example}"
            )
        try:
            manifest = json.loads(file.read_bytes())
            without_heading(manifest, "arena")
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
        return manifest

    def labels(self) -> list[str]:
        """Return the names of the bots and cards of the folder's arena, if it holds one."""
        with contextlib.suppress(InputError, KeyError, TypeError, AttributeError):
            manifest = self.manifest()
            cards = (manifest["options"].get("components") or {}).get("origin")
            return [*map(str, [*manifest["bots"], *manifest.get("bot_labels", []), cards])]
        return []

    def file(self, seeds: range) -> Path:
        return self.path / "chunks" / f"{seeds.start:09}-{seeds.stop:09}.npz"

    def save(self, seeds: range, chunk: Chunk) -> None:
        fields: Data = (
            vars(chunk) | chunk.outcomes._asdict() | {"format_version": VERSIONS["arena"]}
        )
        fields |= {key: json.dumps(fields[key]) for key in _AS_JSON} | {"outcomes": None}
        content = io.BytesIO()
        fields = {key: each for key, each in fields.items() if each is not None}
        np.savez_compressed(content, **fields)
        write_atomically(self.file(seeds), content.getvalue())

    def load(self, seeds: range) -> Chunk | None:
        """Return None if the chunk is missing or damaged. An absent field gets its default."""
        try:
            with self.file(seeds).open("rb") as file, np.load(file, allow_pickle=False) as saved:
                fields = {key: each if each.ndim else each.item() for key, each in saved.items()}
            fields |= {key: json.loads(fields[key]) for key in _AS_JSON if key in fields}
            outcomes = Outcomes(**{key: fields[key] for key in Outcomes._fields if key in fields})
            return Chunk(
                outcomes, **{k: v for k, v in fields.items() if k in Chunk.__annotations__}
            )
        except _DAMAGED:
            return None

    @property
    def is_finished(self) -> bool:
        return (self.path / "summary.json").exists()

    def summary(self) -> Data:
        """Return the stored summary, with the fields that are read again checked."""
        if not self.is_finished:
            raise InputError(f"the arena in {self.path} has not finished; run it again to resume")
        manifest, _, schedule = self.plan()
        with reading_json(self.path / "summary.json") as summary:
            without_heading(summary, "arena")
            seeds = checked_whole(summary["seeds"], 1, schedule.seeds, "seeds")
            strangers = {
                bot for each in summary.get("methods", []) for bot in each["bots"] if each["name"]
            }
            if strangers - set(manifest["bots"]) or summary["games"] != seeds * len(
                schedule.seatings
            ):
                raise ValueError(f"it does not fit {MANIFEST}")
        return summary | {"seeds": seeds}

    def first_games(self, most: int | None) -> range:
        """Return the first `most` games, rounded up to whole deals, or else all of them."""
        schedule = self.plan()[2]
        width = len(schedule.seatings)
        count = self.summary()["games"] if self.is_finished else schedule.games
        return range(count if most is None else min(-(-most // width) * width, count))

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
            raise InputError(f"cannot read {self.manifest_file}: {error}") from None
        return manifest, ruleset, schedule


def _schedule_in(manifest: Data) -> Schedule:
    chunking = manifest.get("chunk_seeds"), bool(manifest.get("growing"))
    earlier = tuple(map(int, manifest.get("earlier_chunks", ())))
    games = np.array(manifest["seating_plan"]), int(manifest["seeds"])
    draws = bool(manifest.get("own_deals")), manifest.get("draw_seeds")
    return Schedule(*games, *chunking, earlier, *draws)


def record(out: str | os.PathLike[str], game: int) -> Data:
    """Return the record of one game in an arena's folder, by its number in `games.csv`."""
    folder = ArenaFolder(out)
    game = checked_whole(game, 0, folder.plan()[2].games - 1, "game")
    if not (found := list(records_in(folder, range(game, game + 1)))):
        raise InputError(f"game {game} is not in {folder.path} yet; run the arena again to resume")
    return found[0][1]


def records_in(folder: ArenaFolder, games: range) -> Iterator[tuple[int, Data]]:
    """Yield the number and the record of each of these games that is stored."""
    manifest, _, schedule = folder.plan()
    start = heading("record", manifest["version"])
    start |= {"huerta": manifest.get("huerta", ""), "options": manifest["options"]}
    width = len(schedule.seatings)
    for seeds in schedule.chunks:
        first = seeds.start * width
        wanted = range(max(games.start, first), min(games.stop, seeds.stop * width))
        if wanted and folder.file(seeds).exists():
            if (chunk := folder.load(seeds)) is None:
                raise InputError(f"{folder.file(seeds)} is damaged; run the arena again to mend it")
            dealt = schedule.game_seeds(int(manifest["seed"]), seeds).tolist()
            actions = np.split(chunk.actions, np.cumsum(chunk.lengths))
            members = chunk.outcomes.members
            for game in wanted:
                names = [manifest["bots"][bot] for bot in schedule.seatings[game % width]]
                at = game - first
                if members is not None:
                    names = [
                        f"{n}:{m}" if m else n for n, m in zip(names, members[at], strict=True)
                    ]
                own = {"seed": dealt[at], "actions": actions[at].tolist(), "names": names}
                yield game, start | own
