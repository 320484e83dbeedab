"""Reads YAML and JSON files as people really save them.

Every scalar stays text, so a card named `no` keeps its name; a `Schema` knows which are numbers.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer
import yaml

from tabletop.errors import InputError, Place, shown
from tabletop.schema import field_key

MAX_BYTES = 4_000_000
MAX_DEPTH = 20
MAX_VALUES = 300_000
"""Counted with every alias written out, which is what stops an alias bomb."""

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_ESCAPES = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    """A file's data, and the line on which each value stands."""

    name: str
    data: Any
    lines: dict[Place, int]

    @contextlib.contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Put the file and the line in front of an `InputError` about this data."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}{self._line_of(error.place)}: {error}") from None

    def _line_of(self, place: Place) -> str:
        loose = {_loosely(key): line for key, line in self.lines.items()}
        for length in range(len(place), 0, -1):
            if line := self.lines.get(place[:length]) or loose.get(_loosely(place[:length])):
                return f", line {line}"
        return ""


def _loosely(place: Place) -> Place:
    return tuple(field_key(key) for key in place)


def read_document(path: str | os.PathLike[str]) -> Document:
    """Read a YAML or JSON file, whatever its encoding, line ends and indentation."""
    name = os.fspath(path)
    try:
        with Path(name).expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {name}: {reason}") from None
    return parse_document(content, name)


def parse_document(content: bytes, name: str) -> Document:
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes")
    builder = _Builder(name, _tidied(_decoded(content, name)))
    return Document(name, builder.build(), builder.lines)


@contextlib.contextmanager
def opened(source: Any) -> Iterator[Any]:
    """The data of `source`, which is a file's path or the data itself."""
    if isinstance(source, str | os.PathLike):
        document = read_document(source)
        with document.locating_errors():
            yield document.data
    else:
        yield source


def _decoded(content: bytes, name: str) -> str:
    """Valid UTF-8 is taken as that. The library alone would misread a short file with a `€`."""
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    if not readings:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252")
    return str(max(readings, key=lambda reading: reading.encoding == "utf_8"))


def _tidied(text: str) -> str:
    text = re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a\0")).replace("\xa0", " ")
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL):  # pasted from a page
        text = fenced[1] + fenced[2]
    text = re.sub(r"(?m)^[ \t]*//.*", "", text)  # a comment, as editors allow in JSON
    if text.lstrip().startswith(("{", "[")):
        # JSON spells an emoji as two escapes, which YAML does not join.
        text = _ESCAPES.sub(lambda m: m[0] if len(m[0]) == 2 else json.loads(f'"{m[0]}"'), text)
    return text


class _Builder:
    """Builds plain data from YAML's events, within the limits."""

    def __init__(self, name: str, text: str) -> None:
        self.lines: dict[Place, int] = {}
        self._name = name
        self._text = text
        self._values = 0
        self._anchors: dict[str, tuple[Any, int]] = {}

    def build(self) -> Any:
        self._events = yaml.parse(self._without_tabs(), Loader=_LOADER)
        try:
            documents = [
                self._value(next(self._events), ())
                for event in self._events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            problem = f"this is not valid YAML or JSON: {error.problem}"
            if (began := error.context_mark) is not None:
                problem += f" ({error.context} from line {began.line + 1})"
            raise self._fault(
                error.problem_mark.line + 1 if error.problem_mark else 1, problem
            ) from None
        except yaml.YAMLError:
            raise InputError(f"{self._name} is not a text file: it holds control codes") from None
        documents = [document for document in documents if document is not None]
        if len(documents) != 1:
            raise InputError(
                f"{self._name} holds several documents" if documents else f"{self._name} is empty"
            )
        return documents[0]

    def _without_tabs(self) -> str:
        """A tab is as wide as makes sense of the file, if only one reading does."""
        texts = [self._text.replace("\t", " " * width) for width in (4, 2, 8)]
        indented = re.search(r"^ *\t", self._text, re.MULTILINE)
        if not indented:
            return texts[0]
        readings = {outline: text for text in texts if (outline := _outline(text))}
        if len(readings) > 1:
            line = self._text.count("\n", 0, indented.start()) + 1
            raise self._fault(line, "tabs and spaces are mixed in the indentation; use only one")
        return next(iter(readings.values()), texts[0])

    def _fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._name}, line {line}: {problem}")

    def _value(self, event: Any, place: Place) -> Any:
        line, before = _line(event), self._values
        self.lines.setdefault(place, line)
        if len(place) > MAX_DEPTH:
            raise self._fault(line, f"the nesting passes the limit of {MAX_DEPTH} levels")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fault(line, f"the alias *{event.anchor} refers to nothing above it")
            value, size = self._anchors[str(event.anchor)]
            self._count(size, line)
            if _depth(value) + len(place) > MAX_DEPTH:
                raise self._fault(line, f"the nesting passes the limit of {MAX_DEPTH} levels")
            return value
        self._count(1, line)
        if event.tag and not re.fullmatch(
            r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq)", event.tag
        ):
            raise self._fault(line, f"the tag {shown(event.tag)} is not supported")
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, (*place, len(value))))
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _mapping(self, place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            line = _line(key)
            if not isinstance(key, yaml.ScalarEvent):
                raise self._fault(line, "a key must be a plain name")
            here = (*place, key.value)
            if key.value in mapping:
                problem = f"is listed twice (first on line {self.lines[here]})"
                raise self._fault(line, str(InputError(problem, here)))
            self.lines[here] = line
            mapping[key.value] = self._value(next(self._events), here)
        if "<<" not in mapping:
            return mapping
        merged = mapping.pop("<<")
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self._fault(self.lines[*place, "<<"], "<< must refer to a mapping")
            mapping = defaults | mapping
        return mapping

    def _count(self, values: int, line: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            problem = f"the file passes the limit of {MAX_VALUES:,} values, aliases written out"
            raise self._fault(line, problem)


def _depth(value: Any) -> int:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return 1 + max(map(_depth, items), default=0)
    return 0


def _outline(text: str) -> tuple[type, ...] | None:
    """The kinds of YAML's events, as far as the limits allow, or None if the text is not YAML."""
    kinds, depth = [], 0
    try:
        for event in yaml.parse(text, Loader=_LOADER):
            kinds.append(type(event))
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH or len(kinds) > MAX_VALUES:
                break
    except yaml.YAMLError:
        return None
    return tuple(kinds)


def _line(event: Any) -> int:
    return event.start_mark.line + 1
