"""Finds a bot by its name: a game's own, a run folder, or a class of the user's."""

import contextlib
import inspect
import json
import os
import re
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import safetensors

from agents.bots import language_model
from agents.bots.base import Bot, BuiltIn, label_of
from agents.bots.population import Population
from agents.registry import Entry, entry_for
from agents.user_code.importing import DELIVERED, Plugin, delivered, import_source
from agents.user_code.locating import module_of
from agents.user_code.running import FOLDER, described, in_own_folder
from tabletop.errors import InputError, shown, unknown, warn
from tabletop.rng import checked_seed
from tabletop.schema import find, folded

BotSource = str | os.PathLike[str] | Bot
STOCK = "sb3:"
OTHER_KINDS = (
    "a run folder",
    "file.py:Class",
    "module:Class",
    f"{STOCK}model.zip",
    f"{language_model.NAME}:model=NAME,url=URL",
)
WEIGHTS_FILE = "agent.safetensors"
"""A run folder holds its agent under this name."""
CRITIC_FILE = "critic.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
RUNS = Path("runs")
"""Run folders go here, unless they are told otherwise."""

_PARAMETERS = re.compile(r"(.+?):(\s*\w+\s*=.*)", re.DOTALL)


def load(
    bot: BotSource,
    game: str,
    seed: int | None = None,
    *,
    network: Any | None = None,
    algorithm: Any | None = None,
) -> Bot:
    """Make a bot. Parameters follow its name: `"mcts:simulations=400"`, `"my.py:Bot:a=1,b=x"`.

    `network` and `algorithm` are the classes that a run was trained with, in place of
    `"RUN:network=my.py:Net"` and `"RUN:algorithm=my.py:Learner"`.
    """
    entry, checked = entry_for(game), checked_seed(seed)
    code = {k: v for k, v in (("network", network), ("algorithm", algorithm)) if v is not None}
    if isinstance(bot, Bot) and not code:
        loaded = bot
    elif isinstance(bot, str | os.PathLike):
        loaded = _by_name(os.fspath(bot), entry, code)
        for caveat in caveats(bot, game):
            warn(caveat)
    elif isinstance(bot, Bot):
        raise InputError(
            f"{min(code)}= goes with a run folder, not with a bot that is loaded already"
        )
    else:
        raise InputError(f"a bot is a name or an instance of agents.Bot, not {shown(bot)}")
    if seed is not None:
        loaded.reseed(checked)
    return loaded


def parsed(text: str) -> tuple[str, dict[str, Any]]:
    """Split a bot's name from the parameters that follow it."""
    match = None if is_folder(text) or text in DELIVERED else _PARAMETERS.fullmatch(text)
    return (match[1], _parameters(match[2])) if match else (text, {})


def as_versioned_in(labels: Container[str], source: Any, game: str) -> Any:
    """Give a built-in bot's bare name the version that it has among stored labels, if any.

    Work that is resumed then goes on with the same bot, though a newer one has been released.
    """
    if not isinstance(source, str):
        return source
    name, bots = parsed(source)[0], entry_for(game).bots
    versions = [each for each in bots if each.rpartition("_v")[0] == folded(name)]
    known = [label for each in versions if (label := each + source[len(name) :]) in labels]
    return known[-1] if known else source


def pinned(source: str, game: str) -> str:
    """Give a built-in bot's name its version, so that it means the same bot in later releases."""
    name, entry = parsed(source)[0], entry_for(game)
    return (
        label_of(load(source, game)) if entry.built_in(name) or entry.population(name) else source
    )


def caveats(source: BotSource, game: str) -> list[str]:
    """Say in what way a bot may not be the one that its name suggests."""
    if isinstance(source, Bot):
        return []
    name = parsed(os.fspath(source))[0]
    if built_in := entry_for(game).built_in(name):
        hidden = is_file(f"{name}/config.yaml") or is_file(f"{name}/{WEIGHTS_FILE}")
        return [f"{name} means the built-in {built_in}; the run of that name is ./{name}"] * hidden
    share = share_trained(name)
    return [f"{name} is unfinished: it has trained for {share:.0%} of its steps"] * (share < 1)


def share_trained(name: str) -> float:
    """Return how far a run has come, by its checkpoint. Any other bot counts as finished."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    file = (path.parent if path.name == WEIGHTS_FILE else path) / CHECKPOINT_FILE
    try:
        with safetensors.safe_open(file, "np") as opened:
            about = json.loads(opened.metadata()["huerta"])
        settings = about.get("settings") or about["notes"]["settings"]  # as format 1 had them
        return min(about["steps"] / settings["total_timesteps"], 1.0)
    except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError):
        return 1.0


def weights_path(name: str) -> Path:
    """Return the weights file that `name` is, or that it holds as a run folder."""
    path = Path(delivered(name)).expanduser()
    file = path / WEIGHTS_FILE if is_folder(str(path)) else path
    if not is_file(str(file)):
        raise InputError(f"there are no weights at {file}")
    return file


def _by_name(text: str, entry: Entry, keywords: dict[str, Any]) -> Bot:
    name, written = parsed(text)
    suffix, parameters = text[len(name) :], {k: delivered(v) for k, v in written.items()} | keywords
    if versioned := entry.built_in(name):
        game = [entry.name] if issubclass(entry.bots[versioned], BuiltIn) else []
        bot = _construct(entry.bots[versioned], name, *game, **parameters)
        bot.label = versioned + suffix
    elif named := entry.population(name):
        bot = _population(entry, *named, parameters)
        bot.label += suffix
    elif folded(name) == language_model.NAME and ("model" in parameters or not is_folder(name)):
        bot = _construct(language_model.LanguageModel, name, **parameters)
        bot.label = text
    elif name.startswith(STOCK):
        bot = _construct(_stock_model, name, entry, stock_path(name), **parameters)
        bot.label = text
    elif name.endswith(".zip"):
        raise InputError(f"{name} would be unpickled; if you trust it, name it {STOCK}{name}")
    elif is_weights(name):
        bot = _construct(_trained_agent, name, entry, name, **parameters)
        bot.label = text
    elif ":" in name:
        bot = _construct(_users_class(name), name, **parameters)
        bot.label = f"{label_of(bot)}{suffix}" if bot.label else text
    else:
        raise InputError(
            unknown("bot", name, [*entry.newest_versions, *entry.populations, *OTHER_KINDS])
        )
    return bot


def _population(entry: Entry, name: str, member: str | None, parameters: dict[str, Any]) -> Bot:
    """Make a whole population, or one member of it."""
    members, rivals = entry.populations[name].by_name(), len(entry.populations[name].rivals)
    if member is None:
        bots = [_population(entry, name, each, {}) for each in members]
        bot = _construct(Population, name, entry.name, bots[:rivals], bots[rivals:], **parameters)
        bot.label = name
        return bot
    member = list(members)[find(f"member of {name}", member, members)]
    label, source = f"{name}:{member}", members[member].bot
    if callable(source):
        bot = _construct(source, label, entry.name, **parameters)
    else:
        bot = _by_name(os.fspath(source), entry, parameters)
    bot.label = label
    return bot


def _trained_agent(
    entry: Entry,
    path: str,
    sample: bool = False,
    network: Any = None,
    algorithm: Any = None,
    offers: bool = True,
) -> Bot:
    from agents.nn import weights  # torch takes seconds to import
    from agents.nn.policy import policy_for
    from agents.nn.td import files, player

    file, plugin = weights_path(path), None if network is None else Plugin.of(network, "network")
    kind = weights.read_weights(file, entry.spec)[1].get("kind")
    if sample and kind in (weights.LEARNERS, files.KIND):
        raise InputError("only an agent of PPO has probabilities to sample")
    if kind == files.KIND:
        agent = files.load_agent(file, entry.game.ruleset_type, entry.spec, plugin)
        return player.Player(entry.name, agent, offers)
    if offers is not True:
        raise InputError("only an agent of td can be barred from offering")
    if kind == weights.LEARNERS:
        tensors, about = weights.read_tensors(file)
        plugin, described = algorithm and Plugin.of(algorithm, "algorithm"), about["algorithm"]
        learner: Any = weights.matching(
            plugin, "algorithm", described["name"], described, file
        ).load()
        return learner.load_agent(tensors, about, file)
    network, spec = weights.load_network(file, entry.spec, plugin)
    return policy_for(spec, network, sample)


def _stock_model(entry: Entry, path: Path, sample: bool = False) -> Bot:
    from agents.nn.policy import policy_for
    from agents.nn.stock import load_stock

    network, spec = load_stock(path, entry.spec)
    return policy_for(spec, network, sample)


def stock_path(name: str) -> Path:
    """Return the file of `sb3:FILE`. Stable-Baselines3 adds `.zip` to a name that lacks it."""
    path = Path(delivered(name.removeprefix(STOCK))).expanduser()
    return path if is_file(str(path)) or path.suffix == ".zip" else Path(f"{path}.zip")


def is_weights(name: str) -> bool:
    return is_folder(name) or delivered(name).endswith(".safetensors")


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


def _construct(make: Callable[..., Bot], name: str, /, *arguments: Any, **parameters: Any) -> Bot:
    signature = inspect.signature(make)
    try:
        signature.bind(*arguments, **parameters)
    except TypeError as error:
        choices = ", ".join(list(signature.parameters)[len(arguments) :]) or "none"
        raise InputError(f"bot {name}: {error}; its parameters are: {choices}") from None
    module = vars(module_of(make) or make)
    folder = {FOLDER: module[FOLDER]} if FOLDER in module else {}
    try:
        with in_own_folder(folder):
            bot = make(*arguments, **parameters)
    except InputError as error:
        raise InputError(f"bot {name}: {error}") from error.__cause__
    except (Exception, SystemExit) as error:
        raise InputError(f"bot {name} failed to start: {described(error)}") from error
    vars(bot).update(folder)
    return bot


def _users_class(name: str) -> type[Bot]:
    source, _, class_name = name.rpartition(":")
    bots = {
        key: value
        for key, value in vars(import_source(source, "bot")).items()
        if isinstance(value, type) and issubclass(value, Bot) and value is not Bot
    }
    if class_name not in bots:
        problem = unknown("subclass of agents.Bot", class_name, bots)
        raise InputError(f"{source}: {problem}")
    return bots[class_name]
