"""Finds a bot by its name: a game's own, a run folder, or a class of the user's."""

import inspect
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from agents.bots.base import Bot, BuiltIn, caveats_in, label_of
from agents.bots.language_model.bot import NAME as LLM
from agents.bots.language_model.bot import LanguageModel
from agents.bots.population import Population
from agents.loading import pools
from agents.loading.names import (
    SB3,
    is_folder,
    is_run,
    is_weights,
    parsed,
    sb3_path,
    share_trained,
    weights_path,
    without_parameters,
)
from agents.nn.header import description_in
from agents.nn.lookahead.bot import LookaheadBot
from agents.nn.lookahead.frozen.bots import PpoV2, TdV0
from agents.registry import Entry, entry_for
from agents.user_code import snapshot
from agents.user_code.code import ANYWAY, accepting_changes, refuse_or_note
from agents.user_code.folders import check_trusted, trusting
from agents.user_code.importing import Plugin, delivered, import_source
from agents.user_code.locating import module_of
from agents.user_code.running import FOLDER, described, in_own_folder
from tabletop.errors import InputError, shown, unknown, warn
from tabletop.rng import checked_seed
from tabletop.schema import checked_flag, find, folded
from tabletop.system.signals import pass_on_if_stop

BotSource = str | os.PathLike[str] | Bot
MAX_NESTING = 3
OTHER_KINDS = (
    "a run folder",
    "RUN@SNAPSHOT",
    "BOT+BOT",
    "pool.yaml",
    "file.py:Class",
    "module:Class",
    f"{SB3}model.zip",
    f"{LLM}:model=NAME,url=URL",
)


def load(
    bot: BotSource,
    game: str,
    seed: int | None = None,
    *,
    network: Any | None = None,
    algorithm: Any | None = None,
    reuse_anyway: bool = False,
) -> Bot:
    """Make a bot. Parameters follow its name: `"mcts:simulations=400"`, `"my.py:Bot:a=1,b=x"`.

    `network` and `algorithm` are the classes that a run was trained with, in place of
    `"RUN:network=my.py:Net"` and `"RUN:algorithm=my.py:Learner"`. If their code has changed since,
    the run is refused unless `reuse_anyway` is set.
    """
    entry, checked = entry_for(game), checked_seed(seed)
    code = {k: v for k, v in (("network", network), ("algorithm", algorithm)) if v is not None}
    if isinstance(bot, Bot) and not code:
        loaded = bot
    elif isinstance(bot, str | os.PathLike):
        with accepting_changes(checked_flag(reuse_anyway, "reuse_anyway")):
            loaded = _by_name(os.fspath(bot), entry, code)
        for caveat in caveats_in([loaded]):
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


def renamed(text: str, game: str, pick: Callable[[list[str]], str | None]) -> str:
    """Give each name without a version the one that `pick` takes from its list, oldest first."""

    def one(name: str) -> str:
        return (
            pick(versions) if (versions := entry_for(game).versions_of(name.strip())) else None
        ) or name

    if not pools.is_sum(text):
        return one(text)
    return "+".join(f"{n}*{one(bot)}" if n else one(bot) for n, bot in pools.terms_of(text))


def as_versioned_in(labels: Iterable[str], source: Any, game: str) -> Any:
    """Give a bare name the version that it has among stored labels, if any.

    Work that is resumed then goes on with the same bot, though a newer one has been released.
    """
    known = {name.strip() for label in labels for _, name in [("", label), *pools.terms_of(label)]}

    def stored(versions: list[str]) -> str | None:
        return next((each for each in reversed(versions) if each in known), None)

    return renamed(source, game, stored) if isinstance(source, str) else source


def pinned(source: str, game: str) -> str:
    """Give each built-in bot's name its version, so that it means the same in later releases."""
    return renamed(source, game, lambda versions: versions[-1])


def bots_within(source: BotSource, game: str) -> list[str]:
    """Return the names of all the bots in a user's population, or else the bot's own name."""
    if isinstance(source, Bot):
        return []
    members = _members(text := os.fspath(source), entry_for(game))
    return [name for member in members for name in bots_within(member.bot, game)] or [text]


def files_within(source: BotSource, game: str) -> list[str]:
    """Return the files that list the members of a user's population."""
    members = [] if isinstance(source, Bot) else _members(os.fspath(source), entry_for(game))
    own = [member.file.name for member in members[:1] if member.file]
    return own + [file for member in members for file in files_within(member.bot, game)]


def _members(text: str, entry: Entry) -> list[pools.Listed]:
    if entry.built_in(without_parameters(text)):
        return []
    return [_as_listed(member, entry) for member in pools.members_of(text, entry.built_in)]


def _as_listed(member: pools.Listed, entry: Entry) -> pools.Listed:
    """A bare name in a file is judged beside that file, whatever the working folder holds."""
    if member.file is None or not entry.built_in(name := without_parameters(member.bot)):
        return member
    with member.locating_errors():
        refuse_if_ambiguous(name, entry, Path(member.file.name).parent)
    return member._replace(bot=f"{entry.built_in(name)}{member.bot[len(name) :]}")


def refuse_if_ambiguous(text: str, entry: Entry, folder: Path = Path()) -> None:
    """A bare name, such as `td`, may be both a built-in bot and a run in the `folder`."""
    name = without_parameters(text).strip()
    if (versioned := entry.built_in(name)) and folded(name) != versioned and is_run(folder / name):
        raise InputError(
            f"{name} is both a built-in bot and a run folder; write {versioned} for the bot, "
            f"or ./{name} for the run"
        )


def _by_name(text: str, entry: Entry, keywords: dict[str, Any], depth: int = 0) -> Bot:
    if members := _members(text, entry):
        return _users_population(text, members, entry, keywords, depth)
    name, written = parsed(text)
    suffix, parameters = text[len(name) :], {k: delivered(v) for k, v in written.items()} | keywords
    if versioned := entry.built_in(name):
        refuse_if_ambiguous(name, entry)
        game = [entry.name] if issubclass(entry.bots[versioned], BuiltIn) else []
        bot = _construct(entry.bots[versioned], name, *game, **parameters)
        bot.label = versioned + suffix
        if is_run(Path(name)):
            bot.caveats = (f"{name} means the built-in bot; the run of that name is ./{name}",)
    elif named := entry.population(name):
        bot = _population(entry, *named, parameters)
        bot.label += suffix
    elif folded(name) == LLM and ("model" in parameters or not is_folder(name)):
        bot = _construct(LanguageModel, name, **parsed(text, ["model"])[1] | keywords)
        bot.label = text
    elif name.startswith(SB3):
        bot = _construct(_stock_model, name, entry, sb3_path(name), **parameters)
        bot.label = text
    elif name.endswith(".zip"):
        raise InputError(f"{name} would be unpickled; if you trust it, name it {SB3}{name}")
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


def _users_population(
    text: str, members: list[pools.Listed], entry: Entry, keywords: dict[str, Any], depth: int
) -> Bot:
    bots = []
    for member in members:
        with member.locating_errors():
            if depth > MAX_NESTING:
                raise InputError(f"the population {text} holds itself")
            if folded(member.bot) in ("", "self", "league"):
                raise InputError(f"{shown(member.bot)} is no bot, so it cannot be a member")
            bots.append(_by_name(member.bot, entry, keywords, depth + 1))
            if isinstance(bots[-1], LanguageModel):
                raise InputError("a language model cannot be a member; seat it by its own name")
    population = Population.mixing(entry.name, bots, [member.weight for member in members])
    population.label = pinned(text, entry.name)
    return population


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
    reuse_anyway: bool = False,
    **for_make_bot: Any,
) -> Bot:
    if for_make_bot and algorithm is None:
        known = "sample", "network", "algorithm", "offers", "reuse_anyway"
        raise InputError(unknown("parameter", next(iter(for_make_bot)), known))
    given = {"network": network, "algorithm": algorithm}
    plugins = {kind: Plugin.of(each, kind) for kind, each in given.items() if each is not None}
    bot = _agent_in(file := weights_path(path), entry, sample, offers, for_make_bot, **plugins)
    about = description_in(snapshot.read(file))
    caveats = [f"{path} was trained on after {change}" for change in about.get("changes", [])]
    with accepting_changes(checked_flag(reuse_anyway, "reuse_anyway")):
        for kind, plugin in plugins.items():
            if not plugin.code.is_as_stored(about.get(kind, {}).get("sha256")):
                change = f"the code of {plugin.name} has changed since {file} was written"
                caveats.append(refuse_or_note(change, f"{ANYWAY}, or reuse_anyway=true"))
    if (share := share_trained(path)) < 1:
        caveats.append(f"{path} is unfinished: it has trained for {share:.0%} of its steps")
    bot.caveats = tuple(caveats)
    return bot


def _agent_in(
    file: Path,
    entry: Entry,
    sample: bool,
    offers: bool,
    for_make_bot: dict[str, Any],
    network: Plugin | None = None,
    algorithm: Plugin | None = None,
) -> Bot:
    from agents.nn import weights  # torch takes seconds to import
    from agents.nn.lookahead import files
    from agents.nn.policies.bot import policy_for
    from agents.nn.policies.files import load_network

    kind = weights.read_weights(file, entry.spec)[1].get("kind")
    if sample and kind in (weights.LEARNERS, files.LOOKAHEAD, files.TD_V0):
        raise InputError("only an agent of PPO has probabilities to sample")
    if for_make_bot and kind != weights.LEARNERS:
        raise InputError(f"this agent has no parameter {next(iter(for_make_bot))}")
    if kind == files.ACTOR:
        return PpoV2.from_file(file, entry.spec, network, sample=sample, offers=offers)
    if kind in files.KINDS:
        bot_type = TdV0 if kind == files.TD_V0 else LookaheadBot
        return bot_type.from_file(file, entry.spec, network, offers=offers)
    if kind == weights.LEARNERS:
        if offers is not True:
            raise InputError("only an agent of PPO or TD can be barred from offering")
        tensors, about = weights.read_tensors(file)
        name = about["algorithm"]["name"]
        learner: Any = weights.matching(algorithm, "algorithm", name, file).load()
        return learner.load_agent(tensors, about, file, **for_make_bot)
    module, spec = load_network(file, entry.spec, network)
    return policy_for(spec, module, sample, offers)


def _stock_model(
    entry: Entry,
    path: Path,
    sample: bool = False,
    counter_offers: bool = False,
    normalize: str | bool | None = None,
) -> Bot:
    from agents.nn.policies.bot import policy_for
    from agents.nn.policies.sb3 import Statistics, load_sb3

    statistics: Statistics = None if normalize is None else False
    if normalize not in (None, False):
        statistics = Path(str(normalize)).expanduser()
    for pickled in (path, statistics) if statistics else (path,):
        with trusting(f"{SB3}{path.with_suffix('')}"):
            check_trusted(pickled)
    network, spec = load_sb3(path, entry.spec, counter_offers, statistics)
    return policy_for(spec, network, sample)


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
        pass_on_if_stop(error)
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
