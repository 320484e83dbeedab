"""What has been versioned since dc0a923. If a test here fails, change the code, never the data."""

import json

import pytest

from tests.stored import pins, pins_3

PINNED = json.loads(pins_3.FILE.read_text())
TD_V0 = PINNED["td_v0"]


@pytest.mark.parametrize("table", TD_V0)
def test_td_v0_judges_and_plays_as_it_did(table):
    assert pins_3.td_values(table) == pytest.approx(TD_V0[table]["values"], abs=1e-4)
    assert pins.trace(table, "td_v0") == TD_V0[table]["trace"]


@pytest.mark.parametrize("table", pins_3.TABLES)
def test_population_v1_and_haggling_play_as_they_did(table):
    traces = {bot: pins_3.trace(table, bot) for bot in pins_3.bots_at(table)}
    assert traces == PINNED["traces"][table]


def test_generated_v1_and_the_new_suites_are_as_they_were():
    assert pins_3.card_sets() == PINNED["generated_v1"]
    assert {name: pins_3.suite(name) for name in pins_3.NEW_SUITES} == PINNED["suites"]
