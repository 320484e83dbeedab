"""Compostate Bien. See docs/compost.md for the rules, options, actions and observations."""

import tabletop.game
from compost_env.ruleset import Compost
from tabletop.surface import Surface

__all__ = ["Game", "batch", "env", "raw_env"]


class Game(tabletop.game.Game):
    """One bare game of Compostate Bien."""

    ruleset_type = Compost


_surface = Surface(Compost)
env = raw_env = _surface.env
batch = _surface.batch
