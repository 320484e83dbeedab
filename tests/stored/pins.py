"""What a release does, as plain data that `test_release_1.py` compares with `1/`.

To pin a new release, write a script like `pins_2.py`, and run it in a checkout of that commit.
"""

import contextlib
import hashlib
import json
import pickle
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np

import agents
from agents.registry import entry_for
from huerta.cli import main
from tests.helpers import GAMES, RELEASED_TABLES, played, random_actions, read, table_id, weights

TABLES = {table_id(table): table for table in [*RELEASED_TABLES, ("farming", {"num_players": 4})]}
MOVES = 150
LEAGUE_STEPS, RESUMED_STEPS = 384, 512


def digest(*arrays):
    return hashlib.sha256(b"".join(np.asarray(a).tobytes() for a in arrays)).hexdigest()[:16]


def bots_at(table):
    """Every released bot that can play at this table. A team's search is slow, so it is short."""
    search = "mcts_v0:simulations=12" if "mode" in TABLES[table][1] else "mcts_v0"
    bots = ["random_v0", "greedy_v0", "heuristic_v0", search, "ppo_v0", "ppo_v0:sample=true"]
    return [*bots, "optimal_v0"] if table == "farming-2" else bots


def views_of(table, bot):
    """Each decision of seeded games between copies of a bot, with the action that it chose."""
    name, options = TABLES[table]
    player, seeds = agents.load(bot, name, seed=1), iter(range(MOVES))
    game = GAMES[name].Game(next(seeds), **options)
    for _ in range(MOVES):
        if game.done:
            game = GAMES[name].Game(next(seeds), **options)
        yield (view := game.view()), (action := player.act(view))
        game.step(action)


def trace(table, bot):
    views, actions = zip(*views_of(table, bot), strict=True)
    seen = [array for view in views for array in (view.observation, view.action_mask)]
    return {"actions": " ".join(map(str, actions)), "observations": digest(*seen)}


def golden(table):
    """The observations of `heuristic_v0`'s games, and what `ppo_v0` makes of them."""
    name = TABLES[table][0]
    views = [view for view, _ in views_of(table, "heuristic_v0")]
    opinions = [agents.load("ppo_v0", name).opinion(view.stacked()) for view in views]
    probs, values = (np.concatenate(each) for each in zip(*opinions, strict=True))
    observations = np.array([view.observation for view in views])
    features = entry_for(name).spec.features
    return {
        "observations": observations,
        "logits": np.log(np.maximum(probs, 1e-30)),
        "values": values,
        "features": np.array([digest(*features(observations, quick)) for quick in (True, False)]),
    }


def environments():
    """Every kind of environment and bot, in the middle of play."""
    things = {}
    for name, package in GAMES.items():
        names = ["random", "greedy", "heuristic", "mcts:simulations=8", "ppo:sample=true"]
        bots = [each.replace("ppo:", "ppo_v0:") for each in names]  # the bare name has moved on
        made = {
            "env": package.env(),
            "batch": package.batch(3, seed=0),
            "seat_env": agents.seat_env(name, bots),
            "made": gymnasium.make(f"huerta/{name}-v0", opponents="greedy"),
            "vec_env": agents.vec_env(name, 3, ["greedy", "random"], seed=0),
            "vector": gymnasium.make_vec(f"huerta/{name}-v0", 3),
            "game": played(package.Game(0), moves=5),
        }
        for kind in ("env", "batch", "seat_env", "made", "vector"):
            made[kind].reset(seed=0)
        made["vec_env"].reset()
        made["view"] = made["game"].view()
        made |= {f"bot {n}": agents.load(b, name, seed=0) for n, b in zip(names, bots, strict=True)}
        things |= {f"{name} {kind}": thing for kind, thing in made.items()}
    things["farming bot optimal"] = agents.load("optimal", "farming", seed=0)
    return things


def dealt_from_0(view):
    """What `view.imagine(0)` gave before imagined games had streams of their own."""
    ruleset, states = view.ruleset, view.stacked().seen.copy()
    ruleset.kernels.imagine_rows(states, ruleset.setups, np.zeros(1, np.uint64))
    return ruleset.game_type.resumed(ruleset, states, 0)


def future(label, thing):
    """A digest of how one of `environments()` goes on."""
    name, kind = label.split()[:2]
    rng, seen = np.random.default_rng(0), []
    if kind == "view":
        return digest(thing.observation, played(dealt_from_0(thing)).state())
    if kind == "game":
        return digest(played(thing).state(), thing.record()["actions"])
    if kind == "bot":
        game = GAMES[name].Game(0, num_players=2)
        while not game.done and len(seen) < 40:
            seen.append(thing.act(game.view()))
            game.step(seen[-1])
        return digest(seen)
    actions = thing.views().action_masks.argmax(1) if kind == "batch" else None
    for _ in range(120):
        if kind == "env":
            observation, reward, *over, _ = thing.last()
            thing.step(
                None if any(over) else random_actions(observation["action_mask"][None], rng)[0]
            )
            seen += [observation["observation"], reward]
            if not thing.agents:
                thing.reset()
        elif kind == "batch":
            out = thing.step(actions)
            actions = random_actions(out.action_mask, rng)
            seen += out
        elif kind in ("vec_env", "vector"):
            seen += thing.step(random_actions(thing.action_masks(), rng))[:3]
        else:
            out = thing.step(random_actions(thing.unwrapped.action_masks()[None], rng)[0])
            seen += out[:4]
            if any(out[2:4]):
                seen.append(thing.reset()[0])
    return digest(*seen)


def train(*flags):
    small = "--num-envs 16 --n-steps 8 --eval-games 2 --threads 1"
    assert main(["train", *small.split(), *map(str, flags)]) == 0


def assert_taken_over(huerta, run, steps, longer):
    """A run of a recipe goes on from its own weights and games, and keeps its old checkpoint."""
    old = Path(run, "checkpoint.safetensors").read_bytes()
    printed = huerta.prints("train", "--out", run, "--resume", "--total-timesteps", longer)
    assert f"Resuming from step {steps}" in printed and "goes on under today's PPO" in printed
    assert Path(run, "before-upgrade/checkpoint.safetensors").read_bytes() == old
    before, after = (weights(each, "checkpoint") for each in (f"{run}/before-upgrade", run))
    network = [name for name in before if name.startswith("network/")]
    moved = max(np.abs(np.subtract(after[name], before[name])).max() for name in network)
    assert 0 < moved < 0.05 and read(run)["steps"] == longer
    assert (np.array(after["games_0/episodes"]) >= before["games_0/episodes"]).all()
    assert "goes on under" not in huerta.prints("train", "--out", run, "--resume")


def assert_td_takes_over(huerta, run, steps, all_steps, words):
    """A run that looked ahead goes on as today's td from its networks, and keeps its old files."""
    names = "config.yaml", "agent.safetensors", "checkpoint.safetensors"
    old = {name: Path(run, name).read_bytes() for name in names}
    printed = huerta.prints("train", "--out", run, "--resume", "--eval-games", 3)
    assert f"Resuming from step {steps}" in printed and words in printed
    assert {name: Path(run, "before-upgrade", name).read_bytes() for name in names} == old
    before, after = (weights(each) for each in (f"{run}/before-upgrade", run))
    kept = [name for name in before if name.startswith(("values.", "acceptance."))]
    changes = (
        np.subtract(after[k.replace("acceptance.", "opponent_model.")], before[k]) for k in kept
    )
    assert 0 < max(np.abs(each).max() for each in changes) < 0.05
    assert read(run)["steps"] == all_steps and read(run)["algorithm"]["name"] == "td"
    assert "goes on" not in huerta.prints("train", "--out", run, "--resume")


def write_runs():
    """A league run, the weights that resuming it gives, and its export."""
    train(
        *("--env", "compost", "--opponents", "league", "--mix", "[{}, {players: 2}]"),
        *("--total-timesteps", LEAGUE_STEPS, "--width", 8, "--warm-start", 1, "--out", "league"),
    )
    shutil.copytree("league", "resumed")
    train("--out", "resumed", "--resume", "--total-timesteps", RESUMED_STEPS)
    train(
        "--env", "farming", "--network", "mlp", "--width", 8, "--total-timesteps", 1, "--out", "mlp"
    )
    assert main(["export", "league", "--out", "model.zip"]) == 0
    bots = {"compost bot run": agents.load("league:sample=true", "compost", seed=0)}
    bots["farming bot mlp"] = agents.load("mlp:sample=true", "farming", seed=0)
    from safetensors.numpy import load_file, save_file

    resumed = load_file("resumed/checkpoint.safetensors").items()
    network = {k.removeprefix("network/"): v for k, v in resumed if k.startswith("network/")}
    save_file(network, "resumed.safetensors")
    for folder in ("resumed", "mlp", "league/tensorboard"):
        shutil.rmtree(folder)
    for file in ("report.md", "report.png", ".lock"):
        Path("league", file).unlink(missing_ok=True)
    return bots


def write(folder):
    with contextlib.chdir(folder):
        pickled = pickle.dumps(environments() | write_runs())
        Path("pickled.pkl").write_bytes(pickled)
        pins = {
            "traces": {t: {bot: trace(t, bot) for bot in bots_at(t)} for t in TABLES},
            "futures": {name: future(name, each) for name, each in pickle.loads(pickled).items()},
        }
        Path("play.json").write_text(json.dumps(pins, indent=1) + "\n")
        arrays = {f"{t}/{key}": array for t in TABLES for key, array in golden(t).items()}
        np.savez_compressed("golden.npz", **arrays)


if __name__ == "__main__":
    write(sys.argv[1])
