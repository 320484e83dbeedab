"""What all commands share: flags from one typed class, a config file, and one-line errors."""

import argparse
import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, NoReturn, Self

from pydantic import BeforeValidator, Field, model_validator

from agents.cluster import LOCAL
from agents.games import GAMES, entry_for, ruleset_for
from tabletop.errors import USAGE_ERROR, InputError, Place, printable, unknown
from tabletop.files import Document, read_document
from tabletop.formats import without_heading
from tabletop.rng import MAX_SEED
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import Schema, field_key, whole, with_field_keys

INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str | None, description: str | None) -> None:
        super().__init__(name, description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")

    def add_json_flag(self) -> None:
        self.add_argument("--json", action="store_true", help="print one JSON object only")

    def add_ray_flag(self) -> None:
        about = "use the Ray cluster at HOST:PORT or `auto`; with no address, start one here"
        self.add_argument("--ray", nargs="?", const=LOCAL, metavar="ADDRESS", help=about)

    def parse_flags(self, arguments: Sequence[str] | None) -> Data:
        flags, rest = self.parse_known_intermixed_args(arguments)
        if rest:
            choices = [flag for flag in self._option_string_actions if flag.startswith("--")]
            raise InputError(unknown("argument", rest[0].partition("=")[0], choices))
        return vars(flags)


class Settings(Schema):
    """The settings of a command that plays. Each field is a flag, and a key of `--config`."""

    key_kind: ClassVar[str] = "setting"
    positional: ClassVar[dict[str, str]] = {}
    """The fields that are not flags, with argparse's `nargs` for each."""

    env: Annotated[str, BeforeValidator(lambda name: entry_for(name).name)] = Field(
        description=f"the game: {' or '.join(GAMES)}"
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
    def defaults_for(cls, env: str) -> Data:
        """Defaults that differ by game."""
        return {}

    @classmethod
    def add_flags(cls, parser: Parser) -> None:
        for name, field in cls.model_fields.items():
            plain = not field.is_required() and field.default_factory is None and field.default
            default = f" [{field.default}]" if plain else ""
            about: Data = {"help": f"{field.description}{default}".replace("%", "%%")}
            if name in cls.positional:
                parser.add_argument(name, nargs=cls.positional[name], metavar=name.upper(), **about)
            elif name != "options":
                parser.add_argument(f"--{name.replace('_', '-')}", **about)
        parser.add_argument(
            "--option", action="append", metavar="KEY=VALUE", help="a game option; repeatable"
        )
        parser.add_argument("--config", metavar="FILE", help="settings in YAML; flags beat it")

    @classmethod
    def from_arguments(
        cls, arguments: Sequence[str], name: str, description: str | None
    ) -> tuple[Self, bool]:
        """The settings of a command whose only other flag is `--json`, and that flag."""
        parser = Parser(name, description)
        cls.add_flags(parser)
        parser.add_json_flag()
        flags = parser.parse_flags(arguments)
        return cls.from_flags(flags), flags["json"]

    @classmethod
    def from_flags(cls, flags: Data, under: Path | None = None, **fixed_options: Any) -> Self:
        """Flags beat the config file, which beats the file `under` it, which beats the defaults."""
        documents = [
            read_document(file) for file in (under, flags.get("config")) if file is not None
        ]
        given = {key: flags[key] for key in cls.model_fields if flags.get(key) not in (None, [])}
        given["options"] = _options_from(flags.get("option") or []) | fixed_options
        layers = [*((_settings_in(document), document) for document in documents), (given, None)]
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
        try:
            if "env" not in merged:
                raise InputError(f"choose a game with --env; the choices are: {', '.join(GAMES)}")
            return cls.parse(cls.defaults_for(field_key(merged["env"])) | merged)
        except InputError as error:
            place = tuple(map(field_key, error.place))
            if document := source.get(place[:2], source.get(place[:1])):
                with document.locating_errors():
                    raise
            raise _as_flag_error(error, cls.positional) from None


def _as_flag_error(error: InputError, positional: Mapping[str, str]) -> InputError:
    if not error.place or error.place[0] in positional:
        return error
    key, *rest = map(str, error.place)
    if key == "options":
        return InputError(f"--option {'.'.join(rest)}: {error.problem}")
    return InputError(f"--{key.replace('_', '-')}: {InputError(error.problem, error.place[1:])}")


def _options_from(pairs: list[str]) -> Data:
    options = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--option takes KEY=VALUE, not {pair!r}")
        options[field_key(key)] = value.strip()
    return options


def _settings_in(document: Document) -> Data:
    with document.locating_errors():
        settings = with_field_keys(without_heading(document.data, "config"))
        try:
            settings["options"] = with_field_keys(settings.get("options"))
        except InputError as error:
            raise error.within("options") from None
    return anchored(settings, Path(document.name).parent)


def anchored(settings: Any, folder: Path) -> Any:
    """The same settings, with every relative `components` path in them starting at `folder`."""
    if isinstance(settings, list):
        return [anchored(each, folder) for each in settings]
    if not isinstance(settings, dict):
        return settings
    moved = dict(settings)
    for key, value in settings.items():
        if field_key(key) != "components":
            moved[key] = anchored(value, folder)
        elif isinstance(value, str):
            moved[key] = str(folder / os.path.expanduser(value))  # noqa: PTH111
    return moved


@contextlib.contextmanager
def json_only(wanted: bool) -> Iterator[None]:
    """Keep standard output for the JSON: whatever a bot prints goes to standard error."""
    with contextlib.redirect_stdout(sys.stderr if wanted else sys.stdout):
        yield


def print_json(result: Data) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def exit_status(command: Callable[[], int | None]) -> int:
    """Run a command. A user's mistake gets one line on standard error, and no traceback."""
    if hasattr(sys.stdout, "reconfigure"):  # a name that the terminal cannot spell is no error
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return command() or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return USAGE_ERROR
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
