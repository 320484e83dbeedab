"""Tells whether a bot has met what the benchmark keeps for tests."""

import json
import os
from pathlib import Path

import safetensors

from agents import loading
from agents.bots.population import TEST_SIDE
from agents.registry import entry_for

KEY = "test_material"
"""A weights file lists under this key the test opponents and cards that its run trained on."""


def material_in(source: loading.BotSource, game: str) -> list[str] | None:
    """Name the test material that a bot is, or was trained on. None means that nobody can tell."""
    if not isinstance(source, str | os.PathLike):
        return None
    entry, name = entry_for(game), loading.parsed(os.fspath(source))[0]
    if entry.built_in(name):
        return []
    if named := entry.population(name):
        return [named[0]] if named[0].endswith(TEST_SIDE) else []
    if not loading.is_weights(name):
        return None
    file = loading.weights_path(name)
    for population, roster in entry.populations.items():
        members = roster.by_name().values()
        frozen = [member.bot.resolve() for member in members if isinstance(member.bot, Path)]
        if population.endswith(TEST_SIDE) and file.resolve() in frozen:
            return [population]
    with safetensors.safe_open(file, "np") as opened:
        return [str(each) for each in json.loads(opened.metadata()["huerta"]).get(KEY) or []]
