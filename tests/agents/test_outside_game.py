"""`agents.register_game`, with a game that lives outside the package."""

import json
import shutil

import pytest

import agents
from tests import toy_game
from tests.helpers import ROOT, TINY, python, read

pytestmark = pytest.mark.usefixtures("recall")


def test_only_the_game_is_needed_for_random_the_arena_and_training(huerta):
    assert agents.arena.evaluate("attentive", "recall", games=50)["mean_reward"] == 1
    summary = agents.arena.run(["random", "attentive"], "recall", 200, workers=1)
    assert [entry["bot"] for entry in summary["leaderboard"]] == ["attentive_v0", "random_v0"]
    assert agents.batch("recall", 2, "self").reset().observation.shape == (2, 4)
    assert agents.seat_env("recall", "random").reset(seed=0)[0].sum() == 1
    assert "remembers its card" in huerta.prints("bots", "--env", "recall")
    banner = huerta.prints(
        "train", "--env", "recall", *TINY, "--opponents", "league", "--out", "run"
    )
    assert "the network mlp, GAE" in banner
    assert [each["against"] for each in read("run")["evaluations"]] == ["random_v0"]


def test_commands_and_their_workers_import_the_game_from_its_file(tmp_path):
    shutil.copy(ROOT / "tests/toy_game.py", tmp_path / "my_game.py")
    arena = "arena", "random", "attentive", "--env", "my_game.py:recall", "--games", 8, "--json"
    done = python("-m", "huerta", *arena, "--workers", 2, cwd=tmp_path, NUMBA_DISABLE_JIT="1")
    summary = json.loads(done.stdout)
    assert (summary["game"], summary["leaderboard"][0]["mean_reward"]) == ("recall", 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--critic afterstates", "--critic: recall has no afterstates"),
        ("--network shared", "recall has no shared network"),
        ("--init ppo", "--init: there are no weights"),
        ("--env nowhere:recall", "--env: cannot load nowhere"),
    ],
)
def test_what_a_game_lacks_is_named(huerta, flags, message):
    assert message in huerta.refuses("train", "--env", "recall", *TINY, *flags.split())


def test_mistaken_registration_is_refused():
    def game_with(**names):
        rules = type("Rules", (toy_game.Recall,), names)
        return type("Other", (toy_game.Game,), {"ruleset_type": rules})

    for arguments, message in (
        ([toy_game.Recall], "a subclass of Game"),
        ([game_with(name="compost", version="compost_v0")], "registered as 'compost' already"),
        ([game_with(name="My game")], "small letters"),
        ([game_with(name="other")], "like other_v0"),
        ([toy_game.Game, {"mine": print}], "a subclass of agents.Bot"),
    ):
        with pytest.raises(ValueError, match=message):
            agents.register_game(*arguments)
    assert agents.load("attentive", "recall").label == "attentive_v0"
