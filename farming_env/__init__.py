"""Farming Dice. See docs/farming.md for the rules, options, actions and observations."""

import tabletop.game
from farming_env.ruleset import Farming
from tabletop.surface import Surface

__all__ = ["Game", "batch", "env", "raw_env"]


class Game(tabletop.game.Game):
    """One bare game of Farming Dice."""

    ruleset_type = Farming


_surface = Surface(Farming)
env = _surface.env
"""`env(render_mode=None, **options)` makes a PettingZoo AEC environment."""
raw_env = env
"""The same as `env`, which has no wrappers."""
batch = _surface.batch
"""`batch(size, seed=None, **options)` makes games that all step in one call."""
