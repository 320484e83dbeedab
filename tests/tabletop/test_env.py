"""The PettingZoo environments, and the faults that users of similar packages have met in theirs."""

import copy
import json
import pickle
import warnings

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import compost_env
import farming_env
from tests.helpers import GAMES, TABLES, every_game, every_table, play_env, table_id

PLAYER_COUNTS = [("farming", {"num_players": n}) for n in range(2, 7)]
PLAYER_COUNTS += [("compost", {"num_players": n}) for n in range(2, 6)]


def started(name, seed=0, **options):
    env = GAMES[name].env(**options)
    env.reset(seed=seed)
    return env


@pytest.mark.parametrize("table", PLAYER_COUNTS + TABLES[3:], ids=table_id)
def test_pettingzoo_api_and_seed_tests_pass(table):
    name, options = table
    env = GAMES[name].env(**options)
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(number)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it frowns on dict observations but for its own games
        api_test(env, num_cycles=300)
        seed_test(lambda: GAMES[name].env(**options), num_cycles=100)


@every_game
def test_spaces_are_the_same_under_every_option_but_the_history(name):
    tables = [options for game, options in TABLES if game == name]
    envs = [
        GAMES[name].env(**{k: v for k, v in each.items() if k != "offer_history"})
        for each in tables
    ]
    for env in envs:
        assert env.observation_space("player_0") == envs[0].observation_space("player_0")
        assert env.action_space("player_0").n == {"farming": 119, "compost": 49}[name]
        assert env.state_space == envs[0].state_space


@every_game
def test_state_takes_about_a_kilobyte_at_most(name):
    assert GAMES[name].Game.ruleset_type.state_dtype.itemsize < 1100


@every_table
def test_same_seed_gives_the_same_whole_games_and_resets_go_on_with_the_stream(name, options):
    def three_games():
        env = started(name, 5, **options)
        return [(play_env(env), env.reset())[0] for _ in range(3)]

    games = three_games()
    assert games == three_games()
    assert games[0] != games[1] != games[2]


@every_table
def test_interleaved_games_equal_the_same_games_played_alone(name, options):
    def step_lowest(env):
        if env.agents:
            observation, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else observation["action_mask"].argmax())

    alone, first, second = (started(name, seed, **options) for seed in (1, 1, 2))
    for _ in range(60):
        step_lowest(alone)
    for _ in range(60):
        step_lowest(first)
        np.random.seed(0)  # noqa: NPY002
        step_lowest(second)
    assert first.position() == alone.position()


@every_table
def test_options_survive_every_reset(name, options):
    env = started(name, **options)
    written = env.record()["options"]
    for arguments in ({}, {"seed": 3}, {"seed": 3, "options": {"unheard_of": 1}}):
        env.reset(**arguments)
        assert env.record()["options"] == written
        assert options.items() <= written.items()


@every_table
def test_summed_rewards_equal_the_summed_rewards_from_last(name, options):
    for seed in range(5):
        env, rng = started(name, seed, **options), np.random.default_rng(seed)
        from_dict, from_last = (dict.fromkeys(env.agents, 0.0) for _ in range(2))
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, info = env.last()
            assert type(terminated) is type(truncated) is bool
            assert ("won" in info) == (terminated or truncated)
            from_last[agent] += reward
            legal = np.flatnonzero(observation["action_mask"])
            env.step(None if terminated or truncated else rng.choice(legal))
            for other, paid in env.rewards.items():
                from_dict[other] += paid
        returns = GAMES[name].Game.from_record(env.record()).returns
        assert from_dict == from_last == dict(zip(env.possible_agents, returns, strict=False))


def test_farmers_who_go_out_together_each_step_once_and_then_the_right_survivor_moves():
    env = farming_env.env()
    position = {
        "piles": [{"apple": 2, "corn": 1}, {}, {"corn": 3}, {"onion": 3}],
        "faces": ["corn"],
    }
    env.reset(seed=0, options={"position": position})
    env.step(64 + 2)
    for agent in ("player_1", "player_2"):
        assert (env.agent_selection, env.last()[1:]) == (
            agent,
            (-1 / 3, True, False, {"won": False}),
        )
        with pytest.raises(ValueError, match="has finished"):
            env.step(0)
        env.step(None)
    assert env.agents == ["player_0", "player_3"]
    assert next(event["seat"] for event in env.view().events if event["kind"] == "roll") == 3


@every_game
def test_truncation_is_not_termination(name):
    last = play_env(started(name, max_turns=1))[-1]
    assert last[2:5] == (0, False, True)


def test_last_info_holds_won_and_own_score():
    env = started("compost", 4)
    infos = {agent: info for agent, *_, info in play_env(env)}
    table = compost_env.Game.from_record(env.record()).view().table
    for seat, player in enumerate(table["players"]):
        assert infos[f"player_{seat}"] == {
            "won": seat in table["winners"],
            "score": player["score"],
        }


@every_game
@pytest.mark.parametrize("action", [-1, -119, 48, 119, 256, 2**70, 1.0, "12", None, True, [12]])
def test_illegal_action_raises_and_changes_nothing(name, action):
    env = started(name)
    with pytest.raises(ValueError, match=r"legal actions are: 1[25] \(|must be a whole number"):
        env.step(action)
    assert play_env(env) == play_env(started(name))


def test_illegal_action_is_named_with_the_decision():
    with pytest.raises(ValueError, match=r"36 \(decline to compost\).*'trade'.*12 \(stop trading"):
        started("compost").step(36)


@every_game
@pytest.mark.parametrize("kind", [int, np.int8, np.uint64, np.array])
def test_actions_arrive_as_any_kind_of_integer(name, kind):
    env = started(name)
    action = int(env.last()[0]["action_mask"].argmax())
    env.step(kind(action))
    assert json.dumps(env.record()["actions"]) == f"[{action}]"


@every_game
@pytest.mark.parametrize("action", [48, -1, 999])
def test_forfeit_pays_the_offender_and_a_reset_then_equals_a_fresh_environment(name, action):
    env = started(name, num_players=3, on_illegal="forfeit")
    env.step(action)
    assert env.rewards == {"player_0": -1, "player_1": 0, "player_2": 0}
    assert all(env.terminations.values()) and not any(env.truncations.values())
    assert GAMES[name].Game.from_record(env.record()).returns.tolist() == [-1, 0, 0]
    env.reset(seed=7)
    assert play_env(env) == play_env(started(name, 7, num_players=3))


@every_table
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copy_made_mid_turn_goes_on_identically(name, options, duplicate):
    for moves in (0, 3, 11):
        env = started(name, 2, **options)
        play_env(env, moves=moves)
        twin = duplicate(env)
        assert twin.view().events == env.view().events
        assert play_env(twin, 1) == play_env(env, 1)
        assert twin.record() == env.record()
        twin.reset(), env.reset()
        assert twin.position() == env.position()


@every_table
def test_every_seat_can_be_observed_at_any_time_with_no_side_effect(name, options):
    env = started(name, **options)
    while env.agents:
        before = env.position()
        masks = {}
        for agent in env.possible_agents:
            observation = env.observe(agent)
            assert env.observation_space(agent).contains(observation)
            masks[agent] = observation["action_mask"].any()
            observation["observation"][:] = 9  # arrays are fresh
        assert sum(masks.values()) == (before["decision"] != "over")
        assert env.state_space.contains(env.state())
        assert env.position() == before
        play_env(env, len(env.record()["actions"]), moves=3)


@every_game
def test_observation_is_the_same_from_each_seat_of_a_rotated_table(name):
    if name == "farming":
        piles = [{"apple": 3, "corn": 1}, {"corn": 1}, {"wheat": 4}]
        rotated = [{"apple": 4}, {"corn": 3, "wheat": 1}, {"wheat": 1}]
        positions = {"piles": piles}, {"piles": rotated, "turn_of": 1}
    else:
        players = [{"resources": {"dry": 3}}, {"composted": ["lemon"]}, {"resources": {"wet": 1}}]
        base = {"bin": [["tomato"]]}
        positions = (
            base | {"players": players},
            base | {"players": players[-1:] + players[:2], "turn": 1},
        )
    first, second = (GAMES[name].Game(0, each, num_players=3) for each in positions)
    assert first.legal_actions() == second.legal_actions()
    for seat in range(3):
        assert np.array_equal(first.observe(seat), second.observe((seat + 1) % 3))


def test_observation_describes_a_card_by_cost_points_and_what_is_lacking():
    env = compost_env.env()
    players = [{"resources": {"dry": 2, "wet": 3}}, {"resources": {"dry": 4}}, {}]
    env.reset(options={"position": {"players": players, "bin": [[], ["lemon", "tomato"]]}})
    vector = env.observe("player_0")["observation"]
    seen = env.observation_fields.unpack(vector)
    assert vector[env.observation_fields["card_present"]].nonzero()[0].tolist() == [1, 7]
    assert seen["card_cost"][1] * 9 == pytest.approx([4, 1, 0])
    assert seen["card_points"][[1, 7]] * 12 == pytest.approx([4, 7])
    assert seen["card_lacks"][1] * 4 == pytest.approx([2, 0, 0])
    assert seen["card_shortfall"][1] * 6 == pytest.approx([2, 1, 5, 0, 0])


@every_game
def test_ansi_render_says_whose_decision_it_is(name):
    assert (
        started(name, render_mode="ansi").render().splitlines()[-1].startswith("Seat 0 to decide")
    )


@every_game
def test_use_before_reset_says_so(name):
    with pytest.raises(AttributeError, match=r"call reset\(\)"):
        GAMES[name].env().step(0)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("farming", {"num_players": 7}, "num_players: .*from 2 to 6, not 7"),
        ("farming", {"num_players": True}, "num_players: .*from 2 to 6"),
        ("farming", {"ending": "sudden"}, "ending: .*last_with_tokens, last_standing"),
        ("farming", {"max_turns": 2**63}, "max_turns: .*from 1 to 1000000"),
        ("farming", {"render_mode": "3d"}, "render_mode '3d'.*ansi"),
        ("compost", {"num_player": 3}, "unknown option 'num_player'.*mean 'num_players'.*mode"),
        ("compost", {"num_players": 2.5}, "num_players: .*from 2 to 5"),
        ("compost", {"max_offers_per_turn": 101}, "max_offers_per_turn: .*from 0 to 100"),
        ("compost", {"on_illegal": "ignore"}, "on_illegal: .*raise, forfeit"),
        ("compost", {"mode": "coop", "num_players": 5}, "num_players: .*2 to 4 bugs"),
        ("compost", {"mode": "solo", "num_players": 3}, "num_players: .*takes 2 bugs"),
        ("compost", {"mode": "coop", "secret_menu": "hard"}, "secret_menu: .*face up"),
        ("compost", {"secret_menu": "easy"}, "secret_menu: .*'hard'"),
        ("compost", {"bug_powers": ["ant", "slug"]}, "bug_powers: names 2 bugs for 3"),
        ("compost", {"bug_powers": ["ant", "ANT", "slug"]}, "only one ant"),
        ("compost", {"bug_powers": ["ant", "bee", "slug"]}, "unknown bug 'bee'.*earthworm"),
        ("compost", {"predator": "fox"}, "unknown predator 'fox'.*toad"),
        ("compost", {"predator": 5}, r"level 5.*\[1, 2, 3, 4\]"),
        ("compost", {"predator": True}, "predator: must be a name"),
        ("compost", {"components": {"menus": []}, "secret_menu": True}, "need as many menus"),
        ("compost", {"components": "nowhere.yaml"}, "cannot read nowhere.yaml"),
    ],
)
def test_bad_option_is_named_with_the_choices(name, options, message):
    with pytest.raises(ValueError, match=message):
        GAMES[name].env(**options)


@every_game
@pytest.mark.parametrize(
    "arguments", [{"seed": -1}, {"seed": 1.5}, {"options": {"position": {"x": 1}}}]
)
def test_refused_reset_leaves_the_game_and_its_stream_as_they_were(name, arguments):
    env, twin = started(name), started(name)
    with pytest.raises(ValueError, match=r"seed|unknown field"):
        env.reset(**arguments)
    assert play_env(env) == play_env(twin)
    env.reset(), twin.reset()
    assert env.record() == twin.record()
