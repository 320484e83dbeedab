"""A population is a fixed set of bots that differ in style. Each seat of a game draws one."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from agents.bots.base import Bot, BuiltIn, label_of, overrides
from agents.bots.guard import calling, check_can_play
from agents.bots.shipped import FOLDER
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset

TRAIN, TEST = "population_v0:train", "population_v0:test"
TRAIN_V1, TEST_V1 = "population_v1:train", "population_v1:test"
TRAIN_V2, TEST_V2 = "population_v2:train", "population_v2:test"
"""Each game names the two sides of its populations so."""
TEST_SIDE = ":test"
"""The name of a population that is kept for tests ends with this."""


class Member(NamedTuple):
    bot: str | os.PathLike[str] | Callable[..., Bot]
    """A built-in bot's name, a weights file, or a family with some of its parameters."""
    summary: str


class Roster(NamedTuple):
    """A roster lists a population's members by name. A released one never changes."""

    rivals: Mapping[str, Member]
    partners: Mapping[str, Member] = {}
    """The members in cooperative games."""

    def by_name(self) -> dict[str, Member]:
        """Return the rivals, and then the partners, whose names start with `partner-`."""
        return {**self.rivals, **{f"partner-{key}": each for key, each in self.partners.items()}}

    def some(self, *names: str) -> dict[str, Member]:
        return {name: self.rivals[name] for name in names}


def learned_members(game: str, population: str, summaries: Mapping[str, str]) -> dict[str, Member]:
    """Each file has the name of the config in configs/train/population_v* that trained it."""
    version, side = population.split(":")
    folder = FOLDER / version
    return {
        name: Member(folder / f"{game}_{side}_{name.replace('-', '_')}.safetensors", summary)
        for name, summary in summaries.items()
    }


class Population(BuiltIn):
    _weights: tuple[Array, Array] | None = None
    """A user's population has a weight for each rival and for each partner."""
    coming_draws: Iterator[float] | None = None
    """If this is set, the seats that are reset take their draws from it, until it is reseeded."""

    def __init__(self, game: str, rivals: list[Bot], partners: list[Bot]) -> None:
        super().__init__(game)
        self._rivals, self._partners = rivals, partners
        self._draws = np.zeros(0)
        """Each slot has a number from 0 to 1, which picks its member."""

    @classmethod
    def mixing(cls, game: str, bots: list[Bot], weights: list[float]) -> "Population":
        """A population among the bots shares its weight among its own members."""
        sides: list[list[tuple[Bot, float]]] = [[], []]
        for bot, weight in zip(bots, weights, strict=True):
            for cooperative, side in enumerate(sides):
                if isinstance(bot, Population):
                    side += zip(
                        bot._side(cooperative), weight * bot._chances(cooperative), strict=True
                    )
                else:
                    side.append((bot, weight))
        mixed = cls(game, *([bot for bot, _ in side] for side in sides))
        mixed._weights = np.array([w for _, w in sides[0]]), np.array([w for _, w in sides[1]])
        mixed.reads_events = any(bot.reads_events for bot in bots)
        return mixed

    @property
    def parts(self) -> list[Bot]:
        return list({id(bot): bot for bot in self._rivals + self._partners}.values())

    def _side(self, cooperative: int) -> list[Bot]:
        return self._partners if cooperative else self._rivals

    def _chances(self, cooperative: int) -> Array:
        weights = (
            self._weights[cooperative] if self._weights else np.ones(len(self._side(cooperative)))
        )
        return weights / weights.sum()

    def members(self, ruleset: Ruleset) -> list[Bot]:
        return self._side(ruleset.cooperative)

    def chances(self, ruleset: Ruleset) -> Array:
        """Return the probability that a seat draws each member."""
        return self._chances(ruleset.cooperative)

    def fingerprint(self) -> str:
        if self._weights is None:
            return ""
        members = [(label_of(bot), bot.fingerprint()) for bot in self.parts]
        return hashlib.sha256(ascii((members, self._chances(0).tolist())).encode()).hexdigest()[:12]

    def check(self, ruleset: Ruleset) -> None:
        super().check(ruleset)
        if not self.members(ruleset):
            raise InputError(f"{self.label} has no member for this mode")
        for member in self.members(ruleset):
            check_can_play(member, ruleset)

    def load_weights(self, ruleset: Ruleset) -> None:
        for member in self.members(ruleset):
            if isinstance(member, BuiltIn):
                member.load_weights(ruleset)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._draws, self.coming_draws = np.zeros(0), None
        for member in self.parts:
            member.reseed(int(self.rng.integers(2**62)))

    def _make_room(self, slot: int) -> None:
        if slot >= len(self._draws):
            self._draws = np.append(self._draws, self.rng.random(slot + 1))

    def _draw(self, slot: int) -> float:
        self._make_room(slot)
        return next(self.coming_draws) if self.coming_draws else self.rng.random()

    def draws_after(self, seed: int, slots: list[int]) -> list[float]:
        """Return what these slots would draw, in order, after `reseed(seed)`."""
        twin = Population(self.game, [Bot() for _ in self.parts], [])
        twin.reseed(seed)
        return [twin._draw(slot) for slot in slots]

    def reset(self, slot: int) -> None:
        self._draws[slot] = draw = self._draw(slot)
        drawn = (self._side(side)[self._picked(draw, side)] for side in (0, 1) if self._side(side))
        for member in {id(bot): bot for bot in drawn if overrides(bot, "reset")}.values():
            with calling(member):
                member.reset(slot)

    def _picked(self, draws: Any, cooperative: int) -> Any:
        if self._weights is None:
            return np.int64(draws * len(self._side(cooperative)))
        return np.searchsorted(self._chances(cooperative).cumsum()[:-1], draws, "right")

    def _numbers(self, slots: Array, ruleset: Ruleset) -> Array:
        self._make_room(int(slots.max(initial=0)))
        return self._picked(self._draws[slots], ruleset.cooperative)

    def names_in(self, slots: Array, ruleset: Ruleset) -> Array:
        """Return the name of the member that each slot has drawn."""
        names = [label_of(bot).removeprefix(f"{self.label}:") for bot in self.members(ruleset)]
        return np.array(names)[self._numbers(slots, ruleset)]

    def act_batch(self, views: Views) -> Any:
        members = self.prepared(views.ruleset, self.members)
        numbers, moves = self._numbers(views.slots, views.ruleset), np.empty(len(views), np.int64)
        for number in np.unique(numbers).tolist():
            rows = np.flatnonzero(numbers == number)
            with calling(members[number]):
                chosen = members[number].act_batch(views.picked(rows))
            if not (isinstance(chosen, np.ndarray) and chosen.dtype.kind in "iu"):
                # These are lists of actions.
                moves, chosen = moves.astype(object), np.fromiter(chosen, object)
            moves[rows] = chosen
        return moves.tolist() if moves.dtype == object else moves
