"""Bots that exit, hang, print, change folder or change between two runs, in every command."""

import contextlib
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import agents
from agents import arena
from tabletop.errors import HuertaWarning
from tests.helpers import TINY, python

BOTS = """
import os, random, subprocess, sys, time
import numpy as np
import agents
import {helper} as helper

class Exits(agents.Bot):
    def __init__(self, when="act"):
        self.when = when
        self.leave("start")

    def leave(self, now):
        if now == self.when:
            sys.exit()

    def check(self, ruleset): self.leave("check")
    def reseed(self, seed): self.leave("reseed")
    def reset(self, slot): self.leave("reset")
    def act(self, view):
        self.leave("act")
        return view.legal_actions[0]

class SometimesFails(agents.Bot):
    def __init__(self):
        self.inner = agents.load("heuristic", "farming")

    def act(self, view):
        assert view.seat != 0
        return self.inner.act(view)

class Hangs(agents.Bot):
    def wait(self):
        while True:
            try:
                while True:
                    try:
                        time.sleep(0.01)
                    except: pass
            except:
                continue

    def act(self, view):
        while view.seat == 0:
            try:
                self.wait()
            except BaseException:
                pass
        return view.legal_actions[0]

class Noisy(agents.Bot):
    def __init__(self):
        subprocess.run(["echo", "ready"])
        os.write(1, b"native")

    def act(self, view):
        return view.legal_actions[0]

class ChangesFolder(agents.Bot):
    def __init__(self):
        os.chdir("elsewhere")

    def act(self, view):
        assert os.path.basename(os.getcwd()) == "elsewhere"
        return view.legal_actions[0]

class Reads(agents.Bot):
    "What it reads makes no difference to its play, so only the files can tell."
    def __init__(self, path="none"):
        self.weights = np.load("weights.npy")

    def act(self, view):
        open("late.txt").close()
        with open("log.txt", "a") as log:
            log.write(".")
        return view.legal_actions[0]

class FromEnvironment(agents.Bot):
    def act(self, view):
        return view.legal_actions[int(os.environ["PICK"])]

class Unseeded(agents.Bot):
    def act(self, view):
        return random.SystemRandom().choice(view.legal_actions)
"""
DUEL = "--env", "farming", "--players", 2


@pytest.fixture
def bots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    helper = "helper_of_bots"
    Path("bots.py").write_text(BOTS.format(helper=helper))
    for file in (f"{helper}.py", "late.txt", "named.txt"):
        Path(file).touch()
    Path("elsewhere").mkdir()
    np.save("weights.npy", [1])
    return f"{helper}.py"


@pytest.mark.parametrize("when", ["start", "check", "reseed", "reset", "act"])
def test_bot_that_exits_is_never_a_success(huerta, bots, when):
    bot = f"bots.py:Exits:when={when}"
    for command in (
        ["eval", bot],
        ["exploit", bot, "--search", "random"],
        ["train", *TINY, "--opponents", bot],
    ):
        status, _, err = huerta.run(*command, *DUEL)
        assert status == 2 and "xit" in err.splitlines()[-1].replace("Exits", "")


def test_json_stays_whole_whatever_a_bot_or_its_programs_print(bots, tmp_path):
    arguments = "eval", "bots.py:Noisy", *DUEL, "--games", 2, "--json"
    done = python("-m", "huerta", *arguments, cwd=tmp_path)
    assert json.loads(done.stdout)["games"] == 2 and "ready\nnative" in done.stderr


def test_bot_keeps_the_folder_that_it_changes_to_and_so_do_we(huerta, bots, tmp_path):
    bot = "bots.py:ChangesFolder"
    summary = huerta.json("arena", bot, "greedy", *DUEL, "--games", 8, "--workers", 1, "--out", "a")
    huerta.prints("train", *DUEL, *TINY, "--opponents", bot, "--out", "run")
    assert summary["forfeited"] == 0 and Path.cwd() == tmp_path
    assert Path("a/games.csv").exists() and Path("run/results.json").exists()
    assert not any(Path("elsewhere").iterdir())


def test_curves_are_written_while_a_bot_is_in_its_own_folder(bots):
    from train.runs.folder import RunFolder
    from train.runs.progress import Progress

    Path("run").mkdir()
    progress = Progress(RunFolder(Path("run")), 0, 10)
    with contextlib.chdir("."), progress.showing():
        os.chdir("elsewhere")
        progress.log_validation({"steps": 1, "against": {"greedy": [0.5]}, "score": 0.5})
    [events] = Path("run/tensorboard").iterdir()
    assert b"validation/greedy" in events.read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="a move is interrupted by a Unix signal")
def test_bot_that_swallows_every_exception_still_runs_out_of_time(bots):
    tracer = sys.gettrace()
    summary = arena.run(
        ["bots.py:Hangs", "greedy"], "farming", 6, 0, 1, move_time=0.3, num_players=2
    )
    assert [each["games"] for each in summary["forfeits"].values()] == [3, 0]
    assert sys.gettrace() is tracer


def test_forfeit_counts_against_the_offender_alone(bots):
    """The healthy bots draw no random numbers, so the games that count are the same, but for the
    three that end before the offender's first decision."""

    def figures(*more, games):
        healthy = [Picks(0), Picks(-1), "ppo_v0"]
        summary = arena.run([*healthy, *more], "farming", games, 0, 1, num_players=3)
        board = {entry["bot"]: entry for entry in summary["leaderboard"]}
        found = [summary["head_to_head"]["Picks"]["ppo_v0"]["share"]]
        found += [board["ppo_v0"][key] for key in ("win_rate", "mean_reward", "games")]
        found += [board["ppo_v0"]["rating"] - board["Picks"]["rating"], summary["seats"][0]["edge"]]
        return found, summary["leaderboard"][-1]

    (alone, _), (joined, last) = figures(games=6 * 30), figures("bots.py:Exits", games=24 * 30)
    assert joined == pytest.approx(alone, rel=0.03, abs=0.01)
    assert (last["bot"], last["win_rate"]) == ("bots.py:Exits", 0) and last["mean_reward"] < -0.99


def test_bot_that_forfeits_some_games_is_rated_by_the_share_that_it_wins(bots):
    """It is heuristic in seat 1, which wins about 0.55, and forfeits in seat 0."""
    offender = "bots.py:SometimesFails"
    summary = arena.run([offender, "heuristic"], "farming", 800, 0, 1, num_players=2)
    healthy, failing = summary["leaderboard"]
    assert (failing["bot"], failing["games"], healthy["games"]) == (offender, 800, 400)
    assert healthy["win_rate"] + 2 * failing["win_rate"] == pytest.approx(1)
    expected = 1 / (1 + 10 ** ((healthy["rating"] - failing["rating"]) / 400))
    assert expected == pytest.approx(failing["win_rate"], abs=0.005)
    assert summary["head_to_head"][offender]["heuristic_v0"]["share"] == pytest.approx(
        failing["win_rate"]
    )


def test_partners_forfeit_does_not_count_against_a_team_mate(bots):
    summary = arena.run(["heuristic", "bots.py:Exits"], "compost", 80, 0, 1, mode="coop")
    healthy, offender = summary["leaderboard"]
    assert (healthy["games"], offender["mean_reward"]) == (10, -1) and healthy["mean_reward"] > 0.8
    unknown = summary["cross_play"]["heuristic_v0"]["bots.py:Exits"]
    assert (unknown["games"], unknown["mean_reward_ci"]) == (0, [-1, 1])


@pytest.mark.parametrize("file", ["named.txt", "weights.npy", "late.txt", "the helper"])
def test_arena_is_not_reused_once_a_file_of_a_bots_has_changed(huerta, bots, file):
    file = bots if file == "the helper" else file
    arguments = "arena", "bots.py:Reads:path=named.txt", "greedy", *DUEL, "--games", 8, "--out", "a"
    assert "0 of the 8 games were reused" in huerta.prints(*arguments)
    status, out, err = huerta.run(*arguments)
    assert status == 0 and "8 of the 8 games were reused" in out
    assert "warning: reusing 8 games" in err and "8 games played again came out the same" in err
    with Path(file).open("a") as edited:
        edited.write("# more")
    assert f"{file} has changed" in huerta.refuses(*arguments)
    summary = huerta.json(*arguments, "--reuse-anyway")
    assert summary["timing"]["games_reused"] == 8 and f"{file} has changed" in summary["caveats"][0]
    assert "has changed since" in Path("a/summary.md").read_text()


class Picks(agents.Bot):
    def __init__(self, pick):
        self.pick = pick

    def act(self, view):
        return view.legal_actions[self.pick]


def test_arena_is_not_reused_by_a_bot_that_plays_otherwise(bots, monkeypatch):
    def run(bot, out):
        return arena.run([bot, "greedy"], "farming", 16, 0, 1, out=out)

    monkeypatch.setenv("PICK", "0")
    run("bots.py:FromEnvironment", "a"), run(Picks(0), "b"), run("bots.py:Unseeded", "c")
    monkeypatch.setenv("PICK", "-1")
    for bot, out in (("bots.py:FromEnvironment", "a"), (Picks(-1), "b")):
        with pytest.raises(ValueError, match="no longer play the games"):
            run(bot, out)
    with pytest.warns(HuertaWarning, match="could not be checked"):
        assert run("bots.py:Unseeded", "c")["timing"]["games_reused"] > 0


def test_run_does_not_go_on_against_a_changed_opponent_unless_its_results_say_so(huerta, bots):
    huerta.prints("train", *DUEL, *TINY, "--opponents", "bots.py:Reads", "--out", "run")
    longer = "train", "--out", "run", "--resume", "--total-timesteps", 768
    np.save("weights.npy", [2])
    assert "weights.npy has changed" in huerta.refuses(*longer)
    assert "after a change to weights.npy" in huerta.prints(*longer, "--reuse-anyway")
    [caveat, _] = huerta.json("eval", "run", *DUEL, "--games", 2)["caveats"]
    assert caveat == "run was trained on after a change to weights.npy"
    assert "after a change to weights" in Path("run/report.md").read_text()
