"""What a run does as it is stopped, made longer, or grows large."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

import train
from agents.user_code.running import seeded_globals
from tests.helpers import metrics, read, weights
from tests.tiny_learner import Clock
from train.runs.checkpoint import Checkpoint

ROUND = 64


@pytest.fixture
def learn(huerta):
    return lambda rounds, **settings: train.learn(
        "farming", algorithm=Clock, total_timesteps=rounds * ROUND, **{"out": "run"} | settings
    )


@pytest.fixture
def stop_at(monkeypatch):
    def arm(seed, rounds):
        def at_step(learner):
            if (learner.config.seed, learner.steps) == (seed, rounds * ROUND):
                signal.raise_signal(signal.SIGTERM)

        monkeypatch.setattr(Clock, "at_step", staticmethod(at_step))

    return arm


def test_signal_in_a_seeds_last_round_stops_the_other_seeds(learn, stop_at):
    stop_at(0, 4)
    with pytest.raises(KeyboardInterrupt):
        learn(4, seeds=2)
    assert not Path("run/seed-1").exists()
    assert len(learn(4, seeds=2, resume=True)["sweep"][0]["folders"]) == 2


def test_seeds_of_other_lengths_are_no_method_and_old_results_go(huerta, learn, stop_at):
    learn(2, seeds=3)
    stop_at(1, 4)
    with pytest.raises(KeyboardInterrupt):
        learn(8, resume=True)
    kept = [Path("run", each, "results.json").exists() for each in ("seed-0", "seed-1", "")]
    assert kept == [True, False, False]

    code, flags = ":algorithm=tests.tiny_learner:Clock", ("--env", "farming", "--games", 8)
    summary = huerta.json("arena", f"run{code}", "random", *flags)
    assert len(summary["bots"]) == 2 and "only 1 of the 3 seeds" in summary["caveats"][0]
    listed = f"m=run/seed-0{code}+run/seed-2{code}"
    assert "must be equally long" in huerta.refuses("arena", listed, "random", *flags)
    assert "25% of its steps" in huerta.json("eval", f"run/seed-2{code}", *flags)["caveats"][0]


def steps_of_snapshots():
    folders = sorted(Path("run/snapshots").iterdir(), key=lambda each: int(each.name))
    return [weights(each)["bias"][0] / ROUND for each in folders]


def test_snapshots_are_distinct_and_go_on_in_a_longer_run(learn):
    learn(2, snapshots=8)
    assert steps_of_snapshots() == [1, 2]
    learn(16, resume=True)
    assert steps_of_snapshots() == [1, 2, 4, 6, 8, 10, 12, 14, 16]


def test_league_takes_new_snapshots_in_a_longer_run(learn):
    learn(16, opponents="league", players=2)
    learn(64, resume=True)
    saved = weights("run", "checkpoint")
    assert max(saved[f"league/{number}.bias"][0] for number in range(4)) > 16 * ROUND


def test_large_state_is_seldom_copied_and_a_failure_leaves_a_good_checkpoint(learn, monkeypatch):
    copy, copied = Checkpoint.of.__func__, []

    def counting(cls, run, notes):
        copied.append(run.learner.steps // ROUND)
        return copy(cls, run, notes)

    monkeypatch.setattr(Checkpoint, "of", classmethod(counting))
    monkeypatch.setattr(Clock, "at_step", staticmethod(lambda it: 1 / (it.steps - 14 * ROUND)))
    with pytest.raises(ValueError, match=f"keeps step {8 * ROUND}"):
        learn(20, buffer=10**7, checkpoint_seconds=3600)
    assert copied[2:] == [0, 1, 2, 4, 8]  # the first two are the trial round's
    assert weights("run")["bias"] == [8 * ROUND]


def test_numpy_numbers_are_stored_as_plain_ones_and_nan_as_null(learn):
    def standard(text):
        return json.loads(text, parse_constant=pytest.fail)

    learn(np.int64(1), sweep={"rate": np.logspace(-1, 0, 2), "buffer": [np.int32(2)]})
    assert [row["settings"] for row in read("run")["sweep"]] == [
        {"rate": rate, "buffer": 2} for rate in (0.1, 1)
    ]
    assert yaml.safe_load(Path("run/config.yaml").read_text())["total_timesteps"] == ROUND
    standard(Path("run/setting-0-seed-0/metrics.jsonl").read_text())
    assert metrics("run/setting-0-seed-0")[0]["train/undefined"] is None


def test_generators_of_a_gpu_are_seeded_and_put_back(monkeypatch):
    states = ["before"]
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_rng_state_all", lambda: states[-1])
    for name in ("manual_seed_all", "set_rng_state_all"):
        monkeypatch.setattr(torch.cuda, name, states.append)
    with seeded_globals(7):
        pass
    assert states == ["before", 7, "before"]
