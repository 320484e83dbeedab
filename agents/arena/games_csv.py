"""An arena's `games.csv`, with one row for each game."""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.arena.luck import replayed
from agents.arena.outcomes import NO_FORFEIT
from agents.arena.referee import Chunk
from agents.arena.schedule import Schedule
from tabletop.errors import printable
from tabletop.formats import VERSIONS
from tabletop.jit import Array
from tabletop.pool import Pool
from tabletop.ruleset import Data, Ruleset


def write_games(
    writer: Any,
    summary: Data,
    ruleset: Ruleset,
    schedule: Schedule,
    played: Callable[[range], Chunk],
) -> None:
    width, seats = schedule.seatings.shape
    first, last = ("bot", "reward", "share"), ["score"]
    if "luck_adjusted" in summary:
        last.append("luck")
    before, after = (
        [f"{w}_{seat}" for w in each for seat in range(seats)] for each in (first, last)
    )
    writer.writerow(
        [
            "format_version",
            "game",
            "seed",
            *before,
            "turns",
            "truncated",
            "forfeited_by",
            *after,
        ]
    )
    names = np.array([_as_cell(name) for name in summary["bots"]], object)
    for seeds in schedule.chunks:
        chunk, games = played(seeds), np.arange(seeds.start * width, seeds.stop * width)
        outcomes, dealt = chunk.outcomes, schedule.game_seeds(summary["seed"], seeds)
        offenders = outcomes.forfeited_by.astype(object)
        offenders[offenders == NO_FORFEIT] = None
        columns = [np.full(len(games), VERSIONS["arena"]), games, dealt]
        columns += [*names[schedule.seatings[games % width]].T]
        columns += [*outcomes.rewards.T, *outcomes.shares.T]
        columns += [outcomes.turns, outcomes.truncated, offenders]
        columns += [*_scores(ruleset, dealt, chunk).T]
        columns += [*chunk.luck.T] if "luck" in last and chunk.luck is not None else []
        writer.writerows(zip(*(column.tolist() for column in columns), strict=True))


def _scores(ruleset: Ruleset, seeds: Array, chunk: Chunk) -> Array:
    """A chunk that was stored without its scores is replayed."""
    scores = chunk.scores
    if scores is None and ruleset.kernels.num_outcomes:
        pool = Pool.empty(ruleset, len(seeds))
        pool.begin(pool.all_rows, seeds)
        collections.deque(replayed(pool, seeds, chunk.actions, chunk.lengths), maxlen=0)
        scores = ruleset.scores(pool.states)
    return np.full(chunk.outcomes.shares.shape, None) if scores is None else scores


def _as_cell(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
