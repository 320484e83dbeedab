"""Plays a suite: every run of every method, and the two anchors, on the same games."""

import contextlib
import dataclasses
import os
import time
from typing import NamedTuple

import numpy as np

from agents.arena.analysis.luck import meter_for
from agents.arena.play.entrants import (
    Method,
    Methods,
    caveats_of,
    check_runs_differ,
    distinct,
    methods_in,
)
from agents.arena.play.fixtures import BYTES_A_SEAT, Fixture, Progress, checked_limits, play_all
from agents.arena.play.schedule import MAX_GAMES
from agents.arena.play.workers import Job
from agents.arena.statistics.estimates import published
from agents.arena.statistics.intervals import FEW_SEEDS
from agents.bench import held_out, report, scores
from agents.bench.baselines import Baselines, shipped
from agents.bench.plan import Planned, tables_of
from agents.bench.results import Result
from agents.bench.storage import BenchFolder
from agents.bench.suite import ANCHORS, QUICK, SUITES, Suite, suite_for
from agents.bots.base import Bot, label_of
from agents.bots.guard import check_can_play
from agents.bots.language_model.bot import reported
from agents.loading import identity
from agents.loading.bots import BotSource, as_versioned_in, load
from agents.nn.appraisal import VERSION
from agents.registry import entry_for
from agents.user_code.code import accepting_changes
from agents.user_code.snapshot import frozen
from tabletop import package_version
from tabletop.errors import InputError
from tabletop.rng import checked_seed, derive_seed
from tabletop.ruleset import Data
from tabletop.schema import checked_flag, checked_whole
from tabletop.state import MAX_SEATS
from tabletop.storage.formats import heading
from tabletop.system.memory import require_memory

MAX_RUNS = 200


class Entrant(NamedTuple):
    source: BotSource
    bot: Bot
    files: identity.Files


@frozen()
def run(
    methods: Methods,
    game: str,
    *,
    suite: str | None = None,
    tracks: str | list[str] | None = None,
    quick: bool = False,
    games: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    move_time: float | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    ray: str | None = None,
    reuse_anyway: bool = False,
    luck_adjusted: bool = False,
    baselines: bool = True,
) -> Data:
    """Score methods on a game's suite, and return the summary that `huerta bench --json` prints.

    `methods` lists bots and `"NAME=BOT+BOT"`, or maps names to bots. `games` is for each track.
    The suite's shipped `baselines` are scored beside them, if they played these games.
    The other arguments are those of `arena.run`.
    """
    started, entry, seed = time.perf_counter(), entry_for(game), checked_seed(seed)
    folder = None if out is None else BenchFolder(out)
    stored, labels = (folder.suite, folder.labels) if folder else (None, [])
    if suite is None and any(
        each.name == stored and each.game == entry.name for each in SUITES.values()
    ):
        suite = stored
    whole = suite_for(entry.name, suite, tracks)
    chosen = whole.with_tracks(tracks)._replace(games=_games(whole, games, quick))
    workers, move_time = checked_limits(workers, move_time)
    luck_adjusted = checked_flag(luck_adjusted, "luck_adjusted")
    tables = tables_of(chosen)
    listed = [
        method._replace(runs=[as_versioned_in(labels, run, entry.name) for run in method.runs])
        for method in methods_in(methods, entry.name)
    ]
    baselines = checked_flag(baselines, "baselines")
    if folder and not folder.drew_as_planned(tables):  # new runs meet the members that its own did
        tables = [
            t._replace(schedule=dataclasses.replace(t.schedule, draw_seeds=None)) for t in tables
        ]
        baselines = False
    known = shipped(whole, tables, seed) if baselines else Baselines({}, {})
    if not (listed or known.results) or sum(len(method.runs) for method in listed) > MAX_RUNS:
        raise InputError(f"a benchmark takes 1 to {MAX_RUNS} bots")
    with accepting_changes(reuse_anyway := checked_flag(reuse_anyway, "reuse_anyway")):
        entrants, members = _enter(listed, tables, entry.name, {*known.results} - {*entry.bots})
    entered = {run for runs in members.values() for run in runs}
    if not luck_adjusted:
        for anchor in known.results.keys() & set(ANCHORS) - entered:
            del entrants[anchor]  # its games have been played already
    total = len(entrants) * sum(table.schedule.games for table in tables)
    require_memory(total * BYTES_A_SEAT * MAX_SEATS, f"{total:,} games", "lower --games")
    about = heading("bench", entry.spec.version) | {
        "huerta": package_version(),
        "suite": chosen.name,
        "seed": seed,
        "games_a_track": chosen.games,
        "move_time": move_time,
    }
    caveats = caveats_of(listed, (each.bot for each in entrants.values()))
    if (deals := min(table.schedule.seeds for table in tables)) < FEW_SEEDS:
        caveats.append(f"a scenario has only {deals} deals, so the intervals are rough")
    marks = {name: held_out.met_by(each.source, entry.name) for name, each in entrants.items()}
    others = {among: load(among, entry.name) for among in {table.among for table in tables}}

    def fixture(name: str, table: Planned) -> Fixture:
        source, bot, files = entrants[name]
        watches = identity.is_users(bot) and ray is None
        table_seed = derive_seed(seed, chosen.name, table.track, table.number)
        sources, untimed = [source, table.among], (0, 1) if name in ANCHORS else (1,)
        luck = meter_for(table.ruleset) if luck_adjusted and not table.barred else None
        job = Job(
            entry,
            table.ruleset,
            sources,
            table.schedule,
            table_seed,
            move_time,
            watches,
            luck,
            untimed,
        )
        job = dataclasses.replace(job, barred=(0,) if table.barred else ())
        bots = dict(zip(distinct([name, table.among]), (bot, others[table.among]), strict=True))
        kept = folder.arena(name, table) if folder else None
        return Fixture(job, bots, files, kept)

    fixtures = {name: [fixture(name, table) for table in tables] for name in entrants}
    everything = [each for group in fixtures.values() for each in group]
    with folder.claimed(about, everything) if folder else contextlib.nullcontext():
        for group in fixtures.values():
            for number, each in enumerate(group):
                caveats += each.resume(reuse_anyway, replay=number == 0)
        reused = sum(each.games_played for each in everything)
        play_all(everything, workers, ray, progress)
        caveats += [change for each in everything for change in each.changes]
        totals = {name: [each.finish() for each in group] for name, group in fixtures.items()}
        results = {name: Result.of(tables, totals[name], marks[name]) for name in fixtures}
        rng = np.random.default_rng(derive_seed(seed, "resampling"))
        summary: Data = about | {"games": total, "standard": chosen == whole and seed == 0}
        summary["caveats"] = list(dict.fromkeys(caveats))
        summary |= reported({name: each.usage for name, each in results.items() if each.usage})
        by_table = [table.track for table in tables if not table.barred]
        beside = {name: runs for name, runs in known.methods.items() if not entered & set(runs)}
        summary |= scores.summarise(by_table, known.results | results, members, rng, beside)
        if luck_adjusted:
            adjusted = {name: result.adjusted() for name, result in results.items()}
            summary["luck_adjusted"] = scores.summarise(by_table, adjusted, members, rng)
            summary["luck_adjusted"]["values"] = VERSION
        summary["timing"] = {"seconds": time.perf_counter() - started, "games_reused": reused}
        summary = published(summary)
        if folder:
            report.write(folder.path, summary)
            for track in chosen.tracks:
                folder.list_games(track, tables, fixtures, totals)
    return summary


def _games(suite: Suite, games: int | None, quick: bool) -> int:
    if checked_flag(quick, "quick") and games is not None:
        raise InputError("give this or quick, not both", ("games",))
    default = suite.games // QUICK if quick else suite.games
    return checked_whole(default if games is None else games, 1, MAX_GAMES, "games")


def _enter(
    methods: list[Method], tables: list[Planned], game: str, taken: set[str]
) -> tuple[dict[str, Entrant], dict[str, list[str]]]:
    """Load and check every run. Return them by name, anchors first, and each method's names.

    The runs of the shipped baselines have `taken` some names.
    """
    entrants = {name: Entrant(name, load(name, game), {}) for name in ANCHORS}
    groups = []
    for method in methods:
        try:
            groups.append([_add(entrants, each, tables, game, taken) for each in method.runs])
        except InputError as error:
            within = f"method {method.name}: " if method.name else ""
            raise InputError(f"{within}{error}") from error.__cause__
        check_runs_differ(method, [entrants[name].bot for name in groups[-1]])
    names = [method.name or group[0] for method, group in zip(methods, groups, strict=True)]
    return entrants, dict(zip(distinct(names), groups, strict=True))


def _add(
    entrants: dict[str, Entrant],
    source: BotSource,
    tables: list[Planned],
    game: str,
    taken: set[str],
) -> str:
    """A bot that is entered already plays only once."""
    [bot], files = identity.load_watched([source], game)
    label = label_of(bot)
    for table in tables:
        try:
            check_can_play(bot, table.ruleset)
        except ValueError as error:
            problem = f"{label} cannot play the track {table.track!r}: {error}"
            raise InputError(f"{problem}; --tracks chooses others") from None
    for name, other in entrants.items():
        by_name = not isinstance(source, Bot) and not isinstance(other.source, Bot)
        if other.source == source or (by_name and name == label and not identity.is_users(bot)):
            return name
    name = distinct([*taken, *entrants, label])[-1]
    entrants[name] = Entrant(source, bot, files)
    return name
