"""Any algorithm on the harness. The example, PQN, stands for all."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import agents
import train
from agents.bench import held_out
from tests.helpers import ROOT, TINY, metrics, read, training, weights
from train.algorithms import settings_type
from train.runs import state
from train.runs.settings import algorithm_named

CODE = (ROOT / "examples/pqn.py").read_text()
PQN = "train", "--algorithm", "pqn.py:PQN", *TINY, "--minibatches", 2
DIES = "        # 3. Regress"


def write(old="", new=""):
    assert old in CODE
    Path("pqn.py").write_text(CODE.replace(old, new) if old else CODE)


@pytest.fixture(autouse=True)
def example(huerta):
    write()


@pytest.mark.parametrize(
    ("flags", "least"),
    [
        ("--env farming --players 2 --total-timesteps 60000", 0.58),
        ("--env compost --total-timesteps 130000 --option max_offers_per_turn=0", 0.7),
    ],
)
def test_it_learns_both_games(huerta, flags, least):
    sizes = "--width", 32, "--num-envs", 128, "--learning-rate", 0.005, "--minibatches", 8
    huerta.prints(*PQN[:3], *flags.split(), *sizes, "--eval-games", 600, "--out", "run")
    assert read("run")["evaluations"][0]["win_rate_ci"][0] > least


@pytest.mark.parametrize(
    "flags",
    [
        "--env compost --whole-offers true --card-sets 5 --opponents population:train",
        "--env farming --opponents league --mix [{players:\t2},{players:\t5}]",
        "--env compost --option mode=coop",
    ],
)
def test_one_that_raises_later_keeps_its_checkpoint_and_resumes_exactly(huerta, monkeypatch, flags):
    write(DIES, f"        1 / int(self.steps != int(__import__('os').environ['AT']))\n{DIES}")
    arguments = *PQN, *flags.split(" "), "--total-timesteps", 1024
    monkeypatch.setenv("AT", "0")
    huerta.prints(*arguments, "--out", "whole")
    monkeypatch.setenv("AT", "768")
    status, _, err = huerta.run(*arguments, "--out", "cut")
    assert status == 2 and "PQN.learn_round raised ZeroDivisionError" in err
    assert "pqn.py, line 9" in err and "cut keeps step 512, for --resume" in err
    monkeypatch.setenv("AT", "0")
    assert "Resuming from step 512" in huerta.prints("train", "--out", "cut", "--resume")
    assert weights("cut", "checkpoint") == weights("whole", "checkpoint")
    assert weights("cut") == weights("whole")
    assert read("cut")["validations"] == read("whole")["validations"]
    assert {"train/td_loss", "time/steps_per_second"} < metrics("cut")[-1].keys()


def test_its_settings_are_flags_and_keys_and_its_seeds_enter_the_benchmark(huerta, capsys):
    with pytest.raises(SystemExit):
        huerta.run(*PQN, "--help")
    shown = " ".join(capsys.readouterr().out.split())
    assert (
        "Q(lambda) targets [0.8]" in shown and "at once [256]" in shown and "--gamma" not in shown
    )
    assert "--q-lambda: must be a number" in huerta.refuses(
        *PQN, "--env", "farming", "--q-lambda", "x"
    )
    Path("my.yaml").write_text("algorithm: pqn.py:PQN\nenv: farming\nQ-Lambda: 0.5\nseeds: 2")
    held_out = "--opponents", "population:test:roaming"
    huerta.prints("train", "--config", "my.yaml", *TINY, *held_out, "--out", "runs")
    assert "q_lambda: 0.5" in Path("runs/seed-1/config.yaml").read_text()
    bench = "--env", "farming", "--tracks", "new-opponents", "--games", 8, "--workers", 1
    assert "RUN:algorithm=FILE.py:PQN" in huerta.refuses("bench", "runs", *bench)
    [method] = huerta.json("bench", "runs:algorithm=pqn.py:PQN", *bench)["methods"]
    assert (len(method["runs"]), method["test_material"]) == (2, ["population_v1:test"])
    assert "user's network" in huerta.refuses("export", "runs/seed-0")


def test_edited_algorithm_resumes_only_if_told_to_and_the_run_records_both(huerta):
    results = train.learn(
        "farming", algorithm="pqn.py:PQN", num_envs=4, total_timesteps=1, eval_games=1, out="run"
    )
    write("RAdam(network.parameters())", "RAdam(network.parameters(), eps=1e-5)")
    resume = "train", "--out", "run", "--resume", "--total-timesteps", 256
    assert "pqn.py:PQN has changed since" in huerta.refuses(*resume)
    assert "trained by" in huerta.refuses(*resume, "--algorithm", "ppo")
    assert read("run")["steps"] == 128
    huerta.prints(*resume, "--reuse-anyway")
    first, second = read("run")["inputs"]["algorithm"]
    assert first == results["algorithm"]["sha256"] != second


def test_algorithm_inside_a_run_folder_is_not_run(huerta):
    Path("run").mkdir()
    Path("run/theirs.py").write_text("open('sprung', 'w')")
    Path("run/config.yaml").write_text("env: farming\nalgorithm: theirs.py:A")
    assert "runs no code by itself" in huerta.refuses("train", "--out", "run", "--resume")
    assert not Path("sprung").exists()


STATE = '{"optimizer": self.optimizer.state_dict()}'


@pytest.mark.filterwarnings("ignore:Field name")
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def load_state_dict", "def load", "pqn.py:PQN lacks the method load_state_dict"),
        ("PQN(train.Learner)", "PQN", "must be a subclass of train.Learner"),
        ("Settings(train.Settings)", "Settings", "Settings must be a subclass of train.Settings"),
        ("@classmethod\n    def make_bot", "def make_bot", "make_bot must be a classmethod"),
        (
            "exploration: float",
            "seed: float",
            "setting seed clashes with one of the harness's; set",
        ),
        ("exploration: float", "resume: float", "its setting resume clashes"),
        ("exploration: float", "max_turns: float", "its setting max_turns clashes"),
        ("exploration: float", "spec: float", "its setting spec clashes"),
        ('"num_envs": 256', '"envs": 256', "its defaults name 'envs'"),
        ('"num_envs": 256', '"eval_games": 0', "--eval-games: must be a whole number"),
        ("exploration: float = 0.2", "exploration: complex = 1j", "exploration must be plain data"),
        (STATE, '{"a": [1, self.rng]}', "tensors and JSON, but learner/a/1 is a Generator"),
        (STATE, '{"late": self.steps and {1}}', "but learner/late is a set"),
        ('state["optimizer"]', 'state["adam"]', "PQN.load_state_dict raised KeyError"),
        ("self.steps += games.size", "pass", "must add the decisions that it played"),
        ("loss.item()", "'low'", "must return a dict of numbers"),
        ("return Greedy(config.spec(), network)", "return network", "must return an agents.Bot"),
        ("loss.backward()", "(loss * np.nan).backward()", "weights are NaN or infinite"),
    ],
)
def test_faulty_learner_is_refused_by_name_before_any_folder(huerta, old, new, message):
    write(old, new)
    assert message in huerta.refuses(*PQN[:3], "--env", "farming", "--num-envs", 4)
    assert not Path("runs").exists()


def test_mistake_shows_in_a_round_of_few_games(huerta):
    write(DIES, f"        raise ValueError(f'among {{games.size}}')\n{DIES}")
    status, _, err = huerta.run(*PQN[:3], "--env", "farming", "--num-envs", 64)
    assert status == 2 and "among 16" in err.splitlines()[0]
    assert not Path("runs").exists()


def test_learner_that_needs_its_own_number_of_games_still_trains(huerta):
    write(DIES, f"        assert games.size == 32\n{DIES}")
    huerta.prints(*PQN, "--env", "farming", "--out", "run")
    assert read("run")["steps"] == 512


def test_state_comes_back_as_it_was_given():
    given = {0: (1.5, None), "0": [torch.ones(2), np.arange(3)], "a/b": torch.zeros(1), "n": 2**100}
    given["a"] = {"b": torch.ones(1), "tensor": "text"}
    layout = state.split(given, tensors := {})
    assert repr(state.joined(json.loads(json.dumps(layout)), tensors)) == repr(given)


def test_games_say_who_sits_in_each_seat():
    settings = {"env": "farming", "algorithm": "pqn.py:PQN", "num_envs": 2}
    settings["mix"] = [{"players": 2, "opponents": "greedy"}, {"players": 3}]
    games = training(settings_type(algorithm_named("pqn.py:PQN")).parse(settings)).games
    now = games.look()
    assert sorted(now.opponents[0]) == ["", "greedy_v0", "self"]
    assert (games.opponents() == now.opponents).all() and set(now.opponents[1]) == {"self"}


def test_scoring_bot_sends_the_whole_offer_that_it_scores_best():
    class Eager(agents.ScoringBot):
        def scores(self, observations):
            return np.tile(np.arange(145.0), (len(observations), 1))

    spec = agents.registry.entry_for("compost").spec.with_whole_offers()
    games = agents.batch("compost", 1, "self", 0, whole_offers=True)
    now = games.reset()
    while not now.action_mask[0, 49:].any():
        now = games.step(now.action_mask.argmax(1))
    game, played = games.views()[0].imagine(0), []
    while game.seat == now.seat[0]:
        played.append(Eager(spec).act(game.view()))
        game.step(played[-1])
    steps = spec.macros.sequences[now.action_mask[0].nonzero()[0][-1] - 49]
    assert played == steps[steps >= 0].tolist()


def test_learner_reads_events_its_bot_takes_parameters_and_its_mark_is_unknown(huerta, tmp_path):
    code = (ROOT / "examples/pqn.py").read_text()
    code += """

class Mine(PQN):
    def learn_round(self):
        assert isinstance(self.games.views()[0].events, list)
        return super().learn_round()

    @classmethod
    def make_bot(cls, config, network, mode="seeing"):
        bot = super().make_bot(config, network)
        bot.mode = mode
        return bot
"""
    (tmp_path / "mine.py").write_text(code)
    flags = "--env", "farming", *TINY, "--events", "true", "--out", "run"
    huerta.prints("train", "--algorithm", "mine.py:Mine", *flags)
    assert agents.load("run:algorithm=mine.py:Mine,mode=blind", "farming").mode == "blind"
    with pytest.raises(ValueError, match="mood"):
        agents.load("run:algorithm=mine.py:Mine,mood=blind", "farming")
    assert held_out.met_by("run:algorithm=mine.py:Mine", "farming") is None
