"""The kinds of value that training's settings take, as a flag, a file or Python gives them."""

import itertools
import math
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator

from agents.settings import as_text, from_yaml
from agents.user_code.importing import Plugin
from tabletop.errors import InputError, unknown
from tabletop.schema import folded, real, with_field_keys

MAX_SWEPT = 1000


def own_or_users(kind: str, *own: str) -> Callable[[Any], str | Plugin]:
    """Take one of Huerta's `own` by its name, or else a class of the user's."""

    def check(value: Any) -> str | Plugin:
        if not isinstance(value, str) or ":" in value:
            return Plugin.of(value, kind)
        if folded(value) not in own:
            raise InputError(unknown(kind, value, [*own, "file.py:Class", "module:Class"]))
        return folded(value)

    return check


def by_name(value: Any) -> Any:
    """Return settings as plain data, with every class and function replaced by its name."""
    if isinstance(value, dict):
        return {key: by_name(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [by_name(each) for each in value]
    if isinstance(value := as_text(value), Plugin) or callable(value):
        return Plugin.of(value, "plug-in").name
    return value


def as_entries(value: Any) -> Any:
    value = from_yaml(value)
    if isinstance(value, dict):
        axes = [each if isinstance(each, list) else [each] for each in value.values()]
        if not 0 < math.prod(map(len, axes)) <= MAX_SWEPT:
            raise InputError(f"must make from 1 to {MAX_SWEPT} combinations")
        value = [dict(zip(value, picks, strict=True)) for picks in itertools.product(*axes)]
    return [with_field_keys(each) for each in value] if isinstance(value, list) else value


Fraction = Annotated[float, real(0, 1)]
Sweep = Annotated[list[dict[str, Any]], BeforeValidator(as_entries)]
