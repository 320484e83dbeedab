"""What release 8cfd629 added to `pins_2.py`. It wrote `tests/stored/3` with this script."""

import contextlib
import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np

import agents
from agents.bench.plan import tables_of
from agents.bench.suite import SUITES
from agents.bots.population import TEST_V1, TRAIN_V1
from agents.nn.lookahead.frozen.td_v0 import values_of_moves
from agents.registry import entry_for
from compost_env.cards.components import load_components
from huerta.cli import main
from tests.helpers import GAMES, HAGGLING
from tests.stored import pins, pins_2

TABLES = {key: pins.TABLES[key] for key in ("compost", "farming-4")}
TABLES["haggling"] = "compost", HAGGLING
NEW_SUITES = "compost_v1", "compost_coop_v0", "farming_v1"
STEPS, ALL_STEPS = 384, 768
RUNS = {
    "guided": "--env compost --answers learned --option max_turns=9",
    "scratch": "--env compost --recipe scratch --option max_turns=9 --option counter_offers=1",
    "td": "--env compost --algorithm td --opponents heuristic --offers-from 0.25",
    "snapshots": "--env farming --network mlp --snapshots 4",
}
BENCH = "greedy_v0 --env compost --suite compost_v1 --tracks seen --games 6 --workers 1 --out bench"
CHATS = "greedy_v0 --env farming --format chat --out chats"


def td_values(table):
    """They are taken in the games of `heuristic_v0`, which no rounding can change."""
    bot, found = agents.load("td_v0", pins.TABLES[table][0]), []
    for view, _ in list(pins.views_of(table, "heuristic_v0"))[::5]:
        _, values = values_of_moves(bot.agent(view.ruleset), view.stacked(), True)
        found += [values.max(), values[np.isfinite(values)].mean()]
    return np.round(np.array(found, float), 5).tolist()


def bots_at(table):
    """Each member of population_v1 at its game's own table, and every released bot in haggling."""
    name, bots = TABLES[table][0], []
    for side in (TRAIN_V1, TEST_V1):
        bots += [side, *(f"{side}:{each}" for each in entry_for(name).populations[side].rivals)]
    return bots if table in pins.TABLES else [*bots[:1], "heuristic_v0", "ppo_v1", "td_v0"]


def trace(table, bot):
    """Return a hash of the observations and the moves of a game's start."""
    name, options = TABLES[table]
    game, bot, seen = GAMES[name].Game(0, **options), agents.load(bot, name, 0), []
    for seat in range(game.ruleset.num_players):
        bot.reset(seat)
    while not game.done and len(seen) < pins.MOVES:
        seen.append(game.view().observation)
        game.step(bot.act(game.view()))
    return pins.digest(np.array(seen), np.array(game.record()["actions"]))


def card_sets():
    return [load_components(f"generated_v1:{number}").hash for number in pins_2.CARD_SETS]


def suite(name):
    """A suite is its scenarios, and the size of their schedules."""
    return [
        [each.track, each.among, each.schedule.games, each.barred, dict(scenario.options)]
        for each in tables_of(SUITES[name])
        for scenario in [SUITES[name].tracks[each.track][each.number]]
    ]


def write_runs():
    """Each run is stopped half way, as by Ctrl-C. The weights that `td` ends with are kept too."""
    from train.runs.monitor import Monitor

    def stopping(monitor, stop):
        for metrics in monitor.training.rounds():
            monitor._after_round(metrics, monitor.learner.steps - 128)
            if monitor.learner.steps >= STEPS:
                return

    small = f"--num-envs 16 --n-steps 8 --eval-games 2 --threads 1 --total-timesteps {ALL_STEPS}"
    whole, Monitor._train = Monitor._train, stopping
    for run, flags in RUNS.items():
        main(["train", *f"{flags} {small} --width 8 --out {run}".split()])
    Monitor._train = whole


def environments():
    """Environments in the middle of play, with each kind of bot that this release added."""
    opponents = ["td_v0", "population_v1:train:grateful", "td/agent.safetensors"]
    things = {
        "compost seat_env": agents.seat_env("compost", opponents, counter_offers=1),
        "compost made": agents.seat_env("compost", "ppo_v1", whole_offers=True),
        "farming seat_env": agents.seat_env("farming", "td_v0"),
    }
    for env in things.values():
        env.reset(seed=0)
    runs = "guided", "scratch", "td"
    return things | {f"compost bot {run}": agents.load(f"./{run}", "compost", 0) for run in runs}


def write(folder):
    with contextlib.chdir(folder):
        write_runs()
        assert main(["bench", *BENCH.split()]) == 0
        assert main(["collect", *CHATS.split(), "--games", "2"]) == 0
        assert main(["export", "guided", "--out", "model.zip"]) == 0
        Path("pickled.pkl").write_bytes(pickled := pickle.dumps(environments()))
        found = {t: {"trace": pins.trace(t, "td_v0"), "values": td_values(t)} for t in pins.TABLES}
        pinned = {
            "td_v0": found,
            "traces": {t: {bot: trace(t, bot) for bot in bots_at(t)} for t in TABLES},
            "generated_v1": card_sets(),
            "suites": {name: suite(name) for name in NEW_SUITES},
            "futures": {name: pins.future(name, it) for name, it in pickle.loads(pickled).items()},
        }
        Path("play.json").write_text(json.dumps(pinned) + "\n")
        for pattern in ("*.png", "report.md", "*.lock", "tensorboard"):
            for path in list(Path().rglob(pattern)):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    write(sys.argv[1])
