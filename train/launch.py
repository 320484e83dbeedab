"""Starts a run or a sweep. `learn` and the `huerta train` command both come through here."""

import contextlib
import os
from typing import Any

from agents.loading.bots import refuse_if_ambiguous
from agents.registry import entry_for
from agents.settings import game_named
from agents.user_code.code import accepting_changes
from agents.user_code.snapshot import frozen
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import checked_flag, with_field_keys
from tabletop.storage.json_files import plain
from train.algorithms import algorithm_for, folder_to_resume, learner_type, settings_type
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
    given = plain(settings) | {"env": env, "options": plain(options)}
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
    files, folder = [] if file is None else [file], folder_to_resume(given, file)
    algorithm = algorithm_for(given, file, resume)
    with contextlib.ExitStack() as stack:
        stack.enter_context(accepting_changes(anyway))
        if resume and folder:
            stack.enter_context(folder.running_no_code(given, files))
        return _launch(given | {"algorithm": algorithm}, files, resume, ray)


def _launch(
    given: Data, files: list[str | os.PathLike[str]], resume: bool, ray: str | None
) -> Data | None:
    kind = settings_type(given["algorithm"])
    resumed = resumed_config(kind, given, files) if resume else None
    config, resume = resumed or kind.layered(given, files), resumed is not None
    if ray is not None and not config.is_several:
        raise InputError("--ray spreads several runs, so it goes with --seeds or --sweep")
    if not resume:  # a job's one command also resumes a run that an earlier release began
        config.refuse_unused(given)
    for run in config.swept():
        run.check_can_start(here=ray is None)
        for name in [] if resume else run.bare_names():
            refuse_if_ambiguous(name, entry_for(run.env))
    # Torch takes seconds to import, so mistakes are caught first.
    from train.runs.single import train
    from train.runs.sweep import train_sweep

    arguments = config, resume, learner_type(config.algorithm)
    return train_sweep(*arguments, ray) if config.is_several else train(*arguments)
