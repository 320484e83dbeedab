"""Spreads an arena's chunks over processes or a cluster. No chunk depends on where it is played."""

import contextlib
import functools
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from agents import cluster
from agents.arena.play.chunks import Chunk, play_chunk
from agents.arena.play.schedule import Schedule
from agents.bots.base import Bot, BuiltIn, parts_of
from agents.bots.language_model.bot import COUNTS, models_among
from agents.cluster.bundle import Bundle
from agents.loading import identity
from agents.loading.bots import BotSource, load
from agents.registry import Entry
from agents.user_code import snapshot
from tabletop.errors import HuertaWarning, InputError, warn
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from tabletop.system.processes import started_safely, starting_safely

WORTH_SPREADING = 4.0
"""Below this many seconds of work, starting processes costs more than it saves."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

Task = tuple[int, range, Chunk | None]
"""A task is the number of a job, the seeds of one of its chunks, and that chunk if it is stored."""
Chunks = Generator[tuple[Task, Chunk], None, None]


class LuckMeter(NamedTuple):
    version: str
    measure: Callable[[Ruleset, Array, Array, Array], Array]
    """It maps the rules and some games' seeds, actions and lengths to each seat's luck."""


@dataclass(frozen=True)
class Job:
    entry: Entry
    """The entry registers a game from outside the package in each worker."""
    ruleset: Ruleset
    sources: list[BotSource]
    schedule: Schedule
    seed: int
    move_time: float | None
    watches_files: bool = False
    luck: LuckMeter | None = None
    untimed: tuple[int, ...] = ()
    """Bots that are part of the test, and so have no `move_time`."""
    barred: tuple[int, ...] = ()
    """Bots that neither make nor accept offers."""
    conversations: Path | None = None
    """Language models keep theirs in this folder."""

    def play(self, seeds: range, stored: Chunk | None = None) -> Chunk:
        """Play a chunk unless it is stored, and measure its luck if that is wanted."""
        chunk = stored or self._play(seeds)
        if self.luck:
            dealt = self.schedule.game_seeds(self.seed, seeds)
            luck = self.luck.measure(self.ruleset, dealt, chunk.actions, chunk.lengths)
            chunk.outcomes, chunk.values = chunk.outcomes._replace(luck=luck), self.luck.version
        return chunk

    def _play(self, seeds: range) -> Chunk:
        """A bot given by name starts afresh in each chunk."""
        files: identity.Files = {}
        with identity.watching(files) if self.watches_files else contextlib.nullcontext():
            bots = self._load()
            seatings, models = self.schedule.seatings, models_among(bots)
            for number, model in models.items():
                name = f"{seeds.start:09}-{seeds.stop:09}-bot-{number}.jsonl"
                file = self.conversations and self.conversations / name
                model.begin(file, seeds.start * len(seatings))
            # No client can tell a model's thinking from its server's queue or stall.
            timed = set(range(len(bots))) - {*self.untimed, *models}
            limits = dict.fromkeys(timed, self.move_time)
            table = self.ruleset, bots, seatings, seeds, self.seed
            chunk = play_chunk(*table, limits, self.barred, self.schedule.draw_seeds)
        chunk.files = files
        if models:
            chunk.usage = np.zeros((len(bots), len(COUNTS)), np.int64)
            for number, model in models.items():
                chunk.usage[number] = [model.usage[key] for key in COUNTS]
                model.end(chunk.outcomes.rewards)
        return chunk

    def _load(self) -> list[Bot]:
        """Whatever loading has to say was said when the bots were entered."""
        with warnings.catch_warnings(action="ignore", category=HuertaWarning):
            return [load(each, self.ruleset.name, reuse_anyway=True) for each in self.sources]

    def warm_up(self) -> None:
        """Compile, or read the cache, before any bot's clock runs."""
        game = self.ruleset.game_type.under(self.ruleset, 0)
        view = game.view()
        bots = self._load()
        for bot in filter(_is_all_ours, bots):
            bot.act(view)
        if not all(map(_is_all_ours, bots)):
            world = view.imagine(0).clone(seed=0)
            world.step(world.legal_actions()[0])
            _ = view.observation, world.observe(), world.action_mask(), world.state()


def play_chunks(jobs: list[Job], todo: list[Task], workers: int | None) -> Chunks:
    """Yield chunks in any order. `workers=None` takes all cores, where that pays."""
    import loky

    if not todo:
        return
    count = min(workers or loky.cpu_count(), len(todo))
    if multiprocessing.current_process().daemon:  # a pool's worker may start no process
        count = 1
    packed = _packed(jobs, insist=workers is not None) if count > 1 else None
    left, warm = todo.copy(), {todo[0][0]}
    jobs[todo[0][0]].warm_up()
    while left and (packed is None or workers is None):
        number, seeds, stored = task = left.pop(0)
        if number not in warm:
            warm.add(number)
            jobs[number].warm_up()
        start = time.perf_counter()
        chunk = jobs[number].play(seeds, stored)
        ahead = (time.perf_counter() - start) * len(left)
        yield task, chunk
        if packed is not None and ahead > WORTH_SPREADING:
            break
    if packed is None or not left:
        return
    with starting_safely():
        given = packed, snapshot.current(), os.getpid()
        pool = loky.ProcessPoolExecutor(
            count, initializer=_start_worker, initargs=given, env=ONE_THREAD
        )
    try:
        running: dict[Any, Task] = {}
        while left or running:
            while left and len(running) < 2 * count:
                task = left.pop(0)
                with starting_safely():  # the pool starts its workers as tasks come
                    running[pool.submit(_play_in_worker, task)] = task
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    except BrokenExecutor as error:
        raise InputError("a worker process died: a bot crashed it, or memory ran out") from error
    finally:
        pool.shutdown(kill_workers=bool(left or running))


def play_chunks_on(address: str, jobs: list[Job], todo: list[Task], workers: int | None) -> Chunks:
    """Play chunks on a Ray cluster, and yield them in any order."""
    if todo:
        play = functools.partial(_play_packed, _packed(jobs, insist=True) or [])
        sources = {id(source): source for job in jobs for source in job.sources}
        bundle = Bundle.of(sources.values(), jobs[0].ruleset.name)
        yield from cluster.spread(address, play, todo, bundle, workers)


def _packed(jobs: list[Job], insist: bool) -> list[bytes] | None:
    try:
        return [cloudpickle.dumps(job) for job in jobs]
    except Exception as error:
        problem = f"a bot cannot be sent to other processes ({error}); give it by name"
        if insist:
            raise InputError(f"{problem}, or use workers=1") from error
        warn(f"{problem} to use more than one core")
        return None


_jobs_of_worker: list[bytes] = []


def _start_worker(packed: list[bytes], files: snapshot.Snapshot, arena: int) -> None:
    started_safely()
    snapshot.adopt(files)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the arena to handle
    os.dup2(2, 1)  # what a bot prints must not spoil the arena's output
    sys.stdout = sys.stderr
    if os.name == "posix":
        threading.Thread(target=_leave_with, args=(arena,), daemon=True).start()
    _jobs_of_worker[:] = packed


def _leave_with(arena: int) -> None:
    """An arena that is killed cannot stop its workers."""
    while os.getppid() == arena:
        time.sleep(1)
    os._exit(1)


def _play_in_worker(task: Task) -> Chunk:
    return _play_packed(_jobs_of_worker, task)


def _play_packed(packed: list[bytes], task: Task) -> Chunk:
    """A bot given as an instance starts each chunk as it was given."""
    number, seeds, stored = task
    _warm_up(packed[number])
    return cloudpickle.loads(packed[number]).play(seeds, stored)


@functools.lru_cache(1)
def _warm_up(packed: bytes) -> None:
    cloudpickle.loads(packed).warm_up()


def _is_all_ours(bot: Bot) -> bool:
    """A population may hold a user's bot, which acts only in real games."""
    return all(isinstance(part, BuiltIn) for part in parts_of(bot) if isinstance(part, Bot))
