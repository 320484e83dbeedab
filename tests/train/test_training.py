import json
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import yaml

import agents
from agents.nn.policies.network import sample
from huerta.commands.flags import settings_from
from tests.helpers import (
    BRIEF,
    CLOCK,
    GAMES,
    ROOT,
    TINY,
    every_game,
    play_randomly,
    save_agent,
    small_network,
    weights,
)
from train.ppo_setup.settings import PpoSettings


@every_game
def test_run_leaves_a_whole_folder_and_ends_with_a_table(huerta, tmp_path, name):
    printed = huerta.prints("train", "--env", name, *TINY)
    [folder] = (tmp_path / "runs").iterdir()
    results = json.loads((folder / "results.json").read_text())["evaluations"]
    assert [result["against"] for result in results] == ["random_v0", "greedy_v0", "heuristic_v0"]
    for result, line in zip(results, printed.splitlines()[-3:], strict=True):
        figures = [result["win_rate"], *result["win_rate_ci"], result["fair_share"]]
        assert all(f"{figure:.3f}" in line for figure in figures)
    metrics = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert [row["steps"] for row in metrics] == [256, 512]
    assert any((folder / "tensorboard").iterdir())
    assert yaml.safe_load((folder / "config.yaml").read_text())["total_timesteps"] == 512
    again = huerta.json(
        "eval", folder, "--env", name, "--against", "greedy", "--games", 12, *BRIEF[-2:]
    )
    assert again["mean_reward"] == results[1]["mean_reward"]


def test_saved_configuration_repeats_the_run_and_another_seed_does_not(huerta):
    huerta.prints("train", "--env", "compost", "--option", "predator=2", "--out", "a", *TINY)
    huerta.prints("train", "--config", "a/config.yaml", "--out", "b")
    huerta.prints("train", "--config", "a/config.yaml", "--out", "c", "--seed", 1)
    assert weights("a") == weights("b") != weights("c")


def test_run_never_overwrites_another(huerta, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda *_: "noon")
    for _ in range(2):
        huerta.prints("train", "--env", "farming", *CLOCK)
    assert {path.name for path in (tmp_path / "runs").iterdir()} == {
        "farming-noon",
        "farming-noon-2",
    }
    before = weights("runs/farming-noon")
    assert "not empty" in huerta.refuses("train", "--env", "farming", "--out", "runs/farming-noon")
    assert weights("runs/farming-noon") == before


@pytest.mark.parametrize("mode", ["coop", "solo"])
def test_team_run_reports_losses_and_medals(huerta, mode):
    printed = huerta.prints("train", "--env", "compost", "--option", f"mode={mode}", *CLOCK)
    assert "loss rate" in printed and "gold" in printed and "win rate" not in printed


@pytest.mark.parametrize("flags", ["--critic gae", "--critic gae --warm-start 1", "--network mlp"])
def test_short_run_learns_by_each_of_its_signals(huerta, tmp_path, flags):
    """Against random players, any working PPO soon learns to take tokens."""
    huerta.prints(
        *("train", "--env", "farming", "--players", 2, "--opponents", "random", "--out", "run"),
        *("--total-timesteps", 40_000, "--num-envs", 256, "--n-steps", 8, "--batch-size", 256),
        *("--width", 32, "--eval-games", 2000, "--threads", 1),
        *flags.split(),
    )
    against_random = json.loads((tmp_path / "run/results.json").read_text())["evaluations"][0]
    assert against_random["win_rate_ci"][0] > 0.6


def test_ctrl_c_saves_what_was_learned(tmp_path):
    folder = tmp_path / "run"
    command = [sys.executable, ROOT / "train/ppo.py", "--env", "farming", "--out", folder]
    with subprocess.Popen(
        [*command, "--num-envs", "32", "--threads", "1"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
    ) as process:
        while process.poll() is None and not (folder / "metrics.jsonl").exists():
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, "Saved" in out, "Traceback" in err) == (130, True, False)
    assert agents.load(folder, "farming").act(GAMES["farming"].Game(0).view()) in range(16)


@pytest.mark.parametrize(
    "preset", sorted((ROOT / "configs/train").glob("*.yaml")), ids=lambda p: p.stem
)
def test_preset_trains(huerta, preset):
    briefly = "--seeds", 1, "--total-timesteps", 64, "--eval-games", 1
    assert "95% intervals" in huerta.prints(
        "train", "--config", preset, *TINY, "--option", "max_turns=9", *briefly
    )


def test_flags_beat_the_file_and_the_file_beats_the_defaults(tmp_path):
    file = tmp_path / "my.yaml"
    file.write_text(
        "Env: compost\nN-Steps: '7'\nseed: 3\n"
        "options: {num_players: 2, predator: hen, last_round: yes}"
    )
    flags = {"config": file, "seed": "5", "players": "4", "option": ["Predator=toad"]}
    config = settings_from(flags, PpoSettings)
    options = config.ruleset().options
    assert (config.n_steps, config.seed, config.gamma) == (7, 5, 1)
    assert (options.num_players, options.predator, options.last_round) == (4, "toad", True)


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        ([], None, "choose a game with --env; the choices are: compost, farming"),
        (["--env", "chess"], None, "--env: unknown game 'chess'"),
        (
            ["--env", "compost", "--players", "9"],
            None,
            "--players: must be a whole number from 2 to 5",
        ),
        (["--env", "compost", "--option", "fog=1"], None, "--option fog: unknown option 'fog'"),
        (["--env", "compost", "--option", "fog"], None, "KEY=VALUE"),
        (["--env", "compost", "--opponents", "gready"], None, "did you mean 'greedy'"),
        (["--env", "compost", "--network", "mpl"], None, "--network: unknown network 'mpl'"),
        (["--env", "compost", "--critic", "gea"], None, "--critic: unknown value 'gea'"),
        (["--env", "compost", "--recipe", "scratch"], None, "--recipe"),
        (["--env", "compost", "--learning-rate", "nan"], None, "--learning-rate: must be a number"),
        (["--env", "compost", "--total-timestep", "5"], None, "did you mean '--total-timesteps'"),
        (["--config", "gone.yaml"], None, "cannot read gone.yaml"),
        ([], "env: compost\nn_step: 4", "my.yaml, line 2: n_step: unknown setting"),
        (
            [],
            "env: compost\noptions:\n  mode: duel",
            "my.yaml, line 3: options.mode: unknown value",
        ),
        ([], "env: compost\nseed: [1", "not valid YAML"),
        ([], "env: compost\nseed: 1\nseed: 2", "line 3: seed: is listed twice"),
        ([], "format_version: 4", "a newer Huerta"),
        ([], "- compost", "must be a mapping"),
        ([], "", "is empty"),
    ],
)
def test_mistake_gets_one_line_and_leaves_nothing_behind(
    huerta, tmp_path, arguments, config, message
):
    if config is not None:
        (tmp_path / "my.yaml").write_text(config)
        arguments = ["--config", "my.yaml"]
    assert message in huerta.refuses("train", *arguments)
    assert not (tmp_path / "runs").exists()


@every_game
@pytest.mark.parametrize("kind", ["shared", "mlp"])
def test_very_peaked_logits_never_raise_or_give_an_illegal_move(name, kind, tmp_path):
    torch.manual_seed(0)
    network = small_network(name, kind, 16)
    for scale in (1e4, 1e9):
        network.action_net.weight.data *= scale
        save_agent(network, name, tmp_path)
        for bot in (agents.load(tmp_path, name), agents.load(f"{tmp_path}:sample=true", name, 0)):
            for game in play_randomly(GAMES[name].Game(0), moves=40):
                assert bot.act(game.view()) in game.legal_actions()


def test_sampling_follows_the_probabilities():
    probs = torch.tensor([[0.0, 0.7, 0.0, 0.3, 0.0]]).expand(20_000, -1)
    counts = np.bincount(sample(probs, np.random.default_rng(0)), minlength=5)
    assert counts[::2].sum() == 0
    assert counts[1] == pytest.approx(14_000, abs=250)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loader_reads_weights_and_json_and_never_a_pickle(tmp_path):
    (tmp_path / "agent.safetensors").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    with pytest.raises(ValueError, match="damaged"):
        agents.load(tmp_path, "compost")
    assert not (tmp_path / "sprung").exists()


def test_loader_refuses_another_games_agent_and_leaves_the_global_seed_alone(tmp_path):
    save_agent(small_network("farming", "mlp", 8), "farming", tmp_path)
    before = torch.get_rng_state()
    agents.load(tmp_path, "farming")
    assert torch.equal(torch.get_rng_state(), before)
    with pytest.raises(ValueError, match="this is 'farming', not 'compost'"):
        agents.load(tmp_path, "compost")
