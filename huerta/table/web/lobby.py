"""The games that are open, and their bots' turns. No bot runs while the lock is held."""

import itertools
import secrets
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.bots.base import Bot
from agents.bots.guard import check_can_play
from huerta.table.match import Match
from huerta.table.web.background import BackgroundCall
from huerta.table.web.choices import Choices
from huerta.table.web.frames import listing
from huerta.table.web.remote import RemoteBot
from huerta.table.web.store import Store
from tabletop.errors import InputError, printable
from tabletop.play.view import View
from tabletop.rng import checked_seed, derive_seed
from tabletop.ruleset import Data, Ruleset

MAX_OPEN = 50
MOVE_TIME = 20.0


class Absent(Bot):
    """Holds the seat of a bot that cannot be loaded, and says why when it is to move."""

    def __init__(self, label: str, problem: str) -> None:
        self.label, self.problem = label, problem

    def act(self, view: View) -> int:
        raise InputError(self.problem)


class Lobby:
    def __init__(
        self,
        first: Ruleset,
        bots: Sequence[str],
        seed: int | None,
        folder: Path | None = None,
        move_time: float = MOVE_TIME,
    ) -> None:
        self._seed, self._dealt = checked_seed(seed), itertools.count()
        self.choices = Choices(first, bots, move_time)
        self.bot = self.choices.bot
        self.lock, self._seating = threading.RLock(), threading.Lock()
        self.matches: dict[str, Match] = {}
        self._turns: dict[str, BackgroundCall[list[int]]] = {}
        """Each of these games waits for a bot that is thinking, or that has failed."""
        self._retries = Counter[str]()
        self._advisers: dict[str, tuple[str, RemoteBot]] = {}
        self.store = Store(folder) if folder else None
        self._unseated = set[str]()
        """The kept games that nobody has opened yet, whose bots are not loaded."""
        for key, game, kept, opened in self.store.games() if self.store else ():
            labels = game.names_after(len(game.record()["actions"])) or kept.bots
            seats = [
                None if source is None else Absent(str(label), "it is not loaded")
                for source, label in zip(kept.bots, labels, strict=False)
            ]
            self.matches[key] = match = Match(game, seats)
            match.sources, match.opened = kept.bots, opened
            match.first_sources = kept.first_bots or kept.bots.copy()
            if not game.done:
                self._unseated.add(key)

    def seat_bots(self, key: str) -> None:
        """Load a kept game's bots, if this is the first time that it is opened."""
        with self._seating:
            if key not in self._unseated or not (match := self.matches.get(key)):
                return
            for seat, source in enumerate(match.sources):
                if source is not None:
                    bot = self._bot_or_absent(source, match.names[seat], match.ruleset)
                    with self.lock:
                        match.hand_over(seat, bot)
            self._unseated.remove(key)

    def _bot_or_absent(self, name: str, label: str, ruleset: Ruleset) -> Bot:
        if not self.choices.has(name, ruleset.name):
            return Absent(label, "it is not here; name it when you start huerta serve")
        try:
            check_can_play(bot := self.bot(name, ruleset.name, [label]), ruleset)
        except InputError as error:
            return Absent(label, str(error))
        return bot

    def adviser(self, key: str, name: str) -> Bot:
        """A user's bot keeps its process for as long as it advises on a game."""
        known, kept = self._advisers.get(key, (None, None))
        if kept and known == name and kept.close.alive:
            return kept
        if isinstance(bot := self.bot(name, self.matches[key].ruleset.name), RemoteBot):
            self._advisers[key] = name, bot
        return bot

    def forget_adviser(self, key: str) -> None:
        self._advisers.pop(key, None)

    def menu(self) -> Data:
        listed = [{"id": key} | listing(match) for key, match in reversed(self.matches.items())]
        return {"games": self.choices.games(), "open": listed}

    def deal(self, game: str, options: dict[str, Any], seats: list[str | None]) -> str:
        ruleset = self.choices.ruleset(game, options)
        if len(seats) != ruleset.num_agents or seats.count(None) > 1:
            raise InputError(f"name {ruleset.num_agents} players, of whom at most one is you")
        return self.deal_under(ruleset, [seats[agent] for agent in ruleset.agent_of_seat])

    def deal_under(self, ruleset: Ruleset, sources: list[str | None]) -> str:
        if not sources:
            raise InputError("a record has no players to play again")
        bots = [None if name is None else self.bot(name, ruleset.name) for name in sources]
        seed = derive_seed(self._seed, "table", next(self._dealt))
        match = Match(ruleset.game_type.under(ruleset, seed), bots)
        match.sources, match.first_sources = sources.copy(), sources.copy()
        return self.open(match)

    def open(self, match: Match) -> str:
        """When the table is full, the oldest finished game or record makes room."""
        with self.lock:
            if len(self.matches) >= MAX_OPEN:
                done = next((key for key, m in self.matches.items() if m.waits_for is None), None)
                if done is None:
                    raise InputError(f"{MAX_OPEN} games are in play, which is the limit; close one")
                self.close(done)
            self.matches[key := secrets.token_hex(8)] = match
            self.save(key)
        return key

    def save(self, key: str) -> None:
        self._retries.pop(key, None)
        if self.matches[key].game.done:
            _stop(self.matches[key].seats)
        if self.store:
            self.store.save(key, self.matches[key])

    def close(self, key: str) -> bool:
        with self.lock:
            for each in (self._turns, self._retries, self._advisers):
                each.pop(key, None)
            if match := self.matches.pop(key, None):
                _stop(match.seats)
            if match and self.store:
                self.store.close(key, match)
        return match is not None

    def play_bot(self, key: str, moves: int, patience: float | None) -> bool:
        """Let the bot that is to decide play, unless the game has gone on from `moves`.

        With `patience`, a bot that fails or needs longer plays nothing, and `trouble` says why.
        """
        self.seat_bots(key)
        with self.lock:
            match = self.matches.get(key)
            if match is None or match.waits_for != "bot" or len(match.actions) != moves:
                return False
            if key not in self._turns:
                self._turns[key] = BackgroundCall(match.question())
            turn = self._turns[key]
        if not turn.wait(patience) or (turn.problem and patience is not None):
            return False
        with self.lock:
            if self._turns.get(key) is not turn:  # another request came first
                return False
            match.extend(self._turns.pop(key).outcome())
            self.save(key)
        return True

    def trouble(self, key: str) -> Data | None:
        """Name the bot that a game waits for, with its `problem`, or None while it thinks."""
        if (turn := self._turns.get(key)) is None or (turn.wait(0) and not turn.problem):
            return None
        match = self.matches[key]
        bot = printable(match.names[match.game.seat])
        retries = {"retries": self._retries[key]} if self._retries[key] else {}
        return {"seat": match.game.seat, "bot": bot, "problem": turn.problem} | retries

    def hand_over(
        self, key: str, match: Match, moves: int, name: str | None, seat: int | None = None
    ) -> bool:
        """Give a bot's seat to another bot or, with None, to its own bot anew.

        With no `seat`, it is the one that the game waits for after so many `moves`.
        """
        self.seat_bots(key)
        with self.lock:
            if seat is None and match.waits_for == "bot" and len(match.actions) == moves:
                seat = match.game.seat
            if seat is None or seat >= len(match.seats) or seat in match.own_seats:
                return False
            retries = self._retries[key] + 1 if name is None else 0
            bot = before = match.seats[seat]
        if name is not None:
            bot = self.bot(name, match.ruleset.name)
        elif match.sources:
            name = str(match.sources[seat])
            bot = self._bot_or_absent(name, match.names[seat], match.ruleset)
        assert bot is not None
        with self.lock:  # a slow bot may have moved while this one was loading
            if match.game.done or key not in self.matches:
                return False
            match.hand_over(seat, bot, is_other=bool(match.sources) and name != match.sources[seat])
            if match.game.seat == seat:
                self._turns.pop(key, None)
            _stop([before] if before is not bot else [])
            self.forget_adviser(key)  # its code may have been edited too
            if match.sources:
                match.sources[seat] = name
            self.save(key)
            self._retries[key] = retries
        return True


def _stop(bots: Sequence[Bot | None]) -> None:
    for bot in bots:
        if isinstance(bot, RemoteBot):
            bot.close()
