"""The user's network, reward function, auxiliary loss and initial weights."""

import functools
import importlib.util
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import agents
import train
from agents.nn.weights import read_tensors, write_tensors
from huerta.commands.train import main
from tests.helpers import (
    BRIEF,
    GAMES,
    ROOT,
    TINY,
    metrics,
    read,
    save_agent,
    small_network,
    weights,
)
from train.ppo import PPO
from train.ppo_setup.settings import PpoSettings

GRU = "--network", "gru.py:Net", "--reward", "gru.py:reward", "--loss", "gru.py:loss"
LONGER = [*BRIEF, "--total-timesteps", 1536, "--option", "max_turns=9"]
TINY_SETTINGS = {"total_timesteps": 512, "num_envs": 32, "n_steps": 8, "eval_games": 4}
TINY_SETTINGS |= {"threads": 1}


@pytest.fixture
def gru(tmp_path):
    return Path(shutil.copy(ROOT / "examples/gru.py", tmp_path))


@pytest.mark.parametrize(
    "flags",
    [
        "--opponents heuristic",
        "--opponents league --mix [{players:\t2},{players:\t4}]",
        "--opponents self --warm-start 0.5",
        "--option mode=coop",
    ],
)
def test_gru_with_its_reward_and_loss_resumes_exactly_and_plays_in_the_arena(
    huerta, gru, kill_at, flags
):
    assert len(gru.read_text().splitlines()) < 40
    arguments = "train", "--env", "compost", *GRU, *LONGER, *flags.split(" ")
    huerta.prints(*arguments, "--out", "whole")
    kill_at(1024)
    assert huerta.run(*arguments, "--out", "cut")[0] == 130
    assert "Resuming from step 768" in huerta.prints("train", "--out", "cut", "--resume")
    assert weights("cut") == weights("whole")
    assert weights("cut", "checkpoint") == weights("whole", "checkpoint")
    assert metrics("cut")[-1]["train/auxiliary_loss"] > 0
    only_the_loss_trains = "learner/adam.9/mean"
    assert any(weights("cut", "checkpoint")[only_the_loss_trains])
    bots = "cut:network=gru.py:Net", "whole:network=gru.py:Net,sample=true", "greedy"
    summary = huerta.json("arena", *bots, "--env", "compost", "--games", 12, "--workers", 1)
    assert (summary["bots"][0], summary["forfeited"]) == (bots[0], 0)


def test_run_folder_runs_no_code_by_itself(huerta, gru, tmp_path):
    huerta.prints("train", "--env", "compost", *GRU, *BRIEF, "--out", "run")
    evaluate = "--env", "compost", "--games", 3
    assert "RUN:network=FILE.py:Net" in huerta.refuses("eval", "run", *evaluate)
    assert "RUN:network=FILE.py:Net" in huerta.refuses("eval", "run:network=gru.py:loss", *evaluate)
    assert "user's network" in huerta.refuses("export", "run")
    before = agents.load("run:network=gru.py:Net", "compost").fingerprint()
    gru.write_text(gru.read_text() + "# An edit.\n")
    with pytest.warns(UserWarning, match="gru.py:Net has changed"):
        bot = agents.load("run:network=gru.py:Net", "compost", reuse_anyway=True)
    assert bot.fingerprint() != before
    assert "gru.py:Net has changed since" in huerta.refuses("train", "--out", "run", "--resume")

    (tmp_path / "run/theirs.py").write_text("open('sprung', 'w')")
    config = tmp_path / "run/config.yaml"
    config.write_text(config.read_text().replace(f"{gru}:loss", "theirs.py:loss"))
    resume = "train", "--out", "run", "--resume", "--reuse-anyway"
    assert "runs no code by itself" in huerta.refuses(*resume)
    assert not (tmp_path / "sprung").exists()


def test_plugins_are_found_beside_their_config_and_may_move(huerta, gru, tmp_path, kill_at):
    (mine := tmp_path / "mine").mkdir()
    gru.rename(mine / "gru.py")
    (mine / "my.yaml").write_text("env: compost\nsweep: {network: [mlp, gru.py:Net]}")
    kill_at(512)
    huerta.run("train", "--config", "mine/my.yaml", *TINY, "--out", "sweep")
    assert "gru.py:Net" in huerta.prints("train", "--out", "sweep", "--resume")
    assert "gru.weight_ih" in weights("sweep/setting-1-seed-0")
    mine.rename("moved")
    resume = "train", "--out", "sweep/setting-1-seed-0", "--resume"
    assert "there is no network file" in huerta.refuses(*resume)
    assert "Resuming" in huerta.prints(*resume, "--network", "moved/gru.py:Net")


class Noisy(nn.Module):
    """It has dropout, running statistics, a lazy layer and tied weights, and edits its input."""

    def __init__(self, spec, width=8):
        super().__init__()
        first, second = nn.Linear(width, width), nn.Linear(width, width)
        second.weight = first.weight
        hidden = nn.LazyLinear(width), nn.BatchNorm1d(width), nn.Dropout(), first, second
        self.layers = nn.Sequential(*hidden, nn.Linear(width, spec.num_actions + 1))

    def forward(self, observations):
        out = self.layers(observations.mul_(2))
        return out[:, 1:], out[:, 0]


class PredictTheTable(train.AuxiliaryLoss):
    def __init__(self, spec):
        super().__init__()
        self.guess = nn.Parameter(torch.zeros(spec.state_size))

    def collect(self, games, actions):
        return {"table": games.state(), "played": actions}

    def forward(self, batch):
        assert torch.equal(batch.extras["played"], batch.actions)
        batch.metrics["guessed"] = self.guess.sum()
        return (self.guess - batch.extras["table"]).square().mean()


def noisy_reward(step):
    return step.rewards.numpy() + np.random.normal(size=len(step.rewards))  # noqa: NPY002


def test_learn_takes_classes_and_functions_and_resumes_their_state_exactly(tmp_path, kill_at):
    network = functools.partial(Noisy, width=12)
    settings = TINY_SETTINGS | {"network": network, "reward": noisy_reward, "loss": PredictTheTable}
    settings |= {"total_timesteps": 1024, "ending": "last_standing", "opponents": "league"}
    before = torch.get_rng_state(), torch.get_num_threads()
    results = train.learn("farming", out=tmp_path / "whole", **settings)
    assert torch.equal(torch.get_rng_state(), before[0]) and torch.get_num_threads() == before[1]
    assert results["evaluations"] == read(results["out"])["evaluations"]
    assert results["evaluations"][0]["options"]["ending"] == "last_standing"
    kill_at(768)
    with pytest.raises(KeyboardInterrupt):
        train.learn("farming", out=tmp_path / "cut", **settings)
    train.learn("farming", out=tmp_path / "cut", resume=True, **settings)
    assert weights(tmp_path / "cut", "checkpoint") == weights(tmp_path / "whole", "checkpoint")
    assert metrics(tmp_path / "cut")[-1]["train/guessed"] > 0.1
    bot, game = agents.load(results["out"], "farming", network=network), GAMES["farming"].Game(0)
    assert bot.act(game.view()) in game.legal_actions()
    with pytest.raises(ValueError, match="as its class, not as an instance"):
        train.learn("farming", network=bot.network)


def test_reward_function_decides_what_is_learned_but_not_what_is_reported(tmp_path):
    def losing(step):
        return -step.rewards

    settings = {"total_timesteps": 40_000, "num_envs": 256, "batch_size": 256, "eval_games": 1000}
    settings |= {"players": 2, "opponents": "random", "reward": losing, "width": 32}
    results = train.learn("farming", out=tmp_path, **TINY_SETTINGS | settings)
    assert results["evaluations"][0]["win_rate_ci"][1] < 0.4
    assert metrics(tmp_path)[-1]["rollout/mean_reward"] < -0.2


class First(agents.Bot):
    def act(self, view):
        return view.legal_actions[0]


def test_run_is_also_measured_against_the_opponents_that_it_trained_with(tmp_path, capsys):
    mix = [{}, {"opponents": "greedy_v0"}, {"opponents": "optimal", "players": 2}]
    results = train.learn(
        "farming", out=tmp_path, opponents=First, mix=mix, seeds=2, **TINY_SETTINGS
    )
    first = "tests.train.plugins.test_plugins:First"
    names = ["random", "greedy", "heuristic", first, "optimal"]
    run = read(tmp_path / "seed-0")
    assert (
        list(results["sweep"][0]["across_runs"]) == list(run["validations"][0]["against"]) == names
    )
    met = [(each["against"], each["options"]["num_players"]) for each in run["evaluations"][3:]]
    assert met == [(first, 4), ("optimal_v0", 2)]
    assert "optimal_v0 (num_players=2)" in capsys.readouterr().out


def test_sweep_gives_each_entry_the_defaults_that_follow_from_it():
    settings = {"env": "compost", "sweep": {"critic": ["afterstates", "gae"]}}
    config = PpoSettings.parse(settings)
    for each in (config, PpoSettings.parse(config.written())):
        runs = [(run.critic, run.n_epochs) for run in each.swept()]
        assert runs == [("afterstates", 2), ("gae", 1)]


def test_trainers_own_modules_do_not_hide_the_users(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "train"), *sys.path])
    monkeypatch.setattr(sys, "argv", ["train/ppo.py"])
    assert importlib.util.find_spec("launch")
    assert main(PPO) == 2
    assert not importlib.util.find_spec("launch")


def test_init_starts_from_the_weights_and_is_not_needed_to_resume(huerta):
    arguments = "train", "--env", "farming", *TINY
    huerta.prints(*arguments, "--out", "first")
    still = "--learning-rate", 1e-9, "--seed", 1
    huerta.prints(*arguments, *still, "--init", "first", "--out", "second")
    for name, values in weights("first").items():
        np.testing.assert_allclose(weights("second")[name], values, atol=1e-6)
    assert "train/imitation_loss" not in metrics("second")[0]
    shutil.rmtree("first")
    huerta.prints("train", "--out", "second", "--resume", "--total-timesteps", 768)
    huerta.prints(*arguments, *still, "--init", "ppo_v1", "--width", 96, "--out", "third")
    view = GAMES["farming"].Game(0).view().stacked()
    opinions = [agents.load(bot, "farming").opinion(view)[0] for bot in ("third", "ppo_v1")]
    np.testing.assert_allclose(*opinions, atol=1e-4)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--init nowhere", "--init: there are no weights at"),
        ("--init run --env compost", "this is 'farming', not 'compost'"),
        ("--init run --width 24", "pair.weights.0 is (16, 5) there and (16, 8) in the network"),
        ("--init run --width 24", "their network is shared, width 16"),
        ("--init run --network mlp", "features_extractor.layers.0.weight is missing"),
    ],
)
def test_weights_that_do_not_fit_init_are_refused_by_name(huerta, tmp_path, flags, message):
    (tmp_path / "run").mkdir()
    save_agent(small_network("farming", "shared", 16), "farming", tmp_path / "run")
    assert message in huerta.refuses("train", "--env", "farming", *TINY, *flags.split())
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("flags", [("--algorithm", "td"), ("--network", "shared")])
def test_weights_for_other_features_are_refused(huerta, flags):
    huerta.prints("train", "--env", "farming", *TINY, *flags, "--out", "run")
    tensors, about = read_tensors(file := Path("run/agent.safetensors"))
    assert about["features_version"] == 1
    write_tensors(file, tensors, about | {"features_version": 2})
    assert "version 2 of the features" in huerta.refuses("eval", "run", "--env", "farming")


FAULTY = """import sys, torch, train
class Net(torch.nn.Module):
    memory_size = {memory}
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear({inputs}, spec.num_actions + 1)
    def forward(self, observations, *memory):
        out = self.layer(observations)
        logits, values = out[:, 1:], out[:, 0]
        return {output}
def reward(step):
    return {reward}
class Loss(train.AuxiliaryLoss):
    def collect(self, games, actions):
        return {collected}
    def forward(self, batch):
        return {loss}
"""
SOUND = {"memory": 0, "inputs": "spec.observation_size", "output": "logits, values"}
SOUND |= {"reward": "step.rewards", "collected": "{}", "loss": "0"}
MINE = "--network", "mine.py:Net", "--reward", "mine.py:reward", "--loss", "mine.py:Loss"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": "spec.size"}, "line 6: Net raised AttributeError: 'Spec' object has no"),
        ({"inputs": 3}, "line 8: Net raised RuntimeError: mat1 and mat2"),
        ({"inputs": "("}, "SyntaxError"),
        ({"memory": "1 / 0"}, "line 2: ZeroDivisionError"),
        ({"memory": 2.5}, "a whole number as its memory_size, not 2.5"),
        ({"output": "logits"}, "line 7: Net must return logits of shape (7, 49), values of shape"),
        ({"output": "logits, out"}, "line 7: Net must return values of shape (7,), not (7, 50)"),
        ({"output": "out, values"}, "line 7: Net must return logits of shape (7, 49), not (7, 50)"),
        ({"output": "logits * 0 / 0, values"}, "(7, 49) in finite numbers, not NaN"),
        ({"output": "logits, 0"}, "values of shape (7,) as a tensor, not int"),
        ({"output": "logits.detach(), values.detach()"}, "no gradient"),
        ({"memory": 4}, "memory of shape (7, 4), not 2 values"),
        ({"memory": 4, "output": "logits, values, values"}, "memory of shape (7, 4), not (7,)"),
        ({"reward": "sys.exit()"}, "line 12: reward raised SystemExit"),
        ({"reward": "None"}, "line 11: reward must return rewards of shape (35,) as a tensor"),
        ({"reward": "step.rewards[:, None]"}, "rewards of shape (35,), not (35, 1)"),
        ({"reward": "step.rewards / 0"}, "line 11: reward must return rewards of shape (35,) in"),
        ({"loss": "batch.nothing"}, "line 17: Loss raised AttributeError"),
        ({"loss": "batch.values"}, "line 16: Loss must return a loss of shape (), not (35,)"),
        ({"loss": "float('nan')"}, "line 16: Loss must return a loss of shape () in finite"),
        ({"loss": "(0 * batch.values).sqrt().sum()"}, "gradient is NaN"),
        (
            {"collected": "{'x': actions[1:]}"},
            "line 14: Loss.collect must return 'x' of shape (7,)",
        ),
        ({"collected": "actions"}, "line 14: Loss.collect must return a dict of arrays"),
    ],
)
def test_faulty_plugin_gets_one_line_before_any_folder(huerta, tmp_path, change, message):
    (tmp_path / "mine.py").write_text(FAULTY.format(**SOUND | change))
    refusal = huerta.refuses("train", "--env", "compost", *BRIEF, *MINE, "--whole-offers", "false")
    assert message in refusal and "mine.py" in refusal
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--network", "gone.py:Net", "there is no network file"),
        ("--network", "gru.py:Nett", "unknown network 'Nett' (did you mean 'Net'?)"),
        ("--network", "gru.py:reward", "gru.py, line 29: reward raised AttributeError"),
        ("--reward", "gru.py", "--reward: must be file.py:Name or module:Name"),
        ("--loss", "no_such_module:loss", "cannot load no_such_module: ModuleNotFoundError"),
        ("--sweep", "{loss: [gru.py:loss, gru.py:los]}", "unknown loss 'los'"),
    ],
)
def test_missing_plugin_is_named(huerta, gru, tmp_path, flag, value, message):
    assert message in huerta.refuses("train", "--env", "compost", *BRIEF, *GRU, flag, value)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("late", ["float('nan')", "(0 * batch.values).sqrt().sum()"])
def test_loss_that_turns_nan_keeps_the_last_good_checkpoint(huerta, tmp_path, late):
    def write(loss):
        (tmp_path / "mine.py").write_text(FAULTY.format(**SOUND | {"loss": loss}))

    arguments = "train", "--env", "farming", *BRIEF, *MINE, "--total-timesteps", 1024
    write("0")
    huerta.prints(*arguments, "--out", "whole")
    write(f"{late} if batch.progress == 0.75 else 0")
    status, _, err = huerta.run(*arguments, "--out", "run")
    assert status == 2 and "NaN" in err and "run keeps step 512, for --resume" in err
    assert all(np.isfinite(values).all() for values in weights("run").values())
    write("0.0")
    huerta.prints("train", "--out", "run", "--resume", "--reuse-anyway")
    assert weights("run") == weights("whole")


def test_critic_for_other_features_is_refused(huerta):
    huerta.prints("train", "--env", "farming", *TINY, "--critic", "afterstates", "--out", "run")
    tensors, about = read_tensors(file := Path("run/critic.safetensors"))
    assert about["features_version"] == 1
    write_tensors(file, tensors, about | {"features_version": 2})
    refusal = huerta.refuses("train", "--env", "farming", *TINY, "--init-critic", "run")
    assert "version 2 of the features" in refusal
