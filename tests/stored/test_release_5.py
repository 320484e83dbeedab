"""What 0.3.0 played. If a test here fails, change the code, never the data."""

import json

import pytest

from tests.helpers import ROOT
from tests.stored import pins, pins_5

PINNED = json.loads((ROOT / "tests/stored/5/ppo_v3.json").read_text())


@pytest.mark.parametrize("table", PINNED)
def test_ppo_v3_judges_as_it_did(table):
    assert pins_5.ppo_v3(table) == pytest.approx(PINNED[table], abs=1e-3)


@pytest.mark.parametrize("table", pins.TABLES)
def test_td_v1_judges_as_it_did(table):
    pinned = json.loads((ROOT / "tests/stored/5/td_v1.json").read_text())
    assert pins_5.td_v1(table) == pytest.approx(pinned[table], abs=1e-4)
