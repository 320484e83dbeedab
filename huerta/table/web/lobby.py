"""The games that are open, and their bots' turns. No bot runs while the lock is held."""

import itertools
import secrets
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.bots.base import Bot
from agents.bots.guard import check_can_play
from huerta.table.match import Match
from huerta.table.web.choices import Choices
from huerta.table.web.errands import Errand
from huerta.table.web.store import Store
from tabletop.errors import InputError, printable
from tabletop.rng import checked_seed, derive_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.view import View

MAX_OPEN = 50
MOVE_TIME = 20.0


class Absent(Bot):
    """This holds the seat of a kept game's bot that this server cannot load."""

    def __init__(self, label: str) -> None:
        self.label = label

    def act(self, view: View) -> int:
        raise InputError("it is not here; name it when you start huerta serve")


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
        self.choices, self.move_time = Choices(first, bots), move_time
        self.bot = self.choices.bot
        self.lock = threading.RLock()
        self.matches: dict[str, Match] = {}
        self._turns: dict[str, Errand[list[int]]] = {}
        """Each of these games waits for a bot that is thinking, or that has failed."""
        self.store = Store(folder) if folder else None
        for key, game, sources in self.store.games() if self.store else ():
            seats = [None if s is None else self._bot_or_absent(s, game.ruleset) for s in sources]
            self.matches[key] = match = Match(game, seats)
            match.sources = sources

    def _bot_or_absent(self, name: str, ruleset: Ruleset) -> Bot:
        try:
            check_can_play(bot := self.bot(name, ruleset.name), ruleset)
        except InputError:
            return Absent(name)
        return bot

    def menu(self) -> Data:
        listed = [
            {"id": key, "title": match.ruleset.title, "names": [*map(printable, match.names)]}
            | {"over": match.game.done, "live": bool(match.seats), "moves": len(match.actions)}
            for key, match in reversed(self.matches.items())
        ]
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
        match.sources = sources.copy()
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
        if self.store:
            self.store.save(key, self.matches[key])

    def close(self, key: str) -> bool:
        with self.lock:
            self._drop_turn(key, "its game was closed")
            if (match := self.matches.pop(key, None)) and self.store:
                self.store.close(key, match)
        return match is not None

    def play_bot(self, key: str, moves: int, patience: float | None) -> bool:
        """Let the bot that is to decide play, unless the game has gone on from `moves`.

        With `patience`, a bot that fails or needs longer plays nothing, and `trouble` says why.
        """
        with self.lock:
            match = self.matches.get(key)
            if match is None or match.waits_for != "bot" or len(match.actions) != moves:
                return False
            if key not in self._turns and (bot := match.seats[match.game.seat]) is not None:
                self._turns[key] = Errand(bot, match.question(), self.move_time)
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
        if (turn := self._turns.get(key)) is None:
            return None
        match = self.matches[key]
        bot = printable(match.names[match.game.seat])
        return {"seat": match.game.seat, "bot": bot, "problem": turn.problem}

    def hand_over(self, key: str, match: Match, moves: int, name: str | None) -> bool:
        """Give the seat that the game waits for to a bot or, with None, to its own bot anew."""
        with self.lock:
            if match.waits_for != "bot" or len(match.actions) != moves:
                return False
            seat, bot = match.game.seat, match.seats[match.game.seat]
        if name is not None:
            bot = self.bot(name, match.ruleset.name)
        elif match.sources:
            bot = self._bot_or_absent(name := str(match.sources[seat]), match.ruleset)
        assert bot is not None
        with self.lock:
            if len(match.actions) != moves or key not in self.matches:
                return False
            match.hand_over(seat, bot)
            self._drop_turn(key, "its seat was handed over")
            if match.sources:
                match.sources[seat] = name
            self.save(key)
        return True

    def _drop_turn(self, key: str, reason: str) -> None:
        if turn := self._turns.pop(key, None):
            turn.give_up(reason)
