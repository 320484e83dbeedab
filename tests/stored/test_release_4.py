"""What 0.2.0 played. If a test here fails, change the code, never the data."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.helpers import ROOT, read, weights
from tests.stored import pins, pins_4

STORED = ROOT / "tests/stored/4"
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
    return {key: each for key, each in settings.items() if key != "format_version"}


@pytest.mark.parametrize("run", pins_4.RUNS)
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


@pytest.mark.parametrize("run", pins_4.RUNS)
def test_config_of_a_run_starts_a_new_one_of_its_kind(huerta, stored, run):
    huerta.prints("train", "--config", f"{run}/config.yaml", "--out", "new")
    assert weights("new").keys() == weights(run).keys()
    assert settings_of(run).items() <= settings_of("new").items()


def test_pickled_environments_and_bots_go_on_as_they_did():
    things = pickle.loads((STORED / "pickled.pkl").read_bytes())
    futures = {label: pins.future(label, each) for label, each in things.items()}
    assert futures == json.loads((STORED / "futures.json").read_text())
