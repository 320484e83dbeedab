"""The JSON files that Huerta writes, and reads back."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tabletop.errors import InputError
from tabletop.system.atomic import write_atomically


def read_json(path: Path) -> Any:
    """A file that `write_json` wrote."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


@contextlib.contextmanager
def reading_json(path: Path) -> Iterator[Any]:
    """Yield the data of a file that `write_json` wrote. A field that is amiss names the file."""
    data = read_json(path)
    try:
        yield data
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks the field {error}") from None
    except (IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def plain(value: Any) -> Any:
    """Return nested data with Python's own numbers, text and lists in place of NumPy's."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {plain(key): plain(each) for key, each in value.items()}
    return [*map(plain, value)] if isinstance(value, list | tuple | range) else value


def json_text(data: Any, indent: int | None = None) -> str:
    """Return standard JSON, which has null for NaN and for infinity."""
    finite = json.loads(json.dumps(plain(data)), parse_constant=lambda _: None)
    return json.dumps(finite, indent=indent, ensure_ascii=False)


def write_json(path: Path, data: Any) -> None:
    write_atomically(path, json_text(data, indent=2) + "\n")
