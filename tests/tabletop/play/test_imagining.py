"""No seed that a caller picks makes an imagined game follow the real one of that seed."""

import numpy as np
import pytest

import compost_env
from tests.helpers import GAMES, every_game, played


@every_game
@pytest.mark.parametrize("by_row", [False, True])
def test_worlds_do_not_follow_the_batch_of_the_same_seed(name, by_row):
    games = GAMES[name].batch(32, seed=0)
    out = games.reset()
    worlds, alike = games.views().imagine(out.game_seed if by_row else 0), np.ones(32, bool)
    for _ in range(20):
        moves, rows = out.action_mask.argmax(1), np.flatnonzero(alike & ~worlds.done)
        worlds.step(moves[rows], rows)
        out = games.step(moves)
        alike &= (worlds.observe() == out.observation).all(1)
    assert not alike.any()


@every_game
@pytest.mark.parametrize(
    "imagine",
    [
        lambda game, seed: game.view().imagine(seed),
        lambda game, seed: game.view().imagine(99).clone(seed),
        lambda game, seed: game.reshuffled(seed),
    ],
)
def test_imagined_game_has_other_dice_than_the_game_of_its_seed(name, imagine):
    def rolls(game):
        start = game.num_events
        return [each for each in played(game, moves=12).events(start) if each["kind"] == "roll"]

    for seed in range(5):
        imagined = imagine(GAMES[name].Game(seed), seed)
        assert [] != rolls(imagined) != rolls(GAMES[name].Game(seed))


def test_imagined_menus_are_right_only_by_chance():
    def menus(game):
        return [player["menu"] for player in game.position()["players"]]

    games = (compost_env.Game(seed, secret_menu=True) for seed in range(40))
    assert sum(menus(g) == menus(g.view().imagine(seed)) for seed, g in enumerate(games)) < 5
