"""Runs an arena, from its bots to its summary."""

import functools
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from agents.arena.evaluation import MAX_GAMES
from agents.arena.outcomes import NO_FORFEIT, Outcomes, provenance
from agents.arena.referee import Chunk
from agents.arena.schedule import Schedule
from agents.arena.storage import ArenaFolder
from agents.arena.summary import summarise
from agents.arena.workers import Job, play_chunks, play_chunks_on
from agents.bots.base import Bot, label_of
from agents.loading import BotSource, load
from agents.registry import entry_for, ruleset_for
from tabletop.errors import InputError
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_real, checked_whole

MAX_BOTS = 32
MAX_WORKERS = 1024
MOVE_TIMES = 1e-6, 1e6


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
    **options: Any,
) -> Data:
    """Rate bots against each other, and return the summary that `huerta arena --json` prints.

    `games` is rounded up to whole seeds. With `out`, results are kept there, and an arena that was
    interrupted goes on. `progress` is told the games played and the games in all. `ray` is a
    cluster's address, or `"local"`.
    """
    started = time.perf_counter()
    ruleset, seed = ruleset_for(game, options), checked_seed(seed)
    loaded = _load_all(bots, ruleset)
    names = _distinct([label_of(bot) for bot in loaded])
    schedule = Schedule.plan(ruleset, len(names), checked_whole(games, 1, MAX_GAMES, "games"))
    if workers is not None:
        workers = checked_whole(workers, 1, MAX_WORKERS, "workers")
    if move_time is not None:
        move_time = checked_real(move_time, *MOVE_TIMES, "move_time")
    about = provenance("arena", ruleset, seed) | {
        "bots": names,
        "bot_fingerprints": [bot.fingerprint() for bot in loaded],
        "move_time": move_time,
        "games": schedule.games,
        "seeds": schedule.seeds,
        "seatings": len(schedule.seatings),
    }
    folder = None if out is None else ArenaFolder(out)
    if folder:
        folder.claim(about | {"seating_plan": schedule.seatings.tolist()})
    job = Job(entry_for(game), ruleset, list(bots), schedule, seed, move_time)
    play = play_chunks if ray is None else functools.partial(play_chunks_on, ray)
    chunks = _gather(job, lambda todo: play(job, todo, workers), folder, progress)
    outcomes = Outcomes.joined([chunk.outcomes for chunk in chunks])
    per_move = sum(c.seconds for c in chunks) / np.maximum(sum(c.moves for c in chunks), 1)
    failures = [failure for chunk in chunks for failure in chunk.failures]
    chunks.clear()
    summary = about | outcomes.oddities() | summarise(ruleset, names, schedule, outcomes, seed)
    summary["forfeits"] = _forfeits(names, schedule, outcomes, failures)
    summary["timing"] = {
        "seconds": time.perf_counter() - started,
        "seconds_per_move": dict(zip(names, per_move.tolist(), strict=True)),
    }
    if folder:
        folder.finish(summary, schedule, outcomes)
    return summary


def _load_all(sources: Sequence[BotSource], ruleset: Ruleset) -> list[Bot]:
    fewest = 1 if ruleset.cooperative else 2
    if not isinstance(sources, list | tuple) or not fewest <= len(sources) <= MAX_BOTS:
        raise InputError(f"an arena takes a list of {fewest} to {MAX_BOTS} bots")
    bots = [load(source, ruleset.name) for source in sources]
    for bot in bots:
        bot.check(ruleset)
    return bots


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


def _gather(
    job: Job,
    play: Callable[[list[range]], Iterator[tuple[range, Chunk]]],
    folder: ArenaFolder | None,
    progress: Callable[[int, int], None] | None,
) -> list[Chunk]:
    """Return every chunk in order: those that were saved, and the rest by playing them."""
    plan, chunks, games = job.schedule.chunks, {}, 0

    def keep(seeds: range, chunk: Chunk) -> None:
        nonlocal games
        chunk.actions = chunk.lengths = np.zeros(0)  # they are on disk if they are wanted
        chunks[seeds] = chunk
        games += len(chunk.outcomes.turns)
        if progress:
            progress(games, job.schedule.games)

    for seeds in plan:
        if folder and (chunk := folder.load(seeds)):
            keep(seeds, chunk)
    for seeds, chunk in play([seeds for seeds in plan if seeds not in chunks]):
        if folder:
            folder.save(seeds, chunk)
        keep(seeds, chunk)
    return [chunks[seeds] for seeds in plan]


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
