"""Reads the populations that users make: `a+2*b`, `pool.yaml`, a folder of seeds, or `RUN@all`."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from agents.loading.names import (
    SB3,
    SEEDED,
    WEIGHTS_FILE,
    exists,
    is_folder,
    snapshot_in,
    without_parameters,
)
from agents.user_code import snapshot
from agents.user_code.importing import DELIVERED, delivered
from tabletop.errors import InputError, Place, shown
from tabletop.schema import Schema, checked_real, field_key, folded
from tabletop.storage.files import Document, parse_document
from tabletop.storage.formats import without_heading

SELF = "self"
"""Among opponents, this name stands for the caller, who then plays that seat too."""
PLUS = re.compile(r"(?<![0-9][eE])\+|\+(?![0-9])")
"""The sign in `1e+5` joins nothing."""
WEIGHTED = re.compile(r"(?:([^*=:/]*)\*)?(.*)", re.DOTALL)
SUFFIXES = ".yaml", ".yml", ".json"


class Listed(NamedTuple):
    bot: str
    weight: float = 1.0
    file: Document | None = None
    place: Place = ()

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Put the member's file and line, if it has any, in front of an error about it."""
        try:
            yield
        except InputError as error:
            if self.file is None:
                raise
            with self.file.locating_errors():
                raise error.within(*self.place) from None


class _Member(Schema):
    bot: str
    weight: Any = 1


def members_of(text: str, is_built_in: Callable[[str], Any]) -> list[Listed]:
    """Return the members of a user's population, or none if the text names anything else."""
    name = without_parameters(text)
    if is_sum(text):
        return [Listed(bot.strip(), _weight(weight or 1)) for weight, bot in terms_of(text)]
    if name.lower().endswith(SUFFIXES) and not is_folder(name):
        if name != text:
            raise InputError(f"{name} takes no parameters; give them to its members")
        return _in_file(name, is_built_in)
    return [Listed(run + text[len(name) :]) for run in _runs_in(name)]


def is_sum(text: str) -> bool:
    """A plus sign among the first bot's parameters, or in a path that exists, is only text."""
    name = without_parameters(text)
    return bool(PLUS.search(name) or terms_of(name)[0][0]) and not exists(text)


def terms_of(text: str) -> list[tuple[str | None, str]]:
    """Split `a+2*b` into each term's weight, if it has one, and its bot."""
    return [(m[1], m[2]) for term in PLUS.split(text) if (m := WEIGHTED.fullmatch(term))]


def without_self(text: str) -> tuple[float, str]:
    """Split a sum such as `self+2*heuristic` into the share of `self`, and the bots that remain."""
    terms = [(_weight(weight or 1), bot.strip()) for weight, bot in terms_of(text) if is_sum(text)]
    others = [(weight, bot) for weight, bot in terms if folded(bot) != SELF]
    if len(others) == len(terms):
        return (1.0, "") if text == SELF else (0.0, text)
    share = 1 - sum(weight for weight, _ in others) / sum(weight for weight, _ in terms)
    if len(others) == 1:
        return share, others[0][1]
    return share, "+".join(bot if weight == 1 else f"{weight:g}*{bot}" for weight, bot in others)


def _weight(written: Any) -> float:
    try:
        return checked_real(written, 1e-12, 1e12)
    except InputError:
        raise InputError(f"a weight must be a positive number, not {shown(written)}") from None


def _runs_in(name: str) -> list[str]:
    """A cluster's worker has no folders, only the runs that were delivered to it."""
    run, at, rest = name.rpartition("@")
    found = [each for each in DELIVERED if re.fullmatch(rf"{re.escape(run)}@[0-9]+", each)]
    if kept := snapshot_in(name):
        found = [f"{run}@{each.name}" for each in kept[0].glob("[0-9]*")]
    if (at, rest) == ("@", "all") and (found or kept):
        return sorted(found, key=_in_order) or [f"{run}@1"]
    found = [each for each in DELIVERED if Path(each).parent == Path(name)]
    if is_folder(name) and not (folder := Path(name).expanduser()).joinpath(WEIGHTS_FILE).exists():
        found = [str(Path(name, each.parent.name)) for each in folder.glob(f"*/{WEIGHTS_FILE}")]
    return sorted((each for each in found if SEEDED.fullmatch(Path(each).name)), key=_in_order)


def _in_order(name: str) -> list[int]:
    return [*map(int, re.findall("[0-9]+", Path(name).name))]


def _in_file(name: str, is_built_in: Callable[[str], Any]) -> list[Listed]:
    try:
        content = snapshot.read(Path(os.path.expanduser(delivered(name))))  # noqa: PTH111
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    file, members = parse_document(content, name), []
    with file.locating_errors():
        entries = _entries(file.data)
    for place, entry in entries.items():
        with Listed("", 1, file, place).locating_errors():
            member = _Member.parse({"bot": entry} if isinstance(entry, str) else entry)
            bot = member.bot.strip()
            bot = bot if is_built_in(without_parameters(bot)) else _beside(Path(name).parent, bot)
            members.append(Listed(bot, _weight(member.weight), file, place))
    return members


def _entries(data: Any) -> dict[Place, Any]:
    """The members are a list, or a mapping of bots to weights, under `members` or on their own."""
    place: Place = ()
    if isinstance(data, Mapping):
        data = without_heading(data, "population")
        if [*map(field_key, data)] == ["members"]:
            place, [data] = tuple(data), data.values()
    if not data or not isinstance(data, list | Mapping):
        raise InputError("a population lists at least one bot under `members`", place)
    if isinstance(data, list):
        return {(*place, number): entry for number, entry in enumerate(data)}
    weights = {bot: 1 if weight is None else weight for bot, weight in data.items()}
    return {(*place, bot): {"bot": bot, "weight": weight} for bot, weight in weights.items()}


def _beside(folder: Path, bot: str) -> str:
    """A path in a file is relative to that file, if there is anything there."""

    def moved(path: str) -> str:
        kind = SB3 if path.startswith(SB3) else ""
        there = f"{kind}{folder / path.removeprefix(kind)}"
        return there if folder != Path() and (exists(there) or _runs_in(there)) else path

    name = without_parameters(bot)
    code = r"((?:network|algorithm)\s*=\s*)([^,]+)"
    return moved(name) + re.sub(code, lambda found: found[1] + moved(found[2]), bot[len(name) :])
