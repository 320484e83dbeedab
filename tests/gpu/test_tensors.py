"""Batches on tensors of the CPU, whole offers in a bare batch, and what asking for a GPU says."""

import numpy as np
import pytest
import torch

import agents
import compost_env
import farming_env
from tests.gpu import checks
from tests.helpers import GAMES, TINY, every_game, python, random_actions
from train.ppo_setup.settings import PpoSettings


@every_game
def test_tensors_on_the_cpu_are_the_numpy_batch(name):
    host, games = (GAMES[name].batch(16, 7, max_turns=5, device=d) for d in (None, "cpu"))
    assert checks.play_alike(host, games, 30) > 0


@every_game
def test_seated_tensors_name_their_opponents_by_number(name):
    host, games = (
        agents.batch(name, 16, ["self", "greedy", "random"], 7, max_turns=5, device=device)
        for device in (None, torch.device("cpu"))
    )
    assert checks.play_alike(host, games, 30) > 0
    ours, theirs = host.reset(seed=1), games.reset(seed=1)
    assert (np.array(games.labels)[theirs.opponents] == ours.opponents).all()
    games.set_seating(theirs.opponents)
    assert torch.equal(games.reset().opponents, theirs.opponents)


def test_bare_batch_with_whole_offers_plays_as_self_play_does():
    options = {"whole_offers": True, "counter_offers": 1}
    bare, seated = (
        compost_env.batch(16, 7, **options),
        agents.batch("compost", 16, "self", 7, **options),
    )
    ours, theirs, rng = bare.reset(), seated.reset(), np.random.default_rng(0)
    for _ in range(300):
        checks.assert_equal(ours, theirs[:8])
        actions = random_actions(ours.action_mask, rng)
        ours, theirs = bare.step(actions), seated.step(actions)
    assert bare.pool.states["offers_sent"].any() and bare.num_actions == 145
    with pytest.raises(ValueError, match="game 0: illegal action 19"):
        bare.step(np.full(16, 19))
    with pytest.raises(ValueError, match="farming has no offers"):
        farming_env.batch(2, whole_offers=True)


def test_absent_gpu_and_absent_extra_are_named(huerta, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: None)
    with pytest.raises(ValueError, match="torch finds no NVIDIA GPU"):
        compost_env.batch(2, device="cuda")
    assert "no NVIDIA GPU" in huerta.refuses("train", "--env", "farming", *TINY, "--device", "cuda")
    monkeypatch.setattr("tabletop.play.gpu_batch.device_for", torch.device)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install '\.\[cuda1[23]\]'"):
        agents.batch("farming", 2, device="cuda")


def test_cpu_needs_no_numba_cuda():
    script = """
import sys, agents
games = agents.batch("farming", 2, "random", device="cpu")
games.step(games.reset().action_mask.int().argmax(1))
print("numba.cuda" in sys.modules)
"""
    assert python("-c", script).stdout == "False\n"


@pytest.mark.parametrize(
    ("settings", "on_gpu"),
    [
        ({}, True),
        ({"opponents": "league"}, True),
        ({"opponents": "ppo+greedy", "network": "mlp"}, True),
        ({"opponents": "self+td"}, False),
        ({"opponents": "population:train"}, False),
        ({"opponents": "mine.py:Bot"}, False),
        ({"loss": "mine.py:loss"}, False),
        ({"teacher": "greedy"}, False),
        ({"critic": "afterstates"}, False),
    ],
)
def test_run_gets_a_gpus_sizes_only_if_its_games_can_go_there(settings, on_gpu):
    config = PpoSettings.parse({"env": "compost", "device": "cuda"} | settings)
    assert (config.num_envs > 10_000) == (config.total_timesteps > 10**8) == on_gpu
