from collections import Counter

import pytest

import compost_env
from tests.compost_positions import (
    ACCEPT,
    ANCHOR,
    COMPOST,
    COVER,
    DECLINE,
    DRY,
    FOUR,
    GET,
    GIVE,
    OFFER,
    OXYGEN,
    PASS,
    ROLL,
    SEND,
    SUPPLY,
    WET,
    WITHDRAW,
    game_at,
    hands,
    happened,
    player,
    scores,
)


@pytest.mark.parametrize(
    ("players", "spaces", "recyclables"), [(2, 3, 1), (3, 6, 2), (4, 6, 3), (5, 6, 3)]
)
def test_set_up_follows_the_number_of_players(players, spaces, recyclables):
    position = compost_env.Game(0, {}, num_players=players).position()
    assert len(position["bin"]) == spaces
    assert position["deck"].count("recyclable") == recyclables
    assert len(position["deck"]) == 30 + 12 + recyclables


def test_opening_waits_at_the_first_trade():
    for seed in range(100):
        game = compost_env.Game(seed)
        assert (game.seat, game.position()["decision"], game.legal_actions()) == (
            0,
            "trade",
            [ROLL],
        )


def test_dice_follow_their_faces():
    faces = Counter()
    for seed in range(1200):
        game = compost_env.Game(seed)
        game.step(ROLL)
        faces.update((event["die"], event["face"]) for event in happened(game, "roll")[:2])
    plain = {("plain", "dry"): 600, ("plain", "wet"): 400, ("plain", "oxygen"): 200}
    abundance = {"dry": 400, "wet": 400, "oxygen": 200, "all": 200}
    expected = plain | {("abundance", face): count for face, count in abundance.items()}
    assert faces == pytest.approx(expected, abs=55)


def test_organic_goes_to_the_lowest_empty_space():
    game = game_at([{}, {}], decision="draw", bin=[["lemon"], [], []], deck_top=["tomato"])
    assert game.position()["bin"] == [["lemon"], ["tomato"], []]


def test_covered_organic_keeps_its_event_and_comes_back():
    soggy = {"organic": "lemon", "event": "soggy"}
    bin = [["twigs"], [soggy], ["orange"]]
    game = game_at([player(4, 1), {}], decision="draw", bin=bin, deck=["tomato"])
    assert game.legal_actions() == [COVER, COVER + 1, COVER + 2]
    game.step(COVER + 1)
    assert game.position()["bin"][1] == [soggy, "tomato"]
    game.step(ROLL)
    game.step(COMPOST + 1)
    assert game.position()["bin"][1] == [soggy]


def test_event_is_anchored_only_to_a_top_organic_without_one():
    bin = [[{"organic": "lemon", "event": "soggy"}, "twigs"], [], ["orange"]]
    bin[1] = [{"organic": "tomato", "event": "recyclable"}]
    game = game_at([{}, {}], decision="draw", bin=bin, deck_top=["well mixed"])
    assert game.legal_actions() == [ANCHOR, ANCHOR + 2]


def test_event_that_fits_nothing_is_discarded_for_another_draw():
    game = game_at([{}, {}], decision="draw", deck=["soggy", "recyclable", "rain", "tomato"])
    assert (game.position()["deck"], hands(game)) == (["tomato"], [(0, 1, 0), (0, 1, 0)])


def test_event_takes_no_more_than_one_has():
    game = game_at([player(wet=1), player(wet=5)], decision="draw", deck_top=["heat wave"])
    assert hands(game) == [(0, 0, 0), (0, 3, 0)]


def test_everyone_collects_in_turn_order_while_the_supply_lasts():
    players = [player(wet=1), {}, {}]
    game = game_at(players, box={"supply": 3}, turn=1, decision="draw", deck_top=["rain"])
    assert hands(game) == [(0, 1, 0)] * 3


def test_purple_face_gives_one_of_each_up_to_the_cap():
    game = game_at([player(8, 9, 2), {}], faces=("dry", "all"), bin=[["tomato"]])
    game.step(ROLL)
    assert hands(game)[0] == (9, 9, 3)


def test_supply_gives_one_for_three_as_often_as_one_likes():
    game = game_at([player(7), {}])
    game.step(SUPPLY + 1)
    assert game.legal_actions() == [ROLL, SUPPLY, SUPPLY + 1]
    assert hands(game)[0] == (4, 0, 1)


def test_supply_trade_needs_stock_and_room():
    game = game_at([player(3, 9), player(oxygen=9)], {"max_offers_per_turn": 0}, box={"supply": 9})
    assert game.legal_actions() == [ROLL, SUPPLY + 2]


def test_offer_opens_only_if_a_one_for_one_swap_would_be_legal():
    game = game_at([player(1), player(2), player(9, 1), player(wet=1), {}])
    assert game.legal_actions() == [ROLL, OFFER + 2]


def test_offer_is_built_within_both_hands_and_no_resource_is_on_both_sides():
    game = game_at([player(2, 1, 8), player(8, 1, 3)])
    game.step(OFFER)
    game.step(GIVE + DRY)
    game.step(GET + OXYGEN)
    assert game.legal_actions() == [GIVE + WET, GET + WET, SEND, WITHDRAW]


@pytest.mark.parametrize(
    ("answer", "after"), [(ACCEPT, [(0, 1, 1), (2, 0, 2)]), (DECLINE, [(2, 1, 0), (0, 0, 3)])]
)
def test_partner_really_answers_and_trading_resumes(answer, after):
    game = game_at([player(2, 1), player(oxygen=3)])
    for action in (OFFER, GIVE + DRY, GIVE + DRY, GET + OXYGEN, SEND):
        game.step(action)
    assert (game.seat, game.legal_actions()) == (1, [ACCEPT, DECLINE])
    game.step(answer)
    assert (hands(game), game.seat, game.position()["decision"]) == (after, 0, "trade")


def test_withdrawn_offers_count_towards_the_limit():
    game = game_at([player(3), player(wet=1)], {"max_offers_per_turn": 2})
    for action in (OFFER, WITHDRAW, OFFER, WITHDRAW):
        game.step(action)
    assert game.legal_actions() == [ROLL, SUPPLY, SUPPLY + 1]


def test_tomato_costs_four_dry_and_one_wet_and_everyone_rolls_after():
    game = game_at(
        [player(3), player(4, 1), {}], turn=1, decision="compost", bin=[["tomato"]], deck=["lemon"]
    )
    assert game.action_name(COMPOST) == "compost tomato (space 0)"
    game.step(COMPOST)
    rolls = [(event["seat"], event["die"]) for event in happened(game, "roll")[:3]]
    assert rolls == [(1, "abundance"), (2, "abundance"), (0, "abundance")]
    assert (hands(game)[:2], scores(game)) == ([(3, 1, 0), (0, 1, 0)], [0, 4, 0])


def test_declining_to_compost_rolls_no_bonus_dice():
    game = game_at([player(4, 1), player(3)], decision="compost", bin=[["tomato"]], deck=[])
    game.step(PASS)
    assert (hands(game), game.seat) == ([(4, 1, 0), (3, 0, 0)], 1)


def test_event_changes_cost_never_below_zero_and_points():
    bin = [[{"organic": "yerba mate", "event": "chopped small"}]]
    bin += [[{"organic": "tomato", "event": "recyclable"}]]
    top = [pile[0] for pile in game_at([{}, {}], bin=bin).view().table["bin"][:2]]
    assert [(*card["cost"].values(), card["points"]) for card in top] == [
        (2, 0, 2, 6),
        (4, 1, 0, 1),
    ]


def test_fifth_organic_ends_the_game_at_once_and_the_best_score_wins():
    players = [player(4, 1, composted=FOUR), player(composted=["twigs", "orange", "lemon"]), {}]
    game = game_at(players, decision="compost", bin=[["tomato"]])
    game.step(COMPOST)
    assert (scores(game), game.returns.tolist()) == ([18, 24, 0], [-0.5, 1, -0.5])
    assert not happened(game, "roll")


@pytest.mark.parametrize(("left", "returns"), [(0, [0.25, 0.25, -0.5]), (1, [-0.5, 1, -0.5])])
def test_tie_goes_to_the_most_resources_and_is_then_shared(left, returns):
    players = [player(4, 1, composted=FOUR), player(left, composted=["twigs", "avocado pit"]), {}]
    game = game_at(players, decision="compost", bin=[["tomato"]])
    game.step(COMPOST)
    assert game.returns.tolist() == returns


def test_empty_deck_skips_the_draw_and_with_an_empty_bin_ends_the_game():
    game = game_at([player(4, 1), {}], decision="draw", bin=[["tomato"]], deck=[])
    game.step(ROLL)
    game.step(COMPOST)
    assert game.returns.tolist() == [1, -1]


def test_truncation_pays_nothing():
    players = [player(composted=FOUR), {}]
    game = game_at(players, {"max_turns": 7}, turn=6, decision="compost")
    game.step(PASS)
    assert (game.done, game.returns.tolist(), game.final_info(0)["won"]) == (True, [0, 0], False)
