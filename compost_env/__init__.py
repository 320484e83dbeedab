"""Compostate Bien. See docs/compost.md for the rules, options, actions and observations."""

import tabletop.game
from compost_env.ruleset import Compost
from tabletop.surface import Surface

__all__ = ["Game", "batch", "env", "raw_env"]


class Game(tabletop.game.Game):
    """One bare game of Compostate Bien."""

    ruleset_type = Compost


_surface = Surface(Compost)
env = _surface.env
"""`env(render_mode=None, **options)` makes a PettingZoo AEC environment."""
raw_env = env
"""The same as `env`, which has no wrappers."""
batch = _surface.batch
"""`batch(size, seed=None, **options)` makes games that all step in one call."""
