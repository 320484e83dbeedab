"""Reads what earlier releases stored about a run: its settings and its checkpoint."""

import re
from pathlib import Path
from typing import Any

from agents.loading.names import CHECKPOINT_FILE, CRITIC_FILE, WEIGHTS_FILE
from agents.nn.header import description_in
from tabletop.ruleset import Data, Ruleset
from tabletop.storage.layouts import layout_of
from tabletop.system.atomic import write_atomically

RECIPE_KEYS = (
    "recipe",
    "lookahead",
    "answers",
    "shaping",
    "offers_from",
    "central_critic",
    "shuffle",
)
"""Up to format 1 of configs, PPO had two recipes, with these settings."""
BEFORE_UPGRADE = "before-upgrade"
"""A run of a recipe keeps its old files in this folder when it resumes."""


def ppo_settings(settings: Data) -> Data:
    """Leave out what served the recipes, and spell out what format 1 meant without saying."""
    today = {key: each for key, each in settings.items() if key not in RECIPE_KEYS}
    if settings.get("recipe") == "scratch":
        today.setdefault("opponents", "self")
    if "lookahead" in settings:  # a run wrote these, so its network is named, or was the only one
        today = {"network": "shared", "whole_offers": False, "optimizer": "adam"} | today
        if today.get("init") == "ppo":
            today["init"] = "ppo_v1"
    if today.get("init_critic") != "ppo":  # any other was a critic of the guided recipe
        today.pop("init_critic", None)
    if "sweep" in today:
        today["sweep"] = _swept(today["sweep"])
    return today


def _swept(sweep: Any) -> Any:
    if isinstance(sweep, dict):
        return {key: each for key, each in sweep.items() if key not in RECIPE_KEYS}
    if isinstance(sweep, list):
        return [_swept_entry(each) if isinstance(each, dict) else each for each in sweep]
    return sweep


def _swept_entry(changes: Data) -> Data:
    own = ppo_settings(changes)
    return {key: each for key, each in own.items() if key in changes or key == "opponents"}


def ppo_defaults_of_0_2(settings: Data) -> Data:
    """Up to format 2, what a config left out had the defaults of 0.2, and `ppo` was `ppo_v2`."""

    def renamed(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: renamed(name, each) for name, each in value.items()}
        if isinstance(value, list):
            return [renamed(key, each) for each in value]
        return "ppo_v2" if (key, value) == ("init", "ppo") else value

    return renamed("", settings) | {"defaults_of": "0.2"}


def td_settings(settings: Data) -> Data:
    """In format 1, the game's own network had the first version of its inputs."""
    return settings | ({"network": "seats_v1"} if settings.get("network") == "seats" else {})


def keep_recipe_run(folder: Path, total_timesteps: int) -> str | None:
    """Copy an unfinished run of a recipe aside, before the one PPO takes it over. Say so."""
    if not (checkpoint := folder / CHECKPOINT_FILE).exists():
        return None
    about = description_in(checkpoint.read_bytes())
    settings = about.get("settings") or about["notes"]["settings"]
    if "lookahead" not in settings or about["steps"] >= total_timesteps:
        return None
    (kept := folder / BEFORE_UPGRADE).mkdir(exist_ok=True)
    for name in ("config.yaml", WEIGHTS_FILE, CRITIC_FILE, CHECKPOINT_FILE):
        if (folder / name).exists() and not (kept / name).exists():
            write_atomically(kept / name, (folder / name).read_bytes())
    recipe = settings.get("recipe", "guided")
    return (
        f"This run began under the {recipe} recipe, which is gone. It goes on under today's PPO, "
        f"from its weights, steps and games. Its old checkpoint is in {kept}."
    )


_FORMAT_1_NAMES = {r"^snapshot_(\d+)/": r"league/\1."}


def checkpoint_from_format_1(tensors: Data, about: Data, ruleset: Ruleset) -> tuple[Data, Data]:
    """Format 1 had other names, no state layout, and the game's options among its settings."""
    import torch  # it takes seconds to import, and settings are read before it is

    for old, new in _FORMAT_1_NAMES.items():
        tensors = {re.sub(old, new, name): tensor for name, tensor in tensors.items()}
    if about["league"]:
        records, taken = about["league"]
        tensors["league/records"] = torch.tensor(records, dtype=torch.float64)
        tensors["league/taken"] = torch.tensor(taken)
    settings = about["notes"].pop("settings")
    options = {key: settings.pop(key) for key in ruleset.written_options() if key in settings}
    return tensors, about | {
        "settings": settings | {"options": options},
        "plugins": {},
        "state_layout": layout_of(ruleset.format_1_dtype),
    }


def checkpoint_from_format_2(flat: Data, about: Data) -> Data:
    """Format 2 knew only PPO, and named each tensor GROUP/KEY. Return the nested state."""
    saved: Data = {"learner": {}}
    for name, tensor in flat.items():
        group, _, key = name.partition("/")
        is_harness = re.fullmatch(r"network|league|card_sets|games_\d+", group)
        (saved if is_harness else saved["learner"]).setdefault(group, {})[key] = tensor
    digests = about["plugins"] | about["notes"].pop("bot_files", {})
    about["notes"]["inputs"] = {name: [digest] for name, digest in digests.items() if digest}
    return saved
