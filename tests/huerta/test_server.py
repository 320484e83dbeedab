"""The browser table's server, in this process."""

import json
import mimetypes
import threading

import pytest
from fastapi.testclient import TestClient

import agents
import compost_env
from agents.registry import ruleset_for
from huerta.table.match import Match
from huerta.table.web import lobby as lobbies
from huerta.table.web.app import make_app
from tests.helpers import GAMES, every_table, played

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
            ends = "?adviser=heuristic", "/record", "/review", "/about", "/advice?adviser=greedy"
            answers = [client.get(path + end) for end in ends]
            sent.append([(answer.status_code, answer.json()) for answer in answers])
    assert sent[:2] == sent[2:]
    seen = [(each[0][1]["advice"] is None, each[1][0], each[2][0]) for each in sent[:2]]
    assert seen == [(True, 403, 403), (False, 403, 403)]


def test_secrets_stay_through_a_whole_game_and_the_record_comes_at_its_end(client, lobby):
    path = deal(client, secret_menu="hard")
    [match] = lobby.matches.values()
    secrets = [", ".join(player["menu"]) for player in match.game.position()["players"][1:]]
    secrets.append(str(match.game.record()["seed"]))
    while (frame := client.get(path).json())["waits_for"]:
        earlier = client.get(f"{path}?at={frame['at'] // 2}&adviser=greedy").json()
        forced = client.get(f"{path}?step={max(frame['step'] - 1, 0)}").json()
        assert not any(secret in json.dumps([frame, earlier, forced]) for secret in secrets)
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
    assert (played, match.actions) == ([{"played": True}] * 2, [12])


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
        client.post(f"{deal(client, ['greedy'] * 3)}/seats", json={"at": 0, "bot": "trap.py:Bot"}),
        client.post("/api/choices", json={"game": "trap.py:compost"}),
        client.post(
            "/api/games", json={"game": "compost", "seats": SEATS, "options": by_path["options"]}
        ),
        client.post("/api/records", json=by_path),
        client.post("/api/records", json="game.json"),
        client.post("/api/records", json=compost_env.Game(0).record() | {"position": "game.json"}),
    ]
    assert [answer.status_code for answer in answers] == [400] * 11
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
        ["population_v2:test", "mcts:simulations=8"],
    ]
    assert "Leaving out runs/bad" in capsys.readouterr().err


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(lobby, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")  # as some Windows registries do
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    client = TestClient(make_app(lobby, ["localhost"]), "http://localhost")
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")


@every_table
def test_steps_reach_every_event_once_and_each_forced_one_has_its_reason(name, options):
    game = played(GAMES[name].Game(1, **options), moves=40)
    match = Match(game)
    assert [line.text for line in match.lines] == [event["text"] for event in game.events()]
    assert any(step.reason for step in match.steps)
    for number, step in enumerate(match.steps):
        shown = match.at(number)
        assert shown.num_events == step.lines
        assert bool(step.reason) == (number > 0 and len(shown.legal_actions()) == 1)


def serve(folder, *bots):
    lobby = lobbies.Lobby(ruleset_for("compost", {}), bots, 0, folder)
    return lobby, TestClient(make_app(lobby, ["localhost"]), "http://localhost")


def test_kept_games_come_back_whole_beside_damaged_files_and_missing_bots(tmp_path, capsys):
    own = "mcts:simulations=8"
    first, client = serve(tmp_path / "table", own)
    path, closed = deal(client, [None, own, "greedy"], secret_menu=True), deal(client)
    for _ in range(50):
        if (before := client.get(path).json())["waits_for"] == "bot":
            break
        action = before["decision"]["actions"][0]["action"]
        client.post(f"{path}/moves", json={"at": before["at"], "action": action})
    client.delete(closed)
    [record] = (tmp_path / "table/closed").iterdir()
    assert compost_env.Game.from_record(record).names == ["you", "heuristic_v0", "greedy_v0"]
    assert serve(tmp_path / "table")[0].store.folder == tmp_path / "table-2"

    first.store._lock.release()
    (tmp_path / "table" / f"{'0' * 16}.json").write_text('{"bots": [')
    lobby, client = serve(tmp_path / "table")
    assert len(lobby.matches) == 1 and "Leaving out" in capsys.readouterr().err
    assert client.get(path).json()["words"] == before["words"]
    at = {"at": before["at"]}
    assert "name it when you start" in client.post(f"{path}/moves", json=at).json()["detail"]
    assert client.post(f"{path}/seats", json=at | {"bot": "greedy"}).json() == {"seated": True}
    assert client.post(f"{path}/moves", json=at).json() == {"played": True}


def test_play_goes_on_and_says_so_where_games_cannot_be_kept(tmp_path, capsys):
    (tmp_path / "file").touch()
    _, client = serve(tmp_path / "file/table")
    assert "not being kept" in client.get(deal(client)).json()["unsaved"]
    assert capsys.readouterr().err.count("warning") == 1


def test_a_bot_that_is_thinking_holds_up_no_other_game_and_then_plays_once(client, lobby):
    go_on = threading.Event()

    class Slow(agents.Bot):
        def act(self, view):
            go_on.wait()
            return view.legal_actions[0]

    match = Match(compost_env.Game(0), [Slow(), None, Slow()])
    path, other = f"/api/games/{lobby.open(match)}", deal(client, ["greedy"] * 3)
    for _ in range(2):
        assert client.post(f"{path}/moves", json={"at": 0, "patience": 0}).json() == {
            "played": False
        }
    assert client.get(path).json()["trouble"] == {"seat": 0, "bot": "Slow", "problem": None}
    assert client.post(f"{other}/moves", json={"at": 0}).json() == {"played": True}
    go_on.set()
    played = [client.post(f"{path}/moves", json={"at": 0}).json()["played"] for _ in range(2)]
    assert (played, match.actions) == ([True, False], [12])


def test_td_plays_advises_and_reviews_a_whole_game(client):
    path = deal(client, [None, "td", "td"], secret_menu=True)
    while (frame := client.get(f"{path}?adviser=td").json())["waits_for"]:
        move = {"action": frame["advice"]["actions"][0]["action"]} if frame["decision"] else {}
        assert client.post(f"{path}/moves", json={"at": frame["at"], **move}).json()["played"]
    review = client.get(f"{path}/review").json()
    assert review["judge"] == "td_v1" and sum(review["chances"][-1]) == pytest.approx(1)
