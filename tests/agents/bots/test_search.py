import pytest

import agents
import compost_env
import farming_env
from tests.compost_positions import COMPOST, FOUR, PASS, game_at, player
from tests.helpers import ALL_VARIANTS, GAMES, every_table, play_randomly


@every_table
def test_search_plays_whole_games_legally_and_repeats_itself(name, options):
    def play():
        game, bot = GAMES[name].Game(0, **options), agents.load("mcts:simulations=24", name, 1)
        while not game.done:
            game.step(bot.act(game.view()))
        return game.record()

    assert play() == play()


@every_table
@pytest.mark.parametrize("simulations", [1, 60])
def test_search_is_legal_wherever_others_play_has_led(name, options, simulations):
    bot = agents.load(f"mcts:simulations={simulations}", name, 0)
    for game in play_randomly(GAMES[name].Game(1, **options), moves=100):
        assert bot.act(game.view()) in game.legal_actions()


def test_search_sees_only_what_its_seat_sees():
    for game in play_randomly(compost_env.Game(0, **ALL_VARIANTS), moves=60):
        views = game.view(), game.view().imagine(5).view()
        first, second = (agents.load("mcts:simulations=100", "compost", 0).act(v) for v in views)
        assert first == second


def test_search_overrules_the_heuristic():
    """Composting would empty the bin after the deck, and end the game at 7 points to 9."""
    players = [player(4, 1, composted=["lettuce"]), player(composted=["twigs"])]
    game = game_at(players, {"max_turns": 3}, decision="compost", bin=[["tomato"]], deck=[])
    assert agents.load("heuristic", "compost").act(game.view()) == COMPOST
    assert agents.load("mcts", "compost", 0).act(game.view()) == PASS


def test_search_takes_a_win_in_one():
    position = {"piles": [{"apple": 2}, {"corn": 1}, {}], "faces": ["corn"]}
    view = farming_env.Game(0, position, num_players=3).view()
    assert agents.load("mcts", "farming", 0).act(view) == 64 + 7 * 1
    game = game_at([player(4, 1, composted=FOUR), {}], decision="compost", bin=[["tomato"]])
    assert agents.load("mcts", "compost", 0).act(game.view()) == COMPOST


@pytest.mark.parametrize("parameter", ["simulations=0", "simulations=many", "depth=3"])
def test_bad_parameter_is_named(parameter):
    with pytest.raises(ValueError, match=f"bot mcts: .*{parameter.partition('=')[0]}"):
        agents.load(f"mcts:{parameter}", "compost")
