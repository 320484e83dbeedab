"""What dc0a923 played, scored and stored. If a test here fails, change the code, never the data."""

import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import minari
import numpy as np
import pytest

import agents
from agents.registry import ruleset_for
from huerta.table.web.lobby import Lobby
from tests.helpers import ROOT, read
from tests.stored import pins, pins_2

STORED = ROOT / "tests/stored/2"
PLAY = json.loads((STORED / "play.json").read_text())


@pytest.fixture
def stored(huerta, tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.delitem(sys.modules, "stored_plugins", raising=False)


@pytest.mark.parametrize("table", PLAY["traces"])
def test_bots_and_populations_play_as_they_did(table):
    staying = {bot: trace for bot, trace in PLAY["traces"][table].items() if bot != "expert_v0"}
    assert {bot: pins.trace(table, bot) for bot in staying} == staying


@pytest.mark.filterwarnings("ignore:a solo player")
@pytest.mark.parametrize("table", PLAY["evaluations"])
def test_evaluation_is_as_it_was(table):
    then = {key: x for key, x in PLAY["evaluations"][table].items() if "luck" not in key}
    assert pins_2.evaluation(table) == pytest.approx(then)


@pytest.mark.parametrize("name", PLAY["suites"])
def test_suite_plays_every_track_and_scores_as_it_did(name):
    now, then = pins_2.suite_scores(name), PLAY["suites"][name]
    assert {key: now[key] for key in then} == pytest.approx(then)


def test_generated_cards_are_as_they_were():
    today = {number: pins_2.card_set(int(number)) for number in PLAY["card_sets"]}
    assert json.loads(json.dumps(today)) == PLAY["card_sets"]


def test_pickled_bots_go_on_as_they_did_and_the_expert_as_its_network():
    with pytest.warns(UserWarning, match="expert_v0, which is gone; ppo_v1 plays"):
        bots = pickle.loads((STORED / "pickled.pkl").read_bytes())
    for label, bot in bots.items():
        then = PLAY["futures"][label]
        if label.endswith("expert_v0"):
            then = pins.future(label, agents.load("ppo_v1", label.split()[0]))
        assert pins.future(label, bot) == then


@pytest.mark.parametrize("run", pins_2.RESUMED)
def test_run_resumes_under_the_one_ppo(huerta, stored, run):
    pins.assert_taken_over(huerta, run, pins_2.STEPS, pins_2.RESUMED_STEPS)


def test_sweep_is_reused_and_its_runs_are_methods(huerta, stored):
    before = read("sweep")["sweep"]
    assert "2 of the 2 runs had finished" in huerta.prints("train", "--out", "sweep", "--resume")
    after = read("sweep")["sweep"]
    assert pins_2.figures(after).items() >= pins_2.figures(before).items()
    board = huerta.json("arena", "sweep", "--env", "farming", "--games", 12, "--workers", 1)
    assert board["bots"] == ["sweep (gamma=1)", "sweep (gamma=0.9)"]


@pytest.mark.parametrize(("command", "flags"), [("arena", pins_2.ARENA), ("bench", pins_2.BENCH)])
def test_folder_of_results_is_reused_whole(huerta, stored, command, flags):
    before = read(command, "summary.json")
    after = huerta.json(command, *flags.split())
    assert after["timing"]["games_reused"] == before["games"]
    kept = {k: v for k, v in pins_2.figures(before).items() if not re.search("settle|luck", k)}
    assert {key: pins_2.figures(after)[key] for key in kept} == pytest.approx(kept)


def test_dataset_replays_in_its_environment(stored, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    dataset = minari.load_dataset("farming-greedy_v0-v0")
    env, abouts = dataset.recover_environment(), dataset.storage.get_episode_metadata(range(2))
    for episode, about in zip(dataset, abouts, strict=True):
        seen = [env.reset(seed=about["seed"])[0], *(env.step(a)[0] for a in episode.actions)]
        assert np.array_equal(seen, episode.observations)


def test_kept_game_is_at_the_table_again(stored):
    [match] = Lobby(ruleset_for("compost", {}), [], 0, Path("table")).matches.values()
    assert match.game.position() == PLAY["table"]
    assert [bot and bot.label for bot in match.seats] == ["greedy_v0", "heuristic_v0", None]


def test_stored_agent_with_a_users_network_plays(stored):
    bot = agents.load("plugins:network=stored_plugins:Net", "farming")
    assert agents.arena.evaluate(bot, "farming", "random", 4)["games"] == 4
