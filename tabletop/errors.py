"""Errors for bad input, and the wording that they share."""

import difflib
import os
import shlex
import warnings
from collections.abc import Iterable
from typing import Any

USAGE_ERROR = 2
"""The exit status after a user's mistake."""

Place = tuple[str | int, ...]
"""The keys and indices that lead to a value in a file or in options."""


class InputError(ValueError):
    """A user's mistake. The message is one line that names the cause."""

    def __init__(self, problem: str, place: Place = ()) -> None:
        self.problem = problem
        self.place = place
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place)
        super().__init__(printable(f"{path.removeprefix('.')}: {problem}" if place else problem))

    def within(self, *place: str | int) -> "InputError":
        """The same error, seen from further out."""
        return InputError(self.problem, (*place, *self.place))


class HuertaWarning(UserWarning):
    """Something went ahead that the user may not have meant. Commands print it as one line."""


def warn(problem: str) -> None:
    warnings.warn(printable(problem), HuertaWarning, stacklevel=3)


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that a terminal shows it as it is."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def for_shell(word: str | os.PathLike[str]) -> str:
    """One word of a command that the user may paste into a POSIX shell."""
    text = os.fspath(word)
    if isinstance(word, os.PathLike) and text.startswith(("-", "~")):  # no flag, and no home
        text = f"./{text}"
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"


def shown(value: Any) -> str:
    """A value for a message, cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def unknown(kind: str, name: Any, choices: Iterable[Any]) -> str:
    """Say that `name` is no `kind`, what may have been meant, and what there is."""
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(name)[:80], names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"unknown {kind} {shown(name)}{hint}; the choices are: {', '.join(names) or 'none'}"
