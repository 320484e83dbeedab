"""The offers of a record, an arena or a benchmark, and who gained from them."""

import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agents.arena.analysis.offers import Sent, offers_in
from agents.arena.analysis.surplus import Ledger
from agents.arena.analysis.values import JUDGE
from agents.arena.play.storage import MANIFEST, ArenaFolder, records_in
from agents.arena.statistics.estimates import published
from agents.registry import recorded_game
from tabletop import package_version
from tabletop.errors import InputError, warn
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole
from tabletop.storage.formats import heading

Source = str | os.PathLike[str] | Mapping[str, Any]
AT_ONCE = 100
FEW_DEALS = 100
"""Most deals have few trades, so it takes more of them than for a win rate."""


class Games(NamedTuple):
    arena: str
    """The folder of a benchmark's arena, inside the benchmark's."""
    ruleset: Ruleset
    records: Iterator[tuple[int | None, Data]]


def offers(source: Source, games: int | None = None) -> list[Data]:
    """Return a row for each offer, as `pandas.DataFrame` takes them."""
    return _gathered(source, games)[0]


def bargaining(source: Source, games: int | None = None) -> Data:
    """Return the report for each bot and each pair, with the rows of `offers` under that name.

    `games` limits it to the first games of each arena, rounded up to whole deals.
    """
    rows, ledger, version = _gathered(source, games)
    if 1 < len(ledger.seeds) < FEW_DEALS:
        warn(f"these games are only {len(ledger.seeds)} distinct deals, so the intervals are rough")
    return heading("bargaining", version) | {
        "huerta": package_version(),
        "judge": JUDGE,
        "deals": len(ledger.seeds),
        "bots": published(ledger.bots()),
        "pairs": published(ledger.pairs()),
        "offers": rows,
    }


def _gathered(source: Source, games: int | None) -> tuple[list[Data], Ledger, str]:
    most = None if games is None else checked_whole(games, 1, 10**9, "games")
    found, ledger, rows = _games_in(source, most), Ledger(), []
    if not (trading := [each for each in found if _has_offers(each.ruleset)]):
        raise InputError("these games have no offers: only rivals at compost make them")
    seats = max(each.ruleset.num_players for each in trading)
    for arena, ruleset, numbered in trading:
        while some := list(itertools.islice(numbered, AT_ONCE)):
            numbers, records = zip(*some, strict=True)
            games_of = [(record["seed"], record["names"]) for record in records]
            sent, missed = offers_in(ruleset, records)
            for game in games_of:
                ledger.add_game(*game)
            for lost in missed:
                ledger.add_missed(*games_of[lost.game], lost)
            for each in sent:
                ledger.add_offer(*games_of[each.game], each)
                where = {"arena": arena, "game": numbers[each.game]}
                rows.append(where | _row(each, *games_of[each.game], seats))
    if not ledger.seeds:
        raise InputError(f"{source} holds none of its games yet")
    return rows, ledger, trading[0].ruleset.version


def _has_offers(ruleset: Ruleset) -> bool:
    macros, options = ruleset.macros, ruleset.written_options()
    return bool(
        macros and not ruleset.cooperative and not macros.without_offers.items() <= options.items()
    )


def _row(sent: Sent, seed: int, names: list[str], seats: int) -> Data:
    changes = [gain if sent.answer == "accepted" else 0.0 for gain in sent.gains]
    return {
        "seed": seed,
        **{key: getattr(sent, key) for key in ("move", "turn", "place", "maker", "partner")},
        "maker_bot": names[sent.maker],
        "partner_bot": names[sent.partner],
        **{f"give_{name}": count for name, count in sent.give.items()},
        **{f"get_{name}": count for name, count in sent.get.items()},
        "answer": sent.answer,
        **{f"change_{n}": each for n, each in itertools.zip_longest(range(seats), changes)},
        "maker_gain": sent.gains[sent.maker],
        "partner_gain": sent.gains[sent.partner],
        "best_surplus": sent.best_surplus,
    }


def _games_in(source: Source, most: int | None) -> list[Games]:
    if isinstance(source, Mapping) or not (path := Path(source).expanduser()).is_dir():
        game = recorded_game(source)
        names = game.credits() or [f"seat {seat}" for seat in range(game.ruleset.num_players)]
        return [Games("", game.ruleset, iter([(None, game.record() | {"names": names})]))]
    if not (path / "bench.json").exists():
        return [_games_of(path, "", most)]
    folders = sorted(file.parent for file in path.glob(f"games/*/*/{MANIFEST}"))
    return [_games_of(each, each.relative_to(path).as_posix(), most) for each in folders]


def _games_of(path: Path, name: str, most: int | None) -> Games:
    folder = ArenaFolder(path)
    _, ruleset, schedule = folder.plan()
    if not folder.is_finished and not all(folder.file(each).exists() for each in schedule.chunks):
        warn(f"the arena in {path} has not finished, so some of its games are missing")
    return Games(name, ruleset, records_in(folder, folder.first_games(most)))
