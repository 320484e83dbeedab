"""Plays recorded games again, all at once, and stops before each action, die and draw."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tabletop.errors import InputError
from tabletop.game import FORFEITED
from tabletop.jit import Array
from tabletop.play.pool import Pool
from tabletop.ruleset import Data, Ruleset


class Moves(NamedTuple):
    """Moves that are about to be played in some rows of a pool."""

    rows: Array
    moves: Array
    at_chance: bool


def replayed(pool: Pool, seeds: Array, actions: Array, lengths: Array) -> Iterator[Moves]:
    """Play recorded games from where the pool stands, and stop before each action, die and draw.

    `actions` holds one game after another. A game stops where it was forfeited, or its record ends.
    """
    states, ends = pool.states, np.cumsum(lengths)
    cursors, rows, begun = ends - lengths, pool.all_rows, False
    while len(rows):
        while len(waiting := rows[states["chance"][rows] != 0]):
            yield (step := Moves(waiting, pool.sample(waiting, seeds[waiting]), True))
            pool.advance(step.rows, step.moves, begun)
        rows, begun = rows[cursors[rows] < ends[rows]], True
        rows = rows[actions[cursors[rows]] != FORFEITED]
        step = Moves(rows, actions[cursors[rows]].astype(np.int64), False)
        pool.check(rows, step.moves)
        yield step
        pool.advance(rows, step.moves)
        cursors[rows] += 1


def replayed_records(ruleset: Ruleset, records: Sequence[Data]) -> tuple[Pool, Iterator[Moves]]:
    """Return a pool at the start of these games, and their replay in it."""
    if any(record.get("chance") for record in records):
        raise InputError("this record has explicit chance, and only seeded games can be analysed")
    pool = Pool.empty(ruleset, len(records))
    seeds = np.array([r["seed"] for r in records], np.uint64)
    pool.begin(pool.all_rows, seeds)
    for row, record in enumerate(records):
        if "position" in record:
            pool.states[row : row + 1] = ruleset.from_position(record["position"], record["seed"])
    actions = np.array([action for record in records for action in record["actions"]], np.int64)
    return pool, replayed(pool, seeds, actions, np.array([len(r["actions"]) for r in records]))
