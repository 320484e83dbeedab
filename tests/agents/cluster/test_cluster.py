"""Arenas and sweeps on a real Ray with two nodes, on loopback."""

import json
import os
import pickle
import shutil
import socket
from unittest import mock

import pytest

import agents
from agents import cluster
from agents.bots.shipped import weights_file
from agents.cluster.bundle import Bundle
from agents.registry import ruleset_for
from agents.user_code.importing import DELIVERED
from tests.helpers import BRIEF, ROOT, TINY, weights

BOT = """
import os, pathlib, signal
import agents
import picking_of_{name}

class Mine(agents.Bot):
    def __init__(self, table, log):
        self.step, self.log = int(pathlib.Path(table).read_text()), pathlib.Path(log)

    def act(self, view):
        if os.getpid() != {test}:
            (self.log / f"node-{{os.getppid()}}").touch()
            if {kills} and not (self.log / "killed").exists():
                (self.log / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
        return picking_of_{name}.pick(view.legal_actions, self.step)
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The nodes start in an empty folder, so they find none of a test's files by themselves."""
    with cluster.quiet_ray(loopback=True), pytest.MonkeyPatch.context() as patch:
        from ray.cluster_utils import Cluster

        patch.setenv("RAY_worker_niceness", "0")  # or the tests beside this one starve them
        patch.chdir(tmp_path_factory.mktemp("nodes"))
        node = {"num_cpus": 1, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
        nodes = Cluster(True, head_node_args=node | {"include_dashboard": False})
        nodes.add_node(**node)
    assert nodes.address.startswith("127.0.0.1:")
    assert "dashboard" not in nodes.head_node.all_processes
    yield nodes.address
    nodes.shutdown()


def write_bot(folder, name, kills=False):
    (folder / "bots").mkdir()
    (folder / "log").mkdir()
    (folder / "bots/mine.py").write_text(BOT.format(name=name, kills=kills, test=os.getpid()))
    picking = "def pick(legal, step):\n    return legal[step % len(legal)]"
    (folder / f"bots/picking_of_{name}.py").write_text(picking)
    (folder / "step.txt").write_text("3")
    return f"bots/mine.py:Mine:table=step.txt,log={folder / 'log'}"


def test_arena_is_the_same_as_in_one_process_though_a_worker_is_killed(
    huerta, tmp_path, address, monkeypatch
):
    bot = write_bot(tmp_path, "arena", kills=True)
    (tmp_path / "box.yaml").write_text("cap: 7")
    arguments = "arena", bot, "greedy", "random", "--env", "compost", "--games", 3000
    arguments += "--option", "components=box.yaml", "--option", "max_turns=9"
    here = huerta.json(*arguments, "--workers", 1, "--out", "here")
    pack = Bundle.of

    def pack_and_remove(*given):
        bundle = pack(*given)
        shutil.rmtree("bots")
        for file in ("box.yaml", "step.txt"):
            (tmp_path / file).unlink()
        return bundle

    monkeypatch.setattr(Bundle, "of", pack_and_remove)
    there = huerta.json(*arguments, "--out", "there", "--ray", address)
    assert here | {"timing": None} == there | {"timing": None}
    assert (tmp_path / "here/games.csv").read_text() == (tmp_path / "there/games.csv").read_text()
    assert not any(each["games"] for each in there["forfeits"].values())
    assert len(list((tmp_path / "log").iterdir())) == 3  # both nodes played, and one worker died


def test_benchmark_and_its_luck_are_the_same_as_in_one_process(huerta, address):
    arguments = "bench", "greedy", "--env", "farming", "--tracks", "seen", "--games", 8
    here = huerta.json(*arguments, "--luck-adjusted", "--workers", 1)
    there = huerta.json(*arguments, "--luck-adjusted", "--ray", address)
    for each in (here, there, here["luck_adjusted"], there["luck_adjusted"]):
        each["timing"] = each["methods"][0]["runs"][0]["seconds_per_move"] = None
    assert here == there


def test_sweep_gives_the_weights_that_it_would_here(huerta, tmp_path, address):
    bot = write_bot(tmp_path, "sweep")
    arguments = (
        "train",
        "--env",
        "farming",
        *TINY,
        "--critic=gae",
        "--opponents",
        bot,
        "--sweep",
        "{gamma: [1, 0.5]}",
    )
    huerta.prints(*arguments, "--out", "here")
    assert "gamma=0.5" in huerta.prints(*arguments, "--out", "there", "--ray", address)
    there = [weights(f"there/setting-{number}-seed-0") for number in range(2)]
    assert [weights(f"here/setting-{number}-seed-0") for number in range(2)] == there
    assert there[0] != there[1]
    summaries = [json.loads((tmp_path / f / "results.json").read_text()) for f in ("here", "there")]
    assert summaries[0] == summaries[1]
    assert "no node of the cluster has a GPU" in huerta.refuses(
        *arguments, "--device", "cuda", "--ray", address
    )
    assert "largest node has 1" in huerta.refuses(*arguments, "--threads", 2, "--ray", address)


@pytest.mark.usefixtures("recall")
def test_plugins_initial_weights_and_an_outside_game_travel_with_a_sweep(huerta, tmp_path, address):
    (tmp_path / "sizes_of_mine.py").write_text("MEMORY = 8")
    code = (ROOT / "examples/gru.py").read_text().replace('"lead"', '"naming"')
    code = code.replace("memory_size = 64", "from sizes_of_mine import MEMORY as memory_size")
    (tmp_path / "gru.py").write_text(code)
    arguments = "train", "--env", "tests.toy_game:recall", *BRIEF, "--network", "gru.py:Net"
    arguments += "--reward", "gru.py:reward", "--loss", "gru.py:loss"
    huerta.prints(*arguments, "--out", "first")
    arguments += "--init", "first", "--sweep", "{opponents: [league, 'first:network=gru.py:Net']}"
    huerta.prints(*arguments, "--out", "here")
    huerta.prints(*arguments, "--out", "there", "--ray", address)
    for run in ("setting-0-seed-0", "setting-1-seed-0"):
        assert weights(f"there/{run}") == weights(f"here/{run}") != weights("first")
        assert (tmp_path / "there" / run / "config.yaml").read_text() == (
            tmp_path / "here" / run / "config.yaml"
        ).read_text()
    bots = "there/setting-0-seed-0:network=gru.py:Net", "attentive"
    arena = "arena", *bots, "--env", "recall", "--games", 4
    assert (
        huerta.json(*arena, "--ray", address)["leaderboard"] == huerta.json(*arena)["leaderboard"]
    )


def test_users_algorithm_travels_with_its_seeds(huerta, tmp_path, address):
    (tmp_path / "pqn.py").write_text((ROOT / "examples/pqn.py").read_text())
    arguments = "train", "--algorithm", "pqn.py:PQN", "--env", "farming", *TINY
    huerta.prints(*arguments, "--seeds", 2, "--ray", address, "--out", "there")
    huerta.prints(*arguments, "--seed", 1, "--out", "here")
    assert weights("there/seed-1") == weights("here")
    resume = "train", "--out", "there/seed-1", "--resume", "--total-timesteps", 768
    assert "Resuming from step 512" in huerta.prints(*resume, "--algorithm", "pqn.py:PQN")


DYING = """
        in_worker = __import__("os").getpid() != {pid}
        if self.steps == 768 and in_worker:
            log = __import__("pathlib").Path({log!r})
            log.write_text(log.read_text() + "!")
            if log.read_text().count("!") == 1:
                __import__("os")._exit(1)
            raise ValueError("the second worker fails too")
        with open({log!r}, "a") as log:
            log.write(f"{{self.steps}} " * (in_worker and self.config.num_envs > 9))
"""


def test_checkpoints_come_back_as_a_run_goes_and_the_next_worker_starts_from_them(
    huerta, tmp_path, address
):
    (log := tmp_path / "log").touch()
    marker, code = "        # 3. Regress", (ROOT / "examples/pqn.py").read_text()
    (tmp_path / "pqn.py").write_text(
        code.replace(marker, DYING.format(log=str(log), pid=os.getpid()) + marker)
    )
    arguments = "train", "--algorithm", "pqn.py:PQN", "--env", "farming", *TINY, "--out", "there"
    arguments += "--total-timesteps", 1024, "--checkpoint-seconds", 0, "--sweep", "[{}]"
    status, _, err = huerta.run(*arguments, "--ray", address)
    assert status == 2 and "the second worker fails too" in err
    assert log.read_text().split().count("512") == 1
    assert "Resuming from step 512" in huerta.prints("train", "--out", "there", "--resume")


def test_run_asks_ray_for_a_gpu_only_if_it_would_use_one():
    def asked(device, **resources):
        return cluster.gpus_for(mock.Mock(cluster_resources=lambda: resources), {device})

    assert [asked("cpu", GPU=1), asked("auto"), asked("auto", GPU=1), asked("cuda")] == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="give cuda, not cuda:1"):
        asked("cuda:1")


def test_bundle_holds_weights_and_a_bots_own_files_and_nothing_else(tmp_path, monkeypatch, request):
    request.addfinalizer(DELIVERED.clear)
    monkeypatch.chdir(tmp_path)
    bot = write_bot(tmp_path, "bundle")
    (tmp_path / "run").mkdir()
    shutil.copy(weights_file(ruleset_for("farming", {})), "run/agent.safetensors")
    for private in ("bots/diary.txt", "bots/unused.py", "run/checkpoint.safetensors"):
        (tmp_path / private).write_text("")
    bundle = pickle.loads(pickle.dumps(Bundle.of([bot, "run:sample=true", "ppo"], "farming")))
    sent = sorted(path.partition("/")[2] for path in bundle.files)
    assert sent == ["agent.safetensors", "mine.py", "picking_of_bundle.py", "step.txt"]
    shutil.rmtree("run")
    bundle.deliver()
    assert agents.load("run:sample=true", "farming").label == "run:sample=true"


def test_cluster_that_is_not_there_gets_one_line(huerta):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        arena = "arena", "random", "greedy", "--env", "farming", "--ray"
        assert "cannot reach Ray" in huerta.refuses(*arena, f"127.0.0.1:{unused.getsockname()[1]}")
    assert "HOST:PORT" in huerta.refuses(*arena, "nowhere")
    assert "--seeds or --sweep" in huerta.refuses("train", "--env", "farming", "--ray")
