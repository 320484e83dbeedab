"""Tries a user's code before a run begins, and checks that a saved agent is the trained one."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np

from agents.arena.play.referee import play_once_each
from agents.bots.base import Bot
from agents.bots.guard import blaming_bot
from agents.loading.bots import load
from agents.nn.checks import real_positions
from agents.user_code.importing import Plugin
from agents.user_code.running import seeded_globals
from tabletop.errors import HuertaWarning, InputError, warn
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from train.runs.checkpoint import Checkpoint
from train.runs.learner import Learner
from train.runs.settings import Settings
from train.runs.training import Training

GAMES = 4


def dry_run(config: Settings, algorithm: type[Learner]) -> None:
    """Take one round with a throwaway learner, so that faults in a user's code show at once."""
    if (sizes := config.dry_run_sizes()) is None:
        return
    for key, value in config.written().items():
        try:
            json.dumps(value)
        except TypeError:
            raise InputError(f"the setting {key} must be plain data, for config.yaml") from None
    small = config.model_copy(update=sizes)
    try:
        training = _take_a_round(small, algorithm)
    except InputError as error:
        if small.num_envs == config.num_envs or not isinstance(config.algorithm, Plugin):
            raise
        # A correct algorithm may need its own sizes, for instance to fill a minibatch.
        warn(f"a trial round of {small.num_envs} games failed, so a whole one is tried: {error}")
        training = _take_a_round(config, algorithm)
    with tempfile.TemporaryDirectory() as name:
        own = config.algorithm
        facts = {"name": own.object_name, "sha256": own.digest} if isinstance(own, Plugin) else {}
        saved = Checkpoint.of(training, {}).saved()
        training.learner.save_agent(saved, Path(name), {"algorithm": facts})
        if problem := difference(training, saved_agent(Path(name), config)):
            raise InputError(problem)


def _take_a_round(config: Settings, algorithm: type[Learner]) -> Training:
    training = Training(config, algorithm, resuming=True)
    next(training.rounds())
    Checkpoint.of(training, {}).restore(training, Path("its state"))
    return training


def saved_agent(folder: Path, config: Settings) -> Bot:
    code = {k: v for k, v in config if k in ("network", "algorithm") and isinstance(v, Plugin)}
    with warnings.catch_warnings(action="ignore", category=HuertaWarning):  # the results say it
        return load(folder.absolute(), config.env, **code)  # type: ignore[arg-type]


def difference(training: Training, saved: Bot) -> str | None:
    """Say so if the saved agent does not play and judge as the user's trained network does.

    That network is left on the CPU, and out of training.
    """
    if training.config.dry_run_sizes() is None:
        return None
    training.network.cpu().eval()
    ruleset = training.config.ruleset()
    own, loaded = (_behaviour(bot, ruleset) for bot in (training.bot(), saved))
    if own.shape == loaded.shape and np.allclose(own, loaded, atol=1e-5, equal_nan=True):
        return None
    return (
        "the saved agent does not compute what the trained network does; keep all that the "
        "network reads in its state_dict, as parameters or with register_buffer"
    )


def _behaviour(bot: Bot, ruleset: Ruleset) -> Array:
    """Return its moves in a few games of self-play, and its opinions of some positions."""
    seats = np.zeros((GAMES, ruleset.num_players), np.int64)
    [(_, referee)] = play_once_each(ruleset, [bot], seats, 0)
    with seeded_globals(0), blaming_bot(bot):
        opinions = [each for each in bot.opinion(real_positions(ruleset)) if each is not None]
    return np.concatenate([referee.actions()[0], *map(np.ravel, opinions)])
