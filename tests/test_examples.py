import json
import re
import runpy

import pytest
import torch

from tests.helpers import ROOT, needs, python

FRAMEWORKS = ROOT / ".venv/frameworks"


@pytest.mark.parametrize("example", ["rllib_ppo", "tianshou_dqn", "torchrl_ppo"])
def test_framework_trains_with_no_illegal_action_through_early_exits(example):
    needs((FRAMEWORKS / "ready").exists(), "the frameworks' examples need `make frameworks`")
    printed = python(
        "-m", "tests.example_driver", example, program=FRAMEWORKS / "bin/python"
    ).stdout
    seen = json.loads(printed.splitlines()[-1])
    assert printed.count("Among random it wins") == 3
    assert seen["decisions"] >= 1400 and seen["out early"] and seen["never acted"]


@pytest.fixture
def batch_ppo():
    return runpy.run_path(f"{ROOT}/examples/batch_ppo.py")


def test_single_file_ppo_learns(batch_ppo, capsys):
    batch_ppo["main"](
        [
            "--env",
            "farming",
            "--steps",
            "40000",
            "--size",
            "128",
            "--against",
            "random",
            "--games",
            "1500",
        ]
    )
    assert float(re.search(r"\((\S+) to", capsys.readouterr().out)[1]) > 0.4


def test_single_file_ppo_pays_each_decision_its_own_seats_reward(batch_ppo):
    """Seat 1 goes out on seat 0's turn, seat 2 never acts, and a new game begins."""
    seats, values = torch.tensor([[1], [0], [0], [0]]), torch.tensor([[0.0], [0.0], [0.5], [0.0]])
    rewards = torch.tensor([[0, 0, 0], [0, -0.5, 0], [1, 0, -0.5], [0, 0, 0]])[:, None]
    rollout = batch_ppo["Rollout"](None, None, seats, None, None, values, rewards, rewards != 0)
    returns = batch_ppo["lambda_returns"](rollout, 0.8)[:, 0]
    assert returns.tolist() == pytest.approx([-0.5, 0.9, 1, float("nan")], nan_ok=True)


def test_single_file_ppo_ends_with_a_bot_that_makes_whole_offers(batch_ppo):
    bot = batch_ppo["main"](["--steps", "1", "--size", "8", "--games", "3"])
    assert bot.macros.num_actions == 145
