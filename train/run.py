"""One training run, from its settings to its table of results."""

import sys

from stable_baselines3.common.logger import Logger

from agents.arena.evaluation import evaluate_under
from agents.arena.tables import evaluation_table
from agents.loading import load
from agents.sb3_env import SeatVecEnv
from agents.single_seat import SELF
from tabletop.errors import printable
from tabletop.rng import derive_seed
from tabletop.ruleset import Data
from train.algorithm import FastPPO
from train.config import TrainConfig
from train.machine import default_threads, tune_process
from train.monitor import Monitor
from train.run_folder import RunFolder

YARDSTICKS = ("random", "greedy", "heuristic")


def train(config: TrainConfig) -> bool:
    """Tell whether the run went to its end. A stopped run saves its weights too."""
    ruleset = config.ruleset()
    opponents = config.opponents or (SELF if ruleset.cooperative else "heuristic")
    threads = config.threads or default_threads()
    config = config.model_copy(update={"opponents": opponents, "threads": threads})
    tune_process(threads)

    # Everything that a user can get wrong comes before the folder is made.
    seed = derive_seed(config.seed, "training")
    env = SeatVecEnv(ruleset, config.num_envs, opponents, None, seed)
    teacher = None
    if config.warm_start:
        teacher = load(config.teacher, config.env, derive_seed(config.seed, "teacher"))
        teacher.check(ruleset)
    model = FastPPO(env, config, teacher)
    model.set_logger(Logger(None, []))
    folder = RunFolder.create(config)
    print(printable(f"Training at {ruleset.title} against {opponents}, in {folder.path}"))
    sys.stdout.flush()

    monitor = Monitor(folder, config.total_timesteps)
    monitor.init_callback(model)
    with monitor.watching():
        model.learn(config.total_timesteps, monitor, log_interval=None)  # type: ignore[arg-type]
    if monitor.interrupted:
        print(printable(f"Stopped after {model.num_timesteps:,} steps. Saved {folder.weights}"))
        return False

    results: Data = {"steps": model.num_timesteps, "seconds": round(monitor.seconds, 1)}
    results["evaluations"] = evaluate_run(folder, config)
    folder.write_results(results)
    evaluation_table(results["evaluations"]).show()
    return True


def evaluate_run(folder: RunFolder, config: TrainConfig) -> list[Data]:
    """The saved weights against each yardstick or, in a team, with each and with themselves."""
    ruleset, agent = config.ruleset(), str(folder.path.absolute())
    others = [agent] * ruleset.cooperative + [*YARDSTICKS] * (ruleset.num_agents > 1)
    bots = {name: load(name, config.env) for name in {agent, *others}}
    bots[agent].label = str(folder.path)
    return [
        evaluate_under(ruleset, bots[agent], bots[other], config.eval_games, config.seed)
        for other in others
    ]
