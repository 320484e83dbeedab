"""`info` is the same on every adapter, and the frameworks' own wrappers can convert it."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3.common.vec_env import DummyVecEnv

import agents
import huerta  # noqa: F401

TABLES = [("farming", {}), ("compost", {"mode": "coop", "max_turns": 9})]
every_table = pytest.mark.parametrize(("game", "options"), TABLES, ids=["farming", "compost"])


def keys_of(game, options):
    keys = set(agents.seat_env(game, **options).reset(seed=0)[1])
    assert keys >= {"seat", "game_seed", "action_mask", "opponents", "won"}
    return keys


@every_table
@pytest.mark.parametrize("native", [True, False])
def test_vec_env_has_the_keys_and_masks_of_a_seat_env(game, options, native):
    envs = DummyVecEnv([lambda: agents.seat_env(game, **options)] * 2)
    envs, keys = agents.vec_env(game, 2, **options) if native else envs, keys_of(game, options)
    envs.seed(0)
    envs.reset()
    masks, dones = [info["action_mask"] for info in envs.reset_infos], np.zeros(2, np.bool_)
    while not dones.any():
        assert np.array_equal(masks, envs.env_method("action_masks"))
        _, _, dones, infos = envs.step(np.argmax(masks, 1))
        assert all(keys <= set(info) for info in (*infos, *envs.reset_infos))
        masks = [info["action_mask"] for info in infos]
    row = dones.argmax()
    assert not masks[row].any()
    assert np.array_equal(
        envs.reset_infos[row]["action_mask"], envs.env_method("action_masks")[row]
    )


@every_table
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_vector_wrappers_convert_every_key_at_every_step(game, options, mode):
    def make():
        return gymnasium.make_vec(f"huerta/{game}-v0", 2, mode, **options)

    listed, converted = wrappers.vector.DictInfoToList(make()), wrappers.vector.NumpyToTorch(make())
    infos, info, ended = listed.reset(seed=0)[1], converted.reset(seed=0)[1], [False]
    while not any(ended):
        assert [set(each) for each in infos] == [keys_of(game, options)] * 2
        assert isinstance(info["won"], torch.Tensor) and "self" in info["opponents"][0]
        actions = info["action_mask"].argmax(1)
        infos = listed.step(actions.numpy())[-1]
        *_, terminated, truncated, info = converted.step(actions)
        ended = terminated | truncated


@every_table
def test_numpy_to_torch_converts_a_whole_game_of_a_seat_env(game, options):
    env = wrappers.NumpyToTorch(agents.seat_env(game, **options))
    info, ended = env.reset(seed=0)[1], [False]
    while not any(ended):
        _, _, *ended, info = env.step(info["action_mask"].argmax())
    assert isinstance(info["won"], torch.Tensor) and info["opponents"][info["seat"]] == "self"
