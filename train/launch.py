"""Starts a run or a sweep. `learn` and the `huerta train` command both come through here."""

import os
from typing import TYPE_CHECKING, Any

from agents.registry import entry_for
from agents.settings import game_named
from tabletop.errors import InputError, warn
from tabletop.ruleset import Data
from tabletop.schema import checked_flag, with_field_keys
from train.config import TrainConfig
from train.memory import check_memory
from train.run_folder import resumed_config

if TYPE_CHECKING:
    from train.ppo import PPO


def learn(
    env: str,
    *,
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    ray: str | None = None,
    **settings: Any,
) -> Data:
    """Train as `huerta train` does. Return what `results.json` holds, and the folder as `out`.

    Each flag is a keyword, and so is each of the game's options. `network`, `reward` and `loss`
    also take classes and functions. Ctrl-C saves the run, and then raises `KeyboardInterrupt`.
    """
    known = entry_for(game_named(env)).game.ruleset_type.options_type.model_fields
    options = {key: settings.pop(key) for key in known.keys() & settings.keys()}
    options = with_field_keys(settings.get("options")) | options
    given = settings | {"env": env, "options": options}
    results = launch(given, config, checked_flag(resume, "resume"), ray)
    if results is None:
        raise KeyboardInterrupt
    return results


def launch(
    given: Data,
    file: str | os.PathLike[str] | None,
    resume: bool,
    ray: str | None,
    algorithm: "type[PPO] | None" = None,
) -> Data | None:
    """Return the results, or None if training was stopped."""
    files = [] if file is None else [file]
    resumed = resumed_config(given, files) if resume else None
    config, resume = resumed or TrainConfig.layered(given, files), resumed is not None
    several = config.seeds > 1 or bool(config.sweep)
    if ray is not None and not several:
        raise InputError("--ray spreads several runs, so it goes with --seeds or --sweep")
    for run in config.swept():
        if run.recipe == "scratch" and (aids := run.aids()):
            warn(f"this run does not learn from scratch: it sets {', '.join(aids)}")
        if ray is None:
            check_memory(run)

    # Torch takes seconds to import, so mistakes are caught first.
    from train.ppo import PPO
    from train.run import train
    from train.sweep import train_sweep

    if several:
        return train_sweep(config, resume, ray, algorithm or PPO)
    return train(config, resume, algorithm or PPO)
