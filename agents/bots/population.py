"""A population is a fixed set of bots that differ in style. Each seat of a game draws one."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from agents.bots.base import Bot, BuiltIn
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from tabletop.view import Views

TRAIN, TEST = "population_v0:train", "population_v0:test"
"""Both games name the two sides of their first populations so."""
TEST_SIDE = ":test"
"""The name of a population that is kept for tests ends with this."""


class Member(NamedTuple):
    bot: str | os.PathLike[str] | Callable[..., Bot]
    """This is a built-in bot's name, a weights file, or a family with some of its parameters."""
    summary: str


class Roster(NamedTuple):
    """A roster lists a population's members by name. A released one never changes."""

    rivals: Mapping[str, Member]
    partners: Mapping[str, Member] = {}
    """These play in cooperative games."""

    def by_name(self) -> dict[str, Member]:
        """Return the rivals, and then the partners, whose names start with `partner-`."""
        return {**self.rivals, **{f"partner-{key}": each for key, each in self.partners.items()}}


class Population(BuiltIn):
    def __init__(self, game: str, rivals: list[Bot], partners: list[Bot]) -> None:
        super().__init__(game)
        self._rivals, self._partners = rivals, partners
        self._draws = np.zeros(0)
        """Each slot has a number from 0 to 1, which picks its member."""

    def members(self, ruleset: Ruleset) -> list[Bot]:
        return self._partners if ruleset.cooperative else self._rivals

    def check(self, ruleset: Ruleset) -> None:
        super().check(ruleset)
        if not self.members(ruleset):
            raise InputError(f"{self.label} has no member for this mode")
        for member in self.members(ruleset):
            member.check(ruleset)

    def load_weights(self, ruleset: Ruleset) -> None:
        for member in self.members(ruleset):
            if isinstance(member, BuiltIn):
                member.load_weights(ruleset)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._draws = np.zeros(0)
        for member in self._rivals + self._partners:
            member.reseed(int(self.rng.integers(2**62)))

    def _make_room(self, slot: int) -> None:
        if slot >= len(self._draws):
            self._draws = np.append(self._draws, self.rng.random(slot + 1))

    def reset(self, slot: int) -> None:
        self._make_room(slot)
        self._draws[slot] = draw = self.rng.random()
        for members in filter(None, (self._rivals, self._partners)):
            members[int(draw * len(members))].reset(slot)

    def _numbers(self, slots: Array, members: list[Bot]) -> Array:
        self._make_room(int(slots.max(initial=0)))
        return (self._draws[slots] * len(members)).astype(np.int64)

    def names_in(self, slots: Array, ruleset: Ruleset) -> Array:
        """Return the name of the member that each slot has drawn."""
        members = self.members(ruleset)
        names = np.array([member.label.rpartition(":")[2] for member in members])
        return names[self._numbers(slots, members)]

    def act_batch(self, views: Views) -> Array:
        members = self.prepared(views.ruleset, self.members)
        numbers = self._numbers(views.slots, members)
        actions = np.empty(len(views), np.int64)
        for number in np.unique(numbers).tolist():
            rows = np.flatnonzero(numbers == number)
            actions[rows] = members[number].act_batch(views.picked(rows))
        return actions
