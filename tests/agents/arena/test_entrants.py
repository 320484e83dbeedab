"""One command measures one bot, each run counts once, and no stored game is lost."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import agents
from agents import arena
from agents.loading import identity
from tests.helpers import ROOT, TINY, read, save_agent, small_network

DUEL = {"game": "farming", "games": 64, "num_players": 2}
FLAGS = "--env", "farming", "--games", 8, "--workers", 1
BENCH = *FLAGS, "--tracks", "new-opponents"
BOTS = """import agents, numpy as np, {helper} as helper
class Picks(agents.Bot):
    def __init__(self, file=None):
        self.pick = int(np.load(file)) if file else 0
    def act(self, view):
        return view.legal_actions[self.pick + helper.PICK + 0]
"""


def agent(folder, seed):
    import torch

    torch.manual_seed(seed)
    Path(folder).mkdir(exist_ok=True)
    save_agent(small_network("farming", "mlp", 8), "farming", Path(folder))


@pytest.fixture
def helper(huerta, tmp_path):
    name = f"helper_{tmp_path.name}"
    Path("bots.py").write_text(BOTS.format(helper=name))
    Path(f"{name}.py").write_text("PICK = 0")
    agent("run", 0)
    return Path(f"{name}.py")


def timeless(summary):
    return {key: value for key, value in summary.items() if key != "timing"}


@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "in workers"])
def test_files_that_change_during_an_arena_change_nothing(helper, monkeypatch, elsewhere):
    def change(*_):
        agent("other", 1)
        shutil.copy("other/agent.safetensors", "run")
        helper.write_text("PICK = -1  ")
        Path("bots.py").write_text("raise SystemExit")

    bots = ["bots.py:Picks", "run"]
    expected = arena.run(bots, workers=1, **DUEL)
    monkeypatch.setattr("agents.arena.play.workers.WORTH_SPREADING", 0)  # after the first chunk
    found = arena.run(bots, workers=None if elsewhere else 1, progress=change, **DUEL)
    assert timeless(found) == timeless(expected)


def test_weights_that_change_during_a_benchmark_or_a_run_change_nothing(
    helper, huerta, monkeypatch
):
    def change(*_):
        agent("other", 1)
        shutil.copy("other/agent.safetensors", "run")

    settings = {"games": 40, "tracks": "table-sizes", "workers": 1}
    expected = agents.bench.run(["run"], "farming", **settings)["methods"][0]["score"]
    assert (
        agents.bench.run(["run"], "farming", progress=change, **settings)["methods"][0]["score"]
        == expected
    )
    assert agents.bench.run(["run"], "farming", **settings)["methods"][0]["score"] != expected
    flags = (
        "train",
        "--env",
        "farming",
        *TINY,
        "--eval-games",
        200,
        "--opponents",
        "run",
        "--out",
    )
    agent("run", 0)
    huerta.prints(*flags, "a")
    monkeypatch.setattr("train.runs.progress.Progress.log_update", change)
    huerta.prints(*flags, "b")
    assert read("a")["validations"] == read("b")["validations"]


def test_file_that_a_bot_reads_by_itself_stops_the_arena_if_it_changes(helper):
    np.save("pick.npy", 0)
    bots = ["bots.py:Picks:file=pick.npy", "greedy"]
    with pytest.raises(
        ValueError, match=r"pick\.npy changed while a bot that reads it was playing"
    ):
        arena.run(bots, workers=1, out="a", progress=lambda *_: np.save("pick.npy", -1), **DUEL)
    assert len(list(Path("a/chunks").iterdir())) == 1


@pytest.mark.parametrize(
    "runs",
    [
        "run+copy",
        "run+run/",
        "run+./run/agent.safetensors",
        "greedy+Greedy_v0",
        "bots.py:Picks+./bots.py:Picks",
    ],
)
def test_one_bot_under_two_names_is_not_two_runs(helper, huerta, runs):
    shutil.copytree("run", "copy")
    for command in (["arena", "random", f"m={runs}", *FLAGS], ["bench", f"m={runs}", *BENCH]):
        assert "are the same bot, and a run counts once" in huerta.refuses(*command)
    assert len(huerta.json("arena", "m=run+run:sample=true+greedy", *FLAGS)["bots"]) == 3


def test_unfinished_run_is_left_out_of_its_folder_and_named_wherever_it_plays(huerta, monkeypatch):
    from train.ppo import PPO

    def dying(ppo, round=PPO.learn_round):
        if ppo.config.seed == 1 and ppo.steps:
            raise KeyboardInterrupt
        return round(ppo)

    monkeypatch.setattr(PPO, "learn_round", dying)
    huerta.run("train", "--env", "farming", *TINY, "--seeds", 3, "--out", "s")
    summary = huerta.json("bench", "s", *BENCH, "--out", "b")
    assert [run["bot"] for run in summary["methods"][0]["runs"]] == ["s/seed-0"]
    said = "only 1 of the 3 seeds in s have finished, and the others are left out"
    assert all(said in Path("b", file).read_text() for file in ("summary.md", "table.tex"))
    for command in (["eval", *FLAGS[:4]], ["arena", "greedy", *FLAGS], ["bench", *BENCH]):
        [caveat, *_] = huerta.json(command[0], "s/seed-1", *command[1:])["caveats"]
        assert caveat == "s/seed-1 is unfinished: it has trained for 50% of its steps"
    assert "is unfinished" in huerta.run("exploit", "s/seed-1", *FLAGS[:4], "--search", "random")[2]


def test_built_in_name_that_is_a_run_too_is_refused(huerta):
    agent("greedy", 0)
    printed = huerta.refuses("bench", "greedy", *BENCH)
    assert "write greedy_v0 for the bot, or ./greedy for the run" in printed
    assert "built-in" not in huerta.prints("eval", "./greedy", *FLAGS[:4])


@pytest.mark.parametrize("more", [[], ["--until-settled"]])
def test_arena_with_more_games_goes_on_from_those_that_it_has(huerta, more):
    flags = "arena", "heuristic", "optimal", "--env", "farming", "--players", 2, "--out", "a", *more
    huerta.prints(*flags, "--games", 70)
    before = Path("a/games.csv").read_text()
    for games, reused in ((200, 70), (200, 200), (300, 200)):
        summary = huerta.json(*flags, "--games", games)
        assert (summary["games"], summary["timing"]["games_reused"]) == (games, reused)
    assert Path("a/games.csv").read_text().startswith(before)
    assert len({arena.record("a", game)["seed"] for game in range(0, 300, 10)}) == 30
    assert arena.adjust("a", 1)["games"] == 300
    assert "differs in its games" in huerta.refuses(*flags, "--games", 70)
    assert "differs in its seed" in huerta.refuses(*flags, "--games", 400, "--seed", 1)


def test_released_arena_can_be_made_longer(huerta):
    shutil.copytree(ROOT / "tests/stored/2/arena", "a")
    summary = huerta.json("arena", "greedy", "heuristic", *FLAGS, "--games", 60, "--out", "a")
    assert (summary["games"], summary["timing"]["games_reused"]) == (60, 12)


def test_launcher_is_no_part_of_a_bot(helper, monkeypatch):
    (launcher := Path("launch")).touch()
    monkeypatch.setattr(sys.modules["__main__"], "__file__", str(launcher), raising=False)
    with identity.watching(files := {}):
        launcher.read_text(), helper.read_text()
    assert list(files) == [helper.name]
    assert identity.changed({".venv/bin/huerta": "as an earlier release stored it"}) is None


def test_damaged_or_mistaken_folder_is_named(huerta):
    shutil.copytree(ROOT / "tests/stored/2", ".", dirs_exist_ok=True)
    assert "\nWrote arena/game-0.png" in huerta.prints("analyse", "arena", "--game", 0)
    for command in (["analyse", "bench"], ["replay", "bench", "--game", 0]):
        assert "holds a benchmark; name one of its arenas, such as bench/games/" in huerta.refuses(
            *command
        )
    first, second = sorted(Path("arena/chunks").iterdir())
    first.unlink()
    assert "holds only 6 of its first 12 games" in huerta.run("analyse", "arena")[2]
    second.write_bytes(b"PK")
    assert f"{second} is damaged" in huerta.refuses("analyse", "arena")
    summary = read("arena", "summary.json")
    for edit, message in (({"seeds": "many"}, "seeds: must be"), ({"games": 5}, "does not fit")):
        Path("arena/summary.json").write_text(json.dumps(summary | edit))
        assert message in huerta.refuses("arena", "--out", "arena", "--luck-adjusted")
    Path("arena/summary.json").write_text("{}")
    assert "lacks the field 'seeds'" in huerta.refuses("arena", "--out", "arena", "--luck-adjusted")
    Path("sweep/setting-0-seed-0/results.json").write_text("{}")
    status, _, told = huerta.run("train", "--out", "sweep", "--resume")
    assert status == 2 and "results.json is damaged" in told.splitlines()[-1]
