"""One training run, from its settings to its table of results."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path

from agents.arena.analysis.behaviour import behaviour_of
from agents.arena.evaluation import evaluate_under
from agents.arena.reports.tables import caveat_lines, evaluation_table
from agents.loading.bots import load, pinned
from agents.registry import entry_for
from agents.user_code.importing import Plugin
from tabletop.errors import HuertaWarning, InputError, printable, warn
from tabletop.ruleset import Data
from train.runs import report
from train.runs.checkpoint import Checkpoint
from train.runs.folder import RunFolder
from train.runs.inputs import changes_since, inputs_of
from train.runs.learner import Learner
from train.runs.machine import tuned_process
from train.runs.monitor import Monitor
from train.runs.settings import Settings
from train.runs.training import Training
from train.runs.validation import ITSELF, evaluation_opponents


def train(
    config: Settings,
    resume: bool,
    algorithm: type[Learner],
    label: str | None = None,
    saved: Callable[[], None] = lambda: None,
) -> Data | None:
    """Return the results, which call the agent `label`, or None if the run was stopped.

    `saved` is called after each checkpoint.
    """
    with tuned_process(config.torch_threads):
        stored = RunFolder.of(config)
        resuming = resume and stored.checkpoint.exists()
        training = Training(config, algorithm, resuming)  # mistakes show before any folder is made
        inputs = inputs_of(config, algorithm, fresh=not resuming)
        changes = changes_since(stored, config, inputs) if resuming else []
        dry_run(config, algorithm)
        with RunFolder.open(config, resume) as folder:
            monitor, learner = Monitor(folder, training, inputs, changes, saved), training.learner
            verb = f"Resuming from step {learner.steps:,}" if learner.steps else "Training"
            opponents = ", ".join(dict.fromkeys(config.opponents_by_part()))
            where = f"at {training.games.ruleset.title} against {opponents}, in {folder.path}"
            print(printable(f"{verb} {where}"))
            print(printable(config.method_in_words()), flush=True)
            if learner.device.type == "cuda":
                print(printable(_where_games_are(learner)), flush=True)
            monitor.run()
            if monitor.interrupted:
                print(printable(f"Stopped after {learner.steps:,} steps. Saved {folder.weights}"))
                print(printable(f"To go on, add: --out {folder.path} --resume"))
                return None
            results: Data = {"method": config.method_in_words()} | monitor.results()
            results |= _measure(folder, config, label or str(folder.path), training.games.caveats())
            report.write_report(folder, results)
            folder.write_results(results)
    evaluation_table(results["evaluations"]).show()
    for line in caveat_lines(results):
        print(printable(line))
    return results | {"out": str(folder.path)}


def _where_games_are(learner: Learner) -> str:
    if parts := learner.what_needs_the_cpu():
        return f"The network is on the GPU. The games stay on the CPU, for {', '.join(parts)}."
    return "The games and the network are on the GPU."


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
        _take_a_round(small, algorithm)
    except InputError as error:
        if small.num_envs == config.num_envs or not isinstance(config.algorithm, Plugin):
            raise
        # A correct algorithm may need its own sizes, for instance to fill a minibatch.
        warn(f"a trial round of {small.num_envs} games failed, so a whole one is tried: {error}")
        _take_a_round(config, algorithm)


def _take_a_round(config: Settings, algorithm: type[Learner]) -> None:
    training = Training(config, algorithm, resuming=True)
    next(training.rounds())
    Checkpoint.of(training, {}).restore(training, Path("its state"))
    evaluate_under(config.ruleset(), bot := training.bot(), bot, 1, 0)


def _measure(folder: RunFolder, config: Settings, label: str, training_caveats: list[str]) -> Data:
    code = {k: v for k, v in config if k in ("network", "algorithm") and isinstance(v, Plugin)}
    with warnings.catch_warnings(action="ignore", category=HuertaWarning):  # the results say it
        agent = load(folder.path.absolute(), config.env, **code)  # type: ignore[arg-type]
    agent.label = label
    evaluations = []
    for name, ruleset in evaluation_opponents(config).items():
        other = agent if name == ITSELF else pinned(name, config.env)
        evaluations.append(evaluate_under(ruleset, agent, other, config.eval_games, config.seed))
    yardstick = entry_for(config.env).yardsticks[-1]
    players = {"agent": agent, yardstick: load(pinned(yardstick, config.env), config.env)}
    games = min(config.eval_games, report.BEHAVIOUR_GAMES)
    behaviour = {
        k: behaviour_of(config.ruleset(), v, games, config.seed) for k, v in players.items()
    }
    caveats = [*agent.caveats, *training_caveats]
    return {"evaluations": evaluations, "behaviour": behaviour, "caveats": caveats}
