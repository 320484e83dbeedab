"""What release dc0a923 added to those of `pins.py`. It wrote `tests/stored/2` with this script."""

import contextlib
import json
import pickle
import shutil
import sys
from pathlib import Path

from safetensors.numpy import load_file, save_file

import agents
from agents.registry import entry_for, ruleset_for
from huerta.cli import main
from huerta.table.web.lobby import Lobby
from tests.helpers import GAMES
from tests.stored import pins

POPULATION_TABLES = "compost", "compost-coop-hen", "farming-4"
CARD_SETS = 0, 1, 17, 999_999, 1_000_000, 1_000_009
SUITE_GAMES = 24
STEPS, RESUMED_STEPS = 384, 768
RESUMED = "plugins", "scratch", "copied"
ARENA = "greedy_v0 heuristic_v0 --env farming --games 12 --workers 1 --luck-adjusted --out arena"
BENCH = "greedy_v0 --env farming --suite farming_v0 --tracks seen --games 8 --workers 1 --out bench"
PLUGINS = '''"""A recurrent network, a reward and a loss with parameters, for a stored run."""

from torch import nn

import train


class Net(nn.Module):
    memory_size = 2

    def __init__(self, spec):
        super().__init__()
        self.gru, self.heads = nn.GRUCell(spec.observation_size, 2), nn.Linear(2, 120)

    def forward(self, observations, memory):
        out = self.heads(memory := self.gru(observations, memory))
        return out[:, 1:], out[:, 0], memory


def reward(step):
    return step.rewards + 0.1 * step.next_observations[:, 54]


class Loss(train.AuxiliaryLoss):
    def __init__(self, spec):
        super().__init__()
        self.head = nn.Linear(2, 1)

    def forward(self, batch):
        return (self.head(batch.memory)[:, 0] - batch.returns).square().mean()
'''


def bots_at(table):
    bots = ["ppo_v1", "ppo_v1:sample=true"]
    if table in POPULATION_TABLES:
        name, options = pins.TABLES[table]
        for side in ("population_v0:train", "population_v0:test"):
            members = entry_for(name).populations[side].by_name()
            fitting = [each for each in members if each.startswith("partner-") == bool(options)]
            bots += [side, *(f"{side}:{m}" for m in (members if name == "farming" else fitting))]
    return bots


def card_set(number):
    ruleset = ruleset_for("compost", {"components": f"generated_v0:{number}"})
    box = ruleset.written_options()["components"]
    return {key: box[key] for key in ("dice", "organics", "events", "menus", "cap", "supply")}


def figures(result):
    """Every figure of a result but its intervals and its timings, by its path."""
    if isinstance(result, list):
        result = dict(enumerate(result))
    if not isinstance(result, dict):
        return {"": result} if isinstance(result, int | float) else {}
    kept = (key for key in result if not str(key).endswith(("_ci", "seconds_per_move", "timing")))
    return {f"/{key}{path}": x for key in kept for path, x in figures(result[key]).items()}


def evaluation(table):
    name, options = pins.TABLES[table]
    bots = "population_v0:train", name, "heuristic_v0"
    result = agents.arena.evaluate(*bots, 12, 3, **options)
    return figures({key: result[key] for key in ("win_rate", "mean_reward")})


def suite_scores(name):
    result = agents.bench.run(["greedy_v0"], name, suite=f"{name}_v0", games=SUITE_GAMES, workers=1)
    return figures({"tracks": result["tracks"], "greedy": result["methods"][0]["tracks"]})


def bots():
    names = "ppo_v1:sample=true", "population_v0:train", "population_v0:train:greedy"
    return {f"{g} bot {name}": agents.load(name, g, seed=0) for g in GAMES for name in names}


def write_runs():
    """Each run is stored part way, beside the weights that resuming it gives."""
    Path("stored_plugins.py").write_text(PLUGINS)
    own = [f"--{key}=stored_plugins:{name}" for key, name in PLUGIN_NAMES.items()]
    short = "--total-timesteps", STEPS, "--width", 8
    pins.train("--env", "farming", *own, *short, "--opponents", "league", "--out", "plugins")
    scratch = "--recipe", "scratch", *short, "--option", "max_turns=6"
    pins.train("--env", "compost", *scratch, "--card-sets", 3, "--out", "scratch")
    pins.train("--env", "farming", *scratch, "--out", "copied")
    plain = "--recipe", "scratch", "--total-timesteps", 128, "--width", 8, "--optimizer", "adam"
    pins.train("--env", "farming", *plain, "--sweep", "{gamma: [1, 0.9]}", "--out", "sweep")
    for run in RESUMED:
        shutil.copytree(run, "resumed")
        pins.train("--out", "resumed", "--resume", "--total-timesteps", RESUMED_STEPS)
        tensors = load_file("resumed/checkpoint.safetensors").items()
        save_file({k: v for k, v in tensors if k.startswith("network/")}, f"{run}.safetensors")
        shutil.rmtree("resumed")
    return {"compost bot scratch": agents.load("scratch:sample=true", "compost", seed=0)}


PLUGIN_NAMES = {"network": "Net", "reward": "reward", "loss": "Loss"}


def write_results():
    assert main(["arena", *ARENA.split()]) == 0 and main(["bench", *BENCH.split()]) == 0
    assert main(["collect", "greedy_v0", "--env", "farming", "--games", "2"]) == 0
    lobby = Lobby(ruleset_for("compost", {}), [], 0, Path("table"))
    key = lobby.deal("compost", {}, ["greedy", "heuristic", None])
    while lobby.play_bot(key, len(lobby.matches[key].actions), None):
        pass
    return {"table": lobby.matches[key].game.position()}


def write(folder):
    with contextlib.chdir(folder):
        Path("pickled.pkl").write_bytes(pickled := pickle.dumps(bots() | write_runs()))
        found = write_results() | {
            "traces": {t: {bot: pins.trace(t, bot) for bot in bots_at(t)} for t in pins.TABLES},
            "futures": {name: pins.future(name, it) for name, it in pickle.loads(pickled).items()},
            "card_sets": {number: card_set(number) for number in CARD_SETS},
            "evaluations": {table: evaluation(table) for table in pins.TABLES},
            "suites": {name: suite_scores(name) for name in GAMES},
        }
        Path("play.json").write_text(json.dumps(found) + "\n")
        for pattern in ("*.png", "report.md", ".lock", "tensorboard", "__pycache__"):
            for path in list(Path().rglob(pattern)):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    write(sys.argv[1])
