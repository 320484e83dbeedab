import pytest

import compost_env
from tests.compost_positions import (
    COMPOST,
    DIG,
    FOUR,
    KEEP,
    LETTUCE_MENU,
    PASS,
    ROLL,
    SUPPLY,
    TOMATO_MENU,
    game_at,
    hands,
    happened,
    player,
    scores,
)

POWERS, COOP = {"bug_powers": True}, {"mode": "coop"}


@pytest.mark.parametrize(("secret_menu", "final"), [(True, 19), ("hard", 20)])
def test_menu_points_count_at_the_end_but_show_only_for_ones_own_menu(secret_menu, final):
    players = [player(4, 1, composted=FOUR, menu=TOMATO_MENU)]
    players += [player(composted=["orange", "twigs"], menu=LETTUCE_MENU)]
    game = game_at(players, {"secret_menu": secret_menu}, decision="compost", bin=[["tomato"]])
    assert (scores(game, 0), scores(game, 1)) == ([14, 17], [14, 18])
    game.step(COMPOST)
    assert scores(game, 1) == [final, final - 1]


def test_observation_holds_the_evidence_about_others_menus():
    players = [{}, player(composted=["eggshell", "twigs"]), player(composted=["lettuce"])]
    game = game_at(players, {"secret_menu": True}, bin=[["tomato"], ["orange"]])
    evidence = game.ruleset.observation_fields.unpack(game.observe(2))["card_evidence"]
    assert evidence[:2, :3].tolist() == [[0, 0, 1], [0.5, 0, 0]]


@pytest.mark.parametrize(
    ("bug", "cost"), [("earthworm", (3, 2, 0)), ("woodlouse", (2, 2, 1)), ("slug", (3, 1, 1))]
)
def test_discount_comes_off_every_cost(bug, cost):
    players = [player(*cost, bug=bug), player(3)]
    game = game_at(players, POWERS, decision="compost", bin=[["banana peel"]])
    game.step(COMPOST)
    assert hands(game)[0] == (0, 1, 0)


def test_ant_trades_two_for_one():
    game = game_at([player(4, bug="ant"), {}], POWERS)
    game.step(SUPPLY)
    assert hands(game)[0] == (2, 1, 0)


def test_beetle_digs_one_card_deep():
    bin = [["lettuce", "tomato", "twigs"]]
    game = game_at([player(4, 1, bug="beetle"), player(3)], POWERS, decision="compost", bin=bin)
    assert game.legal_actions() == [PASS, DIG]
    game.step(DIG)
    assert game.position()["bin"][0] == ["lettuce", "twigs"]


def test_springtail_may_roll_one_die_again_before_collecting():
    game = game_at([player(bug="springtail"), player(3, bug="mite")], POWERS, deck=["lemon"])
    game.step(ROLL)
    assert (game.legal_actions(), hands(game)[0]) == ([KEEP, KEEP + 1, KEEP + 2], (0, 0, 0))
    game.step(KEEP + 2)
    assert [event["die"] for event in happened(game, "roll")] == ["plain", "abundance", "abundance"]
    assert hands(game)[0] == (1, 1, 0)


def test_soldier_fly_rolls_its_extra_die_before_the_next_bug():
    players = [player(4, 1, bug="soldier fly"), player(3)]
    game = game_at(players, POWERS, decision="compost", bin=[["tomato"]])
    game.step(COMPOST)
    assert [event["seat"] for event in happened(game, "roll")] == [0, 0, 1]


def test_millipede_scores_for_each_organic():
    assert scores(game_at([player(composted=FOUR, bug="millipede"), {}], POWERS))[0] == 18


def test_start_resources_go_in_seat_order_within_supply_and_cap():
    box = {"supply": 2, "events": {}}
    game = compost_env.Game(0, bug_powers=["mite", "ant", "beetle"], components=box)
    assert hands(game) == [(1, 1, 1), (1, 0, 0), (0, 0, 1)]


def test_toad_lowers_the_cap():
    game = game_at([player(5, 4), {}], {"predator": "toad"}, bin=[["tomato"]])
    game.step(ROLL)
    assert hands(game)[0] == (5, 5, 0)


def test_spider_webs_one_space_a_turn_against_digging_too():
    bin = [["tomato"], ["lettuce", "pear core"], ["carrot peel"]]
    options = {"predator": "spider", **POWERS}
    game = game_at([player(9, 9, bug="beetle"), {}], options, turn=4, decision="compost", bin=bin)
    assert game.legal_actions() == [PASS, COMPOST, COMPOST + 2]


def test_centipede_steals_what_each_holds_most_of_after_a_purple_face_is_collected():
    players = [player(5, 6, 0), player(0, 2, 2), player(1, 0, 7)]
    game = game_at(players, {"predator": 4}, faces=("dry", "all"), bin=[["tomato"]])
    game.step(ROLL)
    assert hands(game) == [(4, 7, 1), (0, 0, 2), (1, 0, 4)]


def test_purple_bonus_die_draws_no_theft():
    players = [player(4, 1), player(5)]
    game = game_at(players, {"predator": 4}, ("dry", "all"), decision="compost", bin=[["tomato"]])
    game.step(COMPOST)
    assert not happened(game, "steal")


@pytest.mark.parametrize(("turn", "eaten"), [(1, []), (2, [("orange", "recyclable")])])
def test_hen_eats_the_most_printed_points_every_third_turn(turn, eaten):
    bin = [[{"organic": "lemon", "event": "worm favourite"}]]
    bin += [["twigs", {"organic": "orange", "event": "recyclable"}], ["corn cob"]]
    game = game_at([player(3)] * 2, {"predator": "hen"}, turn=turn, decision="compost", bin=bin)
    game.step(PASS)
    assert [(event["organic"], event["event"]) for event in happened(game, "eat")] == eaten


def test_random_bugs_menus_and_predators_all_turn_up_and_never_twice_at_a_table():
    options = {"num_players": 5, "bug_powers": True, "secret_menu": True, "predator": "random"}
    positions = [compost_env.Game(seed, **options).position() for seed in range(60)]
    bugs = [{each["bug"] for each in position["players"]} for position in positions]
    menus = [{each["menu"][0] for each in position["players"]} for position in positions]
    assert {len(dealt) for dealt in bugs + menus} == {5}
    assert (len(set().union(*bugs)), len(set().union(*menus))) == (9, 10)
    assert {position["predator"] for position in positions} == {
        "toad",
        "spider",
        "hen",
        "centipede",
    }


def test_last_round_gives_the_others_one_turn_which_a_later_fifth_does_not_extend():
    others = ["lemon", "orange", "twigs", "eggshell"]
    players = [player(4, 1, composted=FOUR), player(3, 2, composted=others), player(4, 0, 1)]
    bin = [["tomato"], ["potato peel"], ["cucumber"]]
    options = {"last_round": True, "max_offers_per_turn": 0}
    game = game_at(players, options, decision="compost", bin=bin, deck=[])
    for action in (COMPOST, ROLL, COMPOST + 1, ROLL):
        game.step(action)
    rolls = len(happened(game, "roll"))
    game.step(COMPOST + 2)
    assert rolls == len(happened(game, "roll")) == 3 + 2 + 3 + 2
    assert game.returns.tolist() == [-0.5, 1, -0.5]


@pytest.mark.parametrize(
    ("partner", "reward", "medal"),
    [
        (["orange"], 0, None),
        (["orange", "lemon"], 1 / 3, "bronze"),
        (["orange", "lemon", "strawberry", "wilted flowers"], 2 / 3, "silver"),
        (["orange", "lemon", "pumpkin", "melon rind"], 1, "gold"),
        (["lemon", "pumpkin", "melon rind", "broccoli stalk"], -1, None),
    ],
)
def test_team_earns_its_medal_only_if_every_bug_is_served(partner, reward, medal):
    own = ["twigs", "avocado pit", "corn cob", "watermelon rind"]
    players = [player(4, 1, composted=own, menu=TOMATO_MENU)]
    players += [player(composted=partner, menu=LETTUCE_MENU)]
    game = game_at(players, COOP, decision="compost", bin=[["tomato"]])
    game.step(COMPOST)
    assert (game.returns.tolist(), game.final_info(1)["medal"]) == ([reward] * 2, medal)


@pytest.mark.parametrize("deck", [[], ["soggy"]])
def test_team_loses_when_a_draw_or_redraw_finds_the_deck_empty(deck):
    game = game_at([{}, {}], COOP, decision="compost", deck=deck)
    game.step(PASS)
    assert game.returns.tolist() == [-1, -1]


def test_team_trades_with_the_supply_only_and_sees_all_menus():
    game = game_at([player(3), player(wet=2, menu=LETTUCE_MENU)], COOP)
    assert game.legal_actions() == [ROLL, SUPPLY, SUPPLY + 1]
    assert game.view(0).table["players"][1]["menu"] == LETTUCE_MENU


def test_solo_has_one_agent_for_two_bugs():
    env = compost_env.env(mode="solo")
    env.reset(seed=0, options={"position": {"turn": 1, "players": [{}, player(3)]}})
    assert (env.possible_agents, env.agent_selection, env.view().seat) == (
        ["player_0"],
        "player_0",
        1,
    )
    assert env.last()[0]["action_mask"].nonzero()[0].tolist() == [ROLL, SUPPLY, SUPPLY + 1]
