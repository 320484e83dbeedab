import copy
import pickle

import numpy as np
import pytest

import agents
import compost_env
import farming_env
from tests.compost_positions import (
    ACCEPT,
    ANCHOR,
    COMPOST,
    COVER,
    DECLINE,
    FOUR,
    KEEP,
    LETTUCE_MENU,
    PASS,
    ROLL,
    SUPPLY,
    TOMATO_MENU,
    game_at,
    happened,
    player,
)
from tests.helpers import DEFAULT_BOX, GAMES, every_game, every_table, play_randomly

FAIR_DICE = {"dice": {"plain": ["dry", "wet", "oxygen"], "abundance": ["dry", "wet", "all"]}}
MY_BOT = """
import agents

class Lowest(agents.Bot):
    def __init__(self, index=0, word=""):
        self.index, self.word = index, word

    def act(self, view):
        return view.legal_actions[self.index]
"""


def choices(bot, game):
    """Every action that the bot makes here, over many seeds."""
    loaded = agents.load(bot, game.ruleset.name, seed=0)
    return {loaded.act(game.view()) for _ in range(100)}


@every_table
@pytest.mark.parametrize("bot", ["random", "greedy", "heuristic"])
def test_bot_is_legal_everywhere_and_acts_on_its_stated_probabilities(name, options, bot):
    loaded = agents.load(bot, name, seed=0)
    for game in play_randomly(GAMES[name].Game(0, **options), moves=120):
        view = game.view()
        odds = loaded.action_probabilities(view.stacked())[0]
        assert odds[view.legal_actions].sum() == pytest.approx(1)
        assert odds[loaded.act(view)] > 0
        assert view.table == game.view().table  # trying moves out leaves no trace


def test_random_is_uniform():
    games = farming_env.batch(6000, 0, num_players=6)
    games.reset()
    counts = np.unique(
        agents.load("random", "farming", 0).act_batch(games.views()), return_counts=True
    )
    assert counts[1] == pytest.approx([400] * 15, abs=70)


def test_farming_greedy_takes_a_token_from_anywhere_and_else_picks_at_random():
    piles = [{"apple": 4, "corn": 1}, {"corn": 2}, {"wheat": 3}]

    def at(**position):
        return farming_env.Game(0, {"piles": piles, **position}, num_players=3)

    assert choices("greedy", at(faces=["corn"])) == {64 + 7 * 1, 64 + 7 * 6}
    for game in (at(faces=["apple"]), at(faces=["left"]), at(turn_of=1)):
        assert choices("greedy", game) == set(game.legal_actions())


def test_compost_greedy_composts_what_adds_most_and_the_lowest_among_equals():
    bin = [["lettuce"], ["pear core"], ["tomato"]]
    assert choices("greedy", game_at([player(4, 2), {}], decision="compost", bin=bin)) == {
        COMPOST + 1
    }
    players = [player(4, 2, menu=TOMATO_MENU), {"menu": LETTUCE_MENU}]
    game = game_at(players, {"secret_menu": "hard"}, decision="compost", bin=bin)
    assert choices("greedy", game) == {COMPOST + 2}
    worthless = [[{"organic": "lettuce", "event": "recyclable"}]]
    assert choices("greedy", game_at([player(4, 2), {}], decision="compost", bin=worthless)) == {
        COMPOST
    }


def test_compost_greedy_never_trades_keeps_its_dice_and_places_at_random():
    players, bin = [player(9, bug="springtail"), player(wet=1)], [["lemon"], ["twigs"], ["tomato"]]
    gift = {"partner": 1, "give": {"dry": 9}, "get": {"wet": 1}}
    for position, expected in [
        ({}, {ROLL}),
        ({"decision": "answer offer", "offer": gift}, {DECLINE}),
        ({"decision": "reroll", "dice": {"plain": "dry", "abundance": "wet"}}, {KEEP}),
        ({"decision": "cover", "drawn": "orange"}, {COVER, COVER + 1, COVER + 2}),
        ({"decision": "anchor", "drawn": "soggy"}, {ANCHOR, ANCHOR + 1, ANCHOR + 2}),
    ]:
        assert (
            choices("greedy", game_at(players, {"bug_powers": True}, bin=bin, **position))
            == expected
        )


def test_farming_heuristic_takes_the_last_token_of_its_last_rival():
    position = {"piles": [{"apple": 2}, {"corn": 1}], "faces": ["corn"]}
    assert choices("heuristic", farming_env.Game(0, position, num_players=2)) == {64 + 7 * 1}


def test_heuristic_proposes_trades_that_another_heuristic_accepts():
    bot, answers = agents.load("heuristic", "compost", 0), []
    for seed in range(5):
        game = compost_env.Game(seed)
        while not game.done:
            game.step(bot.act(game.view()))
        answers += [event["accepted"] for event in happened(game, "answer")]
    assert sum(answers) >= 5


@pytest.mark.parametrize(
    ("rival", "expected"), [(["lemon"], COMPOST), (["twigs", "orange", "lemon"], PASS)]
)
def test_heuristic_ends_the_game_only_to_win_it(rival, expected):
    players = [player(4, 1, composted=FOUR), player(composted=rival)]
    assert choices("heuristic", game_at(players, decision="compost", bin=[["tomato"]])) == {
        expected
    }


@pytest.mark.parametrize(("composted", "expected"), [([], ACCEPT), (FOUR, DECLINE)])
def test_heuristic_takes_a_good_offer_unless_it_hands_over_the_game(composted, expected):
    players = [player(0, 8, 3, composted=composted), player(7, 0, 0), {}]
    offer = {"partner": 1, "give": {"wet": 2, "oxygen": 1}, "get": {"dry": 3}}
    position = {"decision": "answer offer", "offer": offer, "bin": [["banana peel"], ["pumpkin"]]}
    assert choices("heuristic", game_at(players, box=FAIR_DICE, **position)) == {expected}


def test_heuristic_trades_its_surplus_with_the_supply():
    game = game_at([player(9, 1, 1), {}], bin=[["lemon"]])
    assert choices("heuristic", game) == {SUPPLY + 1}


def test_heuristic_plays_to_its_menu():
    for menu, expected in (
        (TOMATO_MENU, COMPOST),
        (["pear core", "egg carton", "watermelon rind"], COMPOST + 1),
    ):
        players = [player(5, 3, menu=menu), {}]
        game = game_at(
            players, {"secret_menu": True}, decision="compost", bin=[["tomato"], ["pear core"]]
        )
        assert choices("heuristic", game) == {expected}


def test_heuristic_rerolls_for_what_it_lacks():
    players, dice = [player(9, 3, 1, bug="springtail"), {}], {"plain": "dry", "abundance": "dry"}
    position = {"decision": "reroll", "dice": dice, "bin": [["lemon"]]}
    assert KEEP not in choices(
        "heuristic", game_at(players, {"bug_powers": True}, box=FAIR_DICE, **position)
    )


def test_heuristic_covers_the_organic_that_the_web_keeps_from_it():
    for turn, webbed in ((0, 0), (4, 1)):
        position = {"turn": turn, "decision": "cover", "drawn": "twigs"}
        bin = [["orange"], ["broccoli stalk"], ["watermelon rind"]]
        game = game_at(
            [player(5, 2, 2), {}], {"predator": "spider"}, box=FAIR_DICE, bin=bin, **position
        )
        assert choices("heuristic", game) == {COVER + webbed}


@pytest.mark.parametrize(("partner_has", "expected"), [([], PASS), (["lettuce"], COMPOST)])
def test_teammate_leaves_an_unserved_partners_organic_alone(partner_has, expected):
    players = [player(9, 9, 9, menu=TOMATO_MENU), player(menu=LETTUCE_MENU, composted=partner_has)]
    position = {"decision": "compost", "bin": [["orange"]], "deck": list(DEFAULT_BOX["events"])}
    assert choices("heuristic", game_at(players, {"mode": "coop"}, **position)) == {expected}


@pytest.mark.parametrize(("first", "expected"), [("pumpkin", PASS), ("orange", COMPOST)])
def test_teammate_holds_back_the_fifth_until_all_are_served(first, expected):
    own = ["twigs", "avocado pit", "corn cob", "watermelon rind"]
    players = [player(9, 9, 9, menu=TOMATO_MENU, composted=own)]
    players += [
        player(menu=LETTUCE_MENU, composted=[first, "lemon", "melon rind", "broccoli stalk"])
    ]
    game = game_at(players, {"mode": "coop"}, decision="compost", bin=[["banana peel"]])
    assert choices("heuristic", game) == {expected}


@every_game
def test_seeded_bot_repeats_itself_and_survives_copying(name):
    bot = agents.load("random", name, seed=3)
    views = [game.view() for game in play_randomly(GAMES[name].Game(0), moves=30)]
    bot.act(views[0])
    twins = copy.deepcopy(bot), pickle.loads(pickle.dumps(bot)), agents.load("RANDOM_v0", name, 3)
    twins[2].act(views[0])
    expected = [bot.act(view) for view in views]
    assert [[twin.act(view) for view in views] for twin in twins] == [expected] * 3


def test_users_bot_loads_from_a_file_or_a_module_with_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_lowest.py").write_text(MY_BOT, encoding="utf-8-sig")
    for source in ("my_lowest.py", "my_lowest"):
        bot = agents.load(f"{source}:Lowest:index=-1,word=a,b", "farming")
        assert (bot.act(farming_env.Game(0, num_players=5).view()), bot.word) == (0b11110, "a,b")


@pytest.mark.parametrize(
    ("name", "game", "message"),
    [
        ("heuristik", "compost", "unknown bot 'heuristik'.*mean 'heuristic'.*random, greedy"),
        ("heuristic_v9", "compost", "unknown bot"),
        ("greedy", "chess", "unknown game 'chess'.*compost, farming"),
        ("greedy:depth=2", "compost", "depth.*parameters are: none"),
        ("missing.py:Bot", "compost", "no bot file"),
        ("no_such_module:Bot", "compost", "cannot load no_such_module"),
        ("mine.py:Highest", "compost", "'Highest'.*Lowest"),
        ("broken.py:Bot", "compost", "broken.py: SyntaxError"),
        (".", "compost", "no weights"),
        (3, "compost", "a name or an instance"),
    ],
)
def test_unknown_bot_is_named_with_the_choices(name, game, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MY_BOT)
    (tmp_path / "broken.py").write_text("def (")
    with pytest.raises(ValueError, match=message):
        agents.load(name, game)


def test_bot_refuses_the_other_game_and_a_seat_that_is_not_to_act():
    bot = agents.load("heuristic", "farming")
    with pytest.raises(ValueError, match="loaded for farming"):
        bot.act(compost_env.Game(0).view())
    with pytest.raises(ValueError, match="no decision"):
        bot.act(farming_env.Game(0).view(1))
