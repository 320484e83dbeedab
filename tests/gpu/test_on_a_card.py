"""These need an NVIDIA GPU: make test FLAGS='-m gpu'"""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
import compost_env
import train
from tests import strategies
from tests.gpu import checks
from tests.helpers import ROOT, TINY, every_game, read, weights

pytestmark = pytest.mark.gpu
CUDA = torch.device("cuda")


@settings(max_examples=20)
@given(strategies.compost_options(), st.sampled_from(["raise", "forfeit"]))
def test_compost_agrees_bit_for_bit(options, on_illegal):
    options = options | {"on_illegal": on_illegal, "whole_offers": True}
    checks.bare_batch_agrees(CUDA, "compost", 200, 150, **options)


@settings(max_examples=20)
@given(strategies.farming_options, st.sampled_from(["raise", "forfeit"]))
def test_farming_agrees_bit_for_bit(options, on_illegal):
    checks.bare_batch_agrees(CUDA, "farming", 200, 150, **options | {"on_illegal": on_illegal})


def test_fields_and_events_agree():
    options = {"fields": ["card_cost", "waits_for"], "events": True, "components": "generated:3"}
    assert checks.bare_batch_agrees(CUDA, "compost", 200, 400, **options) > 50


@every_game
def test_self_play_agrees_and_an_illegal_action_changes_no_game(name):
    assert checks.self_play_agrees(CUDA, name, 200, 200, max_turns=20) > 200
    checks.illegal_action_changes_no_game(CUDA, name, seated=True)


def test_game_from_outside_agrees(recall):
    assert checks.bare_batch_agrees(CUDA, "recall", 100, 20) == 500
    checks.illegal_action_changes_no_game(CUDA, "recall", seated=False)


@every_game
def test_scripts_and_networks_play_as_on_the_cpu(name, tmp_path):
    brief = {"total_timesteps": 64, "num_envs": 8, "eval_games": 1, "width": 8, "max_turns": 9}
    run = train.learn(name, out=tmp_path / "run", **brief)["out"]
    options = {"max_turns": 12} | (
        {"whole_offers": True, "counter_offers": 1} if name == "compost" else {}
    )
    met = checks.bots_play_as_on_the_cpu(CUDA, name, ["self", "heuristic", run], 12, 80, **options)
    assert met == {"self", "heuristic_v0", run}


def test_step_reads_nothing_back():
    games = compost_env.batch(512, 0, whole_offers=True, device="cuda")
    now = games.step(games.reset().action_mask.int().argmax(1))
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(3):
            now = games.step(now.action_mask.int().argmax(1))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert now.observation.is_cuda


def test_too_many_games_and_bots_of_the_cpu_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="mcts_v0 cannot play on a GPU"):
        agents.batch("farming", 4, "mcts", device="cuda")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (10**9, 10**9))
    with pytest.raises(ValueError, match=r"GB on the GPU.*lower the size"):
        compost_env.batch(2**22, device="cuda")


def test_run_learns_and_moves_between_a_gpu_and_a_cpu(huerta):
    flags = "train", "--out", "run", "--resume", "--total-timesteps"
    sizes = "--num-envs", 2048, "--batch-size", 2048, "--width", 48, "--eval-games", 1000
    printed = huerta.prints(
        *flags, 2**20, *sizes, "--env", "farming", "--players", 2, "--device", "cuda"
    )
    assert "The games and the network are on the GPU" in printed
    assert read("run")["evaluations"][0]["win_rate"] > 0.65
    for rounds, device in (17, "cpu"), (20, "cuda"):
        before = weights("run")
        assert "Resuming" in huerta.prints(*flags, rounds * 2**16, "--device", device)
        assert weights("run") != before and read("run")["evaluations"][0]["win_rate"] > 0.65


@pytest.mark.parametrize(
    ("flags", "banner"),
    [
        ("--opponents league", "The games and the network are on the GPU"),
        ("--mix [{},{players:\t5,opponents:\tself}] --network mlp", "are on the GPU"),
        ("--opponents td", "stay on the CPU, for td_v1"),
        ("--critic afterstates", "stay on the CPU, for --critic afterstates"),
        ("--algorithm td", "stay on the CPU, for this algorithm"),
        (f"--algorithm {ROOT}/examples/pqn.py:PQN", "stay on the CPU, for this algorithm"),
    ],
)
def test_banner_says_where_the_games_are(huerta, flags, banner):
    arguments = "train", "--env", "farming", *TINY, "--total-timesteps", 1024, "--device", "cuda"
    assert banner in huerta.prints(*arguments, *flags.split(" "))
