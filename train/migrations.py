"""Reads what earlier releases stored about a run: its settings and its checkpoint."""

import contextlib
import re
from pathlib import Path
from typing import Any

from agents.loading.names import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    CRITIC_FILE,
    WEIGHTS_FILE,
    weights_path,
)
from agents.nn.header import description_in
from agents.registry import GAMES
from tabletop.errors import InputError, warn
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import as_whole, with_field_keys
from tabletop.storage.files import Document
from tabletop.storage.layouts import layout_of
from tabletop.system.atomic import write_atomically
from train.setting_types import as_entries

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
"""A run whose method is gone keeps its old files in this folder when it resumes."""
FOR_TD = (
    *("env", "players", "options", "seed", "opponents", "mix", "card_sets", "card_generator"),
    *("num_envs", "events", "whole_offers", "total_timesteps", "out", "eval_games", "seeds"),
    *("sweep", "snapshots", "threads", "device", "checkpoint_seconds"),
    *("width", "n_steps", "tastes", "init", "init_critic", "critic_learning_rate"),
)
"""The settings of release 0.2's default run that mean something to td."""


def config_of_today(kind: Any, settings: Data, document: Document) -> Data:
    """Return what the settings of a config file of any format mean to this `kind` of `Settings`."""
    version = as_whole(with_field_keys(document.data).get("format_version"))
    has_old_keys = settings.keys() & set(RECIPE_KEYS) - kind.model_fields.keys()
    is_format_1 = version == 1 or (version is None and bool(has_old_keys))
    if looks_ahead(settings, is_format_1 or version == 2):
        with document.locating_errors():
            return as_td(settings, document.name)
    if not is_format_1:
        return kind.from_format_2(settings) if version == 2 else settings
    today = kind.from_format_2(kind.from_format_1(settings))
    if dropped := [key for key in settings if key not in today and settings[key]]:
        warn(f"{document.name}: PPO has no recipes now, and does without {', '.join(dropped)}")
    return today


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

    return _with_init(settings, "ppo", "ppo_v2") | {"defaults_of": "0.2"}


def _with_init(value: Any, bare: str, versioned: str, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _with_init(each, bare, versioned, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_init(each, bare, versioned, key) for each in value]
    return versioned if (key, value) == ("init", bare) else value


def td_settings(settings: Data) -> Data:
    """In format 1, the game's own network had the first version of its inputs."""
    return settings | ({"network": "seats_v1"} if settings.get("network") == "seats" else {})


def td_defaults_of_0_2(settings: Data) -> Data:
    """Up to format 2, td played itself by default, and `td` was `td_v0`."""
    return {"opponents": "self"} | _with_init(settings, "td", "td_v0")


def _entries_of(sweep: Any) -> list[Data]:
    """A sweep that cannot be read is refused later, with its line."""
    with contextlib.suppress(InputError):
        if isinstance(entries := as_entries(sweep), list):
            return entries
    return []


def looks_ahead(settings: Data, has_old_defaults: bool) -> bool:
    """Tell whether these are settings of PPO with the network `afterstates`, 0.2's default."""
    if entries := _entries_of(settings.get("sweep")):
        base = settings | {"sweep": None}
        return any(looks_ahead(base | entry, has_old_defaults) for entry in entries)
    if settings.get("algorithm", "ppo") != "ppo" and "gains_coef" not in settings:
        return False
    if "network" in settings or not has_old_defaults or "lookahead" in settings:
        return settings.get("network") == "afterstates"
    if (entry := GAMES.get(str(settings.get("env")))) is None or not entry.has_afterstates:
        return False
    if (init := settings.get("init")) and init not in ("ppo", "ppo_v2"):
        with contextlib.suppress(OSError, LookupError, TypeError, ValueError):
            return description_in(weights_path(init).read_bytes())["network"]["kind"] == "actor"
        return False
    whole = entry.spec.macros is not None
    plain = settings.get("critic") == "gae" or settings.get("whole_offers", whole) != whole
    return not (plain or settings.get("reward"))


def as_td(settings: Data, name: str | None = None) -> Data:
    """Turn settings that `looks_ahead` into td's. With a file's `name`, warn of it."""
    own = _for_td(_with_init(settings, "ppo", "ppo_v2")) | {"algorithm": "td"}
    if name:
        lost = [k for k in ("loss", "teacher") if settings.get(k) not in (None, "none")]
        without = f", which does without its {' and '.join(lost)}" if lost else ""
        warn(f"{name} is for the look-ahead that was inside PPO, so it opens as td's{without}")
    return own


def _for_td(settings: Data) -> Data:
    own = {key: each for key, each in settings.items() if key in FOR_TD}
    if "critic_learning_rate" in own:
        own["learning_rate"] = own.pop("critic_learning_rate")
    if own.pop("init_critic", None) in ("ppo", "ppo_v2") and not own.get("init"):
        own["init"] = "ppo_v2"
    if sweep := own.get("sweep"):
        entries = sweep if isinstance(sweep, list) else [sweep]
        if any({"network", "critic", "reward"} & set(each) for each in entries):
            problem = "compares PPO with the look-ahead that is now td"
            raise InputError(f"{problem}; start or resume each run by itself", ("sweep",))
        own["sweep"] = [*map(_for_td, sweep)] if isinstance(sweep, list) else _for_td(sweep)
    return own


def keep_earlier_run(folder: Path, total_timesteps: int) -> str | None:
    """Copy an unfinished run aside if another method is about to take it over, and say so."""
    if not (checkpoint := folder / CHECKPOINT_FILE).exists():
        return None
    about = description_in(content := checkpoint.read_bytes())
    settings = about.get("settings") or about["notes"]["settings"]
    if about["steps"] >= total_timesteps:
        return None
    if "lookahead" in settings:
        began = f"under the {settings.get('recipe', 'guided')} recipe, which is gone"
        goes_on = "under today's PPO, from its weights, steps and games"
    elif looks_ahead(settings, False):
        began = "as PPO with the network afterstates, which is gone"
        goes_on = "as td, from its critic and its model of answers"
    elif settings.get("algorithm") == "td" and b'"network/answers.' in content:
        began, goes_on = "under an earlier td", "from its values, with a new opponent model"
    else:
        return None
    (kept := folder / BEFORE_UPGRADE).mkdir(exist_ok=True)
    for name in (CONFIG_FILE, WEIGHTS_FILE, CRITIC_FILE, CHECKPOINT_FILE):
        if (folder / name).exists() and not (kept / name).exists():
            write_atomically(kept / name, (folder / name).read_bytes())
    return f"This run began {began}. It goes on {goes_on}. Its old files are in {kept}."


def card_sets_of_0_2(saved: Data, seed: int, counts: list[int]) -> Data:
    """All games of an entry of a mix had one set, which was drawn anew for each period."""
    states = {}
    for part, (count, period) in enumerate(zip(counts, saved["card_sets"]["periods"], strict=True)):
        if count:
            number = derive_seed(seed, "cards", part, int(period)) % count
            states[f"cards_{part}"] = {"taken": 0, "credit": 0.0, "sets": number, "met": []}
    return states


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
