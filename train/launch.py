"""Starts a run or a sweep. `learn` and the `huerta train` command both come through here."""

import os
from typing import Any

from agents.registry import entry_for
from agents.settings import game_named
from agents.user_code.snapshot import frozen
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import checked_flag, with_field_keys
from train.algorithms import algorithm_for, learner_type, settings_type
from train.runs.folder import resumed_config


def learn(
    env: str,
    *,
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    ray: str | None = None,
    reuse_anyway: bool = False,
    **settings: Any,
) -> Data:
    """Train as `huerta train` does. Return what `results.json` holds, and the folder as `out`.

    Each flag is a keyword, and so is each of the game's options. `algorithm` and the plug-ins
    also take classes and functions. Ctrl-C saves the run, and then raises `KeyboardInterrupt`.
    """
    known = entry_for(game_named(env)).game.ruleset_type.options_type.model_fields
    options = {key: settings.pop(key) for key in known.keys() & settings.keys()}
    options = with_field_keys(settings.get("options")) | options
    given = settings | {"env": env, "options": options}
    anyway = checked_flag(reuse_anyway, "reuse_anyway")
    results = launch(given, config, checked_flag(resume, "resume"), ray, anyway)
    if results is None:
        raise KeyboardInterrupt
    return results


@frozen()
def launch(
    given: Data, file: str | os.PathLike[str] | None, resume: bool, ray: str | None, anyway: bool
) -> Data | None:
    """Return the results, or None if training was stopped."""
    given = given | {"algorithm": algorithm_for(given, file, resume)}
    kind, files = settings_type(given["algorithm"]), [] if file is None else [file]
    resumed = resumed_config(kind, given, files) if resume else None
    config, resume = resumed or kind.layered(given, files), resumed is not None
    if ray is not None and not config.is_several:
        raise InputError("--ray spreads several runs, so it goes with --seeds or --sweep")
    for run in config.swept():
        run.check_can_start(here=ray is None)
    # Torch takes seconds to import, so mistakes are caught first.
    from train.runs.single import train
    from train.runs.sweep import train_sweep

    arguments = config, resume, learner_type(config.algorithm), anyway
    return train_sweep(*arguments, ray) if config.is_several else train(*arguments)
