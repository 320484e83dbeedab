"""Tells whether a bot has met the opponents and cards that the benchmark holds out."""

import contextlib
import functools
import os
from collections.abc import Iterable
from pathlib import Path

from agents.bench.suite import SUITES
from agents.bots.population import TEST_SIDE
from agents.loading import names
from agents.loading.bots import BotSource, bots_within
from agents.nn.header import description_in, weights_digest
from agents.registry import entry_for, ruleset_for
from agents.user_code import snapshot
from tabletop.errors import InputError
from tabletop.ruleset import Data, Ruleset
from tabletop.storage.files import read_document

KEY = "test_material"
"""A weights file lists under this key the held-out opponents and cards that its run has met."""

Mark = list[str] | None
"""A mark names held-out opponents and cards. None means that nobody can tell."""


def combined(marks: Iterable[Mark]) -> Mark:
    """What is known to be marked stays so. Otherwise one unknown part makes the whole unknown."""
    marks = list(marks)
    met = sorted({name for mark in marks for name in mark or []})
    return met or (None if None in marks else [])


def met_by(source: BotSource, game: str) -> Mark:
    """Name the held-out opponents and cards that a bot is, or has met."""
    if not isinstance(source, str | os.PathLike):
        return None
    return combined(_met_by(names.parsed(bot)[0], game) for bot in bots_within(source, game))


def _met_by(name: str, game: str) -> Mark:
    entry = entry_for(game)
    if entry.built_in(name):
        return []
    if named := entry.population(name):
        return [named[0]] if named[0].endswith(TEST_SIDE) else []
    if not names.is_weights(name):
        return None
    content = snapshot.read(file := names.weights_path(name))
    for population, roster in entry.populations.items():
        files = (member.bot for member in roster.by_name().values() if isinstance(member.bot, Path))
        digests = (weights_digest(each.read_bytes()) for each in files)
        if population.endswith(TEST_SIDE) and weights_digest(content) in digests:
            return [population]
    about = description_in(content)
    mark = None if about.get(KEY, []) is None else [str(each) for each in about.get(KEY, [])]
    return None if mark == [] and _ran_users_code(about, file.parent, game) else mark


def _ran_users_code(about: Data, run: Path, game: str) -> bool:
    """Earlier releases took such a run for a clean one, so its weights and its config are asked."""
    algorithm = about.get("algorithm", {}).get("name", "ppo")
    if algorithm not in ("ppo", "td") or "class" in about.get("network", {}):
        return True
    run = run.parent.parent if run.parent.name == names.SNAPSHOTS else run
    with contextlib.suppress(InputError, AttributeError, TypeError):
        config, entry = read_document(run / names.CONFIG_FILE).data, entry_for(game)
        if config.get("loss") or config.get("reward"):
            return True
        if about.get("format") == "agent" and about.get("format_version", 1) < 3:
            parts = [config, *(config.get("mix") or [])]
            named = {part.get(key) for part in parts for key in ("opponents", "teacher")} - {None}
            bots = (names.parsed(each)[0] for each in named)
            return any(":" in bot and not entry.population(bot) for bot in bots)
    return False


def cards_in(ruleset: Ruleset) -> Mark:
    """Cards that have lost their origin are known by their content, if a suite plays them."""
    if name := ruleset.test_components() or _suites_cards(ruleset.name).get(
        ruleset.components_hash()
    ):
        return [name]
    return None if ruleset.may_be_generated() else []


@functools.cache
def _suites_cards(game: str) -> dict[str | None, str]:
    tracks = (
        each for suite in SUITES.values() if suite.game == game for each in suite.tracks.values()
    )
    rulesets = (ruleset_for(game, scenario.options) for track in tracks for scenario in track)
    return {each.components_hash(): name for each in rulesets if (name := each.test_components())}
