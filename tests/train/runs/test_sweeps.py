"""Folders of seeds and sweeps: how they grow, and what their tables say."""

import re
from pathlib import Path

import pytest

from tests.helpers import CLOCK, TINY, read, weights
from train.ppo_setup.settings import PpoSettings

PLAIN = "train", "--env", "farming", *TINY, "--total-timesteps", 256
HARNESS = "train", "--env", "farming", *CLOCK, "--total-timesteps", 256
NET = """import torch
class Net(torch.nn.Linear):
    def __init__(self, spec):
        super().__init__(spec.observation_size, spec.num_actions)
    def forward(self, observations):
        return (out := super().forward(observations)), out[:, 0]
"""


def test_folder_of_seeds_gains_more_and_takes_other_eval_games(huerta):
    huerta.prints(*HARNESS, "--seeds", 2, "--out", "runs")
    before, resume = weights("runs/seed-1"), ("train", "--out", "runs", "--resume")
    assert "2 of the 3 runs had finished" in huerta.prints(*resume, "--seeds", 3)
    huerta.prints(*HARNESS, "--seed", 2, "--out", "alone")
    assert weights("runs/seed-1") == before and weights("runs/seed-2") == weights("alone")
    assert "has seeds 3, and cannot resume with 2" in huerta.refuses(*resume, "--seeds", 2)
    assert "can gain seeds" in huerta.refuses("train", "--out", "alone", "--resume", "--seeds", 2)
    huerta.prints(*resume, "--eval-games", 20)
    assert [read(f"runs/seed-{n}")["evaluations"][0]["games"] for n in range(3)] == [20] * 3
    [row] = read("runs")["sweep"]
    assert len(row["across_runs"]["random"]["runs"]) == 3 and row["unlike"] == []


def test_table_shows_the_settings_that_followed_from_the_swept_ones(huerta):
    Path("mine.py").write_text(NET)
    sweep = "[{network: mine.py:Net}, {critic: afterstates}]"
    printed = huerta.prints(*PLAIN, "--sweep", sweep, "--out", "s")
    assert re.search(r"network=mine\.py:Net, .*ent_coef=0\.1\b", printed)
    mine, other = (row["derived"] for row in read("s")["sweep"])
    assert mine["ent_coef"] > other["ent_coef"]


def test_entry_gets_the_opponents_and_the_figure_of_its_own_mode(huerta):
    sweep = [{}, {"options": {"mode": "coop"}}, {"options": {"mode": "solo"}}]
    config = PpoSettings.parse({"env": "compost", "sweep": sweep})
    for each in (config, PpoSettings.parse(config.written())):
        assert [run.opponents for run in each.swept()] == ["self+2*heuristic", "self", "self"]
    huerta.prints("train", "--env", "compost", *TINY, "--sweep", str(sweep[:2]), "--out", "s")
    rivals, team = (
        line for line in Path("s/report.md").read_text().splitlines() if "greedy" in line
    )
    assert "| win rate |" in rivals and "| mean reward |" in team and "opponents=self" in team


def test_banner_names_the_opponents_of_a_mix(huerta):
    mix = "[{opponents: greedy}, {opponents: random}]"
    assert "against greedy, random, in" in huerta.prints(*HARNESS, "--mix", mix)


@pytest.mark.parametrize("flag", ["--reward mine.py:reward", "--opponents mine.py:First"])
def test_seeds_that_learned_from_other_code_are_not_pooled_unsaid(huerta, flag):
    code = "import agents\ndef reward(step): return step.rewards\n"
    code += "class First(agents.Bot):\n    def act(self, view): return view.legal_actions[0]\n"
    Path("mine.py").write_text(code)
    huerta.prints(*PLAIN, *flag.split(), "--seeds", 2, "--out", "s")
    Path("mine.py").write_text(code.replace("step.rewards", "-step.rewards").replace("[0]", "[-1]"))
    resume = "train", "--out", "s", "--resume", "--seeds", 3
    assert "has changed since s/seed-0/checkpoint" in huerta.refuses(*resume)
    assert not Path("s/seed-2").exists()
    assert "differ in more than the seed" in huerta.run(*resume, "--reuse-anyway")[2]
    assert read("s")["sweep"][0]["unlike"] == ["reward" if "reward" in flag else "mine.py"]
    assert "differ in more than the seed" in Path("s/report.md").read_text()
