import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import yaml

import compost_env
import farming_env
from agents.registry import entry_for

ROOT = Path(__file__).parent.parent
GAMES = {"farming": farming_env, "compost": compost_env}
DEFAULT_BOX = yaml.safe_load((ROOT / "compost_env/cards/components.yaml").read_text())
ALL_VARIANTS = {"secret_menu": "hard", "bug_powers": True, "predator": "random", "last_round": True}
RELEASED_TABLES = [
    ("farming", {"num_players": 2}),
    ("farming", {"num_players": 5, "ending": "last_standing"}),
    ("compost", {}),
    ("compost", {"num_players": 5, **ALL_VARIANTS}),
    ("compost", {"mode": "coop", "predator": "hen"}),
    ("compost", {"mode": "solo", "bug_powers": True}),
]
HAGGLING = {"counter_offers": 2, "secret_menu": True, "menu_points": 3, "offer_history": 4}
TABLES = [*RELEASED_TABLES, ("compost", HAGGLING)]
NASTY = "<script>alert(1)</script>\x1b[31m&\"'"
NASTY_BOX = {
    "organics": {f"{NASTY} {number}": {"dry": 1, "points": number} for number in range(20)},
    "events": {f"</svg>{NASTY}": {"anchor": {"wet": 1}}},
    "bugs": {f"{NASTY} {letter}": {"digs": True} for letter in "abc"},
    "menus": [],
}
BRIEF = ["--total-timesteps", 512, "--num-envs", 32, "--n-steps", 8, "--eval-games", 12]
BRIEF += ["--threads", 1, "--option", "max_turns=36"]
TINY = [*BRIEF, "--width", 16]
"""The quickest run with one of Huerta's networks."""
CLOCK = [*BRIEF, "--algorithm", "tests.tiny_learner:Clock"]
"""The same run with no learning, for tests of the harness."""


def table_id(table):
    return "-".join([table[0], *map(str, table[1].values())])


every_game = pytest.mark.parametrize("name", GAMES)
every_table = pytest.mark.parametrize(("name", "options"), TABLES, ids=map(table_id, TABLES))


def play_randomly(game, seed=0, moves=10**9):
    """Yield the game before each of its moves."""
    rng = np.random.default_rng(seed)
    for _ in range(moves):
        if game.done:
            return
        yield game
        game.step(rng.choice(game.legal_actions()))


def played(game, seed=0, moves=10**9):
    for _ in play_randomly(game, seed, moves):
        pass
    return game


def play_env(env, seed=0, moves=10**9):
    """Play on at random. Return all that each agent was shown."""
    rng, seen = np.random.default_rng(seed), []
    for agent in env.agent_iter(moves):
        observation, reward, terminated, truncated, info = env.last()
        arrays = [array.tobytes() for array in observation.values()]
        seen.append((agent, arrays, reward, terminated, truncated, info))
        legal = np.flatnonzero(observation["action_mask"])
        env.step(None if terminated or truncated else rng.choice(legal))
    return seen


def random_actions(masks, rng):
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=1)


def needs(present, reason):
    """Skip a test for want of something optional. CI may skip nothing."""
    if not present:
        (pytest.fail if os.environ.get("HUERTA_SKIP_NOTHING") else pytest.skip)(reason)


def python(*arguments, cwd=ROOT, program=sys.executable, **environment):
    """Run Python in a new process, and return what it printed."""
    done = subprocess.run(
        [program, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done


def weights(folder, file="agent"):
    tensors = safetensors.numpy.load_file(f"{folder}/{file}.safetensors")
    # The padding in the states' bytes is arbitrary.
    return {name: each.tolist() for name, each in tensors.items() if not name.endswith("/states")}


def small_network(name, kind, width):
    from agents.nn.policies.network import Network, Shape  # torch takes seconds to import

    return Network(entry_for(name).spec, Shape.parse({"kind": kind, "width": width}))


def save_agent(network, name, folder):
    from agents.nn.weights import save_weights

    file = folder / "agent.safetensors"
    save_weights(network.state_dict(), entry_for(name).spec, network.shape, file)


def read(folder, name="results.json"):
    return json.loads(Path(folder, name).read_text())


def metrics(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def training(config):
    from train.algorithms import learner_type
    from train.runs.training import Training

    return Training(config, learner_type(config.algorithm))


def build(config):
    return training(config).learner


def restore(file, run):
    from train.runs.checkpoint import Checkpoint

    return Checkpoint.read(file, run.config).restore(run, file)
