"""Results depend on no chunk, thread or pool, and a stop from outside is nobody's fault."""

import csv
import json
import multiprocessing
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

import agents
from agents.bench.baselines import shipped
from agents.bench.plan import tables_of
from agents.bench.suite import suite_for
from agents.user_code.running import blaming
from tabletop.errors import for_shell
from tabletop.system.signals import stopping_gently

TWO = {"num_players": 2}


def members_in(file):
    with Path(file).open() as rows:
        return [[v for k, v in row.items() if "member" in k] for row in csv.DictReader(rows)]


def test_arena_seats_the_same_members_at_any_length(tmp_path):
    bots = ["population_v0:train", "greedy"]
    for games in (80, 300):
        agents.arena.run(bots, "farming", games, workers=1, out=tmp_path / str(games), **TWO)
    short, long = (members_in(tmp_path / name / "games.csv") for name in ("80", "300"))
    assert short == long[:80] and len({name for row in short for name in row}) > 3


def test_benchmark_seats_the_members_that_the_baselines_met_at_any_length(tmp_path, monkeypatch):
    suite = suite_for("compost")
    [table] = [each for each in tables_of(suite) if each.track == "new opponents"]
    theirs = shipped(suite, [table], 0).results["heuristic_v0"].played[0].members
    in_chunks = agents.bench.running.Job

    def small_chunks(entry, ruleset, sources, schedule, *rest):
        return in_chunks(entry, ruleset, sources, type(schedule)(**vars(schedule) | own), *rest)

    own = {"chunk_seeds": 3}
    monkeypatch.setattr(agents.bench.running, "Job", small_chunks)
    settings = {"tracks": ["new opponents"], "games": 24, "workers": 1, "out": tmp_path}
    assert agents.bench.run(["greedy"], "compost", **settings)["baselines"]
    assert (
        members_in(tmp_path / "tracks/new-opponents/games.csv")
        == theirs[:8].reshape(-1, 3).tolist()
    )


def test_stored_benchmark_that_met_other_members_is_kept_and_shown_without_baselines(tmp_path):
    settings = {"tracks": ["new opponents"], "games": 12, "workers": 1, "out": tmp_path}
    table = tables_of(suite_for("compost").with_tracks(["new opponents"])._replace(games=12))
    agents.bench.run(["greedy"], "compost", **settings)
    [file] = tmp_path.glob("games/*/*/arena.json")
    folder, manifest = agents.bench.storage.BenchFolder(tmp_path), json.loads(file.read_text())
    del manifest["draw_seeds"]
    file.write_text(json.dumps(manifest))
    again = agents.bench.run(["greedy"], "compost", **settings)
    assert again["baselines"] and again["timing"]["games_reused"] == 12
    file.write_text(json.dumps(manifest | {"chunk_seeds": 2}))
    assert not folder.drew_as_planned(table)


class Gambler(agents.Bot):
    def act(self, view):
        time.sleep(0)  # the other thread gets a turn
        return random.choice(view.legal_actions)


def test_evaluations_in_two_threads_give_what_each_does_alone():
    def turns(seed):
        result = agents.arena.evaluate(Gambler(), "farming", "greedy", 60, seed, **TWO)
        return result["win_rate_by_seat"], result["mean_reward"]

    alone = [turns(0), turns(1)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(turns, (0, 1))) == alone


def test_arena_in_a_pools_worker_plays_in_that_process(monkeypatch):
    monkeypatch.setattr(multiprocessing, "current_process", lambda: SimpleNamespace(daemon=True))
    monkeypatch.setattr("loky.ProcessPoolExecutor", None)
    assert agents.arena.run(["random", "greedy"], "farming", 80, workers=2, **TWO)["games"] == 80


class Preempted(agents.Bot):
    signals = ()

    def act(self, view):
        for number in self.signals:
            signal.raise_signal(number)
        return view.legal_actions[0]


@pytest.fixture(params=[SystemExit, TimeoutError])
def stop(request):
    """A launcher's handler raises this."""

    def handler(*_):
        raise request.param("preempted")

    before = {n: signal.signal(n, handler) for n in (signal.SIGUSR2, signal.SIGALRM)}
    yield request.param
    for pair in before.items():
        signal.signal(*pair)


def test_launchers_stop_is_no_forfeit_and_the_folder_goes_on(stop, tmp_path, monkeypatch):
    def play():
        return agents.arena.run([Preempted(), "greedy"], "farming", 60, 0, 1, out=tmp_path, **TWO)

    monkeypatch.setattr(Preempted, "signals", [signal.SIGUSR2])
    with pytest.raises(stop, match="preempted"):
        play()
    monkeypatch.setattr(Preempted, "signals", [])
    assert play()["forfeited"] == 0


def test_bots_own_alarm_is_its_forfeit(stop, monkeypatch):
    monkeypatch.setattr(Preempted, "signals", [signal.SIGALRM])
    assert agents.arena.run([Preempted(), "greedy"], "farming", 60, 0, 1, **TWO)["forfeited"] > 50


def test_launchers_stop_is_no_fault_of_a_plug_in(stop):
    with pytest.raises(stop, match="preempted"), blaming(Preempted):
        signal.raise_signal(signal.SIGUSR2)
    with pytest.raises(ValueError, match="raised SystemExit"), blaming(Preempted):
        sys.exit(1)


def test_request_to_stop_is_acknowledged_at_once(capfd):
    with stopping_gently() as asked:
        signal.raise_signal(signal.SIGTERM)
        assert asked.is_set() and "Stopping" in capfd.readouterr().err


@pytest.mark.parametrize("name", ["my runs", "a;b $(c) `d` 'e\"", "-f", "~", "a\nb\x1b", "*é"])
def test_printed_path_means_itself_in_a_shell(name, tmp_path):
    (tmp_path / name).mkdir()
    word = for_shell(Path(name))
    subprocess.run(["bash", "-c", f"rmdir {word}"], cwd=tmp_path, check=True)
    assert word.isprintable() and not any(tmp_path.iterdir())
