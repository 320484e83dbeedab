"""The offers table, and the bargaining report."""

import csv
import json
from pathlib import Path

import pytest

import agents
import compost_env
from agents import arena
from agents.bench import suite
from agents.registry import recorded_game
from compost_env.rules import actions
from tests.agents.arena.test_values import lopsided
from tests.helpers import played

pytestmark = pytest.mark.filterwarnings("ignore:these .*games are only")


class Accepts(agents.Bot):
    def __init__(self):
        self.bot = agents.load("heuristic", "compost", 0)

    def act_batch(self, views):
        chosen = self.bot.act_batch(views)
        chosen[views.action_masks[:, actions.ACCEPT]] = actions.ACCEPT
        return chosen


def rows_of(file):
    with Path(file).open(encoding="utf-8", newline="") as opened:
        return list(csv.DictReader(opened))


def test_row_tells_the_offer_and_each_seats_change_by_its_values():
    game = lopsided(actions.ACCEPT)
    [row] = arena.offers(game.record() | {"names": ["a", "b", "c"]})
    told = {"move": 7, "turn": 3, "place": 1, "maker_bot": "a", "partner_bot": "b"}
    told |= {"give_dry": 3, "give_oxygen": 2, "get_wet": 1, "get_dry": 0, "answer": "accepted"}
    assert told.items() <= row.items()
    before = compost_env.Game.from_record(game.record(), 0)
    changes = agents.values(game.view(0)) - agents.values(before.view(0))
    assert [row[f"change_{seat}"] for seat in range(3)] == pytest.approx(changes, abs=1e-5)
    assert row["maker_gain"] == row["change_0"] < 0 < row["partner_gain"]


def test_offer_that_is_not_accepted_changes_nothing():
    record = lopsided(actions.DECLINE).record()
    [declined], [open_] = (
        arena.offers(record | {"actions": record["actions"][:end]}) for end in (9, 8)
    )
    assert (declined["answer"], open_["answer"]) == ("declined", "none")
    assert declined["change_0"] == 0 > declined["maker_gain"] == open_["maker_gain"]


def test_every_offer_of_a_game_has_its_row():
    record = played(compost_env.Game(1, secret_menu=True, num_players=5)).record()
    rows = arena.offers(record)
    assert [row["move"] for row in rows] == [
        move for move, action in enumerate(record["actions"]) if action == actions.SEND
    ]
    for row in rows:
        table = compost_env.Game.from_record(record, row["move"]).view().table
        assert (row["maker"], row["partner"]) == (table["turn_of"], table["offer"]["partner"])
        assert row["place"] == 1
    assert len(rows) > 3


def test_report_is_calibrated_and_sums_its_table(tmp_path):
    bots = ["generous=population:train:generous", "hard=population:train:hard", Accepts()]
    arena.run(bots, "compost", games=360, workers=1, out=tmp_path)
    report = arena.bargaining(tmp_path)
    by_name = {bot["name"]: bot for bot in report["bots"]}
    generous, hard, accepts = (by_name[name] for name in ("generous", "hard", "Accepts"))
    assert generous["share_of_surplus_ci"][1] < hard["share_of_surplus_ci"][0]
    assert accepts["accepts"] == 1 and accepts["gain_as_partner_ci"][1] < 0
    made = [row for row in report["offers"] if row["maker_bot"] == "hard"]
    assert hard["offers"] == pytest.approx(len(made) / 360)
    assert hard["gain_as_maker"] == pytest.approx(
        sum(r[f"change_{r['maker']}"] for r in made) / 360
    )
    assert sum(pair["offers"] for pair in report["pairs"]) == len(report["offers"])
    assert all(0 < bot["share_of_best"] < 1 and bot["missed_trades"] > 0 for bot in report["bots"])
    assert {row["game"] for row in arena.offers(tmp_path, games=1)} <= set(range(6))


def test_members_are_named_and_names_stay_text(huerta):
    Path("bots.py").write_text(
        "import agents\nclass Evil(agents.Bot):\n    label = '=1+1'\n"
        "    def act(self, view):\n        return view.legal_actions[0]\n"
    )
    bots = "population_v0:train", "bots.py:Evil"
    huerta.prints("arena", *bots, "--env", "compost", "--games", 12, "--workers", 1, "--out", "a")
    for game in rows_of("a/games.csv"):
        names = arena.record("a", int(game["game"]))["names"]
        for seat, name in enumerate(names):
            member = game[f"member_{seat}"]
            assert name == (f"population_v0:train:{member}" if member else "=1+1")
    assert "the estimate of one network" in huerta.prints("analyse", "a", "--offers", "o.csv")
    assert "'=1+1" in {row["partner_bot"] for row in rows_of("o.csv")}
    assert Path("o.png").read_bytes().startswith(b"\x89PNG")
    assert "must be a new .csv" in huerta.refuses("analyse", "a", "--offers", "o.csv")


def test_member_that_is_named_is_the_one_that_played(tmp_path):
    arena.run(["population:train", "heuristic"], "compost", games=36, workers=1, out=tmp_path)
    records = [arena.record(tmp_path, game) for game in range(36)]
    checked = 0
    for record in records:
        game = recorded_game(record | {"actions": []})
        for action in record["actions"]:
            if record["names"][game.seat].endswith(":greedy"):
                assert action not in (actions.ACCEPT, actions.SEND)
                checked += action == actions.DECLINE
            game.step(action)
    assert checked


def test_benchmark_gives_the_offers_of_all_its_tables_of_rivals(huerta, monkeypatch):
    tables = {"num_players": 2}, {"num_players": 4}, {"mode": "coop"}
    tracks = {f"t{n}": [suite.Scenario("heuristic_v0", each)] for n, each in enumerate(tables)}
    monkeypatch.setitem(suite.SUITES, "small_v0", suite.Suite("small_v0", "compost", 24, tracks))
    huerta.prints("bench", "greedy", "--env", "compost", "--workers", 1, "--out", "b")
    huerta.json("analyse", "b", "--offers", "o.csv", "--games", 4)
    rows = rows_of("o.csv")
    assert len({row["arena"] for row in rows}) >= 3
    assert {row["change_3"] == "" for row in rows} == {True, False}


def test_games_without_offers_are_refused(huerta):
    for options in ({"mode": "coop"}, {"max_offers_per_turn": 0}):
        Path("game.json").write_text(json.dumps(compost_env.Game(0, **options).record()))
        assert "have no offers" in huerta.refuses("analyse", "game.json", "--offers", "o.csv")
    assert not Path("o.csv").exists()
