"""What 0.2.0 played. If a test here fails, change the code, never the data."""

import json

import pytest

from tests.helpers import ROOT
from tests.stored import pins_4

PINNED = json.loads((ROOT / "tests/stored/4/play.json").read_text())


@pytest.mark.parametrize("table", PINNED)
def test_ppo_v2_judges_as_it_did(table):
    assert pins_4.ppo_v2(table) == pytest.approx(PINNED[table]["ppo_v2"], abs=2e-3)


@pytest.mark.parametrize("table", PINNED)
def test_values_v1_measures_luck_as_it_did(table):
    assert pins_4.values_v1(table) == pytest.approx(PINNED[table]["values_v1"], abs=1e-4)


@pytest.mark.parametrize("part", pins_4.BENCHMARK, ids=lambda part: part.__name__)
def test_benchmark_is_as_it_was(part):
    pinned = json.loads((ROOT / "tests/stored/4/benchmark.json").read_text())
    assert part() == pinned[part.__name__]
