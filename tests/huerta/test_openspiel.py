"""Both games in OpenSpiel, against the real library."""

import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import generate_playthrough
from open_spiel.python.observation import make_observation

import agents
import compost_env
from huerta.openspiel import state_of
from tests.helpers import ROOT, played

TABLES = [
    *(f"huerta_farming(num_players={players})" for players in range(2, 7)),
    "huerta_farming(ending=last_standing,players=3)",
    *(
        f"huerta_compost(num_players={players},secret_menu={menus},max_turns=12)"
        for players in range(2, 6)
        for menus in (False, True)
    ),
    "huerta_compost(hard_menu=true,bug_powers=true,predator=random,max_offers_per_turn=1)",
    "huerta_compost(counter_offers=2,secret_menu=true,menu_points=3,offer_history=2,max_turns=12)",
    "huerta_compost(mode=coop,predator_level=1)",
    "huerta_compost(mode=solo,bugs=ant+slug)",
]


def step_randomly(state, rng):
    state.apply_action(rng.choice(state.legal_actions()))


@pytest.mark.parametrize("table", TABLES)
def test_openspiels_own_simulation_test(table):
    pyspiel.random_sim_test(pyspiel.load_game(table), 1, serialize=False, verbose=False)


def test_a_state_serialises_and_its_game_pickles():
    game, rng = pyspiel.load_game("huerta_compost(secret_menu=true)"), np.random.default_rng(0)
    state = game.new_initial_state()
    for _ in range(60):
        step_randomly(state, rng)
    _, again = pyspiel.deserialize_game_and_state(pyspiel.serialize_game_and_state(game, state))
    assert again.information_state_string(1) == state.information_state_string(1)
    assert str(pickle.loads(pickle.dumps(game))) == str(game)


def test_states_that_a_seat_cannot_tell_apart_have_one_information_state():
    game, rng = pyspiel.load_game("huerta_compost(secret_menu=true)"), np.random.default_rng(0)
    state, others_menus = game.new_initial_state(), set()
    for _ in range(12):
        for _ in range(8):
            step_randomly(state, rng)
        twin = state.resample_from_infostate(0, rng.random)
        for tell in ("information_state_string", "observation_string", "observation_tensor"):
            assert getattr(twin, tell)(0) == getattr(state, tell)(0)
        menus = [each.game.view(1).table["players"][1]["menu"] for each in (state, twin)]
        same = twin.information_state_string(1) == state.information_state_string(1)
        assert same == (menus[0] == menus[1])
        assert ", ".join(menus[0]) not in state.observation_string(0)
        others_menus.add(tuple(menus[1]))
    assert len(others_menus) > 3


def test_a_game_is_the_engines_own():
    state = pyspiel.load_game("huerta_compost(players=2)").new_initial_state()
    rng, game = np.random.default_rng(0), compost_env.Game(0, num_players=2, chance="explicit")
    while not state.is_terminal():
        if state.is_chance_node():
            assert state.chance_outcomes() == game.chance_outcomes()
        else:
            assert state.observation_tensor() == game.observe().tolist()
        step_randomly(state, rng)
        game.step(state.history()[-1])
    assert game.done and state.returns() == game.returns.tolist()


def test_a_bots_view_becomes_a_state_with_its_observation():
    view = played(compost_env.Game(0, secret_menu=True), moves=30).view()
    state = state_of(view, 1)
    assert state.legal_actions() == view.legal_actions
    assert state.observation_tensor() == view.observation.tolist()


def test_an_impossible_parameter_is_named():
    with pytest.raises(ValueError, match="num_players"):
        pyspiel.load_game("huerta_compost(mode=coop,num_players=5)")


@pytest.mark.parametrize(("game", "search"), [("farming", "MCTS"), ("compost", "ISMCTS")])
def test_openspiels_search_plays_in_the_arena_without_a_forfeit(game, search):
    bot = f"{ROOT}/examples/openspiel_search.py:{search}:simulations=4"
    summary = agents.arena.run([bot, "random"], game, 4, workers=1, num_players=2, max_turns=8)
    assert (summary["games"], summary["forfeited"]) == (4, 0)


@pytest.mark.parametrize(
    "table", ["farming(players=2)", "compost(players=2,max_turns=4,secret_menu=true)"]
)
def test_openspiels_playthrough_and_environment_work(table):
    assert "IsTerminal() = True" in generate_playthrough.playthrough(
        f"huerta_{table}", None, seed=1
    )
    env = rl_environment.Environment(f"huerta_{table}")
    env.seed(0)
    step = env.reset()
    while not step.last():
        state, legal = env.get_state, step.observations["legal_actions"][step.current_player()]
        assert [state.string_to_action(state.action_to_string(each)) for each in legal] == legal
        step = env.step(legal[:1])
    assert step.rewards == env.get_state.returns()


def test_state_keeps_custom_cards_when_it_is_pickled():
    state = state_of(compost_env.Game(0, components={"cap": 7}).view(), 0)
    again = pickle.loads(pickle.dumps(state)).get_game()
    assert again.new_initial_state().game.ruleset.options.box.cap == 7


@pytest.mark.parametrize("name", ["huerta_farming", "huerta_compost"])
def test_what_it_lacks_is_refused_in_openspiels_own_way(name):
    game = pyspiel.load_game(name)
    all_secrets = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.ALL_PLAYERS)
    for ask in (
        lambda: game.new_initial_state().information_state_tensor(0),
        game.information_state_tensor_shape,
        lambda: make_observation(game, all_secrets),
    ):
        with pytest.raises(pyspiel.SpielError):
            ask()


def test_only_the_private_observer_shows_a_menu():
    game = compost_env.Game(0, secret_menu=True)
    state, menu = state_of(game.view(), 0), game.view().table["players"][0]["menu"]
    kinds = pyspiel.PrivateInfoType
    public, private = (
        make_observation(state.get_game(), pyspiel.IIGObservationType(is_public, False, whose))
        for is_public, whose in ((True, kinds.NONE), (False, kinds.SINGLE_PLAYER))
    )
    assert public.string_from(state, 0) == public.string_from(state, 1) == game.render()
    assert all(organic in private.string_from(state, 0) for organic in menu)
