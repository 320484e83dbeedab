"""`huerta collect`, against the real Minari."""

import errno
import itertools
import os
import runpy
import signal
import sys
from pathlib import Path

import minari
import minari.namespace
import numpy as np
import pytest

from agents import datasets
from agents.datasets import storage
from tests.helpers import ROOT

BOTS = """
import agents

class Trader(agents.Bot):
    def act(self, view):
        return view.offers()[0].actions if view.offers() else view.legal_actions[0]

class Tires(agents.Bot):
    games = 0

    def reset(self, slot):
        self.games += 1

    def act(self, view):
        return view.legal_actions[0] if self.games < 4 else 99
"""


@pytest.fixture
def collect(huerta, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    (tmp_path / "bots.py").write_text(BOTS)

    def run(*arguments):
        return minari.load_dataset(
            huerta.json("collect", *arguments, "--out", "data")["dataset_id"]
        )

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        "heuristic --env compost --against random population:train --option secret_menu=true",
        "bots.py:Trader --env compost --option components=generated:3 --option max_turns=9",
        "greedy --env compost --option mode=solo",
        "random --env farming --players 5 --against random",
    ],
)
def test_every_episode_replays_exactly_in_the_recovered_environment(collect, arguments):
    dataset = collect(*arguments.split(), "--games", 5)
    env, abouts = dataset.recover_environment(), dataset.storage.get_episode_metadata(range(5))
    assert dataset.spec.total_episodes == 5
    for episode, about in reversed(list(zip(dataset, abouts, strict=True))):
        observation, info = env.reset(seed=about["seed"])
        bot = dataset.storage.metadata["algorithm_name"]
        assert [*about["players"]] == [
            bot if each == "self" else each for each in info["opponents"]
        ]
        assert about["seat"] == info["seat"]
        for step, action in enumerate(episode.actions):
            assert np.array_equal(observation, episode.observations[step])
            assert np.array_equal(info["action_mask"], episode.infos["action_mask"][step])
            observation, *ending, info = env.step(action)
            stored = episode.rewards, episode.terminations, episode.truncations
            assert ending == [each[step] for each in stored]
        assert any(ending[1:]) and np.array_equal(observation, episode.observations[-1])


def test_memory_holds_only_a_few_episodes_and_opponents_keep_their_version(collect, monkeypatch):
    sizes, append = [], storage.DatasetFolder.append
    monkeypatch.setattr(datasets, "HELD", 4)
    monkeypatch.setattr(
        storage.DatasetFolder, "append", lambda s, b: (sizes.append(len(b)), append(s, b))
    )
    dataset = collect("greedy", "--env", "farming", "--games", 10)
    assert (sizes, dataset.total_episodes, dataset.id) == ([4, 4, 2], 10, "farming-greedy-v0")
    assert dataset.env_spec.kwargs["opponents"] == ["heuristic_v0"]
    assert list(minari.list_local_datasets()) == ["farming-greedy-v0"]


def test_a_failing_bot_is_named_its_finished_games_stay_and_nothing_is_replaced(collect, huerta):
    flags = "collect", "bots.py:Tires", "--env", "farming", "--out", "data", "--name", "a-v0"
    assert "bot bots.py:Tires: illegal action 99" in huerta.refuses(*flags)
    assert minari.load_dataset("a-v0").total_episodes == 3
    assert "exists already, with 3 episodes" in huerta.refuses(*flags, "--games", 3)
    assert "differs in its seed" in huerta.refuses(*flags, "--seed", 1)
    assert "differs in its options" in huerta.refuses(*flags, "--players", 3)
    Path("bots.py").write_text(f"{BOTS}# An edit.")
    assert "differs in its bot_hashes" in huerta.refuses(*flags)
    assert "--name: Minari needs a name" in huerta.refuses(*flags[:-1], "../a-v0")


def episodes_of(dataset):
    return [(each.id, each.actions.tolist(), each.observations.sum()) for each in dataset]


@pytest.mark.parametrize(
    "stop", [OSError(errno.ENOSPC, "No space left"), signal.SIGINT, signal.SIGTERM]
)
def test_stop_at_any_write_keeps_the_finished_games_and_resumes(collect, huerta, monkeypatch, stop):
    flags = "random", "--env", "farming", "--games", 5
    whole = episodes_of(collect(*flags))
    monkeypatch.setattr(datasets, "HELD", 2)
    for write in range(6):  # two batches each write their episodes, the links and the metadata
        calls, name = itertools.count(), f"cut-{write}-v0"

        def failing(_, calls=calls, write=write):
            if isinstance(stop, OSError) and next(calls) >= write:
                raise stop
            if not isinstance(stop, OSError) and next(calls) == write:
                signal.raise_signal(stop)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", failing)
            assert huerta.run("collect", *flags, "--out", "data", "--name", name)[0] in (2, 130)
        if kept := 2 * (write // 3 + (not isinstance(stop, OSError))):
            assert episodes_of(minari.load_dataset(name)) == whole[:kept]
        assert episodes_of(collect(*flags, "--name", name)) == whole


def test_dataset_has_a_namespace_and_a_time_limit_that_no_episode_reaches(collect):
    dataset = collect("greedy", "--env", "compost", "--games", 2, "--name", "lab/mine/first-v0")
    assert minari.namespace.list_local_namespaces() == ["lab", "lab/mine"]
    assert list(minari.list_local_datasets()) == ["lab/mine/first-v0"]
    assert dataset.recover_environment().spec.max_episode_steps > max(map(len, dataset))
    assert (
        minari.combine_datasets([dataset, dataset], "both-v0").total_steps
        == 2 * dataset.total_steps
    )


def test_cloning_example_learns_what_the_dataset_does(collect, monkeypatch, capsys):
    dataset = collect("heuristic", "--env", "farming", "--players", 2, "--games", 40)
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", ["clone.py", dataset.id, "--epochs", "40", "--games", "20"])
    clone = runpy.run_path(f"{ROOT}/examples/clone.py")
    chosen = clone["layers"]((clone["observations"] - clone["mean"]) / clone["deviation"])
    assert (
        chosen.masked_fill(~clone["masks"], -1e9).argmax(1) == clone["actions"]
    ).float().mean() > 0.8
    assert "Among heuristic it wins" in capsys.readouterr().out
