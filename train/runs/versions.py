"""Keeps a run's opponents, teacher and cards the same when a newer version of one is released.

A run stores a bare name, such as `heuristic`, only while that means version 0.
"""

from collections.abc import Callable
from typing import Any

from agents.loading.bots import as_versioned_in, renamed
from tabletop.ruleset import Data

NAMING = "opponents", "teacher"
VERSIONED = *NAMING, "card_generator", "components", "init"
NESTED = "mix", "sweep", "options"


def _renamed(settings: Data, rename: Callable[[str], str]) -> Data:
    def value(key: str, each: Any) -> Any:
        if key in NESTED and isinstance(each, list):
            return [value(key, part) for part in each]
        if key in NESTED and isinstance(each, dict):
            return _renamed(each, rename)
        return rename(each) if key in VERSIONED and isinstance(each, str) else each

    return {key: value(key, each) for key, each in settings.items()}


def _with_version(settings: Data, game: str, place: int) -> Data:
    """Give each bare name that has several versions the one at this place among them."""

    def pick(versions: list[str]) -> str | None:
        return None if "_v0" in versions[-1].partition(":")[0] else versions[place]

    return _renamed(settings, lambda text: renamed(text, game, pick))


def to_store(settings: Data, game: str) -> Data:
    return _with_version(settings, game, -1)


def from_stored(settings: Data, game: str) -> Data:
    return _with_version({"card_generator": "generated"} | settings, game, 0)


def as_in_run(given: Data, stored: Data, game: str) -> Data:
    """A bare name that is given again on a resume means the version that the run has."""
    known: list[str] = []

    def note(name: str) -> str:
        known.append(name)
        return name

    _renamed(stored, note)
    known.append((stored["options"].get("components") or {}).get("origin") or "")
    return _renamed(given, lambda text: as_versioned_in(known, text, game))
