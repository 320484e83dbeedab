"""Farming Dice. See docs/farming.md for the rules, options, actions and observations."""

import tabletop.game
from farming_env.ruleset import Farming
from tabletop.surface import Surface

__all__ = ["Game", "batch", "env", "raw_env"]


class Game(tabletop.game.Game):
    """One bare game of Farming Dice."""

    ruleset_type = Farming


_surface = Surface(Farming)
env = raw_env = _surface.env
batch = _surface.batch
