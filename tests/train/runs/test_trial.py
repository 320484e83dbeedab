"""What a run with the user's code saves, and what it may claim."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch import nn

import train
from agents.bench.held_out import KEY, met_by
from agents.nn.weights import read_tensors, write_tensors
from tests.helpers import weights

SMALL = {"players": 2, "total_timesteps": 512, "num_envs": 16, "n_steps": 8, "eval_games": 2}


class Plain(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = nn.Linear(spec.observation_size, spec.num_actions + 1)
        self.dropout = nn.Dropout(0.1)

    def forward(self, observations):
        outputs = self.layer(self.dropout(observations))
        return outputs[:, 1:], outputs[:, 0]


class Unsaved(Plain):
    def __init__(self, spec):
        super().__init__(spec)
        self.scales = torch.randn(spec.observation_size)

    def forward(self, observations):
        return super().forward(self.scales * observations)


class ChangesLate(Plain):
    updates = 0

    def forward(self, observations):
        self.updates += torch.is_grad_enabled()
        return super().forward(observations * (-1 if self.updates > 8 else 1))


def no_loss(batch):
    return 0 * batch.values.sum()


def same_rewards(transitions):
    return transitions.rewards


def test_network_with_a_tensor_outside_its_state_is_refused_before_the_run(tmp_path):
    with pytest.raises(ValueError, match=r"saved agent does not compute.*register_buffer"):
        train.learn("farming", network=Unsaved, out=tmp_path / "run", **SMALL)
    assert not (tmp_path / "run").exists()


def test_network_that_strays_from_its_state_later_gets_a_caveat(tmp_path):
    settings = SMALL | {"total_timesteps": 2048, "n_epochs": 1, "batch_size": 128}
    [caveat] = train.learn("farming", network=ChangesLate, out=tmp_path, **settings)["caveats"]
    assert "saved agent does not compute" in caveat


@pytest.mark.parametrize("code", [{"network": Plain}, {"loss": no_loss}, {"reward": same_rewards}])
def test_run_with_a_users_code_is_of_unknown_training_even_if_stored_as_clean(tmp_path, code):
    assert train.learn("farming", out=tmp_path, **SMALL, **code)["caveats"] == []
    tensors, about = read_tensors(file := Path(tmp_path, "agent.safetensors"))
    assert about[KEY] is None and met_by(tmp_path, "farming") is None
    write_tensors(file, tensors, json.loads(json.dumps(about | {KEY: []})))
    assert met_by(tmp_path, "farming") is None


def test_runs_in_two_threads_learn_what_each_does_alone(tmp_path):
    def learned(seed, name):
        train.learn("farming", network=Plain, seed=seed, out=tmp_path / name, **SMALL)
        return weights(tmp_path / name)

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(learned, (0, 1), "ab"))
    assert together == [learned(0, "c"), learned(1, "d")]
