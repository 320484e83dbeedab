"""`huerta collect`, against the real Minari."""

import runpy
import sys

import minari
import numpy as np
import pytest

from agents import datasets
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
    sizes, append = [], datasets._append
    monkeypatch.setattr(datasets, "HELD", 4)
    monkeypatch.setattr(datasets, "_append", lambda s, b: (sizes.append(len(b)), append(s, b)))
    dataset = collect("greedy", "--env", "farming", "--games", 10)
    assert (sizes, dataset.total_episodes, dataset.id) == ([4, 4, 2], 10, "farming-greedy-v0")
    assert dataset.env_spec.kwargs["opponents"] == ["heuristic_v0"]
    assert list(minari.list_local_datasets()) == ["farming-greedy-v0"]


def test_a_failing_bot_is_named_its_finished_games_stay_and_nothing_is_replaced(collect, huerta):
    flags = "collect", "bots.py:Tires", "--env", "farming", "--out", "data", "--name", "a-v0"
    assert "bot bots.py:Tires: illegal action 99" in huerta.refuses(*flags)
    assert "exists already" in huerta.refuses(*flags)
    assert minari.load_dataset("a-v0").total_episodes == 3
    assert "--name: Minari needs a name" in huerta.refuses(*flags[:-1], "../a-v0")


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
