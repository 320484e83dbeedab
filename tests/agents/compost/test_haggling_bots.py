"""Bots and trainers at tables with counter-offers and a history of offers."""

import copy
import itertools

import numpy as np
import pytest

import agents
import compost_env
import train
from agents.nn.lookahead.offers import score_moves, trades_in
from agents.nn.lookahead.search import look_ahead
from agents.nn.lookahead.tastes import Tastes
from compost_env.rules import actions
from compost_env.whole_offers import LARGER_OFFERS
from tests.compost_env.rules.test_haggling import DRY_FOR_WET, WET_FOR_TWO_DRY, after
from tests.compost_positions import game_at, player
from tests.helpers import HAGGLING, ROOT, TINY, random_actions

RELEASED = (
    "random",
    "greedy",
    "heuristic",
    "mcts:simulations=8",
    "ppo_v0:sample=true",
    "ppo_v1",
)
RELEASED += "population_v0:test:careless", "population_v0:test:self-taught"


@pytest.fixture(scope="module")
def haggling():
    """Return views of random play, in which many have an offer to answer or a draft to finish."""
    games, rng = compost_env.batch(600, 0, **HAGGLING), np.random.default_rng(0)
    now = games.reset()
    for _ in range(60):
        now = games.step(random_actions(now.action_mask, rng))
    return games.views()


def counters(bot, views):
    answering, chosen = views.action_masks[:, actions.ACCEPT], np.asarray(bot.act_batch(views))
    assert answering.sum() > 15 and views.action_masks[np.arange(len(views)), chosen].all()
    return (chosen[answering] < actions.ACCEPT).sum()


@pytest.mark.parametrize("name", RELEASED)
def test_released_bot_never_counters(name, haggling):
    assert counters(agents.load(name, "compost", 0), haggling) == 0


@pytest.mark.parametrize("name", ["heuristic", "ppo_v2", "ppo_v1", "td"])
@pytest.mark.parametrize(
    ("give", "get", "answer"),
    [({"dry": 3}, {"wet": 1}, actions.ACCEPT), ({"wet": 1}, {"oxygen": 3}, actions.DECLINE)],
)
def test_counter_offer_is_judged_by_its_terms(name, give, get, answer):
    offer = {"maker": 1, "partner": 0, "give": give, "get": get}
    players = [player(1, 4, 3), player(5, 1, 0), player(1, 1, 1)]
    position = {"bin": [["tomato"], ["avocado pit"]], "decision": "answer offer", "offer": offer}
    game = game_at(players, {"counter_offers": 1}, **position)
    assert agents.load(name, "compost", 0).act(game.view()) == answer


@pytest.mark.parametrize("name", ["td", "ppo_v2"])
def test_agent_counters_and_sends_what_it_opened(haggling, name):
    assert counters(agents.load(name, "compost"), haggling) > 0
    game, bot = compost_env.Game(0, **HAGGLING), agents.load(name, "compost")
    while not game.done:
        game.step(bot.act(game.view()))
    assert actions.WITHDRAW not in game.record()["actions"]
    rows = agents.arena.offers(game.record())
    assert {row["place"] for row in rows} == {1, 2, 3}
    for first, second in itertools.pairwise(rows):
        assert (first["answer"] == "countered") == (second["place"] == first["place"] + 1)
        assert second["place"] == 1 or second["maker"] == first["partner"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--network", "mlp"],
        ["--algorithm", "td", "--offers-from", 0, "--tastes", "{reciprocity: 0.01}"],
        ["--algorithm", f"{ROOT}/examples/pqn.py:PQN"],
    ],
    ids=lambda flags: flags[1][-7:],
)
def test_agent_plays_by_the_history_that_it_was_trained_with_at_any_table(huerta, flags):
    options = (
        "--option",
        "counter_offers=2",
        "--option",
        "offer_history=2",
        "--option",
        "max_turns=9",
    )
    huerta.prints(
        "train", "--env", "compost", *TINY, "--eval-games", 1, *options, *flags, "--out", "run"
    )
    bot = agents.load(f"run:algorithm={flags[1]}" if "PQN" in flags[1] else "run", "compost")
    views = [after(*DRY_FOR_WET, offer_history=length).view().stacked() for length in (2, 0, 5)]
    first, *others = ([bot.act_batch(each), *bot.opinion(each)] for each in views)
    for other in others:
        np.testing.assert_equal(other, first)
    if flags[1] == "mlp":
        assert first[1][0, actions.OPEN_OFFER + 1] > 0
        views[1].seen["past_balance"] *= 2
        assert bot.opinion(views[1]).values != first[2]
    if "PQN" not in flags[1]:
        refusal = huerta.refuses("train", "--env", "compost", *TINY, *flags[:2], "--init", "run")
        assert "was trained with offer_history=2, and this run has 0" in refusal


def test_mix_has_one_length_of_history():
    with pytest.raises(ValueError, match="offer_history is the same for a whole run"):
        train.learn("compost", mix=[{}, {"options": {"offer_history": 2}}])


@pytest.mark.parametrize(
    ("tastes", "sign"), [({"envy": 3}, -1), ({"envy": -1}, 1), ({"spite": 5}, -1)]
)
def test_envy_and_spite_change_how_many_offers_td_accepts(haggling, tastes, sign):
    views = haggling.picked(np.flatnonzero(haggling.action_masks[:, actions.ACCEPT]))
    plain, changed = (worth_of_accepting(views, each) for each in ({}, tastes))
    others_gain = -plain > 0.01  # what hurts it is mostly its partner's gain
    assert np.sign((changed - plain)[others_gain].mean()) == sign


def td_with(views, tastes):
    agent = copy.copy(agents.load("td", "compost").agent(views.ruleset))
    agent.tastes = Tastes.parse(tastes)
    return agent


def trades_with(views, tastes):
    views, agent = views.under(offer_history=4), td_with(views, tastes)
    ahead = look_ahead(agent, views, LARGER_OFFERS.masks_in(views))
    return trades_in(ahead, LARGER_OFFERS.negotiation(views), agent.tastes)


def worth_of_accepting(views, tastes):
    return trades_with(views, tastes)[1].gains[:, 0]


def test_td_adds_what_it_likes_to_the_gain_of_each_offer():
    views = after().view().stacked()
    plain, liking = (trades_with(views, each)[0] for each in ({}, {"likes": [0.5, 0, 0]}))
    added = (liking.gains - plain.gains)[:, 0]
    assert added.any() and added == pytest.approx(0.5 * plain.terms[:, 0], abs=1e-6)


@pytest.mark.parametrize(("patience", "asks_again"), [(1, False), (2, True)])
def test_td_stops_asking_when_its_patience_is_spent(patience, asks_again):
    views = after(*DRY_FOR_WET, actions.DECLINE).view().stacked()
    scored = score_moves(td_with(views, {"patience": patience, "likes": [0.5] * 3}), views)
    assert (scored.ahead.after.moves >= actions.NUM_ACTIONS).any() == asks_again


def test_td_keeps_its_tastes_in_its_weights(huerta):
    flags = "train", "--env", "compost", *TINY, "--eval-games", 1, "--tastes", "{envy: 2}"
    huerta.prints(*flags, "--algorithm", "td", "--out", "run")
    assert agents.load("run", "compost").network.tastes == Tastes(envy=2)
    assert "--tastes: need --algorithm td" in huerta.refuses(*flags)


def test_liking_and_reciprocity_add_their_weights():
    def bias(played, **tastes):
        views = after(*played).view().stacked()
        return (worth_of_accepting(views, tastes) - worth_of_accepting(views, {}))[0]

    assert bias(DRY_FOR_WET, likes=[0.1, 0.03, 0]) == pytest.approx(0.1 - 0.03)
    countered = *DRY_FOR_WET, *WET_FOR_TWO_DRY
    assert bias(countered, likes=[0.1, 0.03, 0]) == pytest.approx(0.03 - 0.2)
    assert bias(countered, reciprocity=0.1) == pytest.approx(-0.1)
    assert bias((*DRY_FOR_WET, actions.ACCEPT, *countered), reciprocity=0.1) == pytest.approx(
        0, abs=1e-6
    )
