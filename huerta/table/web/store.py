"""The open games on disk, so that they outlast the server. Their seeds never leave it."""

import contextlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agents.registry import recorded_game
from huerta.table.match import Match
from tabletop.errors import InputError, printable
from tabletop.game import Game
from tabletop.schema import Schema
from tabletop.storage.folders import Taken, locked
from tabletop.storage.formats import heading, without_heading
from tabletop.storage.json_files import read_json, write_json

CLOSED = "closed"


class Kept(Schema):
    bots: list[str | None]
    first_bots: list[str | None] = []  # noqa: RUF012
    record: dict[str, Any]
    opened: float | None = None


class Store:
    def __init__(self, folder: Path) -> None:
        """If another server holds the folder, this one takes `FOLDER-2`, and so on."""
        folder = folder.expanduser().resolve()
        self.problem: str | None = None
        """Why the latest change could not be saved."""
        for number in itertools.count(1):
            self.folder = folder if number == 1 else folder.with_name(f"{folder.name}-{number}")
            with self._reporting():
                self.folder.mkdir(parents=True, exist_ok=True)
                try:
                    self._lock = locked(self.folder / ".lock", "another server has it").lock
                except Taken:
                    continue
            break

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        """Play goes on without the disk, and both the terminal and the page say so."""
        before, self.problem = self.problem, None
        try:
            yield
        except OSError as error:
            self.problem = f"Games are not being kept: {error.strerror}."
            if self.problem != before:
                print(printable(f"warning: {self.folder}: {self.problem}"), file=sys.stderr)

    def games(self) -> Iterator[tuple[str, Game, Kept, float]]:
        """Yield each game's key, the game, its bots and when it was opened, from the oldest on."""
        for file in sorted(self.folder.glob("[!.]*.json"), key=lambda file: file.lstat().st_mtime):
            try:
                if not re.fullmatch(r"[0-9a-f]{16}", file.stem):
                    raise InputError("the table did not write it")
                kept = Kept.parse(without_heading(read_json(file), "table"))
                game = recorded_game(kept.record)
                if len(kept.bots) not in (0, game.ruleset.num_players) or "chance" in kept.record:
                    raise InputError("its bots do not fit its game")
            except (InputError, OSError) as error:
                print(printable(f"Leaving out {file}: {error}"), file=sys.stderr)
            else:
                yield file.stem, game, kept, kept.opened or file.lstat().st_mtime

    def save(self, key: str, match: Match) -> None:
        kept = heading("table") | {
            "bots": match.sources,
            "first_bots": match.first_sources,
            "record": match.game.record(),
            "opened": match.opened,
        }
        with self._reporting():
            self.folder.mkdir(parents=True, exist_ok=True)
            write_json(self.folder / f"{key}.json", kept)

    def close(self, key: str, match: Match) -> None:
        """A closed game stays as a plain record."""
        with self._reporting():
            (self.folder / CLOSED).mkdir(parents=True, exist_ok=True)
            write_json(
                self.folder / CLOSED / f"{match.ruleset.name}-{key}.json", match.game.record()
            )
            (self.folder / f"{key}.json").unlink(missing_ok=True)
