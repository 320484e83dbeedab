"""Finds a bot by its name: a built-in one, a run folder, or a class of the user's."""

import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from agents.bot import Bot, label_of
from agents.games import Entry, entry_for
from tabletop.errors import InputError, shown, unknown
from tabletop.rng import checked_seed
from tabletop.schema import folded

BotSource = str | os.PathLike[str] | Bot
OTHER_KINDS = ("a run folder", "file.py:Class", "module:Class")
WEIGHTS_FILE = "agent.safetensors"
"""The agent in a run folder."""
RUNS = Path("runs")
"""Where run folders go, unless they are told otherwise."""

DELIVERED: dict[str, str] = {}
"""On a cluster's worker: where its copy is of each file that the user's bots name."""

_PARAMETERS = re.compile(r"(.+?):(\s*\w+\s*=.*)", re.DOTALL)


def load(bot: BotSource, game: str, seed: int | None = None) -> Bot:
    """Make a bot. Parameters follow its name: `"mcts:simulations=400"`, `"my.py:Bot:a=1,b=x"`."""
    entry, checked = entry_for(game), checked_seed(seed)
    if isinstance(bot, Bot):
        loaded = bot
    elif isinstance(bot, str | os.PathLike):
        loaded = _by_name(os.fspath(bot), entry)
    else:
        raise InputError(f"a bot is a name or an instance of agents.Bot, not {shown(bot)}")
    if seed is not None:
        loaded.reseed(checked)
    return loaded


def newest_versions(entry: Entry) -> dict[str, str]:
    """The versioned name that each bare name stands for."""
    return {name.rpartition("_v")[0]: name for name in entry.bots}


def built_in(name: str, entry: Entry) -> str | None:
    """The versioned name, if it is a built-in bot's."""
    versioned = newest_versions(entry).get(folded(name), folded(name))
    return versioned if versioned in entry.bots else None


def parsed(text: str) -> tuple[str, dict[str, Any]]:
    """A bot's name, and the parameters that follow it."""
    match = None if is_folder(text) or text in DELIVERED else _PARAMETERS.fullmatch(text)
    return (match[1], _parameters(match[2])) if match else (text, {})


def _delivered(value: Any) -> Any:
    return DELIVERED.get(value, value) if isinstance(value, str) else value


def _by_name(text: str, entry: Entry) -> Bot:
    name, parameters = parsed(text)
    suffix, parameters = text[len(name) :], {k: _delivered(v) for k, v in parameters.items()}
    if versioned := built_in(name, entry):
        bot = _construct(entry.bots[versioned], name, entry.name, **parameters)
        bot.label = versioned + suffix
    elif is_folder(name) or _delivered(name).endswith(".safetensors"):
        from agents.policy import Policy

        weights = Path(_delivered(name)).expanduser()
        bot = _construct(Policy, name, entry.name, weights, **parameters)
        bot.label = text
    elif ":" in name:
        bot = _construct(_users_class(name), name, **parameters)
        bot.label = f"{label_of(bot)}{suffix}" if bot.label else text
    else:
        raise InputError(unknown("bot", name, [*newest_versions(entry), *OTHER_KINDS]))
    return bot


def is_file(name: str) -> bool:
    return os.path.isfile(name)  # noqa: PTH113 (pathlib raises for a name that is too long)


def is_folder(name: str) -> bool:
    return bool(name) and os.path.isdir(os.path.expanduser(name))  # noqa: PTH111, PTH112


def _parameters(text: str) -> dict[str, Any]:
    """Values are read as JSON where they can be, and are text otherwise."""
    parameters = {}
    for pair in re.split(r",(?=\s*\w+\s*=)", text):
        key, _, written = (part.strip() for part in pair.partition("="))
        if key in parameters:
            raise InputError(f"the bot parameter {key!r} is given twice")
        value: Any = written
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(written.lower() if written in ("True", "False") else written)
        parameters[key] = value
    return parameters


def _construct(bot_type: type[Bot], name: str, /, *arguments: Any, **parameters: Any) -> Bot:
    signature = inspect.signature(bot_type)
    try:
        signature.bind(*arguments, **parameters)
    except TypeError as error:
        choices = ", ".join(list(signature.parameters)[len(arguments) :]) or "none"
        raise InputError(f"bot {name}: {error}; its parameters are: {choices}") from None
    try:
        return bot_type(*arguments, **parameters)
    except InputError as error:
        raise InputError(f"bot {name}: {error}") from None
    except Exception as error:
        raise InputError(f"bot {name} failed to start: {type(error).__name__}: {error}") from error


def _users_class(name: str) -> type[Bot]:
    source, _, class_name = name.rpartition(":")
    try:
        module = _run_file(Path(_delivered(source))) if source.endswith(".py") else _import(source)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    bots = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Bot) and value is not Bot
    }
    if class_name not in bots:
        problem = unknown("subclass of agents.Bot", class_name, bots)
        raise InputError(f"{source}: {problem}")
    return bots[class_name]


def _import(name: str) -> ModuleType:
    """The current folder is searched last. The `huerta` command would not search it at all."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    path = path.expanduser().resolve()
    if not path.is_file():
        raise InputError(f"there is no bot file {path}")
    name = f"huerta_bot_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        if str(path.parent) not in sys.path:  # so that it can import the files beside it
            sys.path.append(str(path.parent))
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # another process could not import it
    return sys.modules[name]
