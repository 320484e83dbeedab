"""One training run, from its settings to its table of results."""

from pathlib import Path

from agents.arena.evaluation import evaluate_under
from agents.arena.tables import evaluation_table
from agents.loading import load
from agents.registry import entry_for
from tabletop.errors import printable
from tabletop.ruleset import Data
from train import report
from train.callbacks import Monitor
from train.config import TrainConfig
from train.machine import tuned_process
from train.ppo import PPO
from train.recipes import build, rehearse
from train.run_folder import RunFolder
from train.validation import ITSELF, company


def train(
    config: TrainConfig, resume: bool, algorithm: type[PPO] = PPO, label: str | None = None
) -> Data | None:
    """Return the results, which call the agent `label`, or None if the run was stopped."""
    with tuned_process(config.threads):
        resuming = resume and RunFolder(Path(str(config.out)).expanduser()).checkpoint.exists()
        ppo = build(config, algorithm, resuming)  # mistakes show here, before any folder is made
        rehearse(config, algorithm)
        with RunFolder.open(config, resume) as folder:
            monitor = Monitor(folder, ppo)
            verb = f"Resuming from step {ppo.steps:,}" if ppo.steps else "Training"
            where = f"at {ppo.games.ruleset.title} against {config.opponents}, in {folder.path}"
            print(printable(f"{verb} {where}"), flush=True)
            monitor.run()
            if monitor.interrupted:
                print(printable(f"Stopped after {ppo.steps:,} steps. Saved {folder.weights}"))
                print(printable(f"To go on, add: --out {folder.path} --resume"))
                return None
            results = monitor.results() | _measure(folder, config, label or str(folder.path))
            report.write_report(folder, results)
            folder.write_results(results)
    evaluation_table(results["evaluations"]).show()
    return results | {"out": str(folder.path)}


def _measure(folder: RunFolder, config: TrainConfig, label: str) -> Data:
    agent = load(folder.path.absolute(), config.env, network=config.plugins().get("network"))
    agent.label = label
    evaluations = []
    for name, ruleset in company(config).items():
        other = agent if name == ITSELF else name
        evaluations.append(evaluate_under(ruleset, agent, other, config.eval_games, config.seed))
    yardstick = entry_for(config.env).yardsticks[-1]
    players = {"agent": agent, yardstick: load(yardstick, config.env, config.seed)}
    games = min(config.eval_games, report.BEHAVIOUR_GAMES)
    behaviour = {
        name: report.behaviour_statistics(config.ruleset(), bot, games, config.seed)
        for name, bot in players.items()
    }
    return {"evaluations": evaluations, "habits": behaviour}  # released results have this key
