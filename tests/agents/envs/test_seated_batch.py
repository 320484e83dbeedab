"""`agents.batch`, and what `seat_env` and `vec_env` share with it."""

import pickle

import gymnasium
import numpy as np
import pytest

import agents
from tests.agents.envs.test_seat_env import Last
from tests.helpers import GAMES, every_game, every_table, played, random_actions


@every_table
def test_caller_sees_and_is_paid_what_each_game_played_alone_gives_its_seats(name, options):
    options, bot, rng = options | {"max_turns": 14}, Last(), np.random.default_rng(0)
    games = agents.batch(name, 5, ["self", bot], seed=0, **options)
    out, ended, line_ups = games.reset(), 0, set()

    def advanced(game, own):
        while any(not game.status(seat) for seat in own) and game.seat not in own:
            game.step(game.legal_actions()[-1])
        return game

    alone = [None] * 5
    while ended < 15:
        actions, before = random_actions(out.action_mask, rng), out
        states, out = games.state(), games.step(actions)
        for row in range(5):
            own = np.flatnonzero(before.opponents[row] == "self").tolist()
            line_ups.add(tuple(before.opponents[row]))
            game = advanced(alone[row] or GAMES[name].Game(before.game_seed[row], **options), own)
            assert (before.seat[row], *before.observation[row]) == (game.seat, *game.observe())
            assert (states[row] == game.state()).all()
            unpaid = [seat for seat in own if not game.status(seat)]
            game.step(actions[row])
            paid = [seat for seat in unpaid if advanced(game, own).status(seat)]
            assert np.flatnonzero(out.seat_done[row]).tolist() == paid
            assert out.rewards[row] == pytest.approx(game.returns * out.seat_done[row])
            cut_off = paid == unpaid and game.status(paid[0]) == 2
            assert (out.terminated[row], out.truncated[row]) == (
                paid == unpaid and not cut_off,
                cut_off,
            )
            alone[row] = None if paid == unpaid else game
            if paid == unpaid:
                at, ended = games.finished.rows.tolist().index(row), ended + 1
                assert (games.finished.observe(own[0])[at] == game.observe(own[0])).all()
                assert (games.finished.opponents[at] == before.opponents[row]).all()
    assert all("self" in each and set(each) <= {"self", "Last"} for each in line_ups)
    if games.ruleset.num_agents > 1:
        assert len({each.count("self") for each in line_ups}) > 1
        assert bot.events and set(bot.resets) >= bot.slots


@every_game
def test_seed_repeats_a_batch_and_a_refused_step_changes_nothing(name):
    def future(games):
        rng, outs = np.random.default_rng(0), [games.look()]
        for _ in range(20):
            outs.append(games.step(random_actions(outs[-1].action_mask, rng)))
        return [array.tobytes() for out in outs for array in out]

    games = agents.batch(name, 4, ["self", "random", "greedy"], events=True)
    with pytest.raises(RuntimeError, match="reset"):
        games.step([0] * 4)
    out = games.reset(seed=1)
    twin = pickle.loads(pickle.dumps(games))
    with pytest.raises(ValueError, match="game 3: illegal action -1"):
        games.step([*out.action_mask.argmax(1)[:3], -1])
    first = future(games)
    assert any(view.events for view in games.views())
    games.reset(seed=1)
    assert first == future(twin) == future(games) != future(games)
    games.set_opponents("self")
    assert (games.reset().opponents == "self").all()


def test_single_seat_environments_tell_which_opponents_were_drawn():
    names = {"self", "random_v0", "greedy_v0"}
    env, drawn = agents.seat_env("farming", ["random", "greedy"]), set()
    for seed in range(10):
        info = env.reset(seed=seed)[1]
        assert info["opponents"].index("self") == info["seat"] and len(info["opponents"]) == 4
        drawn |= set(info["opponents"])
    assert drawn == names
    venv = agents.vec_env("farming", 8, ["random", "greedy"], seed=0)
    venv.reset()
    dones = np.zeros(1, bool)
    while not dones.any():
        dealt = [info["opponents"] for info in venv.reset_infos]
        *_, dones, infos = venv.step(venv.action_masks().argmax(1))
    assert infos[dones.argmax()]["opponents"] == dealt[dones.argmax()]
    vector = gymnasium.make_vec("huerta/farming-v0", 8, opponents=["random", "greedy"])
    assert set(vector.reset(seed=0)[1]["opponents"].ravel()) == names
    with pytest.raises(ValueError, match=r"use agents\.batch"):
        agents.seat_env("farming", ["self", "greedy"])


@every_game
def test_single_seat_environments_start_from_a_position_and_offer_its_state(name):
    position = played(GAMES[name].Game(3), moves=12).position()
    game, options = GAMES[name].Game(5, position), {"position": position}
    env = agents.seat_env(name, Last())
    observation, info = env.reset(seed=5, options=options)
    assert (info["seat"], *observation, *env.state()) == (game.seat, *game.observe(), *game.state())
    assert env.state() in env.state_space and env.state_fields.size == len(env.state())

    vector = gymnasium.make_vec(f"huerta/{name}-v0", 2)
    assert (vector.reset(options=options)[0] == observation).all()
    assert (vector.state() == game.state()).all()
    venv = agents.vec_env(name, 3, seed=0)
    venv.set_options([options, {}, options])
    assert (venv.reset() == observation).all(axis=1).tolist() == [True, False, True]
    assert (venv.state()[2] == game.state()).all()
    assert (venv.env_method("state", indices=2)[0] == game.state()).all()
    assert not (venv.reset() == observation).all(axis=1).any()  # options apply to one reset

    later = (game.seat + 1) % game.ruleset.num_players
    while game.seat != later:  # with a fixed seat, the bots play up to it, on the same dice
        game.step(game.legal_actions()[-1])
    fixed = agents.seat_env(name, Last(), later).reset(seed=5, options=options)[0]
    assert (fixed == game.observe()).all()


def test_position_that_cannot_be_played_is_refused_by_name():
    env = agents.seat_env("farming", seat=2)
    with pytest.raises(ValueError, match="unknown field 'pile'"):
        env.reset(options={"position": {"pile": []}})
    with pytest.raises(ValueError, match="choose another seat or position"):
        env.reset(options={"position": {"out": ["wheat"]}})
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_step_writes_its_observations_into_a_buffer_that_fits():
    games, twin = (agents.batch("farming", 3, "self", seed=0) for _ in range(2))
    actions, out = games.reset().action_mask.argmax(1), np.empty((3, 119), np.float32)
    twin.reset()
    for wrong in (out[:2], out.astype(float), np.empty((3, 238), np.float32)[:, ::2], []):
        with pytest.raises(ValueError, match=r"float32 array of shape \(3, 119\)"):
            games.step(actions, wrong)
    assert games.step(actions, out).observation is out
    assert (out == twin.step(actions).observation).all()


def test_kept_seating_lasts_from_game_to_game_until_it_is_freed():
    games = agents.batch("farming", 6, ["greedy", "random", "heuristic"], seed=0)
    first = games.reset().opponents
    games.set_seating(first)
    games.set_opponents("mcts:simulations=2")
    assert all((games.reset().opponents == first).all() for _ in range(3))
    games.set_seating([["random", "self", "heuristic", "random"]] * 6)
    assert games.reset().opponents[0].tolist() == ["random_v0", "self", "heuristic_v0", "random_v0"]
    games.set_seating(None)
    assert set(games.reset().opponents.flat) == {"self", "mcts_v0:simulations=2"}


@pytest.mark.parametrize(
    ("row", "message"),
    [(["self"], "shape"), (["self", "nobody"], "nobody"), (["greedy"] * 2, "needs a player")],
)
def test_impossible_seating_changes_nothing(row, message):
    games, twin = (agents.batch("farming", 2, seed=0, num_players=2) for _ in range(2))
    with pytest.raises(ValueError, match=message):
        games.set_seating([row] * 2)
    assert all(map(np.array_equal, games.reset(), twin.reset()))


def test_self_may_be_a_member_of_a_sum():
    games = agents.batch("farming", 4000, "self + 2*greedy + random", 0, num_players=2)
    labels, counts = np.unique(games.reset().opponents, return_counts=True)
    others = dict(zip(labels, counts / 4000, strict=True))
    assert others == pytest.approx({"self": 1.25, "greedy_v0": 0.5, "random_v0": 0.25}, abs=0.03)
    with pytest.raises(ValueError, match="is for co-op and solo"):
        agents.seat_env("farming", "self+greedy")
