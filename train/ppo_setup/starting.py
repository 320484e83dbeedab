"""The weights that a run starts from: `--init` and `--init-critic`."""

import contextlib
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from agents.bots.shipped import weights_file
from agents.loading.names import CRITIC_FILE, is_file, weights_path
from agents.nn.header import description_in
from agents.nn.spec import NETWORKS
from agents.registry import entry_for
from agents.settings import as_text
from agents.user_code import snapshot
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import folded

SHIPPED = "ppo"
"""With this as its `init`, a run starts from the newest shipped agent."""
SHIPPED_CRITIC = "ppo_v2"
"""The only shipped agent of PPO that has a critic of afterstates."""


def is_shipped(name: str) -> bool:
    return bool(re.fullmatch(rf"{SHIPPED}(_v[0-9]+)?", folded(name)))


def starting_file(source: str, ruleset: Ruleset) -> Path:
    """Return the file that an `init` or an `init_critic` names."""
    if is_shipped(source):
        version = (entry_for(ruleset.name).built_in(source) or source).rpartition("_")[2]
        source = str(weights_file(ruleset, version))
    return weights_path(source)


def network_to_start_from(init: str, ruleset: Ruleset) -> Data:
    """Return the network that these weights are for. An unreadable file is refused later."""
    try:
        network = dict(description_in(snapshot.read(starting_file(init, ruleset)))["network"])
    except (OSError, LookupError, TypeError, ValueError):
        return {}
    defaults: Data = {"whole_offers": bool(network.get("whole_offers"))}
    if network.get("kind") in NETWORKS:
        defaults |= {"network": network["kind"], "width": network.get("width")}
    return defaults


def critic_to_start_with(init: str, ruleset: Ruleset) -> Data:
    """An untrained critic of afterstates would spoil trained weights."""
    if not network_to_start_from(init, ruleset):
        return {}
    if _is_critic(beside := starting_file(init, ruleset).with_name(CRITIC_FILE)):
        return {"init_critic": str(beside)}
    return {"init_critic": entry_for(ruleset.name).built_in(SHIPPED_CRITIC)}


def _is_critic(file: Path) -> bool:
    """The critics of the guided recipe, which nothing reads now, have no width."""
    with contextlib.suppress(OSError, LookupError, TypeError, ValueError):
        return "width" in description_in(snapshot.read(file))
    return False


def _init(value: Any) -> Any:
    if not isinstance(value := as_text(value), str):
        return value
    return folded(value) if is_shipped(value) else str(Path(os.path.expanduser(value)).absolute())  # noqa: PTH111


def _init_critic(value: Any) -> Any:
    """A run stands for its critic's file, if it has one. An agent of td is its own."""
    if isinstance(value := _init(value), str) and is_file(f"{value}/{CRITIC_FILE}"):
        value = value if is_shipped(value) else str(Path(value, CRITIC_FILE))
    return SHIPPED_CRITIC if value == SHIPPED else value


Init = Annotated[str | None, BeforeValidator(_init)]
InitCritic = Annotated[str | None, BeforeValidator(_init_critic)]
