"""What 8cfd629 played and stored. If a test here fails, change the code, never the data."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

import agents
from tabletop.text.prompting import position_in
from tests.helpers import GAMES, ROOT, play_randomly, read, weights
from tests.stored import pins, pins_2, pins_3

STORED = ROOT / "tests/stored/3"
PINNED = json.loads((STORED / "play.json").read_text())
TD_V0 = PINNED["td_v0"]


@pytest.fixture
def stored(huerta, tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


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


def test_pickled_environments_and_bots_go_on_as_they_did():
    things = pickle.loads((STORED / "pickled.pkl").read_bytes())
    assert {label: pins.future(label, each) for label, each in things.items()} == PINNED["futures"]


@pytest.mark.parametrize("run", ["guided", "scratch", "snapshots"])
def test_unfinished_run_resumes_under_the_one_ppo(huerta, stored, run):
    pins.assert_taken_over(huerta, run, pins_3.STEPS, pins_3.ALL_STEPS)


@pytest.mark.parametrize("run", pins_3.RUNS)
def test_config_of_a_run_starts_a_new_one(huerta, stored, run):
    huerta.prints("train", "--config", f"{run}/config.yaml", "--out", "new")
    assert read("new")["steps"] == pins_3.ALL_STEPS
    assert {name for name in weights(run) if "answers." not in name} <= weights("new").keys()


def test_td_run_resumes_from_its_values(huerta, stored):
    pins.assert_td_takes_over(huerta, "td", pins_3.STEPS, pins_3.ALL_STEPS, "with a new opponent")


def test_snapshots_play_and_stay_as_their_run_goes_on(huerta, stored):
    huerta.prints("train", "--out", "snapshots", "--resume")
    assert weights("snapshots/snapshots/2") == weights(STORED / "snapshots/snapshots/2")
    assert agents.arena.evaluate("snapshots@all", "farming", "snapshots@4", 4)["games"] == 4


def test_benchmark_is_reused_whole(huerta, stored):
    before, after = read("bench", "summary.json"), huerta.json("bench", *pins_3.BENCH.split())
    assert after["timing"]["games_reused"] == before["games"]
    assert pins_2.figures(after["tracks"]) == pytest.approx(pins_2.figures(before["tracks"]))


def test_chat_file_resumes(huerta, stored):
    [file] = Path("chats").glob("*.jsonl")
    before = [*map(json.loads, file.read_text().splitlines())]
    huerta.prints("collect", *pins_3.CHATS.split(), "--games", 3)
    after = [*map(json.loads, file.read_text().splitlines())]
    for old, new in zip(before, after, strict=False):  # the last game is played and worded anew
        (prompt, completion), [today] = old["messages"], new["prompt"]
        assert position_in(today["content"]) == position_in(prompt["content"]) != ""
        assert new["completion"] == [completion] and (old["game_number"] or today == prompt)
    assert after[-1]["game_number"] == 2 and {chat["format_version"] for chat in after} == {2}


@pytest.mark.filterwarnings("ignore:.* is unfinished")
def test_exported_model_loads_and_plays_as_its_run():
    model, bot = MaskablePPO.load(STORED / "model.zip"), agents.load(STORED / "guided", "compost")
    for game in play_randomly(GAMES["compost"].Game(0), moves=50):
        mask = game.action_mask()
        action, _ = model.predict(game.observe(), action_masks=mask, deterministic=True)
        assert action == bot.act(game.view())
