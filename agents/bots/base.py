"""The base classes of bots."""

import functools
import hashlib
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from agents.bots.moves import Move, as_actions
from agents.user_code import snapshot
from agents.user_code.code import Code
from agents.user_code.locating import source_file
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.macros import Macros
from tabletop.play.view import View, Views
from tabletop.ruleset import Ruleset

Prepared = TypeVar("Prepared")

RULES_KEPT = 16
"""A run on card sets has up to twelve sets of rules in play at once."""


class Unavailable(InputError):
    """A bot lacks its server or its disk. That stops a run, and is no forfeit."""


class Opinion(NamedTuple):
    probabilities: Array | None
    """(N, A)."""
    values: Array | None = None
    """(N,): the reward that it expects."""


class Bot:
    """Chooses an action from a `View`. Subclass it, and define `act` or `act_batch`."""

    label = ""
    """Results use this label. `agents.load` sets it; the default is the class's name."""
    summary = ""
    """`huerta bots` shows this line for a game's own bots."""
    reads_events = True
    """Whether the bot's views need `events`. Games run faster if no bot's do."""
    caveats: tuple[str, ...] = ()
    """Every result in which it plays repeats these."""

    def act(self, view: View) -> Move:
        """Choose one of `view.legal_actions`, or list several to play in a row, as an offer is."""
        if type(self).act_batch is Bot.act_batch:
            raise NotImplementedError(f"{type(self).__name__} must define act(self, view)")
        if not view.legal_actions:
            raise InputError(f"seat {view.seat} has no decision to make")
        actions = as_actions(self.act_batch(view.stacked())[0])
        return actions if len(actions) > 1 else actions[0]

    def act_batch(self, views: Views) -> Sequence[Move] | Array:
        """Choose a move in each of many games."""
        return [self.act(view) for view in views]

    def reset(self, slot: int) -> None:
        """Called before each game, for each seat that the bot has in it."""

    def action_probabilities(self, views: Views) -> Array | None:
        """Return (N, A) probabilities, or None if they depend on memory or are not known."""
        return None

    def opinion(self, views: Views) -> Opinion:
        """Return what the browser table shows of its thinking."""
        return Opinion(self.action_probabilities(views))

    def fingerprint(self) -> str:
        """Return a hash of the bot's code or weights, so that no arena resumes with another bot."""
        files = [
            getattr(sys.modules.get(each.__module__), "__file__", None) for each in type(self).mro()
        ]
        sources = [Path(file) for file in files if file and file != __file__]
        code = b"".join(snapshot.read(source) for source in sources if source.is_file())
        if source_file(self) is None:
            code += Code.of(self).digest.encode()
        return hashlib.sha256(code).hexdigest()[:12]

    def check(self, ruleset: Ruleset) -> None:
        """Raise `ValueError` if this bot cannot play under these rules."""

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """The bot draws its own choices from this generator. Arenas and environments seed it."""
        return np.random.default_rng()

    def reseed(self, seed: int) -> None:
        """Make the bot's choices from here on repeatable."""
        if isinstance(self.rng, np.random.Generator):  # a subclass may keep its own kind here
            self.rng = np.random.default_rng(seed)


class BuiltIn(Bot):
    """A built-in bot plays the one game that it was made for."""

    reads_events = False
    _prepared: dict[Ruleset, Any] | None = None

    def __init__(self, game: str) -> None:
        self.game = game

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prepared": None}  # so that a copy makes its own arrays

    def prepared(self, ruleset: Ruleset, prepare: Callable[[Ruleset], Prepared]) -> Prepared:
        """Return what the bot needs for these rules. It is kept for the latest few of them."""
        if ruleset not in (kept := self._prepared or {}):
            self.check(ruleset)
            latest = list(kept.items())[1 - RULES_KEPT :]
            self._prepared = kept = dict(latest) | {ruleset: prepare(ruleset)}
        return kept[ruleset]

    def whole_moves(self, views: Views) -> tuple[Macros, Array] | None:
        """A bot that chooses among whole offers may return its moves in that form, to save the
        calls of `act_batch` that would spell each offer out. They must be legal."""
        return None

    def load_weights(self, ruleset: Ruleset) -> None:
        """Load now whatever the bot would load at its first decision."""

    def fingerprint(self) -> str:
        return ""  # its version is in its label

    def check(self, ruleset: Ruleset) -> None:
        if ruleset.name != self.game:
            raise InputError(f"{label_of(self)} was loaded for {self.game}, not {ruleset.name}")


def label_of(bot: Bot) -> str:
    return bot.label or type(bot).__name__


def overrides(bot: Bot, method: str) -> bool:
    return getattr(type(bot), method) is not getattr(Bot, method)


def parts_of(bot: Bot) -> list[Any]:
    """Return the objects whose classes a bot runs: itself, and any network or members."""
    members = getattr(bot, "parts", []) if isinstance(bot, BuiltIn) else []
    return [
        bot,
        getattr(bot, "network", bot),
        *(part for each in members for part in parts_of(each)),
    ]


def caveats_in(bots: Iterable[Bot]) -> list[str]:
    """Say in what way these bots, or their members, may not be what their names suggest."""
    parts = (part for bot in bots for part in parts_of(bot) if isinstance(part, Bot))
    return list(dict.fromkeys(caveat for part in parts for caveat in part.caveats))
