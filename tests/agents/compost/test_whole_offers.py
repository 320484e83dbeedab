"""Offers as single actions: in the environments, and in a policy that plays step by step."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

import agents
import compost_env
import huerta  # noqa: F401 (it registers the games)
from agents.nn.policies.bot import policy_for
from agents.nn.policies.network import run_network
from agents.registry import entry_for
from compost_env.whole_offers import BALANCES, FIRST, WHOLE_OFFERS
from tests.compost_positions import GET, GIVE, OFFER, SEND, WITHDRAW, game_at, player
from tests.helpers import ALL_VARIANTS, random_actions

SPEC = entry_for("compost").spec.with_whole_offers()


def rich_game():
    return game_at([player(3, 3, 3)] * 3, bin=[["tomato"], [], [], [], [], []])


def steps_of(action):
    return [step for step in WHOLE_OFFERS.sequences[action - FIRST].tolist() if step >= 0]


@pytest.mark.parametrize("options", [{}, {"num_players": 5, **ALL_VARIANTS, "predator": "toad"}])
def test_whole_offers_are_the_small_ones_of_the_view_and_play_as_their_steps(options):
    games, rng = (
        agents.batch("compost", 2, "self", 0, whole_offers=True, **options),
        np.random.default_rng(0),
    )
    now, offered = games.reset(), 0
    twin = compost_env.Game(int(now.game_seed[0]), **options)
    assert games.num_actions == now.action_mask.shape[1] == 145
    for _ in range(80):
        small = [offer.actions for offer in twin.view().offers() if len(offer.actions) <= 5]
        single = [action for action in twin.legal_actions() if not OFFER <= action < GIVE]
        legal = np.flatnonzero(now.action_mask[0]).tolist()
        assert legal[: len(single)] == single
        assert sorted(map(steps_of, legal[len(single) :])) == sorted(small)
        now = games.step(actions := random_actions(now.action_mask, rng))
        for step in steps_of(actions[0]) if actions[0] >= FIRST else [actions[0]]:
            twin.step(step)
        offered += actions[0] >= FIRST
        assert (now.observation[0] == twin.observe()).all()
    assert offered > 10


def test_numbers_of_whole_offers_never_change():
    assert (FIRST, len(BALANCES), BALANCES[0].tolist(), BALANCES[23].tolist()) == (
        49,
        24,
        [-2, 0, 1],
        [2, 0, -1],
    )
    assert steps_of(49 + 24) == [OFFER + 1, GIVE, GIVE, GET + 2, SEND]


def test_every_seated_environment_takes_whole_offers_and_survives_a_pickle():
    position, offer = {"position": rich_game().position()}, FIRST + 1
    env = agents.seat_env("compost", "greedy", whole_offers=True)
    env.reset(seed=0, options=position)
    seen = pickle.loads(pickle.dumps(env)).step(offer)[0]
    assert seen[env.observation_fields["declined"]].tolist() == pytest.approx([0, 1 / 3, 0, 0, 0])

    vector = gymnasium.make_vec("huerta/compost-v0", 2, opponents="greedy", whole_offers=True)
    assert vector.reset(seed=0, options=position)[1]["action_mask"].shape == (2, 145)
    assert (vector.step(np.array([offer, offer]))[0] == seen).all()

    stock = agents.vec_env("compost", 2, "greedy", seed=0, whole_offers=True)
    stock.set_options(position)
    stock.reset()
    assert stock.action_masks()[:, offer].all() and (stock.step(np.full(2, offer))[0] == seen).all()
    assert env.action_space.n == vector.single_action_space.n == stock.action_space.n == 145


@pytest.mark.parametrize("action", [OFFER, FIRST + 2 * len(BALANCES), 145, -1])
def test_illegal_whole_offer_is_refused_or_forfeits(action):
    env, lenient = (
        agents.seat_env("compost", "greedy", whole_offers=True, on_illegal=each)
        for each in ("raise", "forfeit")
    )
    for each in (env, lenient):
        each.reset(seed=0, options={"position": rich_game().position()})
    before = env.state()
    with pytest.raises(ValueError, match=f"illegal action {action}; with whole offers"):
        env.step(action)
    assert (env.state() == before).all() and lenient.step(action)[1:3] == (-1, True)
    with pytest.raises(ValueError, match="farming has no offers"):
        agents.batch("farming", 1, whole_offers=True)


class Fickle(nn.Module):
    """Any change in what it sees or remembers changes its mind. It only ever makes offers."""

    def __init__(self, memory_size=0):
        super().__init__()
        self.memory_size = memory_size
        self.weight = nn.Parameter(
            torch.randn(525, 145, generator=torch.Generator().manual_seed(0))
        )

    def forward(self, observations, *memory):
        logits = (observations @ self.weight + sum(memory)).sin() + 20 * (
            torch.arange(145) >= FIRST
        )
        return logits, logits[:, 0], *(each + 1 for each in memory)


def log_probs_of(network, game):
    seen, masks, _ = SPEC.macros.decisions(game.view().stacked())
    with torch.no_grad():
        return run_network(network, torch.from_numpy(seen), torch.from_numpy(masks)).log_probs[0]


@pytest.mark.parametrize("memory_size", [0, 1])
def test_policy_plays_its_best_whole_offer_one_action_at_a_time(memory_size):
    game, bot = rich_game(), copy.deepcopy(policy_for(SPEC, Fickle(memory_size)))
    for step in steps_of(int(log_probs_of(bot.network, game).argmax())):
        assert bot.act(game.view()) == step
        game.step(step)
    assert not memory_size or bot.memories[0] == 1  # the offer was one decision


def test_sampled_steps_multiply_to_the_probability_of_the_whole_offer():
    bot = policy_for(SPEC, Fickle(), sample=True)
    whole = log_probs_of(bot.network, rich_game()).exp()
    for action in range(FIRST, FIRST + 2 * len(BALANCES), 5):
        game, product = rich_game(), 1.0
        for step in steps_of(action):
            probs = bot.action_probabilities(game.view().stacked())[0]
            assert probs.shape == (49,) and probs[game.legal_actions()].sum() == pytest.approx(1)
            product *= probs[step]
            game.step(step)
        assert product == pytest.approx(whole[action].item(), rel=1e-4)


def test_policy_withdraws_an_offer_that_it_could_not_have_begun():
    game = rich_game()
    for action in (OFFER, GIVE, GIVE, GIVE):
        game.step(action)
    assert policy_for(SPEC, Fickle()).act(game.view()) == WITHDRAW
