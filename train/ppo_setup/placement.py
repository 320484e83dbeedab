"""Whether a run's games can be played on its GPU."""

import contextlib
from typing import Any

from agents.bots.base import Bot
from agents.bots.population import Population
from agents.loading.bots import bots_within, load, pinned
from agents.loading.names import is_weights, without_parameters
from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.ruleset import Data
from train.opponents.settings import LEAGUE


def is_on_nvidia(device: str) -> bool:
    if device != "auto":
        return device.startswith("cuda")
    from tabletop.system.devices import device_for  # torch takes seconds to import

    return device_for(device).type == "cuda"


def what_needs_the_cpu(config: Any, run: Data) -> list[str]:
    """Name the parts of a run that keep its games on the CPU. `run` has its settings by name."""
    parts = [f"--{key}" for key in ("reward", "loss") if getattr(config, key)]
    if any(config.card_sets_by_part()):
        parts.append("--card-sets")
    if run["critic"] != "gae":
        parts.append(f"--critic {run['critic']}")
    if run.get("warm_start") and run["teacher"] != "none":
        parts.append("--teacher")
    if config.opponents == LEAGUE and run["network"] not in ("entities", "mlp"):
        parts.append("a league of this network")
    for name, ruleset in config.opponents_by_name():
        names = bots_within(pinned(name, config.env), config.env)
        parts += [each for each in names if not _can_play_on_gpu(each, ruleset)]
    return list(dict.fromkeys(parts))


def _can_play_on_gpu(name: str, ruleset: Any) -> bool:
    """A user's own bot cannot, so none of the user's code is run to find out."""
    from agents.envs.tensors import needing_the_cpu  # torch takes seconds to import

    bare, entry = without_parameters(name), entry_for(ruleset.name)
    with contextlib.suppress(InputError):  # the run itself refuses such a bot
        if entry.built_in(bare) or entry.population(bare) or is_weights(bare):
            bot: Bot = load(name, ruleset.name)
            members = bot.members(ruleset) if isinstance(bot, Population) else [bot]
            return not needing_the_cpu(members, ruleset)
    return False
