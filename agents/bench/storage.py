"""A benchmark's folder. Each run's games in each scenario are kept as an arena's are."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator

from agents.arena.play.fixtures import Fixture, Totals
from agents.arena.play.storage import ArenaFolder
from agents.arena.reports.games_csv import as_cell, rows_of, write_games
from agents.bench.plan import Planned
from agents.bots.language_model import without_delivery
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.storage.folders import ResultsFolder
from tabletop.storage.formats import without_heading
from tabletop.storage.json_files import read_json, write_json

COMPARED = "suite", "seed", "games_a_track", "move_time"


def _folder_name(track: str) -> str:
    return track.replace(" ", "-")


class BenchFolder(ResultsFolder):
    kind, manifest_name = "benchmark", "bench.json"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path)
        self.suite, self.labels = self._stored()
        """The suite of the folder's benchmark, if it holds one, and the bots in it."""

    def arena(self, bot: str, table: Planned) -> ArenaFolder:
        bot = next(
            (each for each in self.labels if without_delivery(each) == without_delivery(bot)), bot
        )
        digest = hashlib.sha256(bot.encode(errors="backslashreplace")).hexdigest()[:8]
        run = f"{re.sub(r'[^A-Za-z0-9_]+', '-', bot)[-40:].strip('-')}-{digest}"
        scenario = f"{_folder_name(table.track)}-{table.number}"
        return ArenaFolder(self.path / ("barred" if table.barred else "games") / run / scenario)

    def list_games(
        self,
        track: str,
        tables: list[Planned],
        fixtures: dict[str, list[Fixture]],
        totals: dict[str, list[Totals]],
    ) -> None:
        """Write a track's `games.csv`. Each run has a fixture and its totals for each table."""
        parts = []
        for run in fixtures:
            for table, fixture, total in zip(tables, fixtures[run], totals[run], strict=True):
                if table.track == track:
                    games = fixture.about["bots"], fixture.job.seed, table.schedule, total.outcomes
                    kept = self.arena(run, table).path.relative_to(self.path).as_posix()
                    where: Data = {"run": as_cell(run), "scenario": table.number}
                    parts.append(rows_of(*games, **where, barred=table.barred, folder=kept))
        if parts:
            folder = self.path / "tracks" / _folder_name(track)
            folder.mkdir(parents=True, exist_ok=True)
            write_games(folder / "games.csv", parts)

    def drew_as_planned(self, tables: list[Planned]) -> bool:
        """At some lengths, 0.2.0 drew other members than it did for the baselines."""
        for table in tables:
            planned = table.schedule.draw_seeds
            for path in self.path.glob(f"games/*/{_folder_name(table.track)}-{table.number}"):
                with contextlib.suppress(InputError):
                    stored = ArenaFolder(path).plan()[2]
                    starts = [chunk.start for chunk in stored.chunks]
                    if not stored.draw_seeds and starts != [*range(0, stored.seeds, planned or 1)]:
                        return False
        return True

    def _stored(self) -> tuple[str | None, list[str]]:
        with contextlib.suppress(InputError, OSError, LookupError, TypeError):
            arenas = (next(run.iterdir(), run) for run in self.path.glob("games/*/"))
            labels = [label for each in arenas for label in ArenaFolder(each).labels()]
            return read_json(self.manifest_file)["suite"], labels
        return None, []

    @contextlib.contextmanager
    def claimed(self, manifest: Data, fixtures: list[Fixture]) -> Iterator[None]:
        """Hold an empty folder, or one with the same games, against other processes."""
        with self.held(manifest):
            write_json(self.manifest_file, manifest)
            for fixture in fixtures:
                assert fixture.folder is not None
                with fixture.folder.claimed(fixture.manifest):
                    pass  # the lock on the whole folder covers it from here on
            yield

    def difference(self, manifest: Data) -> str | None:
        stored = without_heading(read_json(self.manifest_file), "bench")
        return next((key for key in COMPARED if stored.get(key) != manifest[key]), None)
