"""One training run, from its settings to its table of results."""

from stable_baselines3.common.logger import Logger

from agents.arena.evaluation import evaluate_under
from agents.arena.tables import evaluation_table
from agents.bot import overrides
from agents.loading import load
from agents.sb3_env import SeatVecEnv
from agents.single_seat import SELF
from tabletop.errors import InputError, printable
from tabletop.rng import derive_seed
from tabletop.ruleset import Data
from train import report
from train.algorithm import FastPPO
from train.config import TrainConfig
from train.league import LEAGUE
from train.machine import device_for, tune_process
from train.monitor import Monitor
from train.run_folder import RunFolder
from train.validation import ITSELF, company


def build(config: TrainConfig) -> FastPPO:
    """Everything that a user can get wrong shows here, before any folder is made."""
    tune_process(config.threads)
    ruleset, opponents = config.ruleset(), config.opponents
    if opponents == LEAGUE:  # it takes the seats over once there is a network
        opponents = SELF if ruleset.cooperative else "random"
    env = SeatVecEnv(
        ruleset, config.num_envs, opponents, None, derive_seed(config.seed, "training")
    )
    teacher = None
    if config.warm_start:
        teacher = load(config.teacher, config.env, derive_seed(config.seed, "teacher"))
        teacher.check(ruleset)
        if overrides(teacher, "reset"):
            raise InputError("--teacher: it advises in another's games, so it cannot keep memory")
    model = FastPPO(env, config, teacher, device_for(config.device))
    model.set_logger(Logger(None, []))
    return model


def train(config: TrainConfig, resume: bool) -> Data | None:
    """Return the results, or None if the run was stopped. A stopped run can be resumed."""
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
        results = monitor.results() | _measure(folder, config)
        report.write_report(folder, results)
        folder.write_results(results)
    evaluation_table(results["evaluations"]).show()
    return results


def _measure(folder: RunFolder, config: TrainConfig) -> Data:
    ruleset, agent = config.ruleset(), load(folder.path.absolute(), config.env)
    agent.label = str(folder.path)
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
