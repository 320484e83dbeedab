"""The game loop behind every measurement: eval, arena, bench, exploit and a run's own tables."""

import contextlib
import sys
from collections.abc import Iterator

import numpy as np

from agents.arena.play.outcomes import NO_FORFEIT, Outcomes
from agents.bots.base import Bot, BuiltIn, label_of
from agents.bots.language_model.bot import models_among
from agents.bots.population import Population
from agents.envs.seating import Seating, ask
from agents.loading.identity import is_users
from agents.user_code.running import seeded_globals
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.rng import derive_seed, held_out_seeds
from tabletop.ruleset import Ruleset

BARRED = "it opened an offer in a game in which it is barred from trading"
AT_ONCE = 1024
"""So many games on seeds of their own are played together."""


class Referee(Seating):
    """A referee plays games between bots to their end. A bot that fails raises its error."""

    def __init__(
        self, ruleset: Ruleset, bots: list[Bot], bot_at: Array, barred: tuple[int, ...] = ()
    ) -> None:
        """Offers to a `barred` bot are declined for it, and its views have none to make."""
        super().__init__(ruleset, len(bot_at))
        self.barred = barred
        for bot in bots:
            self.add(bot)
        self.bot_at[:] = bot_at
        self.forfeited_by = np.full(len(bot_at), NO_FORFEIT, np.int8)
        self.history = history = list[tuple[Array, Array]]()
        self.watcher = lambda rows, actions: history.append((rows, actions))

    def run(self, game_seeds: Array, seed: int) -> None:
        """The global generators get `seed`, so that a bot that draws from them repeats."""
        for bot in self.bots:
            if isinstance(bot, BuiltIn):
                bot.load_weights(self.pool.ruleset)  # or torch would come too late to be set up
        # Threads wait for each other's seeded code, so games that wait for a server do without.
        is_remote = models_among(self.bots) and not any(map(is_users, self.bots))
        with contextlib.nullcontext() if is_remote else seeded_globals(seed), _one_thread():
            self.deal(self.pool.all_rows, game_seeds, self.bot_at)
            self.advance(self.pool.all_rows)

    def play(self, number: int, rows: Array) -> None:
        bot = self.bots[number]
        if number not in self.barred:
            super().play(number, rows)
        elif len(rows := self._decline_offers(rows)):
            for playing, actions in ask(bot, self.pool, rows, self._views(number, rows)):
                if self._are_barred(number, actions).any():
                    raise InputError(f"bot {label_of(bot)}: {BARRED}")
                self.history.append((playing, actions))
                self.pool.step(playing, actions)

    def _decline_offers(self, rows: Array) -> Array:
        """Return the rows that have no offer to decline."""
        macros = self.pool.ruleset.macros
        asked = self.pool.masks(rows)[:, macros.decline]
        self.history.append((rows[asked], np.full(asked.sum(), macros.decline)))
        self.pool.step(*self.history[-1])
        return rows[~asked]

    def _views(self, number: int, rows: Array) -> Views:
        views = self.pool.views(rows)
        return views.without_offers() if number in self.barred else views

    def _are_barred(self, number: int, actions: Array) -> Array:
        """A bot may know the actions that open an offer, though its view does not list them."""
        if number not in self.barred:
            return np.zeros(len(actions), np.bool_)
        return np.isin(actions, self.pool.ruleset.macros.sequences[:, 0])

    def outcomes(self) -> Outcomes:
        return Outcomes.of(self.pool.ruleset, self.pool.states, self.forfeited_by)

    def members(self) -> Array | None:
        names, slots = np.full(self.bot_at.shape, "", object), np.arange(self.bot_at.size)
        for number, bot in enumerate(self.bots):
            if isinstance(bot, Population):
                own = self.bot_at == number
                names[own] = bot.names_in(slots[own.ravel()], self.pool.ruleset)
        return names.astype(str) if names.any() else None

    def actions(self) -> tuple[Array, Array]:
        """Return all actions, one game after another, and how many each game has."""
        rows, actions = map(np.concatenate, zip(*self.history, strict=True))
        order = np.argsort(rows.astype(np.uint16), kind="stable")
        return actions[order].astype(np.int16), np.bincount(rows, minlength=len(self.bot_at))


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """With one thread, torch's sums come out the same in every process."""
    with contextlib.ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def play_once_each(
    ruleset: Ruleset, bots: list[Bot], bot_at: Array, seed: int, barred: tuple[int, ...] = ()
) -> Iterator[tuple[Array, Referee]]:
    """Play a deal for each row of `bot_at`. Yield the seeds and the games, some at a time."""
    for number, bot in enumerate(bots):
        bot.reseed(derive_seed(seed, "bot", number))
    for start in range(0, len(bot_at), AT_ONCE):
        referee = Referee(ruleset, bots, bot_at[start : start + AT_ONCE], barred)
        game_seeds = held_out_seeds(seed, start, start + len(referee.bot_at))
        referee.run(game_seeds, derive_seed(seed, "globals", start))
        yield game_seeds, referee
