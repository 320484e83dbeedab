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
    return runpy.run_path(ROOT / "examples/batch_ppo.py")


def test_single_file_ppo_learns(batch_ppo, capsys):
    batch_ppo["main"](["--updates", "8", "--size", "256", "--games", "1500"])
    assert float(re.search(r"\((\S+) to", capsys.readouterr().out)[1]) > 0.4


def test_single_file_ppo_pays_each_decision_its_own_seats_reward(batch_ppo):
    """Seat 1 goes out on seat 0's turn, seat 2 never acts, and a new game begins."""
    seats, values = torch.tensor([[1], [0], [0], [0]]), torch.tensor([[0.0], [0.0], [0.5], [0.0]])
    rewards = torch.tensor([[0, 0, 0], [0, -0.5, 0], [1, 0, -0.5], [0, 0, 0]])[:, None]
    returns = batch_ppo["returns_of"](seats, values, rewards, rewards != 0)[:, 0]
    assert returns.tolist() == pytest.approx([-0.5, 0.9, 1, float("nan")], nan_ok=True)
