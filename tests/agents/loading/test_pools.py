"""Populations of one's own, snapshots, and cross-play."""

import runpy
from collections import Counter

import numpy as np
import pytest

import agents
from agents.bench.held_out import met_by
from tests.helpers import ROOT, TINY, read, weights

POOL = "members:\n  - greedy\n  - {bot: heuristic, weight: 3}\n"


def shares(opponents):
    games = agents.batch("farming", 4000, opponents, 0, num_players=2)
    seated = Counter(games.reset().opponents.ravel().tolist())
    return {name: count / 4000 for name, count in seated.items() if name != "self"}


@pytest.mark.parametrize(
    "content",
    [
        POOL.encode(),
        POOL.replace("\n", "\r\n").replace("members", "Members").encode("utf-8-sig"),
        POOL.replace("  -", "\t-").encode("utf-16"),
        b"greedy: 0.25\nheuristic: '0.75'\n",
        b'["greedy", {"bot": "heuristic", "weight": 3}]',
    ],
)
def test_members_sit_in_proportion_to_their_weights(tmp_path, content):
    (file := tmp_path / "pool.yaml").write_bytes(content)
    assert shares(str(file)) == shares("greedy+3*heuristic")
    assert shares(str(file)) == pytest.approx({"greedy_v0": 0.25, "heuristic_v0": 0.75}, abs=0.03)


def test_population_among_the_members_shares_one_weight_and_passes_on_its_mark():
    assert shares("random+population_v0:test")["random_v0"] == pytest.approx(0.5, abs=0.03)
    assert met_by("random+population_v0:test:roaming", "farming") == ["population_v0:test"]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("nobody", "unknown bot 'nobody'"),
        ("{bot: random, weight: 0}", "a weight must be a positive number"),
        ("{bot: random, weight: -1}", "a weight must be a positive number"),
        ("{bot: random, weight: .nan}", "a weight must be a positive number"),
        ("{bot: random, wieght: 2}", "wieght"),
        (f"{ROOT}/agents/bots/shipped/compost_v0.safetensors", "compost"),
        ("pool.yaml", "holds itself"),
    ],
)
def test_bad_member_is_refused_with_its_file_and_line(huerta, tmp_path, member, message):
    (tmp_path / "pool.yaml").write_text(f"{POOL}  - {member}\n")
    for command in ("eval greedy --against pool.yaml", "train --opponents pool.yaml --out run"):
        error = huerta.refuses(*command.split(), "--env", "farming")
        assert message in error and "pool.yaml, line 4" in error
    assert not (tmp_path / "run").exists()


def test_snapshots_are_bots_and_a_population_and_outlast_a_kill(huerta, kill_at, tmp_path):
    arguments = "train", "--env", "farming", *TINY, "--total-timesteps", 1024, "--snapshots", 4
    huerta.prints(*arguments, "--out", "run")
    kill_at(768)
    huerta.run(*arguments, "--out", "cut")
    huerta.prints(*arguments, "--out", "cut", "--resume")
    kept = [weights(f"run/snapshots/{n}") for n in range(1, 5)]
    assert kept == [weights(f"cut/snapshots/{n}") for n in range(1, 5)]
    assert kept[0] != kept[1] != kept[2] != kept[3] == weights("run")
    assert set(shares("run@all")) == {f"run@{n}" for n in range(1, 5)}
    assert "has 4 snapshots" in huerta.refuses("eval", "run@5", "--env", "farming")
    (tmp_path / "pools").mkdir()
    (tmp_path / "pools/late.yaml").write_text("- ../run@3\n- ../run\n")
    huerta.prints(*arguments, "--opponents", "pools/late.yaml", "--seeds", 2, "--out", "heirs")
    assert set(shares("heirs")) == {"heirs/seed-0", "heirs/seed-1"}


@pytest.mark.plots
def test_cross_play_is_each_bots_win_rate_among_copies_of_each(huerta, tmp_path):
    bots = "random_v0", "heuristic_v0"
    arguments = "arena", *bots, "--env", "farming", "--cross-play", "--games", 6000, "--out", "out"
    assert "among copies of the column's" in huerta.prints(*arguments, "--workers", 1)
    matrix = read("out", "summary.json")["cross_play"]
    for one in bots:
        for others in bots:
            low, high = matrix[one][others]["win_rate_ci"]
            alone = agents.arena.evaluate(one, "farming", others, 6000, 1)["win_rate"]
            assert low - 0.015 < alone < high + 0.015 and high - low < 0.06
    assert (tmp_path / "out/cross_play.png").read_bytes().startswith(b"\x89PNG")
    assert "cannot go with until_settled" in huerta.refuses(*arguments[:6], "--until-settled")


def test_psro_solves_its_matrix_and_trains_against_the_mixture(tmp_path, capsys):
    psro = runpy.run_path(ROOT / "examples/psro.py")
    rock_paper_scissors = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    assert psro["nash_mixture"](rock_paper_scissors) == pytest.approx([0.25, 0.5, 0.25])
    psro["main"](["--rounds", "2", "--steps", "64", "--games", "4", "--out", str(tmp_path)])
    assert capsys.readouterr().out.count("The mixture is now") == 2
    assert "*" in read(tmp_path / "round-2")["evaluations"][-1]["against"]
