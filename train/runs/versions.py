"""Keeps a run's opponents and teacher the same when a newer version of a bot is released.

A run stores a bare name, such as `heuristic`, only while that means version 0.
"""

from collections.abc import Callable
from typing import Any

from agents.loading import as_versioned_in, parsed
from agents.registry import entry_for
from tabletop.ruleset import Data

NAMING = "opponents", "teacher"
NESTED = "mix", "sweep"


def _renamed(settings: Data, rename: Callable[[str], str]) -> Data:
    def value(key: str, each: Any) -> Any:
        if key in NESTED and isinstance(each, list):
            return [_renamed(part, rename) if isinstance(part, dict) else part for part in each]
        return rename(each) if key in NAMING and isinstance(each, str) else each

    return {key: value(key, each) for key, each in settings.items()}


def _with_version(settings: Data, game: str, pick: Callable[[str], str]) -> Data:
    """Rename each bare name that has several versions. `pick` is given the newest."""

    def rename(text: str) -> str:
        name = parsed(text)[0]
        newest = entry_for(game).newest_versions.get(name.strip().lower(), "_v0")
        return text if newest.endswith("_v0") else pick(newest) + text[len(name) :]

    return _renamed(settings, rename)


def to_store(settings: Data, game: str) -> Data:
    return _with_version(settings, game, lambda newest: newest)


def from_stored(settings: Data, game: str) -> Data:
    return _with_version(settings, game, lambda newest: f"{newest.rpartition('_v')[0]}_v0")


def as_in_run(given: Data, bots: set[str], game: str) -> Data:
    """A bare name that is given again on a resume means the version that the run has."""
    return _renamed(given, lambda text: as_versioned_in(bots, text, game))
