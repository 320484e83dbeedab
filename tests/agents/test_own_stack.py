"""What a researcher's own trainer needs: whole offers everywhere, a spec, a network and scores."""

import copy
import pickle

import numpy as np
import pyspiel
import pytest
import torch
from pettingzoo.test import api_test

import agents
import compost_env
import huerta.openspiel  # noqa: F401 (it registers the games)
from compost_env.rules import actions
from tests.helpers import GAMES, HAGGLING, every_table, random_actions


@pytest.mark.parametrize("options", [{}, HAGGLING, {"num_players": 5}], ids=str)
def test_environment_and_batch_play_the_same_whole_offers(options):
    env = compost_env.env(whole_offers=True, **options)
    games, rng = compost_env.batch(1, 0, whole_offers=True, **options), np.random.default_rng(0)
    now, offers = games.reset(), 0
    env.reset(seed=int(now.game_seed[0]))
    while not now.terminated[0]:
        seen = env.last()[0]
        assert (seen["observation"] == now.observation[0]).all()
        assert (seen["action_mask"] == now.action_mask[0]).all()
        waiting = [agent for agent in env.agents if agent != env.agent_selection]
        assert all(env.observe(agent)["action_mask"].tolist() == [0] * 145 for agent in waiting)
        [move] = random_actions(now.action_mask, rng)
        if move >= actions.NUM_ACTIONS:
            offers += 1
            assert env.action_name(move) in [offer.words() for offer in env.view().offers()]
        env.step(move)
        now = games.step([move])
        env = pickle.loads(pickle.dumps(env)) if offers == 3 else env
    assert offers > 10 and compost_env.Game.from_record(env.record()).done


def test_environment_with_whole_offers_passes_pettingzoos_test():
    api_test(compost_env.env(whole_offers=True, max_turns=12), 200)


@pytest.mark.parametrize("move", [actions.OPEN_OFFER, 144, 145, -1])
def test_illegal_move_changes_nothing_or_forfeits(move):
    strict, lenient = (
        compost_env.env(whole_offers=True, on_illegal=x) for x in ("raise", "forfeit")
    )
    for env in (strict, lenient):
        env.reset(seed=0)
        while not env.last()[0]["action_mask"][actions.NUM_ACTIONS :].any():
            env.step(env.last()[0]["action_mask"].argmax())
    before, agent = strict.position(), lenient.agent_selection
    with pytest.raises(ValueError, match="with whole offers, the legal actions are"):
        strict.step(move)
    lenient.step(move)
    assert strict.position() == before and lenient.rewards[agent] == -1


def test_game_with_no_offers_says_so():
    for make in (GAMES["farming"].env, lambda **own: agents.spec("farming", **own)):
        with pytest.raises(ValueError, match="farming has no offers"):
            make(whole_offers=True)


def test_open_spiel_has_whole_offers():
    game = pyspiel.load_game("huerta_compost(whole_offers=true,secret_menu=true,max_turns=9)")
    pyspiel.random_sim_test(game, 1, True, False)
    state, rng, offers = game.new_initial_state(), np.random.default_rng(0), []
    while not state.is_terminal():
        assert state.legal_actions() == pyspiel.State.legal_actions(state)
        if not state.is_chance_node():
            assert state.observation_tensor(1) == pyspiel.State.observation_tensor(state, 1)
        move = int(rng.choice(state.legal_actions()))
        if not state.is_chance_node() and move >= actions.NUM_ACTIONS:
            offers.append(state.action_to_string(move))
            state = state.resample_from_infostate(state.current_player(), rng.random).clone()
        state.apply_action(move)
    assert game.num_distinct_actions() == 145 and all(" to seat " in each for each in offers)
    assert offers and state.rewards() == pyspiel.State.rewards(state)


class Mine(agents.ScoringBot):
    def scores(self, observations):
        return self.function(torch.from_numpy(observations))


def bot_of(spec, function):
    bot = Mine(spec)
    bot.function = function
    return bot


@every_table
def test_default_network_fits_the_games_of_its_spec_and_plays_as_a_bot(name, options):
    table = options | {"whole_offers": name == "compost", "max_turns": 6}
    spec, now = agents.spec(name, **table), GAMES[name].batch(4, 0, device="cpu", **table).reset()
    logits, values = (network := agents.default_network(spec, 12))(now.observation)
    assert logits.shape == now.action_mask.shape and values.shape == (4,)
    bot = bot_of(spec, lambda observations: network(observations)[0])
    assert agents.arena.evaluate(bot, name, "random", 2, **options, max_turns=6)["forfeited"] == 0


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda seen: seen[:, :49], r"must have the shape \(\d+, 145\)"),
        (lambda seen: seen[:, :145] * torch.nan, "NaN"),
    ],
)
def test_bad_scores_are_named(function, cause):
    bot = bot_of(agents.spec("compost", whole_offers=True), function)
    with pytest.raises(ValueError, match=cause):
        agents.arena.evaluate(bot, "compost", "random", 3)


@pytest.mark.parametrize("make", [agents.default_network, Mine])
def test_name_in_place_of_a_spec_is_refused(make):
    with pytest.raises(ValueError, match=r"agents\.spec"):
        make("compost")


def test_scores_are_those_that_the_deciding_seat_knows():
    options = {"secret_menu": True, "menu_points": 5}
    games, bot = compost_env.batch(64, 0, **options), agents.load("heuristic", "compost", 0)
    games.reset()
    hidden = 0
    for _ in range(120):
        games.step(bot.act_batch(games.views()))
        known = [
            [player["score"] for player in view.table["players"]] for view in games.views()[:4]
        ]
        assert games.scores()[:4].tolist() == known
        hidden += (games.scores() != games.ruleset.scores(games.pool.states)).sum()
        ended = games.finished
        assert (ended.scores() == games.ruleset.scores(ended.pool.states)).all()
    assert hidden


def test_every_kind_of_batch_has_scores():
    seated = agents.batch("farming", 3, "random", 0)
    on_tensors = agents.batch("farming", 3, "random", 0, device="cpu")
    seated.reset(), on_tensors.reset()
    assert seated.scores().shape == (3, 4) and seated.scores().any()
    assert copy.deepcopy(on_tensors).scores().tolist() == seated.scores().tolist()
