"""What release 0.2.0 added to `pins_3.py`. It wrote `tests/stored/4` with this script."""

import contextlib
import json
import pickle
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import agents
from agents.bots.population import TEST_V2, TRAIN_V2
from agents.compost.populations import POPULATIONS
from compost_env.cards.components import load_components
from huerta.cli import main
from tests.stored import pins, pins_2, pins_3

STEPS, ALL_STEPS = 256, 512
SHORT = "--env compost --option max_turns=9"
RUNS = {
    "default": SHORT,
    "tastes": f"{SHORT} --opponents self --tastes {{envy:\t1,patience:\t1}}",
    "mlp-afterstates": f"{SHORT} --network mlp",
    "mlp-gae": f"{SHORT} --network mlp --critic gae",
    "league": "--env farming --network mlp --critic gae --opponents league",
    "td": f"{SHORT} --algorithm td --opponents heuristic --offers-from 0.25",
}


def ppo_v2(table):
    """Its opinions are taken in the games of `heuristic_v0`, which no rounding can change."""
    bot, found = agents.load("ppo_v2", pins.TABLES[table][0]), []
    for view, _ in list(pins.views_of(table, "heuristic_v0"))[::5]:
        if not view.table.get("offer") or view.table["decision"] == "answer offer":
            probabilities, values = bot.opinion(view.stacked())
            found += [probabilities.max(), values[0]]
    return np.round(np.array(found, float), 4).tolist()


def values_v1(table):
    name, options = pins.TABLES[table]
    result = agents.arena.evaluate(
        "heuristic_v0", name, "heuristic_v0", 4, luck_adjusted=True, **options
    )
    return result["luck_adjusted"]["mean_reward"]


def population_v2():
    sides = TRAIN_V2, TEST_V2
    members = [f"{side}:{name}" for side in sides for name in POPULATIONS[side].rivals]
    traces = {bot: pins_3.trace("compost", bot) for bot in [*sides, *members]}
    return traces | {f"{side}, haggling": pins_3.trace("haggling", side) for side in sides}


def generated_v2():
    return [load_components(f"generated_v2:{number}").hash for number in pins_2.CARD_SETS]


def compost_v2():
    return pins_3.suite("compost_v2")


BENCHMARK = population_v2, generated_v2, compost_v2


def write_runs():
    """Each run is stopped half way, as by Ctrl-C."""
    from train.runs.monitor import Monitor

    def stopping(monitor, stop):
        for metrics in monitor.training.rounds():
            monitor._after_round(metrics, monitor.learner.steps - 128)
            if monitor.learner.steps >= STEPS:
                stop.set()
                return

    small = f"--num-envs 16 --n-steps 8 --eval-games 2 --threads 1 --total-timesteps {ALL_STEPS}"
    with mock.patch.object(Monitor, "_train", stopping):
        for run, flags in RUNS.items():
            main(["train", *f"{flags} {small} --width 8 --out {run}".split(" ")])
    for folder in list(Path().glob("*/tensorboard")):
        shutil.rmtree(folder)


def write_pickles():
    """The runs' agents, and a batch in which two of them sit."""
    things = {
        f"compost bot {run}": agents.load(f"./{run}", "compost", 0) for run in ("tastes", "mlp-gae")
    }
    env = agents.seat_env("compost", ["ppo_v2", "./mlp-gae:sample=true"], whole_offers=True)
    env.reset(seed=0)
    Path("pickled.pkl").write_bytes(pickled := pickle.dumps(things | {"compost made": env}))
    futures = {name: pins.future(name, each) for name, each in pickle.loads(pickled).items()}
    Path("futures.json").write_text(json.dumps(futures) + "\n")


if __name__ == "__main__":
    pinned = {
        table: {"ppo_v2": ppo_v2(table), "values_v1": values_v1(table)} for table in pins.TABLES
    }
    Path(sys.argv[1], "play.json").write_text(json.dumps(pinned) + "\n")
    benchmark = {part.__name__: part() for part in BENCHMARK}
    Path(sys.argv[1], "benchmark.json").write_text(json.dumps(benchmark) + "\n")
    with contextlib.chdir(sys.argv[1]):
        write_runs()
        write_pickles()
