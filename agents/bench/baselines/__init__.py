"""The baselines' result in every game of a suite. `benchmarks/baselines.py` makes these files."""

import io
import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.arena.play.outcomes import Outcomes
from agents.bench.plan import Planned, tables_of
from agents.bench.results import Result, TableGames
from agents.bench.storage import BenchFolder
from agents.bench.suite import Suite
from tabletop.ruleset import Data
from tabletop.storage.formats import heading, without_heading
from tabletop.system.atomic import write_atomically

FOLDER = Path(__file__).parent
PARTS = 60
"""Every share of a win, and every medal's reward, is a whole number of these parts of 1."""


class Baselines(NamedTuple):
    results: dict[str, Result]
    methods: dict[str, list[str]]
    """Each method has the names of its runs among `results`."""


def shipped(suite: Suite, tables: list[Planned], seed: int) -> Baselines:
    """Return the baselines in these tables of a suite, or none unless they played them all."""
    found, whole = Baselines({}, defaultdict(list)), tables_of(suite)
    places = [[each.key for each in whole].index(table.key) for table in tables]
    pairs = list(zip(places, tables, strict=True))
    if seed or any(table.schedule.seeds > whole[at].schedule.seeds for at, table in pairs):
        return found
    for file in sorted((FOLDER / suite.name).glob("*.npz")):
        about, played = _read(file, whole)
        own = [played[at].first(table.schedule.seeds) for at, table in pairs]
        facts = about["forfeits"], None, about["seconds_per_move"], about["test_material"]
        found.results[file.stem] = Result.of_games(tables, own, *facts)
        found.methods[about["method"]].append(file.stem)
    return found


def _read(file: Path, tables: list[Planned]) -> tuple[Data, list[TableGames]]:
    with np.load(file) as stored:
        about = without_heading(json.loads(stored["about"].item()), "baseline")
        results, cut_off, members = (stored[key] for key in ("results", "cut_off", "members"))
    played, names = [], np.array(about["members"])
    for table in tables:
        games, seats = table.schedule.games, table.ruleset.num_players
        (own, results), (cut, cut_off) = np.split(results, [games]), np.split(cut_off, [games])
        sat, members = np.split(members, [games * seats])
        named = names[sat].reshape(-1, seats, seats)
        played.append(TableGames(own.reshape(-1, seats) / PARTS, cut.reshape(-1, seats), named))
    return about, played


def keep(suite: Suite, folder: BenchFolder, run: Data, method: str, name: str) -> None:
    """Ship the games of one run of a standard benchmark, which `folder` holds."""
    played = []
    for table in tables_of(suite):
        arena = folder.arena(run["bot"], table)
        outcomes = Outcomes.joined([arena.played(each).outcomes for each in table.schedule.chunks])
        played.append(TableGames.of(table, outcomes))
    sat = np.concatenate([np.ravel(each.members) for each in played])  # type: ignore[arg-type]
    names, members = np.unique(sat, return_inverse=True)
    about = heading("baseline") | {"method": method, "members": names.tolist()}
    about |= {key: run[key] for key in ("forfeits", "seconds_per_move", "test_material")}
    results = np.concatenate([each.results.ravel() for each in played])
    np.savez_compressed(
        content := io.BytesIO(),
        about=np.bytes_(json.dumps(about)),
        results=(PARTS * results).round().astype(np.int8),
        cut_off=np.concatenate([each.cut_off.ravel() for each in played]),
        members=members.astype(np.uint8),
    )
    (FOLDER / suite.name).mkdir(exist_ok=True)
    write_atomically(FOLDER / suite.name / f"{name}.npz", content.getvalue())
