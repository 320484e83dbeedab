"""Every environment obeys or refuses what it is given, and unseeded copies of it differ."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils import BaseWrapper

import agents
from tests.helpers import GAMES, every_game, every_table, random_actions


def first_seed(env):
    out = env.reset()
    if hasattr(env, "record"):
        return env.record()["seed"]
    if hasattr(env, "reset_infos"):
        return env.reset_infos[0]["game_seed"]
    return np.ravel(out.game_seed if hasattr(out, "game_seed") else out[1]["game_seed"])[0]


@every_game
def test_copies_made_before_the_first_reset_differ_unless_they_have_a_seed(name):
    def seeds(env):
        return {first_seed(c) for c in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env)}

    batches = GAMES[name].batch, lambda *a, **k: agents.batch(name, *a, **k)
    batches += (lambda *a, **k: agents.vec_env(name, *a, **k),)
    others = GAMES[name].env(), agents.seat_env(name), gymnasium.make_vec(f"huerta/{name}-v0", 2)
    for env in (*others, *(make(2) for make in batches)):
        assert (len(seeds(env)), len(seeds(env))) == (3, 1)
    assert [len(seeds(make(2, seed=0))) for make in batches] == [1] * 3
    bot = agents.load("random", name)
    assert copy.deepcopy(bot).rng.random() != bot.rng.random()


def test_vec_env_refuses_what_it_cannot_do_for_some_rows_only():
    venv = agents.vec_env("farming", 3, "greedy", seed=0)
    for refused in (
        lambda: venv.env_method("set_opponents", "random", indices=[0]),
        lambda: venv.set_attr("anything", 1, indices=1),
        lambda: venv.set_options({"num_players": 2}),
        lambda: venv.set_options([{}, {}]),
    ):
        with pytest.raises(ValueError, match=r"leave indices out|reset option|2 entries"):
            refused()
    venv.reset()
    assert "random_v0" not in venv.reset_infos[0]["opponents"]
    venv.env_method("set_opponents", "random", indices=[2, 0, 1])
    venv.reset()
    assert "greedy_v0" not in venv.reset_infos[2]["opponents"]


def test_game_option_that_is_given_to_reset_is_not_dropped_in_silence():
    for env in (
        GAMES["farming"].env(),
        agents.seat_env("farming"),
        gymnasium.make_vec("huerta/farming-v0"),
    ):
        with pytest.raises(ValueError, match="cannot change the option 'num_players'"):
            env.reset(options={"num_players": 2})


@every_game
def test_render_modes_work_as_on_gymnasiums_own_environments(name):
    env = gymnasium.make(f"huerta/{name}-v0", render_mode="rgb_array_list")
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    assert [frame.ndim for frame in env.render()] == [3, 3]
    assert gymnasium.make_vec(f"huerta/{name}-v0", 2, render_mode=None).render_mode is None
    vector = gymnasium.make_vec(f"huerta/{name}-v0", 2, render_mode="ansi")
    vector.reset(seed=0)
    assert len(set(vector.render())) == 2
    venv = agents.vec_env(name, 2, seed=0, render_mode="rgb_array")
    venv.reset()
    assert venv.render().size == 2 * venv.get_images()[0].size


@pytest.mark.parametrize(("mode", "cut_at"), [("NextStep", [2, 6]), ("SameStep", [2, 5])])
def test_vector_environment_truncates_at_max_episode_steps(mode, cut_at):
    envs = gymnasium.make_vec("huerta/compost-v0", 2, max_episode_steps=3, autoreset_mode=mode)
    info, cut, seeds = envs.reset(seed=0)[1], [], set()
    for step in range(8):
        _, rewards, terminated, truncated, info = envs.step(info["action_mask"].argmax(1))
        assert not rewards.any() and not terminated.any() and truncated[0] == truncated[1]
        cut += [step] if truncated[0] else []
        seeds.add(info["game_seed"][0])
    assert (cut, len(seeds)) == (cut_at, 3)


@every_table
def test_gymnasium_info_has_the_same_keys_and_types_at_every_step(name, options):
    def kinds(info):  # a medal is None until it is won
        return frozenset((k, getattr(v, "dtype", type(v))) for k, v in info.items() if k != "medal")

    options, rng = options | {"max_turns": 8}, np.random.default_rng(0)
    env, vector = (
        agents.seat_env(name, **options),
        gymnasium.make_vec(f"huerta/{name}-v0", 2, **options),
    )
    infos, stacked, over = [env.reset(seed=0)[1]], [vector.reset(seed=0)[1]], False
    while not over:
        *_, terminated, truncated, info = env.step(random_actions(env.action_masks()[None], rng)[0])
        infos.append(info)
        over = terminated or truncated
    while not stacked[-1]["_won"].any():
        stacked.append(vector.step(random_actions(vector.action_masks(), rng))[-1])
    for each in (infos, stacked):
        assert len(set(map(kinds, each))) == len(set(map(frozenset, each))) == 1
        assert "won" in each[0]


@every_game
@pytest.mark.parametrize("everyone", [True, False])
def test_aec_environment_obeys_a_wrappers_truncations(name, everyone):
    class TimeLimit(BaseWrapper):
        def step(self, action):
            super().step(action)
            if action is not None and len(self.unwrapped.record()["actions"]) == 2:
                for agent in self.agents if everyone else [self.agent_selection]:
                    self.truncations[agent] = True

    env, seen_off = TimeLimit(GAMES[name].env()), []
    env.reset(seed=0)
    for agent in env.agent_iter(50):
        observation, _, _, truncated, _ = env.last()
        seen_off += [agent] if truncated else []
        env.step(None if truncated else observation["action_mask"].argmax())
    assert sorted(seen_off) == env.possible_agents and not env.agents


@pytest.mark.parametrize("seated", [False, True])
def test_batch_views_say_when_a_slot_starts_a_game_and_when_they_lack_events(seated):
    games = agents.batch("farming", 4, "self", 0) if seated else GAMES["farming"].batch(4, 0)
    for _ in range(2):
        out, met = games.reset(seed=0), set()
        for _ in range(100):
            views = games.views()
            keys = list(zip(views.slots.tolist(), out.game_seed.tolist(), strict=True))
            assert views.new_game.tolist() == [key not in met for key in keys]
            assert games.views([1]).new_game[0] == views.new_game[1]
            met.update(keys)
            out = games.step(out.action_mask.argmax(1))
    assert len(met) > 20
    with pytest.raises(ValueError, match="events=True"):
        assert games.views()[0].events == []
