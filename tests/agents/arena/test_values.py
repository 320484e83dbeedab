"""One network judges positions, moves and whole games."""

import numpy as np
import pytest

import agents
import compost_env
from agents.arena.analysis.timeline import timeline
from compost_env.rules import actions
from tabletop.errors import InputError
from tests import toy_game
from tests.helpers import GAMES, ROOT, every_table, play_randomly

HANDS = {"dry": 3, "oxygen": 2}, {"wet": 1}, {}


def lopsided(answer):
    """Seat 0 offers 3 dry and 2 oxygen for 1 wet."""
    position = compost_env.Game(0).position() | {"turn": 3}
    for player, hand in zip(position["players"], HANDS, strict=True):
        player["resources"] = hand
    game = compost_env.Game(0, position)
    gives = [actions.GIVE] * 3 + [actions.GIVE + 2] * 2
    for action in (actions.OPEN_OFFER, *gives, actions.GET + 1, actions.SEND, answer):
        game.step(action)
    return game


@pytest.mark.parametrize("answer", [actions.ACCEPT, actions.DECLINE])
def test_offer_that_hurts_its_maker_is_counted_whatever_the_answer(answer):
    maker, partner, _ = agents.arena.analyse(lopsided(answer).record())["bots"]
    [worst] = maker["worst_moves"]
    assert (worst["kind"], worst["move"]) == ("offers made", 7) and worst["loss"] > 0.02
    assert bool(partner["worst_moves"]) == (answer == actions.DECLINE)


def test_timeline_moves_when_a_trade_is_accepted_and_only_then():
    start, *_, sent, accepted = (np.array(s["chances"]) for s in timeline(lopsided(actions.ACCEPT)))
    assert sent == pytest.approx(start, abs=1e-5)
    assert (accepted - sent)[0] < -0.02 and (accepted - sent)[1] > 0.02
    assert timeline(lopsided(actions.DECLINE))[-1]["chances"] == pytest.approx(start, abs=1e-5)


@every_table
def test_values_are_chances_by_seat_and_end_at_the_result(name, options):
    game = GAMES[name].Game(0, **options)
    ruleset, players = game.ruleset, game.ruleset.num_players
    for number, _ in enumerate(play_randomly(game)):
        if number % 15 == 0:
            chances = np.array([agents.values(game.view(seat)) for seat in range(players)])
            total = chances[:, 0] if ruleset.cooperative else chances.sum(1)
            assert (
                chances.shape == (players, players) and chances.min() >= 0 and total.max() < 1.001
            )
            if name == "farming" or not options:  # menus and powers make views differ
                assert chances == pytest.approx(chances[[0] * players], abs=1e-4)
    final = agents.values(game.view(0))
    if ruleset.cooperative:
        assert final == pytest.approx((game.returns + 1) / 2)
    else:
        assert final == pytest.approx((game.returns * (players - 1) + 1) / players, abs=1e-6)


@pytest.mark.parametrize("name", GAMES)
def test_values_foretell_the_winner(name):
    worlds = GAMES[name].batch(300, 0)
    worlds.reset()
    worlds, bot, told = worlds.views().imagine(0), agents.load("heuristic", name, 0), []
    while len(rows := np.flatnonzero(~worlds.done)):
        told.append(agents.values(worlds.views()) if len(told) == 30 else None)
        worlds.step(bot.act_batch(worlds.views(rows)), rows)
    won = worlds.returns > 0
    assert np.square(told[30] - won).mean() < 0.92 * won.var()


def test_values_show_no_secret():
    def seen(menus):
        position = {"players": [{"menu": menu, "composted": []} for menu in menus]}
        return agents.values(compost_env.Game(0, position, secret_menu=True).view(0)).tolist()

    dealt = compost_env.Game(0, secret_menu=True, num_players=5).position()["players"]
    menus = [each["menu"] for each in dealt]
    assert seen(menus[:3]) == seen([menus[0], *menus[3:]])


def test_values_refuse_what_they_cannot_judge(recall):
    with pytest.raises(InputError, match="recall has no value network"):
        agents.values(toy_game.Game(0).view())
    with pytest.raises(InputError, match="takes a view"):
        agents.values(compost_env.Game(0))


@pytest.mark.parametrize(("name", "depth", "least"), [("farming", 2, 0.55), ("compost", 1, 0.8)])
def test_example_of_a_tree_search_beats_random(name, depth, least):
    bot = f"{ROOT}/examples/tree_search.py:TreeSearch:depth={depth},samples=1"
    games = 60 if name == "farming" else 12
    assert agents.arena.evaluate(bot, name, "random", games, num_players=2)["win_rate"] > least


def test_best_afterstate_has_the_value_of_its_decision():
    games = agents.batch("farming", 8, seed=0)
    games.reset()
    views = games.views()
    after = views.imagine(0).afterstates()
    seats = views.seats[after.parents]
    own = agents.values(after, seats)[np.arange(len(after)), seats]
    best = [own[after.parents == row].max() for row in range(8)]
    assert best == pytest.approx(agents.values(views)[np.arange(8), views.seats], abs=1e-5)
    with pytest.raises(ValueError, match="need the seats"):
        agents.values(after)
