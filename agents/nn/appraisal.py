"""What a game supplies so that luck can be taken out of its results, and its moves be judged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.bots.scripted import TunedBot
from tabletop.jit import Array
from tabletop.play.view import Views

VERSION = "values_v1"
"""Adjusted figures name the value networks by this. Released weights never change."""


class Verdicts(NamedTuple):
    """Each array has an entry for each of some decisions."""

    kinds: Array
    """Indices of the game's `kinds`."""
    losses: Array
    """Each move gave away so much reward."""
    better: Array


def plain_verdicts(kinds: Array, actions: Array, q_values: Array) -> Verdicts:
    """A move loses what its Q-value falls short of the best. Illegal actions have -inf."""
    losses = q_values.max(axis=1) - q_values[np.arange(len(actions)), actions]
    return Verdicts(kinds, losses, q_values.argmax(axis=1))


class Appraisal(NamedTuple):
    heuristic: type[TunedBot]
    """It plays a position on to the next die or draw."""
    is_valued: Callable[[Array], Array]
    """Tells which states at chance the network values. Any other gets its outcomes' mean."""
    kinds: tuple[str, ...]
    is_judged: Callable[[Array, Array], Array]
    """`(states, actions)`: tells which decisions `verdicts` needs to see."""
    verdicts: Callable[[Array, Array, Array], Verdicts]
    """`(states, actions, q_values)`: says what kind each decision is, and what it lost."""
    exact_q_values: Callable[[Views], Array | None] = lambda views: None
    """Returns Q-values as chances to win, where they can be solved."""
