"""The table's account of a game: who played, what befell them, and how they placed."""

import json
import os
import threading

import pytest

import compost_env
import farming_env
from agents.registry import recorded_game
from huerta.table.match import Match
from huerta.table.web.remote import RemoteBot
from huerta.table.web.review import review
from tabletop.drawing.scene import Moment
from tabletop.drawing.widgets import seat_name
from tests.compost_positions import COMPOST, DECLINE, FOUR, KEEP, ROLL, game_at, player
from tests.helpers import played, python
from tests.huerta.test_server import deal, serve

BOT = """
import os, pathlib
import agents
import helper

class Bot(agents.Bot):
    def check(self, ruleset):
        if pathlib.Path("refuse").exists():
            raise ValueError("not today")

    def act(self, view):
        os.chdir("/")
        return helper.choose(view)
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(BOT)
    (tmp_path / "helper.py").write_text("def choose(view): return view.legal_actions[0]")
    return "bot.py:Bot"


def step(client, path, times=1):
    for _ in range(times):
        client.post(f"{path}/moves", json={"at": client.get(path).json()["at"], "patience": 60})
    return client.get(path).json()


def restarted(lobby, folder, *bots):
    lobby.store._lock.release()
    return serve(folder, *bots)


def test_moves_before_a_hand_over_stay_their_players_also_after_a_restart(tmp_path, huerta):
    lobby, client = serve(tmp_path / "table", "mcts:simulations=8")
    path = deal(client, ["greedy", "greedy", "greedy"])
    while (frame := step(client, path))["at"] < 6 or "Seat 0 to" not in frame["words"]:
        pass
    client.post(f"{path}/seats", json={"at": (at := frame["at"]), "bot": "mcts:simulations=8"})
    [file] = (tmp_path / "table").glob("*.json")
    assert "still in play" in huerta.refuses("replay", file)
    while frame["waits_for"]:
        frame = step(client, path)
    change = [text for _, text in frame["lines"]].index(
        "Seat 0 passes from greedy_v0 to mcts_v0:simulations=8."
    )
    assert {*frame["speakers"][:change]} == {"greedy_v0"}
    assert "mcts_v0:simulations=8" in frame["speakers"][change:]
    early, late = (client.get(f"{path}?at={n}&adviser=greedy").json() for n in (0, at))
    assert [each["advice"]["player"] for each in (early, late)] == [
        "greedy_v0",
        "mcts_v0:simulations=8",
    ]
    assert "mcts" not in early["svg"] and "mcts" in late["svg"]
    assert (
        recorded_game(file).credits()[0] == f"greedy_v0, then mcts_v0:simulations=8 from move {at}"
    )

    _, client = restarted(lobby, tmp_path / "table")
    assert client.get(path).json() == frame
    uploaded = client.post("/api/records", content=file.read_bytes()).json()["id"]
    assert client.get(f"/api/games/{uploaded}").json()["speakers"] == frame["speakers"]


def test_kept_game_whose_bot_refuses_it_reports_that_bot(tmp_path, own):
    lobby, client = serve(tmp_path / "table", own)
    path = deal(client, [own, None, "greedy"])
    (tmp_path / "refuse").touch()
    _, client = restarted(lobby, tmp_path / "table", own)
    assert step(client, path)["trouble"]["problem"] == "bot bot.py:Bot: ValueError: not today"


def test_retry_runs_what_is_on_the_disk_and_says_what_fails(tmp_path, own):
    (tmp_path / "helper.py").write_text("def choose(view): return 1 / 0")
    _, client = serve(tmp_path / "table", own)
    path = deal(client, [own, None, "greedy"])
    assert "ZeroDivisionError" in step(client, path)["trouble"]["problem"]
    (tmp_path / "helper.py").write_text("def choose(view) return")
    for retries in (1, 2):
        client.post(f"{path}/seats", json={"at": 0})
        trouble = step(client, path)["trouble"]
        assert "SyntaxError" in trouble["problem"] and trouble["retries"] == retries
    (tmp_path / "helper.py").write_text("def choose(view): return 12")
    client.post(f"{path}/seats", json={"at": 0})
    frame = step(client, path)
    assert (frame["at"], frame["trouble"]) == (1, None) and "passes" not in json.dumps(
        frame["lines"]
    )


def test_bot_that_changes_folder_or_crashes_leaves_the_server_as_it_is(tmp_path, own):
    (tmp_path / "helper.py").write_text(
        "import os, time\ndef choose(view): time.sleep(1); os._exit(3)"
    )
    _, client = serve(tmp_path / "table", own)
    path = deal(client, [own, None, "greedy"])
    (thinking := threading.Thread(target=step, args=(client, path))).start()
    while thinking.is_alive():
        assert os.path.samefile(".", tmp_path)  # noqa: PTH121
        thinking.join(0.02)
    assert "its process has ended" in client.get(path).json()["trouble"]["problem"]
    assert client.get(deal(client, [own, None, own])).status_code == 200


@pytest.mark.parametrize(
    ("options", "hand", "actions", "lines"),
    [
        ({}, (9, 0, 0), [ROLL], ["Seat 0 cannot take 1 dry of its roll: the cap is 9."]),
        ({}, (8, 8, 0), [ROLL], []),
        (
            {"bug_powers": ["springtail", "ant"]},
            (9, 9, 0),
            [ROLL, KEEP],
            [
                "Seat 0 keeps both dice.",
                "Seat 0 cannot take 1 dry and 1 wet of its roll: the cap is 9.",
            ],
        ),
        ({}, (4, 9, 0), [ROLL, COMPOST], ["Seat 0 cannot take 1 wet of its roll: the cap is 9."]),
    ],
)
def test_log_tells_the_person_of_a_roll_that_is_lost(options, hand, actions, lines):
    match = Match(game_at([player(*hand), player()], options, bin=[["tomato"]]), [None, None])
    for action in actions:
        match.play(action)
    assert [
        line.text for line in match.lines if "cannot take" in line.text or "keeps" in line.text
    ] == lines


def test_nobody_has_a_place_when_the_bank_wins_and_unequal_places_have_their_reason():
    endings = [
        (game := played(farming_env.Game(seed, ending="last_standing"), seed)).ruleset.guide.ending(
            game.sight()[0]
        )
        for seed in range(40)
    ]
    endings += [
        (game := played(farming_env.Game(seed), seed)).ruleset.guide.ending(game.sight()[0])
        for seed in range(20)
    ]
    banks = [each for each in endings if "bank" in each.headline]
    assert banks and not any(row.place for each in banks for row in each.standings)
    unequal = [
        e
        for e in endings
        if len({row.place for row in e.standings}) > len({row.score for row in e.standings})
    ]
    assert unequal and all("is out ranks below" in each.reasons[-1] for each in unequal)

    game = game_at(
        [player(4, 1, composted=FOUR), player(1), player(2)], bin=[["tomato"]], decision="compost"
    )
    game.step(COMPOST)
    assert "Seats 1 and 2 tie on 0 points, so the most resources left decide" in game.render()


def test_last_drawn_card_shows_the_price_that_it_has_in_the_bin():
    position = {"bin": [["tomato"]], "players": [{"bug": "woodlouse"}, {}, {}]}
    game = compost_env.Game(0, position, bug_powers=True)
    moment = Moment(game.sight(0)[0], [{"kind": "draw", "card": "tomato"}], viewer=0)
    shapes = game.ruleset.pictures()._drawn(moment, game.ruleset.options.box)
    assert [shape.words for shape in shapes if getattr(shape, "words", "").isdigit()] == ["3", "1"]


TWINS = """
import pathlib
import agents

class First(agents.Bot):
    label = "twin"

    def act(self, view):
        return view.legal_actions[0]

    def reseed(self, seed):
        assert seed == 0 or not pathlib.Path("broken").exists()

class Second(First):
    pass

class Buggy(First):
    def check(self, ruleset):
        ruleset.no_such_thing
"""


@pytest.fixture
def twins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "twins.py").write_text(TWINS)
    return "twins.py:First", "twins.py:Second"


def test_hand_over_between_twins_is_recorded_and_the_first_plays_again(tmp_path, huerta, twins):
    lobby, client = serve(tmp_path / "table", *twins)
    path = deal(client, [twins[0], "greedy", "greedy"])
    client.post(f"{path}/seats", json={"at": 0, "bot": twins[1]})
    while step(client, path)["waits_for"]:
        pass
    [file] = (tmp_path / "table").glob("*.json")
    told = huerta.prints("replay", file)
    assert "Seat 1 is greedy_v0." in told and "Seat 0 passes to twin." in told
    lobby, client = restarted(lobby, tmp_path / "table", *twins)
    assert lobby.menu()["open"][0]["names"][0] == "twin"  # the first made no move
    assert lobby.matches[client.post(f"{path}/again").json()["id"]].sources[0] == twins[0]


def test_kept_game_loads_its_bots_when_opened_and_outlasts_a_fault_in_reseed(tmp_path, twins):
    lobby, client = serve(tmp_path / "table", twins[0])
    path = deal(client, [twins[0], "greedy", "greedy"])
    (tmp_path / "broken").touch()
    lobby, client = restarted(lobby, tmp_path / "table", twins[0])
    [match] = lobby.matches.values()
    assert not isinstance(match.seats[0], RemoteBot)
    assert "AssertionError" in step(client, path)["trouble"]["problem"]
    assert isinstance(match.seats[0], RemoteBot)


def test_bot_whose_check_fails_is_named_in_the_lobby(tmp_path, twins):
    _, client = serve(tmp_path / "table", "twins.py:Buggy")
    [refusal] = client.post("/api/choices", json={"game": "compost"}).json()["refusals"]
    assert refusal.startswith("twins.py:Buggy cannot play") and "no_such_thing" in refusal


def test_bots_start_beside_files_that_have_the_names_of_modules(tmp_path, twins):
    (tmp_path / "random.py").write_text("raise SystemExit")
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents/__init__.py").touch()
    script = (
        "import agents; from huerta.table.web.remote import RemoteBot;"
        "print(RemoteBot('twins.py:First', 'farming', 60).label,"
        "agents.arena.run(['random', 'greedy'], 'farming', 4000, workers=2)['forfeited'])"
    )
    assert python("-P", "-c", script, cwd=tmp_path).stdout == "twin 0\n"


def test_review_names_the_terms_of_offers_and_leaves_out_trifles():
    game = game_at([player(4, 1, 0), player(0, 3, 2)], {"max_turns": 2}, bin=[["tomato"]])
    [offer] = (o for o in game.view().offers() if o.words() == "offer 4 dry for 1 wet to seat 1")
    for action in [*offer.actions, DECLINE]:
        game.step(action)
    rows = review(Match(played(game)))["worst"]
    assert min(row["loss"] for row in rows) >= 0.005
    assert "decline seat 0's offer of 4 dry for 1 wet" in {row["played"] for row in rows}
    assert offer.words() in {row["played"] for row in rows}


def test_long_name_keeps_its_class_in_a_picture():
    names = ["experiments/2026/my_bots.py:Alpha", "/lab/work/runs/first/seed-0", "greedy_v0"]
    assert [seat_name(Moment({}, [], names), seat) for seat in range(3)] == [
        "Seat 0 · …Alpha",
        "Seat 1 · …first/seed-0",
        "Seat 2 · greedy_v0",
    ]
