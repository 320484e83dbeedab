import json
import random
import sys
import threading
from collections import Counter

import filelock
import numpy as np
import pandas as pd
import pytest

import agents
from agents import arena
from agents.arena.play.schedule import Schedule
from agents.arena.reports import leaderboard
from agents.arena.statistics import ratings
from agents.bots.population import Population
from agents.registry import ruleset_for
from tabletop.rng import HELD_OUT
from tests.helpers import GAMES, every_game

BOTS = """
import os, random, sys, time
import numpy as np
import agents

class Global(agents.Bot):
    def act(self, view):
        print("thinking")
        return random.choice(view.legal_actions[: np.random.randint(1, 9)])

class Faulty(agents.Bot):
    "It fails in every game in which it has seat 0."
    def __init__(self, how):
        self.how = how

    def reset(self, slot):
        if self.how == "reset" and slot % 2 == 0:
            raise KeyError("not ready")

    def act(self, view):
        if view.seat == 0:
            if self.how == "raise":
                1 / 0
            if self.how == "exit":
                sys.exit(3)
            if self.how == "crash":
                os._exit(1)
            while self.how == "hang":
                try:
                    time.sleep(60)
                except Exception:
                    pass
            return {"illegal": 0, "negative": -1, "huge": 2**70, "none": None}.get(self.how, 3)
        return view.legal_actions[0]

class FaultyBatch(Faulty):
    def act_batch(self, views):
        return [Faulty.act(self, view) for view in views]

    act = agents.Bot.act
"""
DUEL = {"num_players": 2}


@pytest.fixture
def bots_file(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path / "bots.py"


def timeless(summary):
    return {key: value for key, value in summary.items() if key != "timing"}


@pytest.mark.parametrize("players", [2, 3, 4, 6])
@pytest.mark.parametrize("bots", [2, 3, 5, 9, 32])
def test_every_line_up_has_every_rotation_and_every_bot_every_seat_equally(bots, players):
    schedule = Schedule.plan(ruleset_for("farming", {"num_players": players}), bots, 5000)
    seatings = set(map(tuple, schedule.seatings.tolist()))
    assert len(seatings) == len(schedule.seatings)
    assert {seating[1:] + seating[:1] for seating in seatings} == seatings
    turns = Counter((seat, bot) for seating in seatings for seat, bot in enumerate(seating))
    assert (len(turns), len(set(turns.values()))) == (bots * players, 1)
    assert len({(a, b) for each in seatings for a in each for b in each}) == bots**2
    assert 5000 <= schedule.games < 5000 + len(seatings)
    assert [seed for chunk in schedule.chunks for seed in chunk] == list(range(schedule.seeds))


def test_ratings_recover_known_strengths():
    strengths, seats = np.array([4.0, 1.0, 1.0, 0.25]), 1 - np.eye(4)
    wins = 1e6 * (seats * strengths / (seats @ strengths)[:, None]).sum(axis=0)
    rated = ratings.fit(seats, wins[None], np.full((1, 4), 1e6), np.random.default_rng(0))[0]
    assert rated == pytest.approx(400 * np.log10(strengths / strengths.mean()), abs=0.01)


def test_leaderboard_tells_unequal_bots_apart_and_says_when_it_cannot():
    summary = arena.run(["random", "greedy", "random"], "farming", 6000, workers=1, **DUEL)
    assert summary["leaderboard"][0]["bot"] == "greedy_v0"
    assert [pair["told_apart"] for pair in summary["comparisons"]] == [True, True, False]
    assert summary["comparisons"][2]["games_to_settle"] > 6000
    duels = summary["head_to_head"]
    assert duels["greedy_v0"]["random_v0"]["share"] + duels["random_v0"]["greedy_v0"][
        "share"
    ] == pytest.approx(1)
    low, high = duels["random_v0"]["random_v0 (2)"]["share_ci"]
    assert low < 0.5 < high
    assert summary["seats"][1]["win_rate_ci"][0] > summary["seats"][0]["win_rate_ci"][1]


def test_bot_that_never_wins_gets_a_finite_rating_and_a_wide_interval():
    summary = arena.run(["heuristic", "random"], "compost", 12, workers=1, **DUEL)
    last = json.loads(json.dumps(summary, allow_nan=False))["leaderboard"][-1]
    assert (last["bot"], last["win_rate"]) == ("random_v0", 0)
    assert last["win_rate_ci"][1] > 0.3 and last["rating_ci"][1] - last["rating_ci"][0] > 500


def test_result_does_not_depend_on_the_workers(bots_file):
    random.seed(5)
    bots = ["heuristic", f"{bots_file}:Global", agents.load(f"{bots_file}:Global", "farming")]
    alone, spread = (arena.run(bots, "farming", 200, 3, workers) for workers in (1, 2))
    assert timeless(alone) == timeless(spread)
    assert timeless(alone) != timeless(arena.run(bots, "farming", 200, 4, 1))
    assert random.random() == random.Random(5).random()


@every_game
@pytest.mark.plots
def test_folder_holds_every_game_and_each_replays_to_its_row(name, tmp_path):
    options = {"num_players": 3, "max_turns": 22}
    summary = arena.run(["random", "heuristic"], name, 60, 1, 1, out=tmp_path, **options)
    games = pd.read_csv(tmp_path / "games.csv")
    assert len(games) == summary["games"] == 60
    assert set(games.groupby("seed").size()) == {6} and games.seed.min() >= HELD_OUT
    assert 0 < games.truncated.sum() == summary["truncated"]
    for row in games.itertuples():
        game = GAMES[name].Game.from_record(arena.record(tmp_path, row.game))
        assert game.done and (game.record()["seed"], game.position()["turn"]) == (
            row.seed,
            row.turns,
        )
        assert game.returns.tolist() == [row.reward_0, row.reward_1, row.reward_2]
    bots, shares = (games.filter(like=f"{what}_").to_numpy() for what in ("bot", "share"))
    for entry in summary["leaderboard"]:
        assert entry["win_rate"] == pytest.approx(shares[bots == entry["bot"]].mean())
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    assert "| heuristic_v0 |" in (tmp_path / "summary.md").read_text()
    assert (tmp_path / "leaderboard.png").read_bytes().startswith(b"\x89PNG")


def test_bank_wins_and_shared_wins_are_counted(tmp_path):
    options = {"ending": "last_standing", **DUEL}
    summary = arena.run(["random"] * 2, "farming", 400, 0, 1, out=tmp_path, **options)
    games = pd.read_csv(tmp_path / "games.csv")
    assert summary["no_winner"] == ((games.reward_0 == -1) & (games.reward_1 == -1)).sum() > 20
    box = {"menus": [], "events": {}, "recyclable": {}}
    box |= {
        "organics": {"a": {}, "b": {}},
        "dice": {"plain": ["dry"], "abundance": ["dry"]},
        "cap": 1,
    }
    assert arena.run(["greedy"] * 2, "compost", 8, 0, 1, components=box, **DUEL)["shared_wins"] == 8


class Counting(agents.Bot):
    """It checks that each slot is reset before its game, and stays one seat of one game."""

    def __init__(self):
        self.resets, self.largest, self.memory = 0, 0, {}

    def reset(self, slot):
        self.resets += 1
        self.memory[slot] = None

    def act_batch(self, views):
        self.largest = max(self.largest, len(views))
        for view in views:
            seat, turn = self.memory[view.slot] or (view.seat, 0)
            assert seat == view.seat and turn <= view.table["turn"]
            self.memory[view.slot] = seat, view.table["turn"]
        return views.action_masks.argmax(axis=1)


def test_bot_keeps_memory_by_slot_and_acts_in_batches():
    bot = Counting()
    summary = arena.run([bot, "greedy"], "farming", 200, workers=1, **DUEL)
    assert (summary["forfeited"], bot.resets) == (0, 200)
    assert bot.largest > 3


def test_interrupted_arena_resumes_and_a_damaged_chunk_is_played_again(tmp_path):
    def interrupt(done, total):
        if done >= total / 2:
            raise KeyboardInterrupt

    def run(bot, folder, **more):
        return arena.run(
            [bot, "random"], "farming", 64, 0, 1, out=tmp_path / folder, **DUEL, **more
        )

    with pytest.raises(KeyboardInterrupt):
        run(Counting(), "a", progress=interrupt)
    with pytest.raises(ValueError, match=r"not in .* yet"):
        arena.record(tmp_path / "a", 63)
    min((tmp_path / "a/chunks").iterdir()).write_bytes(b"PK")
    with pytest.warns(UserWarning, match="reusing 30 games"):
        resumed = run(bot := Counting(), "a")
    assert timeless(resumed) == timeless(run(Counting(), "b"))
    assert bot.resets == 32 + 2
    assert (tmp_path / "a/games.csv").read_bytes() == (tmp_path / "b/games.csv").read_bytes()


def test_folder_of_another_arena_or_of_other_files_is_left_alone(tmp_path, bots_file):
    def run(folder=tmp_path / "out", seed=0):
        return arena.run([f"{bots_file}:Global", "random"], "farming", 4, seed, 1, out=folder)

    run()
    before = (tmp_path / "out/games.csv").read_bytes()
    with pytest.raises(ValueError, match="differs in its seed"):
        run(seed=1)
    with pytest.raises(ValueError, match="not empty"):
        run(tmp_path)
    bots_file.write_text(BOTS + "# edited")
    with pytest.raises(ValueError, match=r"bots\.py has changed"):
        run()
    assert (tmp_path / "out/games.csv").read_bytes() == before


@pytest.mark.parametrize("kind", ["Faulty", "FaultyBatch"])
@pytest.mark.parametrize(
    ("how", "trace"),
    [
        ("raise", "ZeroDivisionError"),
        ("exit", "SystemExit"),
        ("reset", "not ready"),
        ("illegal", "illegal action 0"),
        ("negative", "illegal action -1"),
        ("huge", "Error"),
        ("none", "whole number"),
    ],
)
def test_failing_bot_forfeits_only_those_games(bots_file, kind, how, trace):
    name = f"{bots_file}:{kind}:how={how}"
    summary = arena.run([name, "greedy"], "farming", 200, workers=1, **DUEL)
    failed = summary["forfeits"][name]
    assert (failed["games"], summary["forfeited"], failed["first_game"]) == (100, 100, 0)
    assert trace in failed["first_traceback"]
    assert summary["forfeits"]["greedy_v0"]["games"] == 0
    assert summary["head_to_head"][name]["greedy_v0"]["share"] < 0.4  # a forfeit is a loss


@pytest.mark.skipif(sys.platform == "win32", reason="a move is interrupted by a Unix signal")
@pytest.mark.parametrize("kind", ["Faulty", "FaultyBatch"])
def test_bot_that_hangs_forfeits_and_the_game_still_replays(bots_file, kind, tmp_path):
    name, out = f"{bots_file}:{kind}:how=hang", tmp_path / "out"
    summary = arena.run([name, "greedy"], "farming", 4, 0, 1, move_time=0.5, out=out, **DUEL)
    assert summary["forfeits"][name]["games"] == 2
    assert "more than 0.5 seconds" in summary["forfeits"][name]["first_traceback"]
    assert GAMES["farming"].Game.from_record(arena.record(out, 0)).returns.tolist() == [-1, 0]


def test_bot_that_kills_its_worker_stops_the_arena_with_a_message(bots_file):
    with pytest.raises(ValueError, match="worker process died"):
        arena.run([f"{bots_file}:Faulty:how=crash", "greedy"], "farming", 8, workers=2, **DUEL)


def test_instance_that_cannot_be_copied_plays_in_this_process(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    bot = Counting()
    bot.lock = threading.Lock()
    with pytest.warns(UserWarning, match="more than one core"):
        assert arena.run([bot, "greedy"], "farming", 8, **DUEL)["games"] == 8
    with pytest.raises(ValueError, match="workers=1"):
        arena.run([bot, "greedy"], "farming", 8, workers=2, **DUEL)


def test_coop_gives_the_cross_play_of_partners():
    table = arena.run(["greedy", "heuristic"], "compost", 240, workers=1, mode="coop")["cross_play"]
    assert table["heuristic_v0"]["heuristic_v0"]["mean_reward"] > 0.8
    assert table["greedy_v0"]["greedy_v0"]["loss_rate"] > 0.5
    for row in table.values():
        assert list(row) == list(table)
        for cell in row.values():
            assert cell["loss_rate"] + sum(cell["medals"].values()) == pytest.approx(1)
    solo = arena.run(["greedy", "heuristic"], "compost", 20, workers=1, mode="solo")["cross_play"]
    assert {bot: list(row) for bot, row in solo.items()} == {bot: [bot] for bot in table}


@pytest.mark.plots
def test_bots_name_stays_text_in_every_file_and_on_the_terminal(tmp_path, capsys):
    bot = Counting()
    bot.label = "=1+1|<script>[bold]$x^$\x1b[2J"
    leaderboard.page(
        arena.run([bot, "random"], "farming", 8, workers=1, out=tmp_path, **DUEL)
    ).show()
    assert "=1+1|<script>[bold]$x^$\\x1b[2J" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "games.csv").bot_0[0].startswith("'=1+1")
    page = (tmp_path / "summary.md").read_text()
    assert "<script>" not in page and "\x1b" not in page and "=1+1\\|" in page


def test_members_name_is_no_formula_in_the_spreadsheet(tmp_path):
    member = Counting()
    member.label = "=1+1"
    pool = Population.mixing("farming", [member], [1])
    arena.run([pool, "random"], "farming", 4, workers=1, out=tmp_path, **DUEL)
    assert pd.read_csv(tmp_path / "games.csv").member_0[0] == "'=1+1"


def test_command_prints_only_json_though_a_bot_prints(huerta, bots_file):
    arguments = (
        "arena",
        "bots.py:Global",
        "--env",
        "farming",
        "greedy",
        "--games",
        12,
        "--out",
        "out",
    )
    assert huerta.json(*arguments)["bots"] == ["bots.py:Global", "greedy_v0"]
    printed = huerta.prints(*arguments)
    assert all(words in printed for words in ("Leaderboard", "Head to head", "Bank wins", "rough"))
    assert "Rewards:" in huerta.prints("replay", "out", "--game", 11)
    (bots_file.parent / "game.json").write_text(
        huerta.prints("replay", "out", "--game", 11, "--json")
    )
    assert huerta.prints("replay", "game.json") == huerta.prints("replay", "out", "--game", 11)
    assert "from 0 to 11" in huerta.refuses("replay", "out", "--game", 12)


def test_bots_seed_is_not_its_games():
    class Spy(Counting):
        seeds = ()

        def reseed(self, seed):
            self.seeds += (seed,)

    spy = Spy()
    arena.run([spy, "random"], "farming", 8, 7, 1, **DUEL)
    assert len(set(spy.seeds)) == 4 and 7 not in spy.seeds and max(spy.seeds) < HELD_OUT


@pytest.mark.filterwarnings("always")
def test_output_does_not_mislead(huerta):
    status, _, err = huerta.run("arena", *["greedy"] * 5, "--env", "farming", "--games", 240)
    assert status == 0 and "only 2 distinct deals" in err and "3,600 games would give 30" in err
    cut_off = (
        "arena",
        "greedy",
        "random",
        "--env",
        "compost",
        "--games",
        12,
        "--option",
        "max_turns=2",
    )
    printed = huerta.prints(*cut_off)
    assert "Raise the option max_turns" in printed and "No winner: 0" in printed
    assert "settle" not in printed and "Bank" not in printed
    assert huerta.json(*cut_off)["comparisons"][0]["games_to_settle"] is None
    solo = "eval", "greedy", "--env", "compost", "--option", "mode=solo", "--games", 2, "--json"
    _, out, err = huerta.run(*solo, "--against", "random")
    assert json.loads(out)["against"] == "greedy_v0" and "has no partner" in err


def test_two_arenas_cannot_claim_one_folder(tmp_path):
    def run(seed, **more):
        return arena.run(["random", "greedy"], "farming", 8, seed, 1, out=tmp_path, **more, **DUEL)

    def intrude(*_):
        with pytest.raises(ValueError, match="another process"):
            run(0)

    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="another process"):
        run(1)  # the other arena has the lock, and has not yet written its settings
    assert run(0, progress=intrude)["timing"]["games_reused"] == 0


class Threads(agents.Bot):
    def act(self, view):
        import torch

        assert torch.get_num_threads() == 1
        return view.legal_actions[0]


def test_evaluation_seeds_the_global_generators_and_holds_torch_to_one_thread(bots_file):
    import torch

    results = [arena.evaluate(f"{bots_file}:Global", "farming", "greedy", 60) for _ in range(2)]
    assert results[0] == results[1]
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        arena.evaluate(Threads(), "farming", games=4)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
