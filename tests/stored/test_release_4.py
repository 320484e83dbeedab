"""What 0.2.0 played. If a test here fails, change the code, never the data."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import agents
from tests.helpers import BRIEF, ROOT, read, weights
from tests.stored import pins, pins_4

STORED = ROOT / "tests/stored/4"
BRIEFLY = *BRIEF, "--eval-games", 1, "--option", "max_turns=9"
PINNED = json.loads((STORED / "play.json").read_text())


@pytest.mark.parametrize("table", PINNED)
def test_ppo_v2_judges_as_it_did(table):
    assert pins_4.ppo_v2(table) == pytest.approx(PINNED[table]["ppo_v2"], abs=2e-3)


@pytest.mark.parametrize("table", PINNED)
def test_values_v1_measures_luck_as_it_did(table):
    assert pins_4.values_v1(table) == pytest.approx(PINNED[table]["values_v1"], abs=1e-4)


@pytest.mark.parametrize("part", pins_4.BENCHMARK, ids=lambda part: part.__name__)
def test_benchmark_is_as_it_was(part):
    pinned = json.loads((STORED / "benchmark.json").read_text())
    assert part() == pinned[part.__name__]


@pytest.fixture
def stored(huerta, tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


def settings_of(run):
    settings = yaml.safe_load(Path(run, "config.yaml").read_text())
    return {key: each for key, each in settings.items() if key not in ("format_version", "tastes")}


LOOKED_AHEAD = {
    "default": "as td, from its critic",
    "tastes": "as td",
    "td": "a new opponent model",
}
OF_PPO = [run for run in pins_4.RUNS if run not in LOOKED_AHEAD]


@pytest.mark.parametrize("run", LOOKED_AHEAD)
def test_unfinished_run_that_looked_ahead_goes_on_as_td(huerta, stored, run):
    pins.assert_td_takes_over(huerta, run, pins_4.STEPS, pins_4.ALL_STEPS, LOOKED_AHEAD[run])
    tastes = agents.load(f"./{run}", "compost").network.tastes
    assert tastes == agents.load(f"{run}/before-upgrade", "compost").network.tastes
    assert (tastes.envy == 1) == (run == "tastes")


def test_script_of_ppo_resumes_its_earlier_default_as_td(huerta, stored):
    for _ in range(2):
        printed = huerta.prints("train", "--algorithm", "ppo", "--out", "default", "--resume")
        assert "TD learning" in printed


@pytest.mark.parametrize("run", LOOKED_AHEAD)
def test_finished_run_that_looked_ahead_keeps_its_agent(huerta, stored, run):
    huerta.prints("train", "--out", run, "--resume", "--total-timesteps", pins_4.STEPS)
    assert weights(run) == weights(STORED / run)


@pytest.mark.parametrize("text", ["", "init: ppo\nsweep: {width: [64], ent_coef: [0.1]}"])
def test_config_that_left_the_default_network_out_opens_as_tds(huerta, text):
    Path("old.yaml").write_text(f"format_version: 2\nenv: compost\nent_coef: 0.02\n{text}")
    status, printed, warned = huerta.run("train", "--config", "old.yaml", *BRIEFLY)
    assert status == 0 and "TD learning" in printed and "opens as td's" in warned


def test_sweep_that_compared_ppo_with_the_look_ahead_says_what_to_do(huerta):
    Path("old.yaml").write_text("format_version: 2\nenv: compost\nsweep: [{}, {network: mlp}]")
    assert "each run by itself" in huerta.refuses("train", "--config", "old.yaml")


@pytest.mark.parametrize("run", LOOKED_AHEAD)
def test_config_of_a_run_that_looked_ahead_starts_one_of_td(huerta, stored, run):
    huerta.prints("train", "--config", f"{run}/config.yaml", "--out", "new")
    old, new = settings_of(run), settings_of("new")
    assert new["algorithm"] == "td" and all(old[k] == new[k] for k in ("width", "opponents"))


@pytest.mark.parametrize("run", OF_PPO)
def test_unfinished_run_goes_on_from_its_weights_with_its_settings(huerta, stored, run):
    printed = huerta.prints("train", "--out", run, "--resume", "--eval-games", 3)
    assert f"Resuming from step {pins_4.STEPS}" in printed
    before, after = weights(STORED / run, "checkpoint"), weights(run, "checkpoint")
    network = [name for name in before if name.startswith("network/")]
    moved = max(np.abs(np.subtract(after[name], before[name])).max() for name in network)
    assert 0 < moved < 0.1 and read(run)["steps"] == pins_4.ALL_STEPS
    assert before.keys() <= after.keys()
    kept = settings_of(STORED / run) | {"eval_games": 3}
    assert {key: settings_of(run)[key] for key in kept} == kept


@pytest.mark.parametrize("run", OF_PPO)
def test_config_of_a_run_starts_a_new_one_of_its_kind(huerta, stored, run):
    huerta.prints("train", "--config", f"{run}/config.yaml", "--out", "new")
    assert weights("new").keys() == weights(run).keys()
    assert settings_of(run).items() <= settings_of("new").items()


def test_pickled_environments_and_bots_go_on_as_they_did():
    things = pickle.loads((STORED / "pickled.pkl").read_bytes())
    futures = {label: pins.future(label, each) for label, each in things.items()}
    assert futures == json.loads((STORED / "futures.json").read_text())
