"""Runs an arena, from its bots to its summary."""

import contextlib
import dataclasses
import os
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from agents.arena.analysis.counting import Statistic
from agents.arena.analysis.luck import meter_for
from agents.arena.analysis.payoffs import payoffs_of
from agents.arena.analysis.settling import MARGIN, MOST_GAMES, SequentialTest
from agents.arena.analysis.summary import summarise
from agents.arena.play.entrants import Methods, caveats_of, methods_in, names_of
from agents.arena.play.fixtures import BYTES_A_SEAT, Fixture, Progress, checked_limits, play_all
from agents.arena.play.schedule import MAX_GAMES, Schedule
from agents.arena.play.storage import ArenaFolder
from agents.arena.play.workers import Job
from agents.arena.reports import leaderboard
from agents.arena.reports.games_csv import rows_of, write_games
from agents.arena.statistics.estimates import published
from agents.arena.statistics.intervals import FEW_SEEDS
from agents.bots.base import Bot
from agents.bots.guard import check_can_play
from agents.bots.language_model.bot import reported
from agents.loading import identity
from agents.loading.bots import BotSource, as_versioned_in
from agents.registry import entry_for, ruleset_for
from agents.user_code.code import accepting_changes
from agents.user_code.snapshot import frozen
from tabletop.errors import InputError, warn
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_flag, checked_whole
from tabletop.system.memory import require_memory

MAX_BOTS = 32


@frozen()
def run(
    bots: Methods,
    game: str,
    games: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    *,
    move_time: float | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    ray: str | None = None,
    reuse_anyway: bool = False,
    luck_adjusted: bool = False,
    until_settled: bool = False,
    margin: float = MARGIN,
    cross_play: bool = False,
    statistic: Any = None,
    payoffs: bool = False,
    **options: Any,
) -> Data:
    """Rate bots against each other, and return the summary that `huerta arena --json` prints.

    `games` is rounded up to whole seeds. With `out`, results are kept there, and an arena that was
    interrupted goes on. `progress` is told the games played and the games in all. `ray` is a
    cluster's address, or `"local"`. `reuse_anyway` keeps stored games though a bot seems changed.

    `games` defaults to 4,000. With `until_settled` it is a limit, by default a million: two bots
    play until one is better, or the gap is known to be within `margin`. With `cross_play`,
    each bot sits among copies of each, and the summary has that matrix. `statistic(game)` gives a
    number for each seat of a finished `Game`, and the summary has each bot's mean. With
    `payoffs`, every seating is played, and the summary has their tensor and its equilibrium.
    """
    started = time.perf_counter()
    folder = None if out is None else ArenaFolder(out)
    if folder and "components" in options:
        options["components"] = as_versioned_in(folder.labels(), options["components"], game)
    ruleset, seed = ruleset_for(game, options), checked_seed(seed)
    methods = methods_in(bots, game) if isinstance(bots, list | tuple | dict) else []
    sources = [source for method in methods for source in method.runs]
    if folder:
        stored = folder.labels()
        sources = [as_versioned_in(stored, each, ruleset.name) for each in sources]
    with accepting_changes(reuse_anyway := checked_flag(reuse_anyway, "reuse_anyway")):
        loaded, files = _load_all(sources, ruleset)
    names, members = names_of(methods, loaded)
    sequential = checked_flag(until_settled, "until_settled")
    games = (MOST_GAMES if sequential else 4000) if games is None else games
    for key, given in (("cross_play", cross_play), ("payoffs", payoffs)):
        if checked_flag(given, key) and sequential:
            raise InputError("plays a whole table, so it cannot go with until_settled", (key,))
    games = checked_whole(games, 1, MAX_GAMES, "games")
    if payoffs:
        schedule = Schedule.every_seating(ruleset, len(names), games)
    else:
        schedule = Schedule.plan(ruleset, len(names), games, cross_play)
    schedule = dataclasses.replace(schedule, growing=sequential)
    schedule = folder.continued(schedule) if folder else schedule
    workers, move_time = checked_limits(workers, move_time)
    per_game = BYTES_A_SEAT * ruleset.num_players
    require_memory(schedule.games * per_game, f"{schedule.games:,} games", "lower --games")
    watches = any(map(identity.is_users, loaded)) and ray is None
    luck = meter_for(ruleset) if checked_flag(luck_adjusted, "luck_adjusted") else None
    job = Job(entry_for(game), ruleset, sources, schedule, seed, move_time, watches, luck)
    own = None if statistic is None else Statistic(statistic, ruleset)
    with contextlib.ExitStack() as stack:
        if own and not folder:  # it replays the games, so they are kept meanwhile
            folder = ArenaFolder(stack.enter_context(tempfile.TemporaryDirectory()))
        fixture = Fixture(job, dict(zip(names, loaded, strict=True)), files, folder)
        fixture.about["caveats"] = caveats_of(methods, loaded)
        test = SequentialTest(fixture, margin) if sequential else None
        if folder:
            stack.enter_context(folder.claimed(fixture.manifest))
        fixture.about["caveats"] += fixture.resume(reuse_anyway)
        if folder:
            folder.lengthen(fixture.manifest)
        _warn_of_few_deals(schedule)
        summary = _complete(fixture, members, test, started, workers, ray, progress, payoffs)
        if own and folder:
            summary["statistic"] = own.over(folder, summary["games"])
        if out is not None and folder:
            leaderboard.write(folder.path, summary)
        return summary


def adjust(
    out: str | os.PathLike[str],
    workers: int | None = None,
    *,
    progress: Progress | None = None,
    ray: str | None = None,
) -> Data:
    """Add luck-adjusted figures to a finished arena's folder. No bot is loaded or asked."""
    started, folder = time.perf_counter(), ArenaFolder(out)
    (manifest, ruleset, schedule), before = folder.plan(), folder.summary()
    schedule = dataclasses.replace(schedule, seeds=before["seeds"])
    entry, names = entry_for(ruleset.name), manifest["bots"]
    job = Job(entry, ruleset, [], schedule, manifest["seed"], None, luck=meter_for(ruleset))
    fixture = Fixture(job, {}, {}, folder)
    fixture.about = {
        key: before[key] for key in [*fixture.about, "settled", "caveats"] if key in before
    }
    members = {m["name"]: [*map(names.index, m["bots"])] for m in before.get("methods", [])}
    with folder.claimed(manifest):
        fixture.take_up_stored_games()
        for seeds, stored in fixture.todo:
            if stored is None:
                folder.played(seeds)  # this raises
        workers, payoffs = checked_limits(workers, None)[0], "payoffs" in before
        summary = _complete(fixture, members, None, started, workers, ray, progress, payoffs)
        leaderboard.write(folder.path, summary)
        return summary


def _complete(
    fixture: Fixture,
    members: dict[str, list[int]],
    test: SequentialTest | None,
    started: float,
    workers: int | None,
    ray: str | None,
    progress: Progress | None,
    payoffs: bool,
) -> Data:
    job, reused = fixture.job, fixture.games_played
    play_all([fixture], workers, ray, progress, test.is_settled if test else lambda: False)
    settled = {"settled": test.stop()} if test else {}
    schedule, (outcomes, forfeits, seconds, models) = fixture.schedule, fixture.finish()
    summary: Data = fixture.about | {"games": schedule.games, "seeds": schedule.seeds} | settled
    summary |= outcomes.oddities() | {"caveats": [*summary.get("caveats", []), *fixture.changes]}
    summary |= summarise(
        job.ruleset, summary["bots"], schedule.seatings, outcomes, job.seed, members
    )
    if payoffs:
        summary["payoffs"] = payoffs_of(summary["bots"], schedule.seatings, outcomes, job.seed)
    if job.luck:
        summary["luck_adjusted"]["values"] = job.luck.version
    timing = {"seconds": time.perf_counter() - started, "games_reused": min(reused, schedule.games)}
    summary |= {"forfeits": forfeits, "timing": {"seconds_per_move": seconds} | timing}
    summary = published(summary | reported(models))
    if folder := fixture.folder:
        rows = rows_of(summary["bots"], job.seed, schedule, outcomes)
        write_games(folder.path / "games.csv", [rows])
    return summary


def _warn_of_few_deals(schedule: Schedule) -> None:
    if schedule.seeds < FEW_SEEDS:
        width = len(schedule.seatings)
        warn(
            f"these {schedule.games:,} games are only {schedule.seeds} distinct deals, each in "
            f"{width} seatings, so the intervals will be rough; {FEW_SEEDS * width:,} games would "
            f"give {FEW_SEEDS}"
        )


def _load_all(sources: Sequence[BotSource], ruleset: Ruleset) -> tuple[list[Bot], identity.Files]:
    fewest = 1 if ruleset.cooperative else 2
    if not fewest <= len(sources) <= MAX_BOTS:
        raise InputError(f"an arena takes a list of {fewest} to {MAX_BOTS} bots")
    bots, files = identity.load_watched(sources, ruleset.name)
    for bot in bots:
        check_can_play(bot, ruleset)
    return bots, files
