"""`huerta arena --payoffs`, and the games that `huerta eval --out` keeps."""

import csv
import itertools
import sys
from pathlib import Path

import numpy as np
import pytest

import agents
import compost_env
from agents.arena.analysis.payoffs import alpha_rank, equilibrium
from tests.helpers import read


def for_two(wins):
    return np.stack([wins, 1 - np.array(wins)], axis=-1)


def test_equilibrium_of_a_biased_rock_paper_scissors():
    wins = 0.5 + 0.1 * np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    assert equilibrium(for_two(wins)) == pytest.approx([0.25, 0.5, 0.25], abs=0.005)


def test_equilibrium_and_alpha_rank_ignore_the_seats_own_advantage():
    strengths, seats = np.array([1.0, 1.3, 0.8]), np.array([2.0, 1.0, 0.5])
    tensor = np.array([strengths[[*row]] * seats for row in itertools.product(range(3), repeat=3)])
    tensor = (tensor / tensor.sum(1, keepdims=True)).reshape(3, 3, 3, 3)
    assert equilibrium(tensor) == pytest.approx([0, 1, 0], abs=0.005)
    assert alpha_rank(tensor) == pytest.approx([0, 1, 0], abs=0.03)


def test_equilibrium_of_three_seats_mixes_where_the_odd_one_out_wins():
    tensor = np.full((2, 2, 2, 3), 1 / 3)
    for row in itertools.product(range(2), repeat=3):
        if len(set(row)) == 2:
            tensor[row] = [row.count(bot) == 1 for bot in row]
    assert equilibrium(tensor, near=np.array([0.8, 0.2])) == pytest.approx([0.5, 0.5], abs=0.005)


def test_tensor_is_the_mean_of_each_seatings_games(huerta):
    flags = "arena", "random", "heuristic", "--env", "farming", "--players", 3, "--games", 320
    assert "alpha-rank" in huerta.prints(*flags, "--payoffs", "--out", "out", "--workers", 1)
    payoffs = read("out", "summary.json")["payoffs"]
    tensor, intervals = np.array(payoffs["win_rate"]), np.array(payoffs["win_rate_ci"])
    sums, seeds = np.zeros((2, 2, 2, 3)), set()
    for row in csv.DictReader(Path("out/games.csv").read_text().splitlines()):
        seating = tuple(int("heuristic" in row[f"bot_{seat}"]) for seat in range(3))
        sums[seating] += [float(row[f"share_{seat}"]) for seat in range(3)]
        seeds.add(row["seed"])
    assert len(seeds) == 40 and tensor == pytest.approx(sums / 40, abs=1e-4)
    assert (intervals[..., 0] <= tensor).all() and (tensor <= intervals[..., 1]).all()
    for mixture in (payoffs["equilibrium"], payoffs["alpha_rank"]):
        assert mixture["heuristic_v0"]["share"] > 0.9 >= mixture["random_v0"]["share_ci"][0]
    assert "payoffs" in huerta.json("arena", "--out", "out", "--luck-adjusted", "--workers", 1)


def test_without_open_spiel_there_is_still_an_equilibrium(huerta, monkeypatch):
    monkeypatch.setitem(sys.modules, "open_spiel", None)
    flags = "arena", "random", "greedy", "--env", "farming", "--players", 2, "--games", 40
    printed = huerta.prints(*flags, "--payoffs", "--workers", 1)
    assert "equilibrium" in printed and "Alpha-rank needs the extra openspiel" in printed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--option mode=coop", "a team's arena is cross-play"),
        ("--until-settled", "cannot go with until_settled"),
        ("ppo td --players 5", "1,024 seatings"),
    ],
)
def test_payoffs_that_cannot_be_had_are_refused(huerta, flags, cause):
    bots = "arena", "--env", "compost", "--payoffs", "random", "greedy"
    assert cause in huerta.refuses(*bots, *flags.split())


@pytest.mark.parametrize("against", ["greedy", "heuristic"], ids=["among others", "self-play"])
def test_eval_keeps_the_games_that_it_measured(huerta, against):
    flags = "eval", "heuristic", "--env", "compost", "--against", against, "--games", 1030
    result = huerta.json(*flags, "--out", "out")
    assert result == huerta.json(*flags) == read("out", "evaluation.json")
    rows = list(csv.DictReader(Path("out/games.csv").read_text().splitlines()))
    shares = [float(row[f"share_{number % 3}"]) for number, row in enumerate(rows)]
    assert len(rows) == 1032 and np.mean(shares) == pytest.approx(result["win_rate"], abs=1e-4)
    for number in (0, 1, 1025):
        game = compost_env.Game.from_record(agents.arena.record("out", number))
        assert game.returns == pytest.approx([float(rows[number][f"reward_{n}"]) for n in range(3)])
    names = list(dict.fromkeys(["heuristic_v0", f"{against}_v0"]))
    assert [bot["name"] for bot in huerta.json("analyse", "out", "--games", 3)["bots"]] == names
    assert {row["maker_bot"] for row in agents.arena.offers("out", 6)} == {"heuristic_v0"}


def test_eval_overwrites_no_other_games(huerta):
    flags = "--env", "farming", "--players", 2, "--games", 4, "--out", "out"
    huerta.prints("eval", "greedy", "--against", "random", *flags)
    before = Path("out/games.csv").read_text()
    huerta.refuses("eval", "heuristic", *flags)
    huerta.refuses("arena", "greedy", "random", *flags)
    assert Path("out/games.csv").read_text() == before
    huerta.prints("eval", "greedy", "--against", "random", "greedy", *flags[:-1], "several")
    assert read("several/against-2", "evaluation.json")["against"] == "greedy_v0"


def test_exploit_tries_the_shipped_agents():
    found = agents.arena.exploit("greedy", "compost", 1800)
    assert found["found"] and list(found["attackers"]) == ["td_v1", "ppo_v2", "ppo_v3"]
