"""A fixture is one set of seatings under one set of rules. It resumes from its folder."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.arena.play.chunks import Chunk
from agents.arena.play.outcomes import Outcomes, provenance
from agents.arena.play.replay import replayed
from agents.arena.play.reuse import check_reuse
from agents.arena.play.storage import ArenaFolder
from agents.arena.play.workers import Job, play_chunks, play_chunks_on
from agents.bots.base import Bot, Unavailable, label_of
from agents.bots.language_model.bot import COUNTS, models_among
from agents.loading import identity
from agents.user_code.code import ANYWAY, accepting_changes, refuse_or_note
from tabletop.errors import InputError
from tabletop.play.pool import Pool
from tabletop.ruleset import Data
from tabletop.schema import checked_real, checked_whole

MAX_WORKERS = 1024
MOVE_TIMES = 1e-6, 1e6
BYTES_A_SEAT = 45
"""The statistics take about this much memory for each seat of each game."""

Progress = Callable[[int, int], None]
"""It is told the games played, and the games in all."""


class Forfeits(NamedTuple):
    games: int
    first_game: int | None
    first_traceback: str | None


class Totals(NamedTuple):
    """What a fixture's games came to. The three mappings are by bot."""

    outcomes: Outcomes
    forfeits: dict[str, Forfeits]
    seconds_per_move: dict[str, float]
    language_models: Data


class Fixture:
    def __init__(
        self, job: Job, bots: dict[str, Bot], files: identity.Files, folder: ArenaFolder | None
    ) -> None:
        """`bots` are the job's sources, loaded, under their names in the results."""
        if folder:
            job = dataclasses.replace(job, schedule=folder.drawn_as_stored(job.schedule))
        if models := models_among(list(bots.values())):
            schedule = job.schedule.in_chunks_of(max(m.concurrency for m in models.values()))
            schedule = folder.chunked_as_stored(schedule) if folder else schedule
            kept = folder.path.absolute() / "conversations" if folder else None
            job = dataclasses.replace(job, schedule=schedule, conversations=kept)
        self.has_models = bool(models)
        self.job, self.folder, schedule = job, folder, job.schedule
        self.users = [name for name, bot in bots.items() if identity.is_users(bot)]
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
            "users_bots": [identity.is_users(bot) for bot in bots.values()],
            "bot_labels": [*map(label_of, bots.values())],
            "seating_plan": schedule.seatings.tolist(),
            "chunk_seeds": schedule.chunk_seeds,
            "growing": schedule.growing,
            "earlier_chunks": schedule.earlier_chunks,
            "own_deals": schedule.own_deals,
            "draw_seeds": schedule.draw_seeds,
        }
        self.schedule = schedule
        """The job's schedule, or its start if a sequential test has stopped early."""
        self._chunks: dict[range, Chunk] = {}
        self._accepts_changes = False
        self.changes: dict[str, None] = {}
        """What has changed during play, under `reuse_anyway`."""
        self._files = dict(files) if job.watches_files else None

    @property
    def games_played(self) -> int:
        return sum(len(chunk.outcomes.turns) for chunk in self._chunks.values())

    def is_ready(self, seeds: range) -> bool:
        if (chunk := self._chunks.get(seeds)) is None or self.job.luck is None:
            return chunk is not None
        return chunk.outcomes.luck is not None and chunk.values == self.job.luck.version

    @property
    def todo(self) -> list[tuple[range, Chunk | None]]:
        """The chunks that are still to play or, if they are stored, to have their luck measured."""
        chunks = self.schedule.chunks
        return [(seeds, self._chunks.get(seeds)) for seeds in chunks if not self.is_ready(seeds)]

    def resume(self, reuse_anyway: bool, replay: bool = True) -> list[str]:
        """Take up the stored games if today's bots played them. Return any caveats.

        With `replay`, some of a user's bot's games are played again as a check.
        """
        self._accepts_changes = reuse_anyway
        self.take_up_stored_games()
        if self.folder is None or not self._chunks:
            return []
        replay &= not (self.job.luck and self.games_played == self.schedule.games)
        with accepting_changes(reuse_anyway):
            fingerprints = self.about["bot_fingerprints"]
            return check_reuse(
                self.job, self.folder, self._chunks, self.users, replay, fingerprints
            )

    def take_up_stored_games(self) -> None:
        if self.folder is None:
            return
        for seeds in self.schedule.chunks:
            chunk, seatings = self.folder.load(seeds), self.schedule.seatings
            # An earlier release timed a benchmark's opponents too, so their forfeits are replayed.
            if chunk and not np.isin(chunk.outcomes.offenders(seatings), self.job.untimed).any():
                self._keep(seeds, self._with_scores(seeds, chunk))

    def _with_scores(self, seeds: range, chunk: Chunk) -> Chunk:
        """A chunk that was stored without its scores is replayed."""
        ruleset, dealt = self.job.ruleset, self.schedule.game_seeds(self.job.seed, seeds)
        if chunk.outcomes.scores is None and ruleset.kernels.num_outcomes:
            pool = Pool.empty(ruleset, len(dealt))
            pool.begin(pool.all_rows, dealt)
            collections.deque(replayed(pool, dealt, chunk.actions, chunk.lengths), maxlen=0)
            chunk.outcomes = chunk.outcomes._replace(scores=ruleset.scores(pool.states))
        return chunk

    def add(self, seeds: range, chunk: Chunk) -> None:
        """A file that a bot opens by itself is not frozen, so a change to one stops the games."""
        if self._files is not None:
            self._files |= {
                k: v for k, v in chunk.files.items() if v is None or k not in self._files
            }
            if file := identity.changed(self._files, chunk.files):
                change = f"{file} changed while a bot that reads it was playing"
                with accepting_changes(self._accepts_changes):
                    self.changes[refuse_or_note(change, f"give it a copy or, {ANYWAY}")] = None
        if self.folder:
            self.folder.save(seeds, chunk)
        self._keep(seeds, chunk)

    def _keep(self, seeds: range, chunk: Chunk) -> None:
        self._chunks[seeds] = chunk
        if self.is_ready(seeds):
            chunk.actions = chunk.lengths = np.zeros(0)  # they are on disk if they are wanted

    def chunk(self, seeds: range) -> Chunk:
        return self._chunks[seeds]

    def finish(self) -> Totals:
        """Join the chunks, and let go of them."""
        chunks = [self._chunks.pop(seeds) for seeds in self.schedule.chunks]
        outcomes = Outcomes.joined([chunk.outcomes for chunk in chunks])
        per_move = sum(c.seconds for c in chunks) / np.maximum(sum(c.moves for c in chunks), 1)
        failures = [failure for chunk in chunks for failure in chunk.failures]
        seconds = dict(zip(self.about["bots"], per_move.tolist(), strict=True))
        outcomes = outcomes if self.job.luck else outcomes._replace(luck=None)
        usage = np.zeros((len(self.about["bots"]), len(COUNTS)), np.int64)
        for counts in (chunk.usage for chunk in chunks if chunk.usage is not None):
            usage[:, : counts.shape[1]] += counts  # earlier releases counted less
        models = {
            name: dict(zip(COUNTS, counts, strict=True))
            for name, counts in zip(self.about["bots"], usage.tolist(), strict=False)
            if any(counts)
        }
        offenders, forfeits = outcomes.offenders(self.schedule.seatings), {}
        for bot, name in enumerate(self.about["bots"]):
            first = next((each for each in failures if each["bot"] == bot), {})
            count = int((offenders == bot).sum())
            forfeits[name] = Forfeits(count, first.get("game"), first.get("traceback"))
        return Totals(outcomes, forfeits, seconds, models)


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


def checked_limits(workers: Any, move_time: Any) -> tuple[int | None, float | None]:
    return (
        None if workers is None else checked_whole(workers, 1, MAX_WORKERS, "workers"),
        None if move_time is None else checked_real(move_time, *MOVE_TIMES, "move_time"),
    )
