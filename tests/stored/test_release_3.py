"""What has been versioned since dc0a923. If a test here fails, change the code, never the data."""

import json

import pytest

from tests.stored import pins, pins_3

TD_V0 = json.loads(pins_3.FILE.read_text())["td_v0"]


@pytest.mark.parametrize("table", TD_V0)
def test_td_v0_judges_and_plays_as_it_did(table):
    assert pins_3.td_values(table) == pytest.approx(TD_V0[table]["values"], abs=1e-4)
    assert pins.trace(table, "td_v0") == TD_V0[table]["trace"]
