"""The look-ahead agent's features, its offers and its bot."""

import numpy as np
import pytest

import agents
import compost_env
from agents.nn.lookahead.offers import score_moves
from agents.nn.lookahead.search import evaluate
from compost_env.rules import actions
from tests.helpers import GAMES, every_table, play_randomly


@every_table
def test_features_show_no_secret(name, options):
    bot = agents.load("td", name)
    for game in play_randomly(GAMES[name].Game(1, **options), moves=40):
        views = game.view().stacked()
        critic, worlds = bot.agent(views.ruleset), [views.imagine(seed) for seed in range(3)]
        states = [views.seen, *(each.states for each in worlds)]
        found = [evaluate(critic, views.ruleset, each, views.seats)[0] for each in states]
        assert all((each == found[0]).all() for each in found)


def test_critic_reads_the_supply_only_where_it_can_run_short():
    def changes_with_the_supply(**options):
        views = compost_env.Game(0, **options).view().stacked()
        critic, emptied = agents.load("td", "compost").agent(views.ruleset), views.picked([0])
        emptied.seen["supply"] = 0
        both = [evaluate(critic, views.ruleset, v.seen, v.seats)[0] for v in (views, emptied)]
        return (both[0] != both[1]).any()

    assert changes_with_the_supply(components={"supply": 8}) and not changes_with_the_supply()


@pytest.mark.parametrize("most", [10, 100])
def test_it_repeats_no_offer_that_was_refused_in_a_turn(most):
    bot, counts = agents.load("td", "compost"), []
    for seed in range(3):
        game, refused = compost_env.Game(seed, max_offers_per_turn=most, max_turns=12), []
        while not game.done:
            table = game.view().table
            if table["decision"] == "answer offer":
                refused.append((table["turn"], str(table["offer"])))
            game.step(
                actions.DECLINE if actions.DECLINE in game.legal_actions() else bot.act(game.view())
            )
        assert len(set(refused)) == len(refused)
        counts += np.bincount([turn for turn, _ in refused]).tolist()
    assert max(counts) > 6


@pytest.mark.parametrize("name", ["td", "ppo_v2"])
@pytest.mark.parametrize("options", [{}, {"counter_offers": 2, "offer_history": 3}])
def test_what_a_bot_recalls_after_a_refusal_is_what_it_would_see_afresh(name, options):
    bot, games = agents.load(name, "compost"), agents.batch("compost", 12, "self", 0, **options)
    games.reset()
    refusals = 0
    for _ in range(120):
        views = games.views()
        rows = np.flatnonzero(~views.action_masks[:, actions.WITHDRAW])
        if len(rows):
            recalled = bot.scores(views.picked(rows), True)[0]
            afresh = agents.load(name, "compost").scores(views.picked(rows), True)[0]
            assert (np.isfinite(recalled) == np.isfinite(afresh)).all()
            assert recalled[recalled > -np.inf] == pytest.approx(afresh[afresh > -np.inf], abs=1e-3)
            refusals += views.seen["declined"][rows].any(1).sum()
        games.step(
            np.where(views.action_masks[:, actions.DECLINE], actions.DECLINE, bot.act_batch(views))
        )
    assert refusals > 50


def test_only_a_shortlist_of_offers_is_valued():
    games = agents.batch("compost", 16, "self", 0, max_offers_per_turn=0)
    now = games.reset()
    for _ in range(25):
        now = games.step(now.action_mask.argmax(1))
    views = games.views().under(max_offers_per_turn=3)
    agent = agents.load("td", "compost").agent(views.ruleset)
    after = score_moves(agent, views).ahead.after
    assert np.bincount(after.parents[after.moves >= 49]).max() == agent.ranker.shortlist


@pytest.mark.parametrize("name", ["td", "td_v0", "ppo_v2"])
def test_whole_moves_make_the_games_of_single_actions(huerta, name):
    agents.arena.run([name, "greedy"], "compost", games=6, workers=1, out="arena")
    record = agents.arena.record("arena", 0)
    game, bot = compost_env.Game.from_record(record, 0), agents.load(name, "compost")
    own = [seat for seat, label in enumerate(record["names"]) if label.startswith(name)]
    for action in record["actions"]:
        assert game.seat not in own or bot.act(game.view()) == action
        game.step(action)
    assert actions.SEND in record["actions"]
