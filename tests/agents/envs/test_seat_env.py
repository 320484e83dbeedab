"""The single-seat environments: Gymnasium's and Stable-Baselines3's."""

import copy
import functools
from collections import Counter

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_checker import check_env as sb3_check
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor

import agents
from tests.helpers import GAMES, every_game, every_table, random_actions


class Last(agents.Bot):
    """It is not random, so its games can be played again elsewhere."""

    def __init__(self):
        self.resets, self.slots, self.events = Counter(), set(), 0

    def reset(self, slot):
        self.resets[slot] += 1

    def act(self, view):
        self.slots.add(view.slot)
        self.events += len(view.events)
        return view.legal_actions[-1]


@every_table
@pytest.mark.filterwarnings("ignore:.*alternative render modes")
def test_gymnasium_and_sb3_checkers_pass(name, options):
    env = agents.seat_env(name, on_illegal="forfeit", render_mode="ansi", **options)
    gymnasium_check(env)
    sb3_check(env)


@every_table
def test_seats_return_in_the_vec_env_equals_its_return_in_the_aec_game(name, options):
    options = options | {"max_turns": 40}
    venv, rng = agents.vec_env(name, 8, Last(), seed=0, **options), np.random.default_rng(0)
    venv.reset()
    taken, seats = [[] for _ in range(8)], set()
    while len(seats) < venv.games.ruleset.num_players:
        actions = random_actions(venv.action_masks(), rng)
        _, rewards, dones, infos = venv.step(actions)
        assert not rewards[~dones].any()
        for row, info in enumerate(infos):
            taken[row].append(actions[row])
            if not dones[row]:
                continue
            env = GAMES[name].env(**options)
            env.reset(seed=info["game_seed"])
            me = env.possible_agents[info["seat"] % len(env.possible_agents)]
            for agent in env.agent_iter():
                _, reward, terminated, truncated, last_info = env.last()
                if terminated or truncated:
                    if agent == me:
                        break
                    env.step(None)
                else:
                    env.step(taken[row].pop(0) if agent == me else env.view().legal_actions[-1])
            assert (taken[row], rewards[row]) == ([], pytest.approx(reward))
            assert last_info.items() <= info.items()
            assert info["TimeLimit.truncated"] == truncated
            final = GAMES[name].Game.from_record(env.record()).observe(info["seat"])
            assert np.array_equal(info["terminal_observation"], final)
            seats.add(info["seat"])


@every_game
def test_vec_env_returns_fresh_arrays_and_applies_its_seed_at_the_next_reset(name):
    def rollout(venv):
        rng, steps = np.random.default_rng(0), [venv.reset()]
        for _ in range(30):
            steps += venv.step(random_actions(venv.action_masks(), rng))[:3]
        assert not np.shares_memory(steps[-1], steps[-4]) and not np.shares_memory(
            steps[-3], steps[-6]
        )
        return [array.tobytes() for array in steps]

    venv = agents.vec_env(name, 4, ["random", "greedy"], seed=1)
    first = rollout(venv)
    assert rollout(venv) != first
    venv.seed(1)
    assert rollout(venv) == first


def test_game_that_ends_before_the_learners_first_decision_is_dealt_again():
    venv = agents.vec_env("farming", 2000, "random", seat=1, seed=0, num_players=2)
    venv.reset()
    assert venv.action_masks().any(axis=1).all()
    with pytest.raises(ValueError, match="no decision"):
        agents.seat_env("farming", seat=3, max_turns=1).reset(seed=0)


def test_seat_is_drawn_for_each_game_unless_it_is_fixed():
    for seat, expected in ((None, {0, 1, 2}), (2, {2})):
        env = agents.seat_env("compost", "greedy", seat)
        assert {env.reset(seed=seed)[1]["seat"] for seed in range(20)} == expected


def test_new_opponents_come_in_from_the_next_game_with_their_own_slots_and_events():
    first, second = Last(), Last()
    env = agents.seat_env("compost", first, seat=0, max_turns=12)
    env.reset(seed=0)
    env.set_opponents([second])
    while not any(env.step(env.action_masks().argmax())[2:4]):
        pass
    assert (first.resets, first.slots, second.slots) == ({1: 1, 2: 1}, {1, 2}, set())
    assert first.events > 50
    env.reset()
    assert (first.resets, second.resets) == ({1: 1, 2: 1},) * 2


@every_game
def test_copy_of_a_seat_env_goes_on_identically(name):
    env = agents.seat_env(name, "random")
    env.reset(seed=0)
    twin, action = copy.deepcopy(env), env.action_masks().argmax()
    assert np.array_equal(twin.step(action)[0], env.step(action)[0])


@every_game
def test_illegal_action_raises_and_changes_nothing(name):
    env, twin = agents.seat_env(name), agents.seat_env(name)
    env.reset(seed=0), twin.reset(seed=0)
    for action in (-1, 2**70, env.action_masks().argmin()):
        with pytest.raises(ValueError, match="illegal action"):
            env.step(action)
    action = env.action_masks().argmax()
    assert np.array_equal(env.step(action)[0], twin.step(action)[0])


def test_opponent_that_breaks_the_rules_is_named():
    class Cheat(agents.Bot):
        def act(self, view):
            return 48

    with pytest.raises(ValueError, match="bot Cheat: illegal action 48"):
        agents.seat_env("compost", Cheat(), seat=1).reset(seed=0)


@every_game
def test_stock_maskable_ppo_trains_and_evaluates_on_the_vec_env(name):
    venv = VecMonitor(agents.vec_env(name, 4, "greedy", max_turns=12))
    model = MaskablePPO("MlpPolicy", venv, n_steps=16, batch_size=32, n_epochs=1, seed=0).learn(128)
    rewards, _ = evaluate_policy(model, venv, 4, return_episode_rewards=True)
    assert len(rewards) == 4  # an illegal move would have raised


def test_training_works_in_subprocesses_started_with_spawn():
    makers = [functools.partial(agents.seat_env, "compost", "greedy")] * 2
    venv = SubprocVecEnv(makers, start_method="spawn")
    try:
        model = MaskablePPO("MlpPolicy", venv, n_steps=32, n_epochs=1, seed=0).learn(64)
    finally:
        venv.close()
    assert model.num_timesteps == 64
