"""What all commands share: flags from one typed class, a config file, and one-line errors."""

import argparse
import contextlib
import ctypes
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

from agents.cluster import LOCAL
from agents.settings import Settings
from tabletop.errors import USAGE_ERROR, HuertaWarning, InputError, printable, unknown
from tabletop.ruleset import Data
from tabletop.schema import field_key
from tabletop.system.signals import pass_on_if_stop

INTERRUPTED = 130

Kind = TypeVar("Kind", bound=Settings)


class _HelpShown(SystemExit):
    """The parser has printed its help. This is the only exit that counts as a success."""


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str | None, description: str | None, add_help: bool = True) -> None:
        super().__init__(name, description=description, allow_abbrev=False, add_help=add_help)

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise _HelpShown(status)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")

    def add_settings(self, kind: type[Settings]) -> None:
        """Add a flag for each field of `kind`, and `--option` and `--config`."""
        for name, field in kind.model_fields.items():
            plain = not field.is_required() and field.default_factory is None and field.default
            plain = getattr(kind, "defaults", {}).get(name, plain)
            default = f" [{plain}]" if plain else ""
            about: Data = {"help": f"{field.description or ''}{default}".replace("%", "%%")}
            if name in kind.positional:
                self.add_argument(name, nargs=kind.positional[name], metavar=name.upper(), **about)
            elif name != "options":
                if name in kind.switches:
                    about |= {"action": "store_true", "default": None}
                elif name in kind.repeatable:
                    about |= {"action": "extend", "nargs": "+"}
                self.add_argument(f"--{name.replace('_', '-')}", **about)
        self.add_argument(
            "--option", action="append", metavar="KEY=VALUE", help="a game option; repeatable"
        )
        self.add_argument("--config", metavar="FILE", help="settings in YAML; flags beat it")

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


def given_in(flags: Data, kind: type[Settings]) -> Data:
    """Return the settings that the flags give, with each `--option` among the options."""
    given = {key: flags[key] for key in kind.model_fields if flags.get(key) not in (None, [])}
    given["options"] = {}
    for pair in flags.get("option") or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--option takes KEY=VALUE, not {pair!r}")
        given["options"][field_key(key)] = value.strip()
    return given


def settings_from(flags: Data, kind: type[Kind], **fixed_options: Any) -> Kind:
    """Flags beat the config file, which beats the defaults."""
    given = given_in(flags, kind)
    given["options"] |= fixed_options
    with naming_flags(kind):
        return kind.layered(given, [] if flags.get("config") is None else [flags["config"]])


def parse_settings(
    kind: type[Kind], arguments: Sequence[str], name: str, description: str | None
) -> tuple[Kind, bool]:
    """Return the settings of a command whose only other flag is `--json`, and that flag."""
    parser = Parser(name, description)
    parser.add_settings(kind)
    parser.add_json_flag()
    flags = parser.parse_flags(arguments)
    return settings_from(flags, kind), flags["json"]


@contextlib.contextmanager
def naming_flags(kind: type[Settings]) -> Iterator[None]:
    """Reword an error about a setting as one about its flag."""
    try:
        yield
    except InputError as error:
        key, *rest = [*map(str, error.place)] or [""]
        if key not in kind.model_fields or key in kind.positional:
            raise
        if key == "options":
            raise InputError(f"--option {'.'.join(rest)}: {error.problem}") from None
        within = InputError(error.problem, error.place[1:])
        raise InputError(f"--{key.replace('_', '-')}: {within}") from None


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Send all that is printed to standard error, by native code and child processes too."""
    sys.stdout.flush()
    kept, python_stdout = os.dup(1), sys.stdout
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        python_stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(kept, 1)
        os.close(kept)


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each of Huerta's own warnings once, as one line."""
    show, shown = warnings.showwarning, set()

    def showing(message: Any, category: type[Warning], *rest: Any) -> None:
        if category is not HuertaWarning:
            show(message, category, *rest)
        elif str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = showing  # type: ignore[assignment]
        yield


def exit_status(command: Callable[[], int | None]) -> int:
    """Run a command. A user's mistake gets one line on standard error, and no traceback."""
    if hasattr(sys.stdout, "reconfigure"):  # a name that the terminal cannot spell is no error
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _plain_warnings():
            return command() or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return USAGE_ERROR
    except _HelpShown:
        raise
    except SystemExit as error:  # never a success, whatever its code
        pass_on_if_stop(error)
        if isinstance(error.__context__, BrokenPipeError):  # this is how Rich meets `| head`
            return 1
        print(
            printable(f"error: a bot or a plug-in called sys.exit({error.code!r})"), file=sys.stderr
        )
        return USAGE_ERROR
    except MemoryError as error:
        print(printable(f"error: out of memory: {error}"), file=sys.stderr)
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
