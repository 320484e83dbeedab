"""Checked fields for options and files, forgiving of how people write them."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import BeforeValidator

from tabletop.errors import InputError, Place, shown, unknown

MAX_NAME = 60
# 1.000 and 1,000 mean one in some countries and a thousand in others, so neither is a number here.
_WHOLE = re.compile(r"[+-]?[0-9][0-9_]{0,40}(\.[0-9]{1,2})?(e\+?[0-9]{1,2})?")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def folded(word: Any) -> str:
    """A word without the differences that people do not mean: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(word)).casefold().split())


def field_key(word: Any) -> str:
    """A field's name as the schemas spell it."""
    return folded(word).replace("-", "_").replace(" ", "_")


def as_whole(value: Any) -> int | None:
    """The whole number that `value` is or spells, if any."""
    if isinstance(value, str) and (match := _WHOLE.fullmatch(folded(value).replace("\u2212", "-"))):
        number = Decimal(match[0].replace("_", ""))
        return int(number) if number == int(number) else None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    return None


def as_flag(value: Any) -> bool | None:
    """The truth value that `value` is or spells, if any."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return _TRUTHS.get(folded(value)) if isinstance(value, str) else None


def find(kind: str, name: Any, choices: Iterable[str], place: Place = ()) -> int:
    """The index of `name` among `choices`, in any letter case."""
    names = list(choices)
    keys = [folded(choice) for choice in names]
    if not isinstance(name, str) or folded(name) not in keys:
        raise InputError(unknown(kind, name, names), place)
    return keys.index(folded(name))


def checked_list(value: Any, kind: str, *place: str) -> list[Any]:
    """Some names, given as a list or with commas between them."""
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not names:
        raise InputError(f"must list at least one {kind}", place)
    return list(names)


def checked_flag(value: Any, what: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{what} must be true or false, not {shown(value)}")
    return value


def checked_whole(value: Any, low: int, high: int, *place: str) -> int:
    number = as_whole(value)
    if number is None or not low <= number <= high:
        written = shown(value if number is None else number)
        raise InputError(f"must be a whole number from {low} to {high}, not {written}", place)
    return number


def checked_real(value: Any, low: float, high: float, *place: str) -> float:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and low <= float(value) <= high:
            return float(value)
    raise InputError(f"must be a number from {low:g} to {high:g}, not {shown(value)}", place)


def whole(low: int, high: int) -> BeforeValidator:
    """A check for a whole number in a range."""
    return BeforeValidator(lambda value: checked_whole(value, low, high))


def real(low: float, high: float) -> BeforeValidator:
    """A check for any number in a range."""
    return BeforeValidator(lambda value: checked_real(value, low, high))


def one_of(*choices: str) -> BeforeValidator:
    """A check for one of a few words."""
    return BeforeValidator(lambda value: choices[find("value", value, choices)])


def _flag(value: Any) -> bool:
    flag = as_flag(value)
    if flag is None:
        raise InputError(f"must be true or false, not {shown(value)}")
    return flag


def checked_name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"must be a name, not {shown(value)}")
    if len(value) > MAX_NAME:
        raise InputError(f"a name has at most {MAX_NAME} characters, not {len(value)}")
    if any(unicodedata.category(char) == "Cs" for char in value):
        raise InputError(f"{shown(value)} holds half of a Unicode character")
    return unicodedata.normalize("NFC", value.strip())


def _named_entries(entries: Any) -> Any:
    if not isinstance(entries, Mapping):
        return {} if entries is None or entries == [] else entries
    checked: dict[str, Any] = {}
    seen = set()
    for written, entry in entries.items():
        try:
            name = checked_name(written)
        except InputError as error:
            raise error.within(str(written)[: MAX_NAME + 20]) from None
        if folded(name) in seen:
            raise InputError("is listed twice", (written,))
        seen.add(folded(name))
        checked[name] = entry
    return checked


def with_field_keys(data: Any) -> dict[str, Any]:
    """A mapping with its keys as the schemas spell them."""
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise InputError(f"must be a mapping of names to values, not {shown(data)}")
    fields = {}
    for written, value in data.items():
        if field_key(written) in fields:
            raise InputError("is given twice", (str(written),))
        fields[field_key(written)] = value
    return fields


Flag = Annotated[bool, BeforeValidator(_flag)]
Name = Annotated[str, BeforeValidator(checked_name)]
by_name = BeforeValidator(_named_entries)
"""A check for a mapping whose keys are names: none may stand twice, in any letter case."""
may_be_empty = BeforeValidator(lambda items: [] if items is None else items)


class Schema(pydantic.BaseModel):
    """A set of fields. Keys match in any letter case, and an unknown one is refused by name."""

    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)
    key_kind: ClassVar[str] = "field"

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Check `data`. The first fault is raised as an `InputError` that knows its place."""
        try:
            return cls.model_validate(data)
        except pydantic.ValidationError as errors:
            raise _first_fault(errors) from None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _match_keys(cls, data: Any) -> Any:
        if isinstance(data, cls):
            return data
        fields = with_field_keys(data)
        for written in data or ():
            if field_key(written) not in cls.model_fields:
                raise InputError(unknown(cls.key_kind, written, cls.model_fields), (str(written),))
        return fields


def _first_fault(errors: pydantic.ValidationError) -> InputError:
    fault = errors.errors()[0]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return cause.within(*fault["loc"])
    if fault["type"] == "missing":
        return InputError("is missing", fault["loc"])
    problem = fault["msg"].replace("Input should", "must").replace("valid dictionary", "mapping")
    return InputError(f"{problem.replace('valid ', '')}, not {shown(fault['input'])}", fault["loc"])
