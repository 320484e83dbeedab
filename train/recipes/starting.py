"""The weights that a run starts from: `--init` and `--init-critic`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from agents.bots.shipped import CRITIC, weights_file
from agents.names import CRITIC_FILE, is_folder, weights_path
from agents.registry import entry_for
from agents.settings import as_text
from tabletop.ruleset import Ruleset
from tabletop.schema import folded

SHIPPED = "ppo"
"""With this as its `init`, a run starts from the newest shipped agent."""


def is_shipped(name: str) -> bool:
    return bool(re.fullmatch(rf"{SHIPPED}(_v[0-9]+)?", folded(name)))


def starting_file(source: str, ruleset: Ruleset, critic: bool = False) -> Path:
    """Return the file that an `init` or an `init_critic` names."""
    if is_shipped(source):
        version = (entry_for(ruleset.name).built_in(source) or source).rpartition("_")[2]
        source = str(weights_file(ruleset, version, CRITIC if critic else ""))
    return weights_path(source)


def _init(value: Any) -> Any:
    if not isinstance(value := as_text(value), str):
        return value
    return folded(value) if is_shipped(value) else str(Path(os.path.expanduser(value)).absolute())  # noqa: PTH111


def _init_critic(value: Any) -> Any:
    """A run stands for its critic's file, since the same folder may be the `init` too."""
    value = _init(value)
    is_run = isinstance(value, str) and not is_shipped(value) and is_folder(value)
    return str(Path(value, CRITIC_FILE)) if is_run else value


Init = Annotated[str | None, BeforeValidator(_init)]
InitCritic = Annotated[str | None, BeforeValidator(_init_critic)]
