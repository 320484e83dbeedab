"""Counter-offers (C17), `menu_points` and `offer_history`, in the rules and on each surface."""

import numpy as np
import pytest
from hypothesis import given, settings

import compost_env
from compost_env.rules import history
from compost_env.whole_offers import BALANCES, FIRST
from tabletop.errors import HuertaWarning
from tests import strategies
from tests.compost_positions import (
    ACCEPT,
    COMPOST,
    DECLINE,
    DRY,
    GET,
    GIVE,
    OFFER,
    OXYGEN,
    SEND,
    TOMATO_MENU,
    WET,
    WITHDRAW,
    game_at,
    hands,
    happened,
    player,
    scores,
)
from tests.helpers import HAGGLING, play_randomly

DRY_FOR_WET = OFFER, GIVE + DRY, GET + WET, SEND
TO_SEAT_0 = OFFER + 1
WET_FOR_TWO_DRY = TO_SEAT_0, GIVE + WET, GET + DRY, GET + DRY, SEND


def after(*actions, **options):
    players = [player(4, 1, 2), player(1, 3, 2), player(1, 1, 1)]
    game = game_at(players, {"counter_offers": 2} | options, bin=[["tomato"]])
    for action in actions:
        game.step(action)
    return game


def test_answer_may_be_a_counter_offer_to_the_maker_alone():
    assert after(*DRY_FOR_WET).legal_actions() == [TO_SEAT_0, ACCEPT, DECLINE]
    assert after(*DRY_FOR_WET, counter_offers=0).legal_actions() == [ACCEPT, DECLINE]
    assert after(*DRY_FOR_WET).action_name(TO_SEAT_0) == "open a counter-offer to seat 0"


def test_accepted_counter_offer_trades_its_own_terms_and_the_turn_goes_on():
    game = after(*DRY_FOR_WET, *WET_FOR_TWO_DRY, ACCEPT)
    assert hands(game) == [(2, 2, 2), (3, 2, 2), (1, 1, 1)]
    table = game.view().table
    assert (game.seat, table["decision"], table["offers_opened"]) == (0, "trade", 1)
    assert table["declined"] == [0, 0, 0]
    assert [(each["seat"], each.get("countered")) for each in happened(game, "answer")] == [
        (1, True),
        (0, None),
    ]


def test_counter_offers_stop_at_their_number_and_start_again_with_the_next_offer():
    haggled = *DRY_FOR_WET, *WET_FOR_TWO_DRY, *DRY_FOR_WET
    assert after(*haggled).legal_actions() == [ACCEPT, DECLINE]
    assert TO_SEAT_0 in after(*haggled, DECLINE, *DRY_FOR_WET).legal_actions()


@pytest.mark.parametrize(
    "ending",
    [(TO_SEAT_0, WITHDRAW), (*WET_FOR_TWO_DRY, DECLINE), (*WET_FOR_TWO_DRY, OFFER, WITHDRAW)],
)
def test_haggling_with_no_trade_is_one_refusal_by_the_rival(ending):
    game = after(*DRY_FOR_WET, *ending)
    assert hands(game) == hands(after()) and game.seat == 0
    assert game.view().table["declined"] == [0, 1, 0]


def test_observation_shows_a_counter_offer_from_the_active_seats_side():
    countered = after(*DRY_FOR_WET, *WET_FOR_TWO_DRY)
    same_terms = after(OFFER, GIVE + DRY, GIVE + DRY, GET + WET, SEND)
    for seat in range(3):
        assert countered.observe(seat).tolist() == same_terms.observe(seat).tolist()


def test_history_follows_the_earlier_indices_with_the_newest_offer_first():
    game = after(*DRY_FOR_WET, *WET_FOR_TWO_DRY, offer_history=3)
    seen = game.observe(2)
    assert seen[:525].tolist() == after(*DRY_FOR_WET, *WET_FOR_TWO_DRY).observe(2).tolist()
    past = history.OFFER_FIELDS.unpack(
        game.ruleset.observation_fields.unpack(seen)["offer_history"]
    )
    assert past["maker"].tolist() == [[0, 0, 1, 0, 0], [0, 1, 0, 0, 0], [0] * 5]
    assert past["partner"].argmax(1).tolist()[:2] == [1, 2]
    assert (4 * past["get"]).tolist() == [[2, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert past["answer"].tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]
    assert game.state()[605:].tolist() == game.observe(0)[525:].tolist()


def test_whole_counter_offer_is_one_move_in_the_simulator():
    worlds = after(*DRY_FOR_WET).view().stacked().imagine(0)
    ahead, whole = worlds.afterstates(), FIRST + len(BALANCES) + BALANCES.tolist().index([2, -1, 0])
    assert set((ahead.moves[ahead.moves >= FIRST] - FIRST) // len(BALANCES)) == {1}
    traded = after(*DRY_FOR_WET, *WET_FOR_TWO_DRY, ACCEPT)
    assert ahead.observe(0)[ahead.moves == whole].tolist() == [traded.observe(0).tolist()]
    worlds.step([whole])
    assert worlds.observe(0).tolist() == [after(*DRY_FOR_WET, *WET_FOR_TWO_DRY).observe(0).tolist()]


@pytest.mark.parametrize("before", [DRY_FOR_WET, (*DRY_FOR_WET, *WET_FOR_TWO_DRY)])
def test_agent_of_whole_offers_sees_the_answer_again_while_it_builds_a_counter_offer(before):
    game = after(*before, offer_history=2)
    seen = game.observe()
    game.step(game.legal_actions()[0])
    game.step(GIVE + OXYGEN)
    observations, masks, _ = game.ruleset.macros.decisions(game.view().stacked())
    assert observations[0].tolist() == seen.tolist()
    assert (game.ruleset.macros.balances[masks[0, FIRST:], OXYGEN] < 0).all() and masks.any()


def test_prompt_tells_of_a_counter_offer_and_a_reply_makes_one():
    view = after(*DRY_FOR_WET).view()
    assert "up to 2 times in a row" in view.prompt() and "whole counter-offer" in view.prompt()
    assert view.parse("Answer: 1") == [ACCEPT]
    assert view.parse("Answer: offer 1 wet for 2 dry to seat 0") == list(WET_FOR_TWO_DRY)
    prompt = after(*DRY_FOR_WET, *WET_FOR_TWO_DRY).view().prompt()
    assert (
        "Seat 1 makes you a counter-offer. If you accept, you give 2 dry and get 1 wet." in prompt
    )
    assert "Seat 1 offers 1 wet for 2 dry to seat 0." in prompt


@pytest.mark.parametrize("mode", [True, "hard"])
def test_menu_adds_its_points_and_the_rules_say_how_many(mode):
    players = [player(4, 1, menu=TOMATO_MENU), player()]
    game = game_at(
        players, {"secret_menu": mode, "menu_points": 5}, bin=[["tomato"]], decision="compost"
    )
    assert "5 more points" in game.view().prompt()
    game.step(COMPOST)
    assert (scores(game, 0)[0], scores(game, 1)[0]) == (4 + 5, 4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"counter_offers": -1}, "counter_offers: must be a whole number from 0 to 100"),
        ({"counter_offers": 1, "mode": "coop"}, "counter_offers: mode 'coop' has no offers"),
        ({"menu_points": 100}, "menu_points: must be a whole number from 0 to 99"),
        ({"offer_history": 17}, "offer_history: must be a whole number from 0 to 16"),
    ],
)
def test_impossible_option_is_refused_with_the_reason(options, words):
    with pytest.raises(ValueError, match=words):
        compost_env.env(**options)


def test_menu_points_without_menus_get_a_warning():
    with pytest.warns(HuertaWarning, match="add secret_menu=True"):
        compost_env.env(menu_points=3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"counters": 3}, "allows 2 in a row"),
        ({"counters": 2}, "must be even for seat 0's offer, and odd"),
        ({"partner": 2}, "must be between seat 0"),
        ({"maker": 4}, "must be between seat 0"),
    ],
)
def test_position_with_an_impossible_counter_offer_is_refused(change, words):
    position = after(*DRY_FOR_WET, *WET_FOR_TWO_DRY).position()
    with pytest.raises(ValueError, match=words):
        compost_env.Game(0, position | {"offer": position["offer"] | change}, counter_offers=2)


def test_options_that_are_off_are_not_stored():
    stored = compost_env.Game(0, counter_offers=0, menu_points=1).record()["options"]
    assert not stored.keys() & {"counter_offers", "menu_points", "offer_history"}


@settings(max_examples=25)
@given(strategies.seeds)
def test_haggling_ends_makes_no_resource_shows_no_secret_and_is_kept_in_positions(seed):
    game, moves = compost_env.Game(seed, **HAGGLING, max_turns=12), 0
    for _ in play_randomly(game, seed):
        view, moves = game.view(), moves + 1
        assert (np.sum(hands(game), axis=0) + list(view.table["supply"].values()) == 45).all()
        if "counters" in (view.table["offer"] or {}):
            twins = (
                view.imagine(moves),
                compost_env.Game(0, game.position(), **HAGGLING, max_turns=12),
            )
            for twin in twins:
                assert twin.observe().tolist() == view.observation.tolist()
                assert (twin.view().table, twin.legal_actions()) == (view.table, view.legal_actions)
    assert game.done and moves <= game.ruleset.longest_game()
