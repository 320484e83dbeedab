"""The benchmark, methods across training seeds, and attackers."""

import shutil
import time

import numpy as np
import pytest

import agents
import train
from agents.arena import exploiting
from agents.arena.play import referee
from agents.arena.play.entrants import Method, methods_in
from agents.arena.play.workers import Job
from agents.arena.statistics.methods import compared
from agents.bench import report, suite
from agents.bench.held_out import cards_in, met_by
from agents.bots.shipped import FOLDER
from agents.registry import entry_for, ruleset_for
from tests.helpers import ROOT, TINY, read

FEW = "--games", 24, "--workers", 1
BOTS = """
import agents

class Fails(agents.Bot):
    def act(self, view):
        raise RuntimeError("no <b>move</b>")
"""


@pytest.fixture
def small(monkeypatch):
    """This suite has scripted opponents alone, so that its games are quick."""
    tracks = {
        "seen": [suite.Scenario("greedy_v0")],
        "table sizes": [suite.Scenario("heuristic_v0", {"num_players": n}) for n in (2, 3)],
    }
    monkeypatch.setitem(suite.SUITES, "small_v0", suite.Suite("small_v0", "farming", 2000, tracks))


def test_only_the_new_tracks_use_test_material():
    for each in suite.SUITES.values():
        for track, scenarios in each.tracks.items():
            for among, options in scenarios:
                cards = ruleset_for(each.game, options).test_components()
                assert bool(cards or among.endswith(":test")) == track.startswith("new")


@pytest.mark.usefixtures("small")
def test_anchors_score_0_and_100_and_the_folder_resumes_with_more_methods(huerta, tmp_path):
    arguments = "--env", "farming", "--workers", 1, "--out", "out"
    first = huerta.json("bench", "heuristic", "random", *arguments)
    assert [(m["name"], m["score"], m["score_ci"]) for m in first["methods"]] == [
        ("heuristic_v0", 100, [100, 100]),
        ("random_v0", 0, [0, 0]),
    ]
    next((tmp_path / "out/games").glob("random*/seen-0/chunks/*")).unlink()
    name = r"a_&\b{"
    second = huerta.json("bench", "heuristic", "a_&b{%=greedy", *arguments)
    assert second["timing"]["games_reused"] == first["games"] - 2000
    greedy, [pair] = second["methods"][1], second["comparisons"]
    assert 0 < greedy["score_ci"][0] < greedy["score"] < greedy["score_ci"][1] < 100
    assert greedy["score"] == np.mean([track["score"] for track in greedy["tracks"].values()])
    assert pair["gap"] == pytest.approx(100 - greedy["score"])
    assert pair["probability_of_improvement"] == 1 and second["standard"]
    assert read("out", "summary.json") == second
    assert r"a\_\&b\{\% & 1" in (tmp_path / "out/table.tex").read_text()
    assert report._tex(name) == r"a\_\&\textbackslash{}b\{"
    assert "&amp;" in (tmp_path / "out/summary.md").read_text()
    assert (tmp_path / "out/scores.png").read_bytes().startswith(b"\x89PNG")
    stored = next((tmp_path / "out/games").glob("greedy*/seen-0"))
    assert "Rewards:" in huerta.prints("replay", stored, "--game", 1999)
    assert "differs in its games_a_track" in huerta.refuses(
        "bench", "greedy", *arguments, "--quick"
    )


@pytest.mark.usefixtures("small")
def test_forfeits_count_against_the_bot_and_are_shown(huerta, tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    arguments = "bench", "bots.py:Fails", "--env", "farming", "--tracks", "Table-Sizes"
    [method] = huerta.json(*arguments, "--games", 240, "--workers", 1)["methods"]
    assert method["forfeits"] > 200 and method["score"] < 0 and method["test_material"] is None
    printed = huerta.prints(*arguments, *FEW)
    assert "forfeited" in printed and "no <b>move</b>" in printed and "cannot tell" in printed


@pytest.mark.usefixtures("small")
def test_run_that_met_test_material_is_marked_and_so_are_its_heirs(huerta):
    def marks(*flags, out):
        huerta.prints("train", "--env", "farming", *TINY, "--eval-games", 4, *flags, "--out", out)
        [method] = huerta.json("bench", out, "--env", "farming", *FEW)["methods"]
        return len(method["runs"]), method["test_material"]

    assert marks("--seeds", 2, out="clean") == (2, [])
    assert marks("--opponents", "population_v0:test:roaming", out="met") == (
        1,
        ["population_v0:test"],
    )
    assert marks("--init", "met", out="heir") == (1, ["population_v0:test"])
    assert "heir † " in huerta.prints("bench", "heir", "--env", "farming", *FEW)
    frozen = FOLDER / "farming_self_taught_v0.safetensors"
    assert met_by(frozen, "farming") == ["population_v0:test"]


def test_unknown_training_stays_unknown_and_a_copy_of_held_out_weights_is_known(huerta, tmp_path):
    (tmp_path / "bots.py").write_text(
        BOTS.replace('raise RuntimeError("no <b>move</b>")', "return view.legal_actions[0]")
    )
    shutil.copy(FOLDER / "farming_self_taught_v0.safetensors", "copy.safetensors")
    flags = "train", "--env", "farming", *TINY, "--eval-games", 4, "--total-timesteps", 64
    for out, more, mark in [
        ("unknown", ["--opponents", "bots.py:Fails"], None),
        ("heir", ["--init", "unknown"], None),
        ("met", ["--opponents", "copy.safetensors"], ["population_v0:test"]),
    ]:
        huerta.prints(*flags, *more, "--out", out)
        assert met_by(out, "farming") == mark
    shutil.copytree(ROOT / "tests/stored/2/copied", "old")
    assert met_by("old", "farming") == []
    config = tmp_path / "old/config.yaml"
    config.write_text(config.read_text().replace("opponents: self", "opponents: sb3:model.zip"))
    assert met_by("old", "farming") is None


@pytest.mark.parametrize(
    ("number", "mark"), [(1_000_004, ["generated_v0:1000004"]), (1_000_017, None)]
)
def test_cards_without_their_origin_are_never_taken_for_clean(number, mark):
    box = (
        ruleset_for("compost", {}).generated(number, "generated_v0").written_options()["components"]
    )
    assert cards_in(ruleset_for("compost", {"components": box | {"origin": None}})) == mark
    assert cards_in(ruleset_for("compost", {"components": {"cap": 8}})) == []


class Slow(agents.bots.base.BuiltIn):
    def act(self, view):
        time.sleep(0.03)
        return view.legal_actions[0]


def test_move_time_is_for_the_bot_alone_and_earlier_forfeits_of_opponents_are_replayed(
    monkeypatch, tmp_path
):
    monkeypatch.setitem(entry_for("farming").bots, "slow_v0", Slow)
    tracks = {"seen": [suite.Scenario("slow_v0", {"num_players": 2, "max_turns": 2})]}
    monkeypatch.setitem(suite.SUITES, "slow_v0", suite.Suite("slow_v0", "farming", 4, tracks))

    def run(out):
        summary = agents.bench.run(["greedy"], "farming", move_time=0.02, workers=1, out=out)
        chunks = [np.load(file) for file in out.rglob("*.npz")]
        return summary["timing"]["games_reused"], sum(
            (c["forfeited_by"] >= 0).sum() for c in chunks
        )

    with monkeypatch.context() as earlier:
        earlier.setattr("agents.bench.running.Job", lambda *fields: Job(*fields[:-1]))
        assert run(tmp_path)[1] > 0
    assert run(tmp_path) == (0, 0)


def test_run_on_test_cards_is_marked(huerta):
    mix = "[{}, {options: {components: 'generated_v0:1000004'}}]"
    huerta.prints("train", "--env", "compost", *TINY, "--eval-games", 3, "--mix", mix, "--out", "r")
    assert met_by("r", "compost") == ["generated_v0:1000004"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("greedy --suite compost_v0", "--suite: unknown suite for farming 'compost_v0'"),
        ("greedy --tracks seen,new-cards", "--tracks: unknown track 'new-cards'"),
        ("optimal", "optimal_v0 cannot play the track 'seen'"),
        ("greedy --players 2", "a suite sets the players"),
        ("greedy --quick --games 5", "not both"),
        ("a=greedy+", "lacks a name or a bot"),
        ("a=greedy+greedy", "lists greedy twice"),
        ("a=greedy a=random", "two methods are named 'a'"),
        (f"a=greedy+{FOLDER}/compost_v0.safetensors", "method a: "),
        (f"greedy --out {ROOT}/docs", "holds no benchmark"),
    ],
)
def test_mistake_is_named_before_any_game(huerta, monkeypatch, arguments, message):
    monkeypatch.setattr(referee.Referee, "run", lambda *_: pytest.fail("a game was played"))
    assert message in huerta.refuses("bench", *arguments.split(), "--env", "farming")


def test_names_and_sweeps_become_methods(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("s/setting-0-seed-10", "s/setting-0-seed-9", "s/setting-1-seed-9", "lr=1+2"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "s/results.json").write_text(
        '{"sweep": [{"settings": {}}, {"settings": {"a": 1}}]}'
    )
    assert methods_in(
        ["s:sample=true", "lr=1+2", "mcts:simulations=8", "m = a:b=1e+5 + c"], "farming"
    ) == [
        Method("s (as given)", [f"s/setting-0-seed-{n}:sample=true" for n in (9, 10)]),
        Method("s (a=1)", ["s/setting-1-seed-9:sample=true"]),
        Method(None, ["lr=1+2"]),
        Method(None, ["mcts:simulations=8"]),
        Method("m", ["a:b=1e+5", "c"]),
    ]
    shutil.rmtree("s/setting-1-seed-9")
    assert [
        len(method.runs) for method in methods_in({"x": "s", "y": ["s", "greedy"]}, "farming")
    ] == [2, 3]


def test_arena_takes_labels_and_groups_runs(huerta):
    arguments = "arena", "weak=random+greedy", "best=heuristic", "--env", "farming", "--players", 2
    summary = huerta.json(*arguments, "--games", 3000, "--workers", 1)
    assert summary["bots"] == ["weak #1", "weak #2", "best"]
    rated = {entry["bot"]: entry for entry in summary["leaderboard"]}
    best, weak = summary["methods"]
    assert best["rating"] == rated["best"]["rating"]
    assert weak["rating"] == pytest.approx(
        (rated["weak #1"]["rating"] + rated["weak #2"]["rating"]) / 2
    )
    assert weak["rating_ci"][0] < rated["weak #1"]["rating"]
    assert summary["method_comparisons"][0]["probability_of_improvement"] == 1
    assert "probability of improvement" in huerta.prints(*arguments, *FEW)


def test_probability_of_improvement_counts_pairs_of_runs_task_by_task():
    first, second = np.array([[3, 0], [1, 5]]), np.array([[1, 9], [2, 9], [0, 0]])
    found = compared(*(np.stack([each] * 3) for each in (first, second)), 1.0)
    assert found.probability_of_improvement.value == pytest.approx((4.5 / 6 + 1.5 / 6) / 2)


def test_weak_attacker_finds_nothing_and_the_bound_is_a_copys(huerta):
    arguments = "exploit", "heuristic", "--env", "compost", "--search", "greedy", "--games", 300
    result = huerta.json(*arguments)
    assert not result["found"] and result["attacker_win_rate"] < 0.3
    assert result["best_response_win_rate"] == result["copy_win_rate"] == 1 / 3
    assert "Found nothing" in huerta.prints(*arguments)
    assert "--out: goes with --train-steps" in huerta.refuses(*arguments, "--out", "x")
    assert "unknown attacker" in huerta.refuses(*arguments, "--train-steps", 9, "--attackers", "x")


def test_best_attacker_is_chosen_on_other_seeds_than_it_is_measured_on():
    ruleset, names = ruleset_for("farming", {}), ("random", "heuristic", "greedy")
    bots = {name: agents.load(name, "farming") for name in names}
    result = exploiting.best_of(ruleset, agents.load("random", "farming"), bots, 1200, 5)
    assert result["found"] and result["search"] == "heuristic"
    same = agents.arena.evaluate("heuristic", "farming", "random", 1200, 5)["win_rate"]
    first_half = agents.arena.evaluate("heuristic", "farming", "random", 600, 5)["win_rate"]
    assert (
        result["best_response_win_rate"] == same and result["attackers"]["heuristic"] != first_half
    )


def test_attackers_are_trained_kept_and_set_beside_the_exact_response(tmp_path, capsys):
    settings = {"games": 400, "out": tmp_path, "threads": 1, "num_players": 2}
    result = train.attack("random", "farming", 2048, **settings)
    assert list(result["attackers"]) == ["fine-tuned", "td"] and not result["exact"]
    assert result["found"] and result["exact_win_rate"] == pytest.approx(0.70135, abs=1e-4)
    capsys.readouterr()
    again = train.attack("random", "farming", 100, attackers="fine-tuned", **settings)
    assert again["train_steps"] == 12_288  # one rollout, from the first call
    assert "Resuming" in capsys.readouterr().out and again["search"] == "fine-tuned"
