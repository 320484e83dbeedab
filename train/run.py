"""One training run, from its settings to its table of results."""

from stable_baselines3.common.logger import Logger

from agents.arena.evaluation import evaluate_under
from agents.arena.tables import evaluation_table
from agents.bot import Bot, overrides
from agents.loading import load
from tabletop.errors import InputError, printable
from tabletop.rng import derive_seed
from tabletop.ruleset import Data
from train import report
from train.algorithm import FastPPO
from train.config import TrainConfig
from train.machine import device_for, tune_process
from train.mix import Mix
from train.monitor import Monitor
from train.run_folder import RunFolder
from train.validation import ITSELF, company


def check(config: TrainConfig) -> tuple[Mix, Bot | None]:
    """Mistakes in the bots show here, before any folder is made. Return the games and teacher."""
    games, teacher = Mix(config), None
    if config.warm_start:
        teacher = load(config.teacher, config.env, derive_seed(config.seed, "teacher"))
        for part in games.parts:
            teacher.check(part.ruleset)
        if overrides(teacher, "reset"):
            raise InputError("--teacher: it advises in another's games, so it cannot keep memory")
    return games, teacher


def build(config: TrainConfig) -> FastPPO:
    tune_process(config.threads)
    games, teacher = check(config)
    model = FastPPO(games, config, teacher, device_for(config.device))
    model.set_logger(Logger(None, []))
    return model


def train(config: TrainConfig, resume: bool, label: str | None = None) -> Data | None:
    """Return the results, which call the agent `label`, or None if the run was stopped."""
    model = build(config)
    with RunFolder.open(config, resume) as folder:
        monitor = Monitor(folder, model)
        verb = f"Resuming from step {model.num_timesteps:,}" if model.num_timesteps else "Training"
        title = model.games.ruleset.title
        print(
            printable(f"{verb} at {title} against {config.opponents}, in {folder.path}"), flush=True
        )
        with monitor.watching():
            model.run(monitor)
        if monitor.interrupted:
            print(printable(f"Stopped after {model.num_timesteps:,} steps. Saved {folder.weights}"))
            print(printable(f"To go on, add: --out {folder.path} --resume"))
            return None
        results = monitor.results() | _measure(folder, config, label or str(folder.path))
        report.write_report(folder, results)
        folder.write_results(results)
    evaluation_table(results["evaluations"]).show()
    return results


def _measure(folder: RunFolder, config: TrainConfig, label: str) -> Data:
    ruleset, agent = config.ruleset(), load(folder.path.absolute(), config.env)
    agent.label = label
    others = [agent if name == ITSELF else load(name, config.env) for name in company(ruleset)]
    players = {"agent": agent, "heuristic": load("heuristic", config.env, config.seed)}
    games = min(config.eval_games, report.HABIT_GAMES)
    return {
        "evaluations": [
            evaluate_under(ruleset, agent, other, config.eval_games, config.seed)
            for other in others
        ],
        "habits": {
            name: report.habits(ruleset, bot, games, config.seed) for name, bot in players.items()
        },
    }
