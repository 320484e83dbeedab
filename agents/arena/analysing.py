"""Says where each bot of an arena, or each seat of a record, gives away its chances."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.arena.analysis.behaviour import Behaviour
from agents.arena.analysis.judge import Judge, Judged, losses_by_kind
from agents.arena.analysis.timeline import timeline
from agents.arena.analysis.values import JUDGE
from agents.arena.play.outcomes import provenance
from agents.arena.play.storage import ArenaFolder, records_in
from agents.arena.statistics.estimates import Estimate, published
from agents.arena.statistics.intervals import loss_of
from agents.registry import recorded_game
from tabletop.errors import InputError, warn
from tabletop.game import FORFEITED
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole

GAMES, WORST, FEW_DEALS = 400, 5, 10
AT_ONCE = 50
"""The decisions of so many games are judged together."""


class RecordedGame(NamedTuple):
    number: int | None
    """The game's number in an arena's `games.csv`."""
    record: Data
    bots: list[int]
    """Each seat has the number of its bot."""


class KindLoss(NamedTuple):
    loss: Estimate
    decisions: int


class BotLosses(NamedTuple):
    name: str
    games: int
    loss: Estimate
    by_kind: dict[str, KindLoss]
    largest_loss: str | None
    worst_moves: list[Data]
    behaviour: dict[str, float]


def analyse(
    source: str | os.PathLike[str] | Mapping[str, Any], games: int = GAMES, worst: int = WORST
) -> Data:
    """Return what `huerta analyse --json` prints, for a record or an arena's folder.

    Of an arena it judges the first `games`, rounded up to whole deals.
    """
    games, worst = checked_whole(games, 1, 10**6, "games"), checked_whole(worst, 0, 1000, "worst")
    if not isinstance(source, Mapping) and Path(source).expanduser().is_dir():
        folder = ArenaFolder(source)
        manifest, ruleset, schedule = folder.plan()
        width, wanted = len(schedule.seatings), folder.first_games(games)
        played = [
            RecordedGame(number, record, schedule.seatings[number % width].tolist())
            for number, record in records_in(folder, wanted)
        ]
        if not played:
            raise InputError(f"{folder.path} holds none of its games yet")
        if len(played) < len(wanted):
            warn(f"{folder.path} holds only {len(played):,} of its first {len(wanted):,} games")
        if (deals := len(played) // width) < FEW_DEALS:
            warn(f"these games are only {deals} distinct deals, so the intervals are rough")
        return _analysed(ruleset, manifest["seed"], manifest["bots"], played, worst, width)
    game = recorded_game(source)
    if (record := game.record()).get("chance"):
        raise InputError("this record has explicit chance, and only seeded games can be analysed")
    seats = list(range(game.ruleset.num_players))
    names, played = [f"seat {seat}" for seat in seats], [RecordedGame(None, record, seats)]
    result = _analysed(game.ruleset, record["seed"], names, played, worst)
    return result | {"players": game.credits(), "timeline": timeline(game)}


def _analysed(
    ruleset: Ruleset,
    seed: int,
    names: list[str],
    played: list[RecordedGame],
    worst: int,
    width: int = 1,
) -> Data:
    """The `width` games of one deal share their luck, so the intervals count deals."""
    judge, tallies = Judge(ruleset), [Behaviour(ruleset) for _ in names]
    judged: list[Judged] = []
    for start in range(0, len(played), AT_ONCE):
        numbers = range(start, min(start + AT_ONCE, len(played)))
        judged += judge.judge(
            [d for n in numbers for d in _decisions(ruleset, n, played[n], tallies)]
        )
    bots = []
    for bot, name in enumerate(names):
        own = [each for each in judged if played[each.game].bots[each.seat] == bot]
        seats = np.array([each.bots.count(bot) for each in played])
        by_game = losses_by_kind(own, judge.kinds, len(played)) / np.maximum(seats, 1)[:, None]
        a_deal = np.count_nonzero(seats[:width])
        losses = by_game.reshape(-1, width, len(judge.kinds)).sum(axis=1) / a_deal
        most = max((each.loss / seats[each.game] for each in own), default=0.0) / a_deal
        counts = Counter(each.kind for each in own)
        dearest = sorted((each for each in own if each.loss > 1e-6), key=lambda each: -each.loss)
        by_kind = {
            kind: KindLoss(loss_of(by_deal, most), counts[kind])
            for kind, by_deal in zip(judge.kinds, losses.T, strict=True)
        }
        largest = judge.kinds[losses.sum(axis=0).argmax()] if dearest else None
        moves = [
            {"game": played[each.game].number} | judge.described(each, played[each.game].record)
            for each in dearest[:worst]
        ]
        behaviour = tallies[bot].means(max(int(seats.sum()), 1))
        total = loss_of(losses.sum(axis=1), most)
        bots.append(
            BotLosses(name, len(losses) * int(a_deal), total, by_kind, largest, moves, behaviour)
        )
    return provenance("analysis", ruleset, seed) | {
        "judge": "solver" if judge.is_exact else JUDGE,
        "exact": judge.is_exact,
        "unit": "reward" if ruleset.cooperative else "chance of a win",
        "games": len(played),
        "forfeited": sum(FORFEITED in each.record["actions"] for each in played),
        "bots": published(bots),
    }


def _decisions(
    ruleset: Ruleset, number: int, played: RecordedGame, tallies: list[Behaviour]
) -> Iterator[Any]:
    """Replay a game, and count its behaviour on the way. A forfeit is not a move."""
    game = ruleset.game_type.under(ruleset, played.record["seed"], played.record.get("position"))
    for move, action in enumerate(played.record["actions"]):
        if action != FORFEITED:
            yield number, move, (view := game.view()), action
            for seat, bot in enumerate(played.bots):
                tallies[bot].count(view, action, [seat])
        game.replay(action)
