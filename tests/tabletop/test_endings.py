"""What `render()`, the terminal and the browser say of a game's end and of its dangers."""

import re

import compost_env
import farming_env
from tests.helpers import GAMES, every_table, played


def ending_of(game):
    return game.ruleset.guide.ending(game.sight()[0])


def first_game(wanted, **options):
    games = (played(compost_env.Game(seed, **options), seed) for seed in range(400))
    return next(game for game in games if wanted(game.sight()[0]))


@every_table
def test_standings_put_the_winner_first_and_each_score_adds_up(name, options):
    for seed in range(8):
        game = played(GAMES[name].Game(seed, **options), seed)
        ending, winners = ending_of(game), game.sight()[0]["winners"]
        assert game.render().endswith("\n".join(ending.lines()))
        if winners and not game.ruleset.cooperative:
            assert [each.seat for each in ending.standings if each.place == 1] == winners
        for each in ending.standings:
            parts = re.findall(r"(?:^|, )([-+]?\d+) ", each.sum)
            assert sum(map(int, parts)) == each.score


def test_menu_points_are_those_of_the_organics_on_the_menu():
    for seed in range(8):
        game = played(compost_env.Game(seed, secret_menu=True, bug_powers=True), seed)
        for each in ending_of(game).standings:
            player = game.sight()[0]["players"][each.seat]
            count = sum(card["organic"] in player["menu"] for card in player["composted"])
            assert each.sum.endswith(f"+{count} from menus")


def test_a_team_is_told_both_dangers_and_then_which_one_it_met():
    start = compost_env.Game(0, mode="coop").render()
    assert "To win, the team needs seats 0, 1 and 2 to compost from their own menus" in start
    assert "the team loses if a turn finds it empty" in start
    hungry = first_game(lambda t: t["ending"] == "organics" and not t["winners"], mode="coop")
    assert "composted nothing from its menu" in hungry.render()
    assert "The deck ran out" in first_game(lambda t: t["ending"] == "deck", mode="coop").render()


def test_a_tie_on_points_says_what_broke_it():
    def tied(table):
        scores = sorted(player["score"] for player in table["players"])
        return scores[-1] == scores[-2]

    assert "so the most resources left decide: seat" in first_game(tied).render()


def test_a_cut_off_and_a_forfeit_are_named():
    for make in (compost_env.Game, farming_env.Game):
        assert "cut off at its turn limit" in played(make(0, max_turns=2)).render()
        (game := make(0)).forfeit()
        assert "Seat 0 forfeited the game" in game.render()
