"""A fixture is one set of seatings under one set of rules. It resumes from its folder."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from agents import identity
from agents.arena.luck import appraisal_for
from agents.arena.outcomes import NO_FORFEIT, Outcomes, provenance
from agents.arena.referee import Chunk
from agents.arena.reuse import check_reuse
from agents.arena.storage import ArenaFolder
from agents.arena.workers import Job, play_chunks, play_chunks_on
from agents.bots.base import Bot, Unavailable
from agents.bots.language_model import COUNTS, models_among
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.ruleset import Data

Progress = Callable[[int, int], None]
"""It is told the games played, and the games in all."""


class Finished(NamedTuple):
    outcomes: Outcomes
    luck: Array | None
    forfeits: Data
    """This and the next two are by bot."""
    seconds_per_move: Data
    language_models: Data


class Fixture:
    def __init__(
        self, job: Job, bots: dict[str, Bot], files: identity.Files, folder: ArenaFolder | None
    ) -> None:
        """`bots` are the job's sources, loaded, under their names in the results."""
        if models := models_among(list(bots.values())):
            schedule = job.schedule.in_chunks_of(max(m.concurrency for m in models.values()))
            kept = folder.path.absolute() / "conversations" if folder else None
            job = dataclasses.replace(job, schedule=schedule, conversations=kept)
        self.has_models = bool(models)
        self.job, self.folder, schedule = job, folder, job.schedule
        self.users = [name for name, bot in bots.items() if identity.is_users(bot)]
        if job.luck_adjusted:
            appraisal_for(job.ruleset)
        self.about: Data = provenance("arena", job.ruleset, job.seed) | {
            "bots": list(bots),
            "bot_fingerprints": [bot.fingerprint() for bot in bots.values()],
            "move_time": job.move_time,
            "games": schedule.games,
            "seeds": schedule.seeds,
            "seatings": len(schedule.seatings),
        }
        self.manifest = self.about | {
            "bot_files": files,
            "seating_plan": schedule.seatings.tolist(),
            "chunk_seeds": schedule.chunk_seeds,
            "growing": schedule.growing,
        }
        self.schedule = schedule
        """This is the job's schedule, or its start if a sequential test has stopped early."""
        self._chunks: dict[range, Chunk] = {}

    @property
    def games_played(self) -> int:
        return sum(len(chunk.outcomes.turns) for chunk in self._chunks.values())

    def is_ready(self, seeds: range) -> bool:
        chunk = self._chunks.get(seeds)
        return chunk is not None and (chunk.luck is not None or not self.job.luck_adjusted)

    @property
    def todo(self) -> list[tuple[range, Chunk | None]]:
        """These chunks are still to play or, if they are stored, to have their luck measured."""
        chunks = self.schedule.chunks
        return [(seeds, self._chunks.get(seeds)) for seeds in chunks if not self.is_ready(seeds)]

    def resume(self, reuse_anyway: bool, replay: bool = True) -> None:
        """Take up the stored games. With `replay`, some of a user's bot's are played again."""
        if self.folder is None:
            return
        for seeds in self.schedule.chunks:
            if chunk := self.folder.load(seeds):
                self._keep(seeds, chunk)
        if self._chunks and not reuse_anyway:
            replay &= not (self.job.luck_adjusted and self.games_played == self.schedule.games)
            check_reuse(self.job, self.folder, self._chunks, self.users, replay)

    def add(self, seeds: range, chunk: Chunk) -> None:
        if self.folder:
            self.folder.save(seeds, chunk)
        self._keep(seeds, chunk)

    def _keep(self, seeds: range, chunk: Chunk) -> None:
        self._chunks[seeds] = chunk
        if self.is_ready(seeds):
            chunk.actions = chunk.lengths = np.zeros(0)  # they are on disk if they are wanted
            chunk.scores = None

    def chunk(self, seeds: range) -> Chunk:
        return self._chunks[seeds]

    def finish(self) -> Finished:
        """Join the chunks, and let go of them."""
        chunks = [self._chunks.pop(seeds) for seeds in self.schedule.chunks]
        outcomes = Outcomes.joined([chunk.outcomes for chunk in chunks])
        per_move = sum(c.seconds for c in chunks) / np.maximum(sum(c.moves for c in chunks), 1)
        failures = [failure for chunk in chunks for failure in chunk.failures]
        seconds = dict(zip(self.about["bots"], per_move.tolist(), strict=True))
        lucks = [chunk.luck for chunk in chunks if chunk.luck is not None]
        luck = np.concatenate(lucks) if self.job.luck_adjusted else None
        usage = np.sum([c.usage for c in chunks if c.usage is not None] or [np.zeros(0)], axis=0)
        models = {
            name: dict(zip(COUNTS, counts, strict=True))
            for name, counts in zip(self.about["bots"], usage.tolist(), strict=False)
            if any(counts)
        }
        return Finished(outcomes, luck, self._forfeits(outcomes, failures), seconds, models)

    def _forfeits(self, outcomes: Outcomes, failures: list[Data]) -> Data:
        games, seatings = (
            np.flatnonzero(outcomes.forfeited_by != NO_FORFEIT),
            self.job.schedule.seatings,
        )
        offenders = seatings[games % len(seatings), outcomes.forfeited_by[games]]
        first = {failure["bot"]: failure for failure in reversed(failures)}
        return {
            name: {
                "games": int((offenders == bot).sum()),
                "first_game": first.get(bot, {}).get("game"),
                "first_traceback": first.get(bot, {}).get("traceback"),
            }
            for bot, name in enumerate(self.about["bots"])
        }


def play_all(
    fixtures: Sequence[Fixture],
    workers: int | None,
    ray: str | None,
    progress: Progress | None,
    settled: Callable[[], bool] = lambda: False,
) -> None:
    """Play the games that the fixtures lack, all on one pool of workers, or until `settled`."""
    todo = [(number, *task) for number, fixture in enumerate(fixtures) for task in fixture.todo]
    total = sum(fixture.schedule.games for fixture in fixtures)
    games = total - sum(len(seeds) * len(fixtures[n].schedule.seatings) for n, seeds, _ in todo)
    if progress and games:
        progress(games, total)
    if settled():
        return
    if ray is not None and any(fixture.has_models for fixture in fixtures):
        raise InputError("a language model plays on its own server, so leave out --ray")
    play = play_chunks if ray is None else functools.partial(play_chunks_on, ray)
    with contextlib.closing(play([fixture.job for fixture in fixtures], todo, workers)) as played:
        try:
            for (number, seeds, _), chunk in played:
                fixtures[number].add(seeds, chunk)
                games += len(chunk.outcomes.turns)
                if progress:
                    progress(games, total)
                if settled():
                    return
        except Unavailable as error:
            kept = f"{games:,} games and the stored replies are kept, and the same command resumes"
            advice = kept if fixtures[0].folder else "with --out, a run keeps its games"
            raise Unavailable(f"{error}; {advice}") from None
