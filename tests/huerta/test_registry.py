"""The ids in PettingZoo and Gymnasium, the vector environment, and the package's names."""

import importlib.util
import os
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test

import agents
from agents.registry import GAMES as ENTRIES
from huerta.registry import VERSIONS
from tests.helpers import GAMES, ROOT, every_game, play_env, random_actions


def test_every_game_is_registered_under_its_version():
    registered = {f"{game}_v{version}" for game, version in VERSIONS.items()}
    assert registered == {entry.spec.version for entry in ENTRIES.values()}


@every_game
def test_made_environments_are_the_packages_own(name):
    envs = (
        pettingzoo.make("aec", f"huerta/{name}-v0", num_players=2),
        GAMES[name].env(num_players=2),
    )
    for env in envs:
        env.reset(seed=4)
    assert play_env(envs[0]) == play_env(envs[1])
    made = gymnasium.make(f"huerta:huerta/{name}-v0", opponents="greedy", num_players=2)
    observation, info = made.reset(seed=4)
    assert (observation == agents.seat_env(name, "greedy", num_players=2).reset(seed=4)[0]).all()
    assert (info["action_mask"] == made.unwrapped.action_masks()).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_finishing_together_pays_the_same_and_lets_nobody_leave_early():
    api_test(GAMES["farming"].env(finish_together=True), num_cycles=300)
    left_early = 0
    for seed in range(20):
        plays = []
        for together in (False, True):
            env = GAMES["farming"].env(finish_together=together)
            env.reset(seed=seed)
            plays.append([(agent, reward, over) for agent, _, reward, over, *_ in play_env(env)])
        assert sorted(plays[0]) == sorted(plays[1])
        assert all(over for *_, over in plays[1][-4:])
        left_early += plays[0] != plays[1]
    assert left_early


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@every_game
def test_vector_environment_pays_each_game_what_the_game_itself_does(name, mode):
    last = type("Last", (agents.Bot,), {"act": lambda _, view: view.legal_actions[-1]})()
    envs = gymnasium.make_vec(
        f"huerta/{name}-v0", 4, opponents=last, num_players=3, autoreset_mode=mode
    )
    observations, info = envs.reset(seed=1)
    rng, games, paid = np.random.default_rng(0), [None] * 4, 0

    def advanced(game, seat):
        while not game.done and not game.status(seat) and game.seat != seat:
            game.step(game.legal_actions()[-1])
        return game

    over = np.zeros(4, bool)
    while paid < 8:
        actions, seats = random_actions(info["action_mask"], rng), info["seat"]
        for row in np.flatnonzero(~over):
            dealt = games[row] or GAMES[name].Game(info["game_seed"][row], num_players=3)
            games[row] = advanced(dealt, seats[row])
            assert (observations[row] == games[row].observe(seats[row])).all()
            games[row].step(actions[row])
            advanced(games[row], seats[row])
        observations, rewards, terminated, truncated, info = envs.step(actions)
        assert observations in envs.observation_space
        assert not rewards[over].any() and not (terminated | truncated)[over].any()
        for row in np.flatnonzero(terminated | truncated):
            final = observations[row] if mode == "NextStep" else info["final_obs"][row]
            assert (final == games[row].observe(seats[row])).all()
            assert rewards[row] == games[row].returns[seats[row]]
            games[row], paid = None, paid + 1
        over = (terminated | truncated) & (mode == "NextStep")


@pytest.mark.parametrize(("package", "command"), [("agents", "bots"), ("train", "train")])
def test_a_package_that_shadows_ours_is_named_and_never_run(tmp_path, package, command):
    (tmp_path / f"{package}.py").write_text("raise SystemExit('it ran')")
    done = subprocess.run(
        [sys.executable, "-m", "huerta", command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"{package!r} is shadowed by '{tmp_path}" in done.stderr


@pytest.mark.parametrize(
    ("missing", "command", "extra"),
    [("uvicorn", "serve", "web"), ("ray", "arena random greedy --env farming --ray", "ray")],
)
def test_missing_extra_gets_its_install_command(huerta, monkeypatch, missing, command, extra):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == missing else find(n))
    assert f"pip install '.[{extra}]'" in huerta.refuses(*command.split())


@pytest.mark.parametrize("seed", [2**63 - 1, 2**63 + 5, 2**64 - 3])
@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_vector_environment_takes_any_valid_seed_and_tells_seeds_that_deal_again(seed, mode):
    envs = gymnasium.make_vec("huerta/farming-v0", 2, vectorization_mode=mode, max_turns=5)
    _, info = envs.reset(seed=seed)
    assert mode != "sync" or info["game_seed"].tolist() == [seed, seed + 1]
    for _ in range(40):  # the rows restart at different steps
        info = envs.step(info["action_mask"].argmax(axis=1))[-1]
        assert (info["game_seed"] >= 0).all()
