"""One training run, from its settings to its table of results."""

from collections.abc import Callable

from agents.arena.analysis.behaviour import behaviour_of
from agents.arena.evaluation import evaluate_under
from agents.arena.reports.tables import caveat_lines, evaluation_table
from agents.loading.bots import load, pinned
from agents.registry import entry_for
from tabletop.errors import for_shell, printable, warn
from tabletop.ruleset import Data
from train.runs import report
from train.runs.folder import RunFolder
from train.runs.inputs import changes_since, inputs_of
from train.runs.learner import Learner
from train.runs.machine import tuned_process
from train.runs.monitor import Monitor
from train.runs.settings import Settings
from train.runs.training import Training
from train.runs.trial import difference, dry_run, saved_agent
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
        for loss in config.cards_lost():
            warn(loss)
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
                print(f"To go on, add: --out {for_shell(folder.path)} --resume")
                return None
            results: Data = {"method": config.method_in_words()} | monitor.results()
            if count := training.games.card_sets_met():
                results["card_sets_met"] = count
            results |= _measure(folder, training, label or str(folder.path), results["agent_steps"])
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


def _measure(folder: RunFolder, training: Training, label: str, agent_steps: int) -> Data:
    config = training.config
    agent = saved_agent(folder.path, config)
    caveats = [*agent.caveats, *training.games.caveats(), *config.cards_lost()]
    if agent_steps == training.learner.steps and (problem := difference(training, agent)):
        caveats.append(problem)
    agent.label = label
    evaluations = []
    for name, ruleset in evaluation_opponents(config).items():
        other = agent if name == ITSELF else pinned(name, config.env)
        evaluations.append(evaluate_under(ruleset, agent, other, config.eval_games, config.seed))
    reference = entry_for(config.env).reference_bots[-1]
    players = {"agent": agent, reference: load(pinned(reference, config.env), config.env)}
    games = min(config.eval_games, report.BEHAVIOUR_GAMES)
    behaviour = {
        k: behaviour_of(config.ruleset(), v, games, config.seed) for k, v in players.items()
    }
    return {"evaluations": evaluations, "behaviour": behaviour, "caveats": caveats}
