"""The browser table's server, in this process."""

import json
import mimetypes

import pytest
from fastapi.testclient import TestClient

import compost_env
from agents.registry import ruleset_for
from huerta.table.match import Match
from huerta.table.web import lobby as lobbies
from huerta.table.web.app import make_app
from tests.helpers import played

SEATS = [None, "heuristic", "greedy"]


@pytest.fixture
def lobby(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lobbies.Lobby(ruleset_for("compost", {}), [], 0)


@pytest.fixture
def client(lobby):
    return TestClient(make_app(lobby, ["localhost", "::1"]), "http://localhost:8765")


def deal(client, seats=SEATS, **options):
    answer = client.post("/api/games", json={"game": "compost", "seats": seats, "options": options})
    return f"/api/games/{answer.json()['id']}"


def test_a_playing_seat_is_sent_the_same_whatever_is_hidden(client, lobby):
    """Two games differ in the seed, the deck's order and the others' menus."""
    position = played(compost_env.Game(1, secret_menu=True), moves=40).position()
    position |= {"turn": 10, "turn_of": 1, "decision": "trade", "drawn": None, "offer": None}
    twin = json.loads(json.dumps(position))
    twin["deck"].reverse()
    twin["players"][1]["menu"], twin["players"][2]["menu"] = (
        twin["players"][seat]["menu"] for seat in (2, 1)
    )
    sent = []
    for seed, start in ((11, position), (22, twin)):
        for own in (0, 1):
            game = compost_env.Game(
                seed, start if own == 0 else start | {"turn": 9, "turn_of": 0}, secret_menu=True
            )
            seats = [None, *(lobby.bot("heuristic", "compost") for _ in range(2))]
            path = f"/api/games/{lobby.open(Match(game, seats))}"
            answers = client.get(f"{path}?adviser=heuristic"), client.get(f"{path}/record")
            sent.append([(answer.status_code, answer.json()) for answer in answers])
    assert sent[:2] == sent[2:]
    assert [(frame["advice"] is None, record[0]) for (_, frame), record in sent[:2]] == [
        (True, 403),
        (False, 403),
    ]


def test_secrets_stay_through_a_whole_game_and_the_record_comes_at_its_end(client, lobby):
    path = deal(client, secret_menu="hard")
    [match] = lobby.matches.values()
    secrets = [", ".join(player["menu"]) for player in match.game.position()["players"][1:]]
    secrets.append(str(match.game.record()["seed"]))
    while (frame := client.get(path).json())["waits_for"]:
        earlier = client.get(f"{path}?at={frame['at'] // 2}&adviser=greedy").json()
        assert not any(secret in json.dumps([frame, earlier]) for secret in secrets)
        assert earlier["advice"] is None or earlier["advice"]["seat"] == 0
        move = {"action": frame["decision"]["actions"][-1]["action"]} if frame["decision"] else {}
        assert client.post(f"{path}/moves", json={"at": frame["at"], **move}).json()["played"]
    assert secrets[0] in frame["words"]
    assert compost_env.Game.from_record(client.get(f"{path}/record").json()).done


def test_stale_repeated_or_illegal_click_changes_nothing(client, lobby):
    path = deal(client)
    [match] = lobby.matches.values()
    offer = {"partner": 1, "give": {"dry": 9}, "get": {"wet": 1}}
    for move in ({"action": 37}, {"action": -1}, {"action": True}, {"offer": offer}, {"x": 1}):
        assert client.post(f"{path}/moves", json={"at": 0, **move}).status_code == 400
    assert client.post(f"{path}/moves", json={"at": 0}).json() == {"played": False}
    played = [client.post(f"{path}/moves", json={"at": 0, "action": 12}).json() for _ in range(2)]
    assert (played, match.actions) == ([{"played": True}, {"played": False}], [12])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost"}, 200),
        ({"Host": "[::1]:80", "Origin": "http://[::1]:80"}, 200),
        ({"Host": "other.example:8765"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_hosts_names_and_other_origins_are_refused(client, lobby, headers, status):
    answer = client.post("/api/games", json={"game": "compost", "seats": SEATS}, headers=headers)
    assert (answer.status_code, len(lobby.matches)) == (status, status == 200)


def test_a_request_names_no_path_or_module(client, tmp_path):
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    (tmp_path / "game.json").write_text(json.dumps(compost_env.Game(0).record()))
    (tmp_path / "box.yaml").write_text("cap: 8")
    by_path = compost_env.Game(0).record() | {"options": {"components": "box.yaml"}}
    answers = [
        *(
            client.post("/api/games", json={"game": "compost", "seats": [None, bot, bot]})
            for bot in ("trap.py:Bot", "trap:Bot", ".", "mcts:simulations=99999999")
        ),
        client.get(f"{deal(client)}?adviser=trap.py:Bot"),
        client.post(
            "/api/games", json={"game": "compost", "seats": SEATS, "options": by_path["options"]}
        ),
        client.post("/api/records", json=by_path),
        client.post("/api/records", json="game.json"),
        client.post("/api/records", json=compost_env.Game(0).record() | {"position": "game.json"}),
    ]
    assert [answer.status_code for answer in answers] == [400] * 9
    assert not (tmp_path / "sprung").exists()


def test_uploads_and_open_games_have_limits(client, lobby, monkeypatch):
    assert client.post("/api/records", content=b" " * 1_000_001).status_code == 413
    assert "line 1" in client.post("/api/records", content=b"{[").json()["detail"]
    too_long = compost_env.Game(0).record() | {"actions": [12] * 20_001}
    assert "20,000 moves" in client.post("/api/records", json=too_long).json()["detail"]
    monkeypatch.setattr(lobbies, "MAX_OPEN", 2)
    record = json.dumps(compost_env.Game(0).record()).encode("utf-16")
    assert client.post("/api/records", content=record).status_code == 200
    first, second = deal(client), deal(client)
    full = client.post("/api/games", json={"game": "compost", "seats": SEATS})
    assert "2 games are in play" in full.json()["detail"]
    client.delete(first)
    assert [client.get(path).status_code for path in (first, second, deal(client))] == [
        404,
        200,
        200,
    ]


def test_own_bots_and_runs_are_offered_for_the_games_they_play(tmp_path, monkeypatch, capsys):
    from agents.bots.shipped import weights_file

    monkeypatch.chdir(tmp_path)
    for run, weights in (
        ("mine", weights_file(ruleset_for("farming", {})).read_bytes()),
        ("bad", b""),
    ):
        (tmp_path / "runs" / run).mkdir(parents=True)
        (tmp_path / "runs" / run / "agent.safetensors").write_bytes(weights)
    games = lobbies.Lobby(ruleset_for("farming", {}), ["mcts:simulations=8"], 0).menu()["games"]
    assert [game["bots"][-2:] for game in games] == [
        ["mcts:simulations=8", "runs/mine"],
        ["population_v0:test", "mcts:simulations=8"],
    ]
    assert "Leaving out runs/bad" in capsys.readouterr().err


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(lobby, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")  # as some Windows registries do
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    client = TestClient(make_app(lobby, ["localhost"]), "http://localhost")
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
