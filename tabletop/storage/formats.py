"""The heading of a stored file: what it is, its format's version, and its game's."""

from collections.abc import Mapping
from typing import Any

from tabletop.errors import InputError, shown
from tabletop.schema import as_whole, field_key, folded, with_field_keys

VERSIONS = dict.fromkeys(
    (
        "position",
        "record",
        "components",
        "evaluation",
        "run",
        "balance",
        "arena",
        "exploit",
        "bench",
        "analysis",
        "bargaining",
        "offers",
        "population",
        "baseline",
    ),
    1,
) | {
    "chat": 2,
    "config": 3,
    "conversation": 2,
    "dataset": 2,
    "table": 2,
    "agent": 3,
    "critic": 3,
    "checkpoint": 5,
}
"""The newest version of each format. Every older one must stay readable."""


def heading(kind: str, game_version: str | None = None) -> dict[str, Any]:
    """The fields that start a stored file."""
    fields: dict[str, Any] = {"format": kind, "format_version": VERSIONS[kind]}
    if game_version:
        fields |= {"game": game_version.rpartition("_")[0], "version": game_version}
    return fields


def without_heading(data: Any, kind: str, game_version: str | None = None) -> dict[Any, Any]:
    """Check a file's heading, any of which may be left out, and return its other fields."""
    if not isinstance(data, Mapping):
        raise InputError(f"a {kind} must be a mapping of fields, not {shown(data)}")
    expected = heading(kind, game_version)
    rest = {}
    with_field_keys(data)  # refuses a key that stands twice
    for written, value in data.items():
        key = field_key(written)
        if key not in expected:
            rest[written] = value
        elif key == "format_version":
            if not 1 <= (as_whole(value) or 0) <= VERSIONS[kind]:
                problem = f"this Huerta reads {kind} format {VERSIONS[kind]}, not {shown(value)}"
                raise InputError(f"{problem}; a newer format needs a newer Huerta", (key,))
        elif not isinstance(value, str) or folded(value) != expected[key]:
            reason = ", whose rules may differ" if key == "version" else ""
            raise InputError(f"this is {shown(value)}, not {expected[key]!r}{reason}", (key,))
    return rest
