"""What a page may choose among, and the games that are open."""

import itertools
import secrets
import sys
from collections.abc import Sequence
from typing import Any

from agents.bots.base import Bot
from agents.loading import RUNS, WEIGHTS_FILE, load
from agents.registry import GAMES, entry_for
from huerta.table.match import Match
from tabletop.errors import InputError, printable, unknown
from tabletop.rng import checked_seed, derive_seed
from tabletop.ruleset import Data, Ruleset

MAX_OPEN = 50
LATEST_RUNS = 20


class Lobby:
    def __init__(self, first: Ruleset, bots: Sequence[str], seed: int | None) -> None:
        self._seed, self._dealt = checked_seed(seed), itertools.count()
        self._rulesets = {first.name: first}
        for name, entry in GAMES.items():
            self._rulesets.setdefault(name, entry.game.ruleset_type.create())
        self._bots = {
            name: [*reversed(entry.newest_versions), *entry.populations]
            for name, entry in GAMES.items()
        }
        for source in bots:
            self._admit(source)
        found = sorted(RUNS.glob(f"*/{WEIGHTS_FILE}"), key=lambda file: -file.stat().st_mtime)
        for file in found[:LATEST_RUNS]:
            try:
                self._admit(str(file.parent))
            except InputError as error:
                print(printable(f"Leaving out {file.parent}: {error}"), file=sys.stderr)
        self.matches: dict[str, Match] = {}

    def _admit(self, source: str) -> None:
        """For each game that it loads for."""
        errors = []
        for game, names in self._bots.items():
            try:
                load(source, game)
                if source not in names:
                    names.append(source)
            except InputError as error:
                errors.append(error)
        if len(errors) == len(self._bots):
            raise errors[0]

    def menu(self) -> Data:
        games = [
            {
                "game": name,
                "title": ruleset.title,
                "bots": [printable(source) for source in self._bots[name]],
                "choices": ruleset.choices(),
                "options": {key: ruleset.written_options()[key] for key in ruleset.choices()},
            }
            for name, ruleset in self._rulesets.items()
        ]
        listed = [
            {"id": key, "title": m.ruleset.title, "names": m.names, "over": m.game.done}
            for key, m in reversed(self.matches.items())
        ]
        return {"games": games, "open": listed}

    def bot(self, name: str, game: str) -> Bot:
        """Only one that the server was started with. No request names a path or a module."""
        sources = {printable(source): source for source in self._bots[game]}
        if name not in sources:
            raise InputError(unknown("bot", name, sources))
        return load(sources[name], game, 0)

    def deal(self, game: str, options: dict[str, Any], seats: list[str | None]) -> str:
        base = self._rulesets[entry_for(game).name]
        choices = base.choices()
        for key, value in options.items():
            if key not in choices:
                raise InputError(unknown("option", key, choices))
            if value not in choices[key]:
                raise InputError(unknown("value", value, choices[key]), (key,))
        ruleset = base.from_written(base.written_options() | options)
        if len(seats) != ruleset.num_agents or seats.count(None) > 1:
            raise InputError(f"name {ruleset.num_agents} players, of whom at most one is you")
        names = [seats[agent] for agent in ruleset.agent_of_seat]
        bots = [None if name is None else self.bot(name, base.name) for name in names]
        seed = derive_seed(self._seed, "table", next(self._dealt))
        return self.open(Match(ruleset.game_type.under(ruleset, seed), bots))

    def open(self, match: Match) -> str:
        """When the table is full, the oldest finished game or record makes room."""
        if len(self.matches) >= MAX_OPEN:
            done = next((key for key, m in self.matches.items() if m.waits_for is None), None)
            if done is None:
                raise InputError(f"{MAX_OPEN} games are in play, which is the limit; close one")
            del self.matches[done]
        self.matches[key := secrets.token_hex(8)] = match
        return key
