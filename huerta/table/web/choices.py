"""What a page may choose among: the games, the options that go together, and the bots."""

import sys
from collections.abc import Sequence
from typing import Any

from agents.bots.base import Bot
from agents.bots.guard import blaming_bot
from agents.bots.language_model.bot import NAME as LLM
from agents.loading.bots import as_versioned_in, bots_within, load
from agents.loading.names import RUNS, WEIGHTS_FILE, is_weights, parsed
from agents.registry import GAMES, entry_for
from huerta.table.web.remote import RemoteBot
from tabletop.errors import InputError, printable, unknown
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import folded

LATEST_RUNS = 20
POPULATION = "Each game draws one bot from a fixed set whose styles differ."
OWN = "This is a bot of your own."


class Choices:
    def __init__(self, first: Ruleset, bots: Sequence[str], move_time: float) -> None:
        self._rulesets, self._move_time = {first.name: first}, move_time
        for name, entry in GAMES.items():
            self._rulesets.setdefault(name, entry.game.ruleset_type.create())
        self._sources = {
            name: {bot: bot for bot in [*reversed(entry.newest_versions), *entry.populations]}
            for name, entry in GAMES.items()
        }
        self._samples: dict[tuple[str, str], Bot] = {}
        for source in bots:
            self._admit(source)
        found = sorted(RUNS.glob(f"*/{WEIGHTS_FILE}"), key=lambda file: -file.stat().st_mtime)
        for file in found[:LATEST_RUNS]:
            try:
                self._admit(str(file.parent))
            except InputError as error:
                print(printable(f"Leaving out {file.parent}: {error}"), file=sys.stderr)

    def _admit(self, source: str) -> None:
        """Offer a bot for each game that it loads for."""
        errors = []
        for game, sources in self._sources.items():
            try:
                self._samples[game, printable(source)] = self._load(source, game)
                sources[printable(source)] = source
            except InputError as error:
                errors.append(error)
        if len(errors) == len(self._sources):
            raise errors[0]

    def games(self) -> list[Data]:
        return [
            {
                "game": name,
                "title": ruleset.title,
                "bots": list(self._sources[name]),
                "choices": ruleset.choices(),
                "options": {key: ruleset.all_options()[key] for key in ruleset.choices()},
            }
            for name, ruleset in self._rulesets.items()
        ]

    def _load(self, source: str, game: str) -> Bot:
        """No code of the user's runs in the server's own process."""
        for name, parameters in map(parsed, bots_within(source, game)):
            own = entry_for(game).built_in(name) or entry_for(game).population(name)
            plain = is_weights(name) and not parameters.keys() & {"network", "algorithm"}
            if not (own or plain or folded(name) == LLM):
                return RemoteBot(source, game, self._move_time)
        return load(source, game, 0)

    def has(self, name: str, game: str) -> bool:
        return name in self._sources[game]

    def bot(self, name: str, game: str, labels: Sequence[str] = ()) -> Bot:
        """Load a bot that the server was started with. No request names a path or a module.

        A bare name gets the version that it has among a kept game's `labels`.
        """
        if name not in self._sources[game]:
            raise InputError(unknown("bot", name, self._sources[game]))
        return self._load(as_versioned_in(labels, self._sources[game][name], game), game)

    def bots_for(self, ruleset: Ruleset) -> tuple[dict[str, str], list[str]]:
        """Return the bots that can play under these rules, with a word on each, and why any of
        the user's own cannot."""
        game, entry, fit, refusals = ruleset.name, entry_for(ruleset.name), {}, []
        for name in self._sources[game]:
            try:
                if (game, name) not in self._samples:
                    self._samples[game, name] = self.bot(name, game)
                with blaming_bot(bot := self._samples[game, name]):
                    bot.check(ruleset)
            except InputError as error:
                sample = self._samples.get((game, name))
                if isinstance(sample, RemoteBot) and not sample.close.alive:
                    del self._samples[game, name]
                if not (entry.built_in(name) or name in entry.populations):
                    refusals.append(printable(f"{name} cannot play at this table: {error}"))
                continue
            words = printable(str(bot.summary).partition("; `")[0])  # the page takes no parameters
            fit[name] = words or (POPULATION if entry.population(name) else OWN)
        return fit, refusals

    def ruleset(self, game: str, options: dict[str, Any]) -> Ruleset:
        base = self._rulesets[entry_for(game).name]
        choices = base.choices()
        for key, value in options.items():
            if key not in choices:
                raise InputError(unknown("option", key, choices))
            if value not in choices[key]:
                raise InputError(unknown("value", value, choices[key]), (key,))
        return base.from_written(base.written_options() | options)

    def around(self, game: str, wanted: dict[str, Any]) -> Data:
        """Return the table nearest to the one that is wanted, and what else goes with it.

        Each option is offered with the values that the options before it allow.
        """
        ruleset = base = self._rulesets[entry_for(game).name]
        choices, usual = base.choices(), base.all_options()
        chosen, fields = {key: usual[key] for key in usual if key not in choices}, []
        for key, values in choices.items():
            possible = _possible(base, chosen, key, values)
            value, ruleset = _nearest(possible, wanted.get(key, usual[key]))
            chosen[key] = value
            if len({each.setups.tobytes() for _, each in possible}) == 1:
                continue  # it has one value, or makes no difference, at this table
            words = printable(ruleset.guide.choice_words(key, value))
            offered = [each for each, _ in possible]
            fields.append({"key": key, "values": offered, "value": value, "words": words})
        bots, refusals = self.bots_for(ruleset)
        return {
            "options": {key: chosen[key] for key in choices},
            "fields": fields,
            "goal": next(iter(_rules(ruleset).values()), ""),
            "players": ruleset.num_agents,
            "bots": [{"name": name, "words": words} for name, words in bots.items()],
            "refusals": refusals,
        }


def _rules(ruleset: Ruleset) -> dict[str, str]:
    return ruleset.guide.rules(ruleset.game_type.under(ruleset, 0).sight()[0])


def _possible(
    base: Ruleset, chosen: Data, key: str, values: list[Any]
) -> list[tuple[Any, Ruleset]]:
    possible = []
    for value in values:
        try:
            possible.append((value, base.from_written(chosen | {key: value})))
        except InputError:
            continue
    return possible


def _nearest(possible: list[tuple[Any, Ruleset]], wanted: Any) -> tuple[Any, Ruleset]:
    def distance(pair: tuple[Any, Ruleset]) -> int:
        counts = type(pair[0]) is type(wanted) is int
        return abs(pair[0] - wanted) if counts else pair[0] != wanted

    return min(possible, key=distance)
