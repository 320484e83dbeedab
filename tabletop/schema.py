"""Checked fields for options and files, forgiving of how people write them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import BeforeValidator

from tabletop.errors import InputError, Place, shown, unknown

MAX_NAME = 60
_WHOLE = re.compile(r"([+-]?[0-9]{1,40})(\.0{1,2})?")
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
        return int(match[1])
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


def whole(low: int, high: int) -> BeforeValidator:
    """A check for a whole number in a range."""

    def check(value: Any) -> int:
        number = as_whole(value)
        if number is None or not low <= number <= high:
            written = shown(value if number is None else number)
            raise InputError(f"must be a whole number from {low} to {high}, not {written}")
        return number

    return BeforeValidator(check)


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


Flag = Annotated[bool, BeforeValidator(_flag)]
Name = Annotated[str, BeforeValidator(checked_name)]
by_name = BeforeValidator(_named_entries)
"""A check for a mapping whose keys are names: none may stand twice, in any letter case."""
may_be_empty = BeforeValidator(lambda items: [] if items is None else items)


class Schema(pydantic.BaseModel):
    """A set of fields. Keys match in any letter case, and an unknown one is refused by name."""

    model_config = pydantic.ConfigDict(
        frozen=True, defer_build=True, use_attribute_docstrings=False, allow_inf_nan=False
    )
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
        if data is None:
            return {}
        if not isinstance(data, Mapping):
            names = ", ".join(cls.model_fields)
            raise InputError(f"must be a mapping of {names}, not {shown(data)}")
        matched = {}
        for written, value in data.items():
            key = field_key(written)
            if key not in cls.model_fields:
                raise InputError(unknown(cls.key_kind, written, cls.model_fields), (str(written),))
            if key in matched:
                raise InputError("is given twice", (str(written),))
            matched[key] = value
        return matched


def _first_fault(errors: pydantic.ValidationError) -> InputError:
    fault = errors.errors()[0]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return cause.within(*fault["loc"])
    if fault["type"] == "missing":
        return InputError("is missing", fault["loc"])
    problem = fault["msg"].replace("Input should", "must").replace("valid dictionary", "mapping")
    return InputError(f"{problem.replace('valid ', '')}, not {shown(fault['input'])}", fault["loc"])
