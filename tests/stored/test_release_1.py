"""The games, bots and stored files of each release behave as they did. `pins.py` made the data.

If a test here fails, change the code and never the data: an edited bot or feature needs a new
version beside the released one.
"""

import json
import pickle
import shutil

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import agents
from tests.helpers import GAMES, ROOT, play_randomly
from tests.stored import pins

STORED = ROOT / "tests/stored/1"
PLAY = json.loads((STORED / "play.json").read_text())


@pytest.mark.parametrize(
    ("table", "bot"), [(table, bot) for table, bots in PLAY["traces"].items() for bot in bots]
)
def test_bot_sees_and_plays_as_it_did(table, bot):
    assert pins.trace(table, bot) == PLAY["traces"][table][bot]


@pytest.mark.parametrize("table", PLAY["traces"])
def test_observations_features_and_the_shipped_agents_logits_are_as_they_were(table):
    today = pins.golden(table)
    with np.load(STORED / "golden.npz") as golden:
        for exact in ("observations", "features"):
            np.testing.assert_array_equal(today[exact], golden[f"{table}/{exact}"])
        for rounded in ("logits", "values"):
            np.testing.assert_allclose(today[rounded], golden[f"{table}/{rounded}"], atol=1e-3)


@pytest.mark.parametrize("label", PLAY["futures"])
def test_pickled_environment_or_bot_goes_on_as_it_did_and_pickles_again(label):
    thing = pickle.loads((STORED / "pickled.pkl").read_bytes())[label]
    again = pickle.loads(pickle.dumps(thing))
    assert pins.future(label, thing) == pins.future(label, again) == PLAY["futures"][label]


def test_seeded_environments_and_bots_start_as_they_did():
    today = {label: pins.future(label, thing) for label, thing in pins.environments().items()}
    assert today == {label: PLAY["futures"][label] for label in today}


def test_exported_model_loads_and_plays_as_its_run():
    model, bot = MaskablePPO.load(STORED / "model.zip"), agents.load(STORED / "league", "compost")
    for game in play_randomly(GAMES["compost"].Game(0), moves=50):
        mask = game.action_mask()
        action, _ = model.predict(game.observe(), action_masks=mask, deterministic=True)
        assert action == bot.act(game.view())


def test_league_run_resumes_under_the_one_ppo(huerta):
    shutil.copytree(STORED / "league", "run")
    pins.assert_taken_over(huerta, "run", pins.LEAGUE_STEPS, pins.RESUMED_STEPS)
