"""The table of games. It imports no game: each one adds itself with `register_game`."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agents.bots.base import Bot
from agents.bots.population import Roster
from agents.bots.scripted import Random
from agents.nn.appraisal import Appraisal
from agents.nn.features import Features
from agents.nn.spec import Spec
from tabletop.errors import InputError, shown
from tabletop.game import Game
from tabletop.play.macros import Macros
from tabletop.play.view import View
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole, find, folded, with_field_keys
from tabletop.storage.files import opened
from tabletop.storage.formats import without_heading

REFERENCE_BOTS = ("random", "greedy", "heuristic")
"""An agent is measured among those of these bots that its game has, from the weakest up."""
MAX_TIMESTEPS = 10**12

BehaviourStatistics = Callable[[View, int, Container[int]], Iterator[tuple[str, float]]]
BestResponse = Callable[[Bot, Ruleset], Data | None]


@dataclass(frozen=True)
class Entry:
    """An entry holds a registered game and what `register_game` was told about it."""

    game: type[Game]
    bots: dict[str, type[Bot]]
    """The keys are versioned names, oldest first. A released version never changes."""
    spec: Spec
    total_timesteps: int
    td_timesteps: int
    ppo_timesteps: int
    behaviour_statistics: BehaviourStatistics | None
    best_response: BestResponse | None
    populations: Mapping[str, Roster]
    appraisal: Appraisal | None

    @property
    def name(self) -> str:
        return self.spec.game

    @property
    def has_afterstates(self) -> bool:
        """Its rules can stop before a die or a draw, and its critic can judge any offers."""
        stops = self.game.ruleset_type.kernels.num_outcomes > 0
        return stops and (self.spec.macros is None or self.spec.value_network is not None)

    @property
    def newest_versions(self) -> dict[str, str]:
        """Maps each bare bot name to the versioned name that it stands for, oldest first."""
        newest = {name.rpartition("_v")[0]: name for name in self.bots}
        return dict(sorted(newest.items(), key=lambda pair: list(self.bots).index(pair[1])))

    @property
    def reference_bots(self) -> list[str]:
        return [name for name in REFERENCE_BOTS if name in self.newest_versions]

    @property
    def usual_rival(self) -> str:
        """The strongest reference bot, by its versioned name."""
        return self.newest_versions[self.reference_bots[-1]]

    def built_in(self, name: str) -> str | None:
        """Return the versioned name, if `name` is that of one of the game's own bots."""
        versioned = self.newest_versions.get(folded(name), folded(name))
        return versioned if versioned in self.bots else None

    def population(self, name: str) -> tuple[str, str | None] | None:
        """Split `population:SIDE[:MEMBER]` into the versioned name and the member."""
        if not (
            match := re.fullmatch(r"(population(?:_v\d+)?)\s*:([^:]*)(?::(.*))?", folded(name))
        ):
            return None
        side = f"{match[1]}:{match[2].strip()}"
        bare = {re.sub(r"_v\d+", "", each): each for each in self.populations}
        # A bare name means the newest population that has the member.
        if having := self._populations_like(side, match[3]):
            bare[side] = having[-1]
        known = bare | {each: each for each in self.populations}
        return list(known.values())[find("population", side, known)], match[3]

    def _populations_like(self, bare: str, member: str | None) -> list[str]:
        return [
            name
            for name, roster in self.populations.items()
            if re.sub(r"_v\d+", "", name) == bare
            and (member is None or member.strip() in roster.by_name())
        ]

    def versions_of(self, text: str) -> list[str]:
        """Spell a bare name of a bot, a population or a card set in each version, oldest first."""
        head, colon, rest = text.partition(":")
        if folded(head) == "population":
            side, member = [*folded(rest).split(":"), None][:2]
            names = self._populations_like(f"population:{side}".strip(), member)
            return [name + rest[len(rest.partition(":")[0]) :] for name in names]
        if colon and "=" not in rest and folded(head) != "generated":  # a module's class
            return []
        names = [*self.bots, *self.game.ruleset_type.generators]
        return [name + colon + rest for name in names if name.rpartition("_v")[0] == folded(head)]

    def __reduce__(self) -> tuple[Any, ...]:
        """An entry that is sent to a worker process registers its game there."""
        return _adopt, (vars(self),)


GAMES: dict[str, Entry] = {}


def _adopt(fields: Data) -> Entry:
    entry = Entry(**fields)
    return GAMES.setdefault(entry.name, entry)


def register_game(
    game: type[Game],
    bots: Mapping[str, type[Bot]] | None = None,
    *,
    total_timesteps: int = 1_000_000,
    behaviour_statistics: BehaviourStatistics | None = None,
    features: Features | None = None,
    best_response: BestResponse | None = None,
    macros: Macros | None = None,
    structured: Callable[[Spec, int], Any] | None = None,
    populations: Mapping[str, Roster] | None = None,
    appraisal: Appraisal | None = None,
    value_network: Callable[[int], Any] | None = None,
    td_timesteps: int | None = None,
    policy_network: Callable[[Spec, int], Any] | None = None,
    ppo_timesteps: int | None = None,
) -> None:
    """Make a game known by its ruleset's name. `random`, the arena and training then work.

    Args:
        game: a subclass of `tabletop.game.Game`, in a module that other processes can import.
        bots: the game's own bots by name. A name with no version gets `_v0`.
        total_timesteps: the length of a default training run.
        behaviour_statistics: yields what a run's report counts about one decision.
        features: the inputs of the `shared` network, for stored agents.
        best_response: gives `huerta exploit` an exact result, or None where it cannot.
        macros: the game's offers as single actions, for `whole_offers`.
        structured: makes the `structured` network of stored agents from a spec and a width.
        populations: the members of each, under names like `population_v0:train`, oldest first.
        appraisal: the inputs of its value network, for `--luck-adjusted` and `huerta analyse`.
        value_network: makes the critic's `ValueNetwork` from a width, in place of an MLP.
        td_timesteps: the length of a default run of td, if it is not `total_timesteps`.
        policy_network: makes PPO's default network from a spec and a width, in place of an MLP.
        ppo_timesteps: the length of a default run of PPO, if it is not `total_timesteps`.
    """
    if not (isinstance(game, type) and issubclass(game, Game) and hasattr(game, "ruleset_type")):
        raise InputError(f"a game is a subclass of Game with a ruleset_type, not {shown(game)}")
    spec = Spec.of(
        game.ruleset_type,
        features,
        macros=macros,
        structured=structured,
        value_network=value_network,
        policy_network=policy_network,
    )
    if not re.fullmatch(r"[a-z][a-z0-9_]*", spec.game):
        raise InputError(f"a game's name has small letters, digits and _, not {shown(spec.game)}")
    if not re.fullmatch(rf"{spec.game}_v[0-9]+", spec.version):
        raise InputError(f"the version must be like {spec.game}_v0, not {shown(spec.version)}")
    # The same class may come again, as it does when its module is reloaded.
    if spec.game in GAMES and repr(GAMES[spec.game].game) != repr(game):
        raise InputError(f"another game is registered as {spec.game!r} already")
    versioned: dict[str, type[Bot]] = {"random_v0": Random}
    for name, bot in (bots or {}).items():
        if not (isinstance(bot, type) and issubclass(bot, Bot)):
            raise InputError(f"bot {name} must be a subclass of agents.Bot, not {shown(bot)}")
        versioned[folded(name if re.search(r"_v[0-9]+$", name) else f"{name}_v0")] = bot
    steps = checked_whole(total_timesteps, 1, MAX_TIMESTEPS, "total_timesteps")
    GAMES[spec.game] = Entry(
        game,
        versioned,
        spec,
        steps,
        checked_whole(td_timesteps or steps, 1, MAX_TIMESTEPS, "td_timesteps"),
        checked_whole(ppo_timesteps or steps, 1, MAX_TIMESTEPS, "ppo_timesteps"),
        behaviour_statistics,
        best_response,
        populations or {},
        appraisal,
    )


def entry_for(game: Any) -> Entry:
    return list(GAMES.values())[find("game", game, GAMES)]


def ruleset_for(game: Any, options: Mapping[str, Any]) -> Ruleset:
    return entry_for(game).game.ruleset_type.create(**options)


def recorded_game(source: Any) -> Game:
    """Replay a record of any game, given as a mapping or a file. A kept game's file holds one."""
    with opened(source) as record:
        if kept := with_field_keys(record).get("format") == "table":
            record = with_field_keys(without_heading(record, "table")).get("record")
            if not isinstance(record, Mapping):
                raise InputError("must be a mapping of fields", ("record",))
        if "game" not in with_field_keys(record):
            raise InputError("this is not the record of a game: it has no field 'game'")
        game = entry_for(with_field_keys(record).get("game")).game.from_record(record)
        if kept and not game.done:
            raise InputError("this kept game is still in play; go on with it in huerta serve")
        return game
