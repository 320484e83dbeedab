"""A user's code is its file and the modules beside it, apart from anybody else's."""

import pickle
import sys
from pathlib import Path

import pytest

import agents
import train
from agents.user_code.code import Code
from agents.user_code.importing import Plugin
from tests.helpers import BRIEF, GAMES, played

BOT = """
import agents
import strategy
from tools.picks import PICK

class Mine(agents.Bot):
    def act(self, view):
        import late
        assert strategy.NAME == late.NAME == {name!r}
        return view.legal_actions[PICK]
"""
NET = """
import torch
from helper import SIGN

class Net(torch.nn.Linear):
    def __init__(self, spec):
        super().__init__(spec.observation_size, spec.num_actions)

    def forward(self, observations):
        return (out := SIGN * super().forward(observations)), out[:, 0]
"""
FARMING = "--env", "farming", "--games", 4


@pytest.fixture(autouse=True)
def own_path(huerta, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def write_bot(folder, pick):
    Path(folder, "tools").mkdir(parents=True)
    Path(folder, "bot.py").write_text(BOT.format(name=folder))
    Path(folder, "tools/picks.py").write_text("from . import base\nPICK = base.PICK")
    Path(folder, "tools/base.py").write_text(f"PICK = {pick}")
    for name in ("strategy", "late", "unused"):
        Path(folder, f"{name}.py").write_text(f"NAME = {folder!r}")
    return f"{folder}/bot.py:Mine"


def test_two_bots_each_get_the_modules_beside_their_own_file():
    bots = [agents.load(write_bot(*each), "farming") for each in (("old", 0), ("new", -1))]
    view = played(GAMES["farming"].Game(0), moves=1).view()
    assert len(view.legal_actions) > 1
    assert [bot.act(view) for bot in bots] == [view.legal_actions[0], view.legal_actions[-1]]
    files = [str(file.relative_to(Path.cwd() / "new")) for file in Code.of(bots[1]).files]
    assert files == ["bot.py", "late.py", "strategy.py", "tools/picks.py", "tools/base.py"]
    summary = agents.arena.run(["old/bot.py:Mine", "new/bot.py:Mine"], "farming", 24, workers=2)
    assert summary["forfeited"] == 0


def test_edit_beside_a_bot_is_imported_afresh():
    view, bot = played(GAMES["farming"].Game(0), moves=1).view(), write_bot("mine", 0)
    assert agents.load(bot, "farming").act(view) == view.legal_actions[0]
    Path("mine/tools/base.py").write_text("PICK = 1")
    assert agents.load(bot, "farming").act(view) == view.legal_actions[1]


@pytest.mark.parametrize("edited", ["net.py", "helper.py"])
def test_changed_code_is_refused_everywhere_or_else_named_in_each_result(huerta, edited):
    Path("net.py").write_text(NET)
    Path("helper.py").write_text("SIGN = 1")
    huerta.prints(
        "train", *FARMING[:2], *BRIEF, "--network", "net.py:Net", "--seeds", 2, "--out", "m"
    )
    bot = "m/seed-0:network=net.py:Net"
    Path("unused.py").write_text("SIGN = 3")
    assert not any("changed" in each for each in huerta.json("eval", bot, *FARMING)["caveats"])
    Path(edited).write_text(Path(edited).read_text() + "\n# An edit.")

    more_seeds = "train", "--out", "m", "--resume", "--seeds", 3
    assert "net.py:Net has changed since" in huerta.refuses(*more_seeds)
    for command in (["eval"], ["arena", "greedy"], ["bench", "--tracks", "seen", "--"]):
        arguments = command[0], *FARMING, *command[1:], bot
        assert "net.py:Net has changed since" in huerta.refuses(*arguments)
        printed = huerta.prints(command[0], "--reuse-anyway", *arguments[1:])
        assert "Note that the code of" in printed
    assert "changed" in huerta.json("eval", f"{bot},reuse_anyway=true", *FARMING)["caveats"][0]


def test_code_with_no_file_is_known_by_its_source():
    def digest(text):
        exec(text, scope := {"__name__": "a_notebook"})
        return Plugin(scope["reward"], "reward").digest

    text = "SIGN = 1\ndef scaled(x): return 2 * x\ndef reward(step): return SIGN * scaled(step)"
    edits = ("", ""), ("SIGN = 1", "SIGN = -1"), ("2 * x", "3 * x"), ("scaled(step)", "step")
    assert len({digest(text.replace(*edit)) for edit in edits}) == 4
    assert digest(text) == digest(text)


def test_run_of_a_release_that_hashed_only_the_first_file_is_not_refused():
    Path("net.py").write_text(NET)
    Path("helper.py").write_text("SIGN = 1")
    code = Plugin("net.py:Net", "network").code
    assert code.digest != code.of_first_file and code.is_as_stored(code.of_first_file)


class Trap:
    def __reduce__(self):
        return open, ("RAN", "w")


@pytest.mark.parametrize(
    "line",
    [
        "opponents: theirs/rival.py:Rival",
        "opponents: theirs.rival:Rival",
        "opponents: greedy+theirs/rival.py:Rival",
        "opponents: theirs/pool.yaml",
        "opponents: sb3:theirs/model.zip",
        "mix: [{opponents: theirs/rival.py:Rival}]",
        "teacher: theirs/rival.py:Rival\nwarm_start: 1",
        "network: theirs.rival:Rival",
        "loss: rival.py:Rival",
        "algorithm: theirs.rival:Rival",
        "env: theirs.rival:farming",
        "env: rival.py:farming",
    ],
)
def test_resuming_runs_no_code_from_the_folder(huerta, monkeypatch, line):
    monkeypatch.delitem(sys.modules, "theirs", raising=False)
    Path("theirs").mkdir()
    Path("theirs/rival.py").write_text("open('RAN', 'w')")
    Path("theirs/pool.yaml").write_text("[rival.py:Rival]")
    Path("theirs/model.zip").write_bytes(pickle.dumps(Trap()))
    Path("theirs/config.yaml").write_text(line + "\nenv: farming" * (not line.startswith("env")))
    assert "runs no code by itself" in huerta.refuses("train", "--out", "theirs", "--resume")
    assert not Path("RAN").exists()


def test_code_in_the_folder_runs_once_the_user_names_it(huerta):
    small = {"total_timesteps": 64, "num_envs": 16, "eval_games": 4, "critic": "gae"}
    Path("net.py").write_text(NET)
    Path("helper.py").write_text("SIGN = 1")
    train.learn("farming", network="net.py:Net", out="run", **small)
    for name in ("net.py", "helper.py"):
        Path(name).rename(f"run/{name}")
    resume = "train", "--out", "run", "--resume"
    assert "Resuming" in huerta.prints(*resume, "--network", "run/net.py:Net")
    assert "runs no code by itself" in huerta.refuses(*resume)
    assert "Resuming" in huerta.prints(*resume, "--config", "run/config.yaml")
