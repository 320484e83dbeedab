"""`test_without_a_card.py` runs these in a process of their own, under NUMBA_ENABLE_CUDASIM=1."""

import numpy as np
import pytest
import torch

import agents
from agents.envs.tensors import GpuSeatedBatch
from agents.nn.policies.bot import policy_for
from agents.registry import entry_for
from tests.gpu import checks
from tests.helpers import ALL_VARIANTS, HAGGLING, every_game, small_network, training
from train.ppo import PPO
from train.ppo_setup.settings import PpoSettings
from train.runs.checkpoint import Checkpoint

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("farming", {"num_players": 2, "on_illegal": "forfeit", "max_turns": 3}),
        ("compost", {"whole_offers": True, "on_illegal": "forfeit", **HAGGLING, "max_turns": 2}),
        ("compost", {"fields": ["lead", "waits_for"], **ALL_VARIANTS, "max_turns": 1}),
        ("compost", {"mode": "coop", "events": True, "components": "generated:3", "max_turns": 4}),
        ("recall", {}),
    ],
)
def test_bare_batch_agrees_with_the_cpu(recall, name, settings):
    assert checks.bare_batch_agrees(CPU, name, 3, 20, **settings) > 0


@every_game
def test_self_play_agrees_with_the_cpu(name):
    assert checks.self_play_agrees(CPU, name, 3, 20, max_turns=2) > 0


@pytest.mark.parametrize("seated", [False, True])
@every_game
def test_illegal_action_changes_no_game(name, seated):
    checks.illegal_action_changes_no_game(CPU, name, seated)


@every_game
def test_scripts_and_networks_play_as_on_the_cpu(name):
    torch.manual_seed(0)
    opponents = ["heuristic", policy_for(entry_for(name).spec, small_network(name, "mlp", 8))]
    options = {"counter_offers": 1, "whole_offers": True} if name == "compost" else {}
    met = checks.bots_play_as_on_the_cpu(CPU, name, opponents, 3, 14, max_turns=4, **options)
    assert met == {"self", "heuristic_v0", "Policy"}


def test_seats_are_drawn_by_their_weights_or_kept():
    host = agents.batch("farming", 40, "self+3*greedy", 0, num_players=3, max_turns=3)
    games, drawn = GpuSeatedBatch(host, CPU), []
    now = games.reset()
    for _ in range(10):
        now = games.step(now.action_mask.int().argmax(1))
        drawn.append(now.opponents[games.finished.rows])
    is_callers = (torch.cat(drawn) == -1).float()
    assert is_callers.mean(0).tolist() == pytest.approx([1 / 3 + 2 / 3 / 4] * 3, abs=0.13)
    games.set_seating(kept := now.opponents)
    with pytest.raises(ValueError, match="mcts_v0 cannot play on a GPU"):
        games.set_opponents("mcts")
    for _ in range(6):
        now = games.step(now.action_mask.int().argmax(1))
        assert torch.equal(now.opponents, kept)


@pytest.mark.parametrize(
    "settings", [{"opponents": "league"}, {"mix": [{}, {"players": 2}]}], ids=str
)
def test_ppo_plays_the_gpus_games_and_its_checkpoint_goes_on_without_them(monkeypatch, settings):
    sizes = {"num_envs": 4, "n_steps": 6, "total_timesteps": 72, "width": 8}
    config = PpoSettings.parse({"env": "compost", "options": {"max_turns": 3}} | sizes | settings)
    on_cpu = training(config)
    monkeypatch.setattr(PPO, "games_are_on_gpu", lambda self: True)
    on_gpu = training(config)
    rounds = on_gpu.rounds()
    assert all(next(rounds)["rollout/games"] > 0 for _ in range(2))
    waiting = on_gpu.learner.envs.look().observation.numpy().copy()
    Checkpoint.of(on_gpu, {}).restore(on_cpu, "the checkpoint")
    np.testing.assert_array_equal(on_cpu.games.look().observation, waiting)
    assert len(list(on_cpu.rounds())) == 1
