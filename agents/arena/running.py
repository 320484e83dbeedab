"""Runs an arena, from its bots to its summary."""

import contextlib
import functools
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from agents import identity
from agents.arena.evaluation import MAX_GAMES
from agents.arena.outcomes import NO_FORFEIT, Outcomes, provenance
from agents.arena.referee import Chunk
from agents.arena.report import FEW_SEEDS
from agents.arena.reuse import check_reuse
from agents.arena.schedule import Schedule
from agents.arena.storage import ArenaFolder
from agents.arena.summary import summarise
from agents.arena.workers import Job, play_chunks, play_chunks_on
from agents.bots.base import Bot, label_of
from agents.bots.guard import calling
from agents.loading import BotSource, load
from agents.registry import entry_for, ruleset_for
from tabletop.errors import InputError, warn
from tabletop.memory import require_memory
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_flag, checked_real, checked_whole

MAX_BOTS = 32
MAX_WORKERS = 1024
MOVE_TIMES = 1e-6, 1e6
BYTES_A_SEAT = 45
"""The statistics take about this much memory for each seat of each game."""


def run(
    bots: Sequence[BotSource],
    game: str,
    games: int = 4000,
    seed: int = 0,
    workers: int | None = None,
    *,
    move_time: float | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
    ray: str | None = None,
    reuse_anyway: bool = False,
    **options: Any,
) -> Data:
    """Rate bots against each other, and return the summary that `huerta arena --json` prints.

    `games` is rounded up to whole seeds. With `out`, results are kept there, and an arena that was
    interrupted goes on. `progress` is told the games played and the games in all. `ray` is a
    cluster's address, or `"local"`. `reuse_anyway` keeps stored games though a bot seems changed.
    """
    started = time.perf_counter()
    ruleset, seed = ruleset_for(game, options), checked_seed(seed)
    loaded, files = _load_all(bots, ruleset, watch=out is not None)
    names = _distinct([label_of(bot) for bot in loaded])
    schedule = Schedule.plan(ruleset, len(names), checked_whole(games, 1, MAX_GAMES, "games"))
    if workers is not None:
        workers = checked_whole(workers, 1, MAX_WORKERS, "workers")
    if move_time is not None:
        move_time = checked_real(move_time, *MOVE_TIMES, "move_time")
    per_game = BYTES_A_SEAT * ruleset.num_players
    require_memory(schedule.games * per_game, f"{schedule.games:,} games", "lower --games")
    about = provenance("arena", ruleset, seed) | {
        "bots": names,
        "bot_fingerprints": [bot.fingerprint() for bot in loaded],
        "move_time": move_time,
        "games": schedule.games,
        "seeds": schedule.seeds,
        "seatings": len(schedule.seatings),
    }
    users = [name for name, bot in zip(names, loaded, strict=True) if identity.is_users(bot)]
    watches = bool(users) and out is not None and ray is None
    job = Job(entry_for(game), ruleset, list(bots), schedule, seed, move_time, watches)
    play = play_chunks if ray is None else functools.partial(play_chunks_on, ray)
    folder = None if out is None else ArenaFolder(out)
    manifest = about | {"bot_files": files, "seating_plan": schedule.seatings.tolist()}
    with folder.claimed(manifest) if folder else contextlib.nullcontext():
        stored = _stored_chunks(schedule, folder)
        if folder and stored and not checked_flag(reuse_anyway, "reuse_anyway"):
            check_reuse(job, folder, stored, users)
        _warn_of_few_deals(schedule)
        reused = sum(len(chunk.outcomes.turns) for chunk in stored.values())
        chunks = _gather(job, stored, lambda todo: play(job, todo, workers), folder, progress)
        summary, outcomes = _summary(job, about, chunks)
        summary["timing"] |= {"seconds": time.perf_counter() - started, "games_reused": reused}
        if folder:
            folder.finish(summary, schedule, outcomes)
    return summary


def _warn_of_few_deals(schedule: Schedule) -> None:
    if schedule.seeds < FEW_SEEDS:
        width = len(schedule.seatings)
        warn(
            f"these {schedule.games:,} games are only {schedule.seeds} distinct deals, each in "
            f"{width} seatings, so the intervals will be rough; {FEW_SEEDS * width:,} games would "
            f"give {FEW_SEEDS}"
        )


def _summary(job: Job, about: Data, chunks: list[Chunk]) -> tuple[Data, Outcomes]:
    ruleset, schedule, seed, names = job.ruleset, job.schedule, job.seed, about["bots"]
    outcomes = Outcomes.joined([chunk.outcomes for chunk in chunks])
    per_move = sum(c.seconds for c in chunks) / np.maximum(sum(c.moves for c in chunks), 1)
    failures = [failure for chunk in chunks for failure in chunk.failures]
    chunks.clear()
    summary = about | outcomes.oddities() | summarise(ruleset, names, schedule, outcomes, seed)
    summary["forfeits"] = _forfeits(names, schedule, outcomes, failures)
    summary["timing"] = {"seconds_per_move": dict(zip(names, per_move.tolist(), strict=True))}
    return summary, outcomes


def _load_all(
    sources: Sequence[BotSource], ruleset: Ruleset, watch: bool
) -> tuple[list[Bot], identity.Files]:
    fewest = 1 if ruleset.cooperative else 2
    if not isinstance(sources, list | tuple) or not fewest <= len(sources) <= MAX_BOTS:
        raise InputError(f"an arena takes a list of {fewest} to {MAX_BOTS} bots")
    if watch:
        bots, files = identity.load_watched(sources, ruleset.name)
    else:
        bots, files = [load(source, ruleset.name) for source in sources], {}
    for bot in bots:
        with calling(bot):
            bot.check(ruleset)
    return bots, files


def _distinct(labels: list[str]) -> list[str]:
    names: list[str] = []
    copies = Counter[str]()
    for label in labels:
        name = label
        while name in names:
            copies[label] += 1
            name = f"{label} ({copies[label] + 1})"
        names.append(name)
    return names


def _stored_chunks(schedule: Schedule, folder: ArenaFolder | None) -> dict[range, Chunk]:
    saved = ((seeds, folder and folder.load(seeds)) for seeds in schedule.chunks)
    return {seeds: _without_actions(chunk) for seeds, chunk in saved if chunk}


def _without_actions(chunk: Chunk) -> Chunk:
    chunk.actions = chunk.lengths = np.zeros(0)  # they are on disk if they are wanted
    return chunk


def _gather(
    job: Job,
    chunks: dict[range, Chunk],
    play: Callable[[list[range]], Iterator[tuple[range, Chunk]]],
    folder: ArenaFolder | None,
    progress: Callable[[int, int], None] | None,
) -> list[Chunk]:
    """Return every chunk in order: those that are given, and the rest by playing them."""
    plan, games = job.schedule.chunks, sum(len(c.outcomes.turns) for c in chunks.values())
    if progress and games:
        progress(games, job.schedule.games)
    for seeds, chunk in play([seeds for seeds in plan if seeds not in chunks]):
        if folder:
            folder.save(seeds, chunk)
        chunks[seeds] = _without_actions(chunk)
        games += len(chunk.outcomes.turns)
        if progress:
            progress(games, job.schedule.games)
    return [chunks.pop(seeds) for seeds in plan]


def _forfeits(
    names: list[str], schedule: Schedule, outcomes: Outcomes, failures: list[Data]
) -> Data:
    games = np.flatnonzero(outcomes.forfeited_by != NO_FORFEIT)
    offenders = schedule.seatings[games % len(schedule.seatings), outcomes.forfeited_by[games]]
    first = {failure["bot"]: failure for failure in reversed(failures)}
    return {
        name: {
            "games": int((offenders == bot).sum()),
            "first_game": first.get(bot, {}).get("game"),
            "first_traceback": first.get(bot, {}).get("traceback"),
        }
        for bot, name in enumerate(names)
    }
