"""The kinds of value that training's settings take, as a flag, a file or Python gives them."""

import itertools
import math
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from agents.bots.base import Bot
from agents.bots.shipped import CRITIC, weights_file
from agents.loading import CRITIC_FILE, is_folder, weights_path
from agents.nn.spec import NETWORKS
from agents.registry import entry_for
from agents.user_code.importing import Plugin
from tabletop.errors import InputError, unknown
from tabletop.files import parse_document
from tabletop.ruleset import TRAINING_SETS, Ruleset
from tabletop.schema import folded, real, whole, with_field_keys

SHIPPED = "ppo"
"""With this as its `init`, a run starts from the newest shipped agent."""
MAX_SWEPT = 1000


def _network(value: Any) -> str | Plugin:
    if isinstance(value, str) and ":" not in value:
        if folded(value) not in NETWORKS:
            raise InputError(
                unknown("network", value, [*NETWORKS, "file.py:Class", "module:Class"])
            )
        return folded(value)
    return Plugin.of(value, "network")


def _plugin(kind: str) -> BeforeValidator:
    return BeforeValidator(lambda value: None if value is None else Plugin.of(value, kind))


def _text(value: Any) -> Any:
    """From Python, a path or a bot's class may stand in place of its name."""
    if isinstance(value, type) and issubclass(value, Bot):
        return f"{value.__module__}:{value.__name__}"
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def is_shipped(name: str) -> bool:
    return bool(re.fullmatch(rf"{SHIPPED}(_v[0-9]+)?", folded(name)))


def starting_file(source: str, ruleset: Ruleset, critic: bool = False) -> Path:
    """Return the file that an `init` or an `init_critic` names."""
    if is_shipped(source):
        version = (entry_for(ruleset.name).built_in(source) or source).rpartition("_")[2]
        source = str(weights_file(ruleset, version, CRITIC if critic else ""))
    return weights_path(source)


def _init(value: Any) -> Any:
    if not isinstance(value := _text(value), str):
        return value
    return folded(value) if is_shipped(value) else str(Path(os.path.expanduser(value)).absolute())  # noqa: PTH111


def _init_critic(value: Any) -> Any:
    """A run stands for its critic's file, since the same folder may be the `init` too."""
    value = _init(value)
    is_run = isinstance(value, str) and not is_shipped(value) and is_folder(value)
    return str(Path(value, CRITIC_FILE)) if is_run else value


def by_name(value: Any) -> Any:
    """Return settings as plain data, with every class and function replaced by its name."""
    if isinstance(value, dict):
        return {key: by_name(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [by_name(each) for each in value]
    if isinstance(value := _text(value), Plugin) or callable(value):
        return Plugin.of(value, "plug-in").name
    return value


def from_yaml(value: Any) -> Any:
    """A flag gives a list as YAML."""
    if not isinstance(value, str):
        return value
    return parse_document(value.encode(errors="replace"), "the value").data


def _grid(value: Any) -> Any:
    value = from_yaml(value)
    if isinstance(value, dict):
        axes = [each if isinstance(each, list) else [each] for each in value.values()]
        if not 0 < math.prod(map(len, axes)) <= MAX_SWEPT:
            raise InputError(f"must make from 1 to {MAX_SWEPT} combinations")
        value = [dict(zip(value, picks, strict=True)) for picks in itertools.product(*axes)]
    return [with_field_keys(each) for each in value] if isinstance(value, list) else value


CardSets = Annotated[int, whole(0, TRAINING_SETS)]
Fraction = Annotated[float, real(0, 1)]
Text = Annotated[str, BeforeValidator(_text)]
NetworkSource = Annotated[Any, BeforeValidator(_network)]
RewardSource = Annotated[Any, _plugin("reward function")]
LossSource = Annotated[Any, _plugin("loss")]
Init = Annotated[str | None, BeforeValidator(_init)]
InitCritic = Annotated[str | None, BeforeValidator(_init_critic)]
Sweep = Annotated[list[dict[str, Any]], BeforeValidator(_grid)]
