"""The settings that every command that plays shares, and how config files combine with them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from agents.bots.base import Bot
from agents.registry import GAMES, entry_for, ruleset_for
from agents.user_code.importing import import_game
from tabletop.errors import InputError, Place
from tabletop.rng import MAX_SEED
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import Schema, field_key, whole, with_field_keys
from tabletop.storage.files import Document, parse_document, read_document
from tabletop.storage.formats import without_heading


def game_named(name: Any) -> str:
    """`MODULE:NAME` and `FILE.py:NAME` first import the code that registers the game."""
    if isinstance(name, str) and ":" in name:
        source, _, name = name.rpartition(":")
        import_game(source)
    return entry_for(name).name


def as_text(value: Any) -> Any:
    """From Python, a path or a bot's class may stand in place of its name."""
    if isinstance(value, type) and issubclass(value, Bot):
        return f"{value.__module__}:{value.__name__}"
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def from_yaml(value: Any) -> Any:
    """A flag gives a list as YAML."""
    if not isinstance(value, str):
        return value
    return parse_document(value.encode(errors="replace"), "the value").data


Text = Annotated[str, BeforeValidator(as_text)]


class Settings(Schema):
    """Each field of a subclass is a flag of its command, and a key of `--config`."""

    key_kind: ClassVar[str] = "setting"
    positional: ClassVar[dict[str, str]] = {}
    """Fields that are not flags. Each has its `nargs`."""
    switches: ClassVar[tuple[str, ...]] = ()
    """Flags that take no value."""
    repeatable: ClassVar[tuple[str, ...]] = ()
    """Flags that take one value or more."""

    env: Annotated[str, BeforeValidator(game_named)] = Field(
        description=f"the game: {', '.join(GAMES)}, or MODULE:NAME for one that MODULE registers"
    )
    players: Annotated[int, whole(-(2**31), 2**31)] | None = Field(
        None, description="the number of players"
    )
    options: Annotated[dict[str, Any], BeforeValidator(with_field_keys)] = {}  # noqa: RUF012
    seed: Annotated[int, whole(0, MAX_SEED)] = Field(0, description="the seed of all chance")

    def ruleset(self) -> Ruleset:
        players = {} if self.players is None else {"num_players": self.players}
        try:
            return ruleset_for(self.env, self.options | players)
        except InputError as error:
            if players and error.place == ("num_players",):
                raise InputError(error.problem, ("players",)) from None
            raise error.within("options") from None

    @model_validator(mode="after")
    def _options_are_possible(self) -> Self:
        if self.players is not None and "num_players" in self.options:
            raise InputError("give this or the option num_players, not both", ("players",))
        self.ruleset()
        return self

    @classmethod
    def layered(cls, given: Data, files: Sequence[str | os.PathLike[str]] = ()) -> Self:
        """Combine settings: `given` beats the files, and a later file beats an earlier one.

        An error in a file names its line. An error in `given` has only its `place`.
        """
        layers: list[tuple[Data, Document | None]] = [
            (cls.settings_in(document), document) for document in map(read_document, files)
        ]
        layers.append((_with_options(with_field_keys(given)), None))
        merged: Data = {"options": {}}
        source: dict[Place, Document | None] = {}
        for layer, document in layers:
            if layer.get("players") is not None:  # the two ways to say it replace each other
                merged["options"].pop("num_players", None)
            elif "num_players" in layer["options"]:
                merged.pop("players", None)
            merged |= layer | {"options": merged["options"] | layer["options"]}
            source |= {(key,): document for key in layer}
            source |= {("options", key): document for key in layer["options"]}
        if "env" not in merged:
            raise InputError(f"choose a game with --env; the choices are: {', '.join(GAMES)}")
        try:
            return cls.parse(merged)
        except InputError as error:
            place = tuple(map(field_key, error.place))
            if document := source.get(place[:2], source.get(place[:1])):
                with document.locating_errors():
                    raise
            raise

    @classmethod
    def settings_in(cls, document: Document) -> Data:
        with document.locating_errors():
            settings = _with_options(with_field_keys(without_heading(document.data, "config")))
        return cls.anchored(settings, Path(document.name).parent)

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        """Tell whether a setting or option starts with a path, which is relative to its file."""
        generated = re.match(r"\s*generated\w*\s*:", value, re.IGNORECASE)
        return (key == "components" and not generated) or (key == "env" and ".py:" in value)

    @classmethod
    def anchored(cls, settings: Any, folder: Path) -> Any:
        """Return the same settings, with every relative path in them starting at `folder`."""
        if isinstance(settings, list):
            return [cls.anchored(each, folder) for each in settings]
        if not isinstance(settings, dict):
            return settings
        return {k: cls._anchored_value(field_key(k), v, folder) for k, v in settings.items()}

    @classmethod
    def _anchored_value(cls, key: str, value: Any, folder: Path) -> Any:
        if isinstance(value, str) and cls.is_path(key, value):
            return str(folder / os.path.expanduser(value))  # noqa: PTH111
        if isinstance(value, list):  # a sweep's values for one key
            return [cls._anchored_value(key, each, folder) for each in value]
        return value if key == "components" else cls.anchored(value, folder)


def _with_options(settings: Data) -> Data:
    try:
        return settings | {"options": with_field_keys(settings.get("options"))}
    except InputError as error:
        raise error.within("options") from None
