"""Every offer of some recorded games, with what it was worth to each seat."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.arena.analysis.values import offer_gains, values_by_seat
from agents.arena.play.replay import replayed_records
from tabletop.jit import Array
from tabletop.play.macros import Macros
from tabletop.play.pool import Pool
from tabletop.ruleset import Data, Ruleset

GOOD_GAIN = 0.005
"""A trade that was never made counts as good if it would have gained both sides so much."""
NO_ANSWER = "none"
"""The partner forfeited, or the record ends before it answered."""


class Sent(NamedTuple):
    game: int
    """The game's place among the records."""
    move: int
    """So many actions of its record came before the one that sent it."""
    turn: int
    place: int
    """Its place in the haggling: 1 for an opening offer, 2 for a counter to that."""
    maker: int
    partner: int
    give: dict[str, int]
    get: dict[str, int]
    answer: str
    gains: list[float]
    """If it is accepted, each seat's chance to win changes so, as far as that seat can tell."""
    best_surplus: float
    """The most that the two could have gained together, with neither the worse for it."""


class Missed(NamedTuple):
    """A seat stopped trading, with offers left, though a good trade was to be had."""

    game: int
    seat: int
    surplus: float


def offers_in(ruleset: Ruleset, records: Sequence[Data]) -> tuple[list[Sent], list[Missed]]:
    macros, sending, stopping = ruleset.macros, _Moments(), _Moments()
    assert macros is not None
    pool, replay = replayed_records(ruleset, records)
    moves, openings = np.zeros(len(records), np.int64), np.unique(macros.sequences[:, 0])
    for rows, actions, at_chance in replay:
        if not at_chance and len(rows):
            after = Pool(ruleset, pool.states.take(rows))
            after.advance(after.all_rows, actions)
            stops = pool.masks(rows)[:, openings].any(axis=1) & (after.states["chance"] != 0)
            stopping.add(pool, rows[stops], moves)
            sending.add(pool, rows[actions == macros.send], moves)
            moves[rows] += 1
    return _sent(ruleset, macros, sending, records), _missed(ruleset, stopping)


class _Moments:
    """States, each with its game and the number of its next move."""

    def __init__(self) -> None:
        self.games, self.moves, self._states = list[int](), list[int](), bytearray()

    def add(self, pool: Pool, rows: Array, moves: Array) -> None:
        self.games += rows.tolist()
        self.moves += moves[rows].tolist()
        self._states += pool.states.take(rows).tobytes()

    def pool(self, ruleset: Ruleset) -> Pool:
        return Pool(ruleset, np.frombuffer(self._states.copy(), ruleset.state_dtype))


def _sent(
    ruleset: Ruleset, macros: Macros, sending: _Moments, records: Sequence[Data]
) -> list[Sent]:
    if not (count := len(sending.games)):
        return []
    pool = sending.pool(ruleset)
    tables = [view.table for view in pool.views(pool.all_rows)]
    unopened = Pool(ruleset, macros.rewind(pool.states, ruleset)[0])
    rows, partners, possible = offer_gains(unopened.views(pool.all_rows))
    asked = np.array([table["offer"]["partner"] for table in tables])
    fair, best = (partners == asked[rows]) & (possible.min(axis=1) >= 0), np.zeros(count)
    np.maximum.at(best, rows[fair], possible[fair].sum(axis=1))

    before = values_by_seat(ruleset, pool.states)
    for action in (macros.send, macros.accept):
        pool.advance(pool.all_rows, np.full(count, action))
    gains = (values_by_seat(ruleset, pool.states) - before).diagonal(axis1=1, axis2=2)

    sent: list[Sent] = []
    for row in np.lexsort((sending.moves, sending.games)).tolist():
        game, move, table = sending.games[row], sending.moves[row], tables[row]
        maker, offer, own = table["seat"], table["offer"], gains[row].tolist()
        when = game, move, table["turn"], 1 + offer.get("counters", 0)
        terms = maker, offer["partner"], offer["give"], offer["get"]
        answer = _answer(records[game]["actions"][move + 1 : move + 2], macros)
        surplus = own[maker] + own[offer["partner"]]
        sent.append(Sent(*when, *terms, answer, own, max(float(best[row]), surplus)))
    return sent


def _answer(following: list[int], macros: Macros) -> str:
    if not following or following[0] < 0:
        return NO_ANSWER
    if following[0] in macros.sequences[:, 0]:
        return "countered"
    return "accepted" if following[0] == macros.accept else "declined"


def _missed(ruleset: Ruleset, stopping: _Moments) -> list[Missed]:
    if not stopping.games:
        return []
    pool = stopping.pool(ruleset)
    rows, _, gains = offer_gains(views := pool.views(pool.all_rows))
    good, best = gains.min(axis=1) >= GOOD_GAIN, np.zeros(len(views))
    np.maximum.at(best, rows[good], gains[good].sum(axis=1))
    return [
        Missed(stopping.games[row], int(views.seats[row]), float(best[row]))
        for row in np.flatnonzero(best)
    ]
