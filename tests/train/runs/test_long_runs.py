"""Checkpoints, the league, reports, several seeds, and export."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import filelock
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch._subclasses import FakeTensorMode

import agents
from tests.helpers import (
    CLOCK,
    GAMES,
    ROOT,
    TINY,
    build,
    every_game,
    metrics,
    needs,
    play_randomly,
    read,
    restore,
    training,
    weights,
)
from tests.tiny_learner import Clock
from train.ppo_setup.settings import PpoSettings

LONGER = ["--total-timesteps", 1536, "--checkpoint-seconds", 0]


def steps_logged(folder):
    return [row["steps"] for row in metrics(folder)]


@pytest.mark.parametrize(
    "flags",
    [
        "--env farming --opponents league",
        "--env compost --opponents league --players 2 --option secret_menu=true",
        "--env compost --opponents random --critic gae --warm-start 0.8",
        "--env farming --opponents league --mix [{players:\t2},{players:\t5}]",
        "--env compost --opponents league --option mode=solo",
        "--env farming --opponents self --network mlp",
        "--env compost --opponents self --option counter_offers=2 --threads 2",
    ],
)
def test_killed_run_resumes_to_the_very_same_weights(huerta, tmp_path, kill_at, flags):
    short = *TINY, *LONGER, "--critic", "afterstates", "--eval-games", 1, "--option", "max_turns=9"
    huerta.prints("train", *short, *flags.split(" "), "--out", "whole")
    kill_at(1024)
    assert huerta.run("train", *short, *flags.split(" "), "--out", "cut")[0] == 130
    with (tmp_path / "cut/metrics.jsonl").open("a") as file:
        file.write('{"steps": 10')
    assert "Resuming from step 768" in huerta.prints("train", "--out", "cut", "--resume")
    assert weights("cut") == weights("whole")
    assert weights("cut", "checkpoint") == weights("whole", "checkpoint")
    assert steps_logged(tmp_path / "cut") == steps_logged(tmp_path / "whole")
    assert read(tmp_path / "cut")["validations"] == read(tmp_path / "whole")["validations"]


def test_run_killed_before_its_first_checkpoint_starts_again_and_can_be_extended(
    huerta, tmp_path, kill_at
):
    arguments = "train", "--env", "farming", *CLOCK, "--out", "run"
    kill_at(0, Clock)
    huerta.run(*arguments)
    huerta.prints(*arguments, "--resume")
    finished = weights("run")
    huerta.prints(*arguments, "--resume")
    assert weights("run") == finished
    huerta.prints(*arguments, "--resume", "--total-timesteps", 1024)
    assert steps_logged(tmp_path / "run") == [256, 512, 768, 1024]


def test_full_disk_loses_no_earlier_checkpoint(huerta, tmp_path, kill_at, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    kill_at(768)
    huerta.run("train", "--env", "farming", *TINY, *LONGER, "--out", "run")
    before = {path.name: path.read_bytes() for path in (tmp_path / "run").glob("*.safetensors")}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        status, _, err = huerta.run("train", "--out", "run", "--resume")
    assert (status, "Traceback" in err) == (2, False)
    assert "No space left on device: 'run/metrics.jsonl'" in err
    assert {
        path.name: path.read_bytes() for path in (tmp_path / "run").glob("*.safetensors")
    } == before
    assert not list((tmp_path / "run").glob(".*.part"))
    assert "Resuming from step 512" in huerta.prints("train", "--out", "run", "--resume")


@pytest.mark.parametrize("writes", range(3))
@pytest.mark.parametrize("resume", [False, True])
def test_run_that_a_full_disk_stops_at_its_start_can_go_on(huerta, monkeypatch, writes, resume):
    """The writes are those of the settings, the first checkpoint and the first agent."""
    calls, arguments = itertools.count(), ("train", "--env", "farming", *TINY, "--out", "run")

    def filling(_):
        if next(calls) >= writes:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        status, _, err = huerta.run(*arguments)
    file = ("config.yaml", "checkpoint.safetensors", "agent.safetensors")[writes]
    assert status == 2 and f"'run/{file}'" in err
    huerta.prints(*arguments, *(["--resume"] if resume or writes else []))
    assert read("run")["steps"] == 512


def test_resume_without_a_checkpoint_leaves_the_trained_agent_alone(huerta, tmp_path):
    huerta.prints("train", "--env", "farming", *TINY, "--out", "run")
    (tmp_path / "run/checkpoint.safetensors").unlink()
    before = {file: file.read_bytes() for file in (tmp_path / "run").glob("*.*")}
    assert "--init run" in huerta.refuses("train", "--out", "run", "--resume", "--eval-games", 5)
    assert before == {file: file.read_bytes() for file in (tmp_path / "run").glob("*.*")}


def test_what_cannot_fit_in_memory_is_refused_at_once(huerta, tmp_path, monkeypatch):
    monkeypatch.setattr("tabletop.system.memory.memory_limit", lambda: 4 * 10**9)
    refusal = huerta.refuses("train", "--env", "compost", "--num-envs", 65536, "--n-steps", 4096)
    assert "and there are 4.0; lower --num-envs or --n-steps" in refusal
    for command in (["eval", "random"], ["arena", "random", "greedy"]):
        assert "lower --games" in huerta.refuses(*command, "--env", "farming", "--games", 10**8)
    for make in (GAMES["compost"].batch, lambda size: agents.vec_env("compost", size)):
        with pytest.raises(ValueError, match="4,000,000 games at once would need about"):
            make(4_000_000)
    assert not any(tmp_path.iterdir())


def test_restored_tensors_do_not_hold_on_to_the_checkpoint(tmp_path):
    """Windows will not replace a file that is still mapped into memory."""
    shutil.copytree(ROOT / "tests/stored/1/run", tmp_path / "run")
    run = training(PpoSettings.layered({}, [tmp_path / "run/config.yaml"]))
    restore(file := tmp_path / "run/checkpoint.safetensors", run)
    needs(Path("/proc/self/maps").exists(), "only Linux lists its memory maps")
    assert run.learner.optimizer.state and str(file) not in Path("/proc/self/maps").read_text()


def test_gradients_are_clipped_in_a_way_that_apples_gpus_support(monkeypatch):
    clip, calls = torch.nn.utils.clip_grad_norm_, []

    def noting(parameters, *arguments, **keywords):
        calls.append((arguments, keywords))
        return clip(parameters, *arguments, **keywords)

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", noting)
    next(build(PpoSettings.parse({"env": "farming", "num_envs": 2, "width": 8})).learn())
    with FakeTensorMode():
        parameter = torch.empty(3, device="mps")
        parameter.grad = torch.empty(3, device="mps")
        assert clip([parameter], *calls[0][0], **calls[0][1]).device.type == "mps"


@pytest.mark.parametrize("seeds", [1, 2])
def test_one_command_starts_a_run_and_resumes_it(huerta, seeds):
    job = "train", "--env", "farming", *CLOCK, "--seeds", seeds, "--out", "new/job", "--resume"
    assert "Resuming" not in huerta.prints(*job)
    assert "Resuming from step 512" in huerta.prints(*job, "--total-timesteps", 768)


def test_resume_refuses_what_would_spoil_the_run(huerta, tmp_path):
    huerta.prints("train", "--env", "farming", *CLOCK, "--out", "run")
    resume = "train", "--out", "run", "--resume"
    assert "needs --out" in huerta.refuses("train", "--env", "farming", "--resume")
    assert "no run to resume" in huerta.refuses("train", "--out", "other", "--resume")
    assert "has players 4, and cannot resume with 3" in huerta.refuses(*resume, "--players", 3)
    assert "has max_turns 36" in huerta.refuses(*resume, "--option", "max_turns=9")
    with filelock.FileLock(tmp_path / "run/.lock"):
        assert "another process" in huerta.refuses(*resume)
    config, checkpoint = tmp_path / "run/config.yaml", tmp_path / "run/checkpoint.safetensors"
    config.write_text(config.read_text().replace("num_envs: 32", "num_envs: 16"))
    assert "other settings" in huerta.refuses(*resume)
    content = bytearray(checkpoint.read_bytes())
    content[-100] ^= 1
    checkpoint.write_bytes(content)
    assert "checksum" in huerta.refuses(*resume)


def test_league_meets_most_often_those_it_loses_to_and_replaces_its_weakest_snapshot():
    settings = {"env": "farming", "opponents": "league", "total_timesteps": 10**6, "num_envs": 4000}
    model = training(PpoSettings.parse(settings | {"network": "mlp", "width": 8}))
    games, pool = model.games.parts[0].seated, model.league
    pool.before_round()
    members, rows = np.arange(7).repeat(2000), games.pool.all_rows
    assert games.opponent_probs[3:].sum() == 0
    for _ in range(4):
        pool.learn_from(members[:0], members[:0], 0, 1)
    rewards = np.array([0.3, -0.3, 0, 0, 0.2, 0, 0])[members]
    pool.learn_from(members, rewards, 0, 0)
    games.deal(rows)
    met = np.bincount(games.bot_in(rows))
    assert met[1] > 3 * met[2] > 6 * met[0] > 0
    model.network.value_net.bias.data += 1
    pool.before_round()
    pool.learn_from(members[:0], members[:0], 0, 1)
    assert not any(round(each.value_net.bias.item()) for each in pool.snapshots)  # it is playing
    games.deal(rows)
    pool.learn_from(members[:0], members[:0], 0, 0)
    assert [round(each.value_net.bias.item()) for each in pool.snapshots] == [0, 1, 0, 0]


def test_league_keeps_its_best_agent_on_validation_seeds(huerta, tmp_path, monkeypatch):
    scores = iter([0.1, 0.5, 0.2, 0.3, 0.4, 0.1])

    def validate(agent, config, steps):
        score = next(scores)
        return {"steps": steps, "score": score, "against": {"heuristic": [score] * 3}}

    monkeypatch.setattr("train.runs.monitor.validate", validate)
    huerta.prints(
        "train", "--env", "farming", "--opponents", "league", *CLOCK, *LONGER, "--out", "run"
    )
    assert read(tmp_path / "run")["agent_steps"] == 512
    assert weights("run")["bias"] == [512]


@pytest.mark.parametrize(
    ("name", "habit"), [("compost", "offers sent a game"), ("farming", "its own die")]
)
@pytest.mark.plots
def test_report_shows_strength_over_time_and_habits(huerta, tmp_path, name, habit):
    huerta.prints("train", "--env", name, *TINY, "--out", "run")
    results = read(tmp_path / "run")
    assert [each["steps"] for each in results["validations"]] == [256, 512]
    assert list(results["validations"][0]["against"]) == ["random", "greedy", "heuristic"]
    assert habit in (tmp_path / "run/report.md").read_text()
    assert (tmp_path / "run/report.png").read_bytes().startswith(b"\x89PNG")
    if name == "compost":
        assert results["behaviour"]["heuristic"]["share of its offers that are accepted"] == 1


def test_several_seeds_resume_and_report_the_mean_and_its_interval(huerta, tmp_path, kill_at):
    kill_at(512, Clock)
    huerta.run("train", "--env", "farming", *CLOCK, "--seed", 5, "--seeds", 2, "--out", "runs")
    assert "across 2 runs" in huerta.prints("train", "--out", "runs", "--resume")
    rates = [read(tmp_path / f"runs/seed-{s}")["evaluations"][0]["win_rate"] for s in (5, 6)]
    across = read(tmp_path / "runs")["sweep"][0]["across_runs"]["random"]
    half = 12.7062 * abs(rates[0] - rates[1]) / 2
    unclipped = np.mean(rates) + np.array([-half, half])
    assert across["runs"] == rates
    assert across["ci"] == pytest.approx(unclipped.clip(0, 1), abs=1e-4)
    assert weights("runs/seed-5") != weights("runs/seed-6")


@every_game
def test_exported_file_loads_in_stock_maskable_ppo_and_plays_alike(huerta, name):
    huerta.prints(
        "train",
        "--env",
        name,
        *TINY,
        "--eval-games",
        1,
        "--option",
        "max_turns=3",
        "--out",
        "default",
        "--algorithm",
        "td",
    )
    assert "cannot play without the simulator" in huerta.refuses("export", "default")
    huerta.prints(
        "train",
        "--env",
        name,
        *TINY,
        "--whole-offers",
        "false",
        "--network",
        "mlp",
        "--out",
        "run",
    )
    huerta.prints("export", "run")
    assert "exists already" in huerta.refuses("export", "run")
    model = MaskablePPO.load("run/model.zip", agents.vec_env(name, 2, "greedy"), n_steps=32)
    bot = agents.load("run", name)
    for game in play_randomly(GAMES[name].Game(0), moves=50):
        action, _ = model.predict(
            game.observe(), action_masks=game.action_mask(), deterministic=True
        )
        assert action == bot.act(game.view())
    assert model.learn(64).num_timesteps == 64


def test_absent_device_is_named_with_the_choices(huerta, tmp_path):
    assert "'abacus'; the choices are: cpu, auto" in huerta.refuses(
        "train", "--env", "farming", "--device", "abacus"
    )
    assert not (tmp_path / "runs").exists()
