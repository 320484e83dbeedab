"""Makes the card set `generated:N`. See docs/populations.md.

Results name their sets by version and number, so no line may change what a version makes.
It draws only from `random.random()`, whose stream Python keeps the same for ever.
"""

import random
import re
from collections.abc import Sequence
from typing import Any, TypeVar

from compost_env.rules.state import MENU_SIZE, RESOURCE_NAMES
from tabletop.errors import InputError, shown
from tabletop.ruleset import TRAINING_SETS, Data

TEST_SETS = range(TRAINING_SETS, 2 * TRAINING_SETS)
"""Kept for tests. The sets before them are for training."""
NAME = re.compile(r"\s*generated(_v\d+)?\s*:(.*)", re.IGNORECASE | re.DOTALL)

SIZES = (4, 4, 5, 5, 5, 6, 6, 6, 7, 7)
"""The organics cost so many resources in all, in equal numbers."""
MOST = 5
"""No organic costs more of one resource than a bug can hold under the toad."""
MEAN_POINTS = 6
"""The co-op medals are the rulebook's, so every set is worth about as much as the default one."""

GENERATORS = "generated_v0", "generated_v1", "generated_v2"
SUPPLIES, ORGANICS, CAPS = (8, 12, 20, 30, 45), (12, 18, 24, 30), (5, 6, 7, 8, 9, 10, 12)
"""Version 1 goes round these lists, so that any few sets in a row hold every value of each."""
SPARES = 16, 20, 24, 30, 36
"""In version 2 the supply is so much more than the cap. With less, a hoarder can starve a table."""
DEAREST_EVENT = 2
"""An event adds at most this much of a resource to a cost."""

Item = TypeVar("Item")


def number_in(name: Any) -> int | None:
    """Return the N of `generated:N`, or None for anything that does not start like that."""
    if not isinstance(name, str) or not (match := NAME.fullmatch(name)):
        return None
    if _generator(name) not in GENERATORS:
        raise InputError(f"this Huerta has only {', '.join(GENERATORS)}, not {shown(name)}")
    if not re.fullmatch(r"\s*[0-9]{1,7}\s*", match[2]) or int(match[2]) >= TEST_SETS.stop:
        raise InputError(f"generated:N takes N from 0 to {TEST_SETS[-1]}, not {shown(match[2])}")
    return int(match[2])


def _generator(name: str) -> str:
    """A name without a version means the newest."""
    given = name.partition(":")[0].strip().lower()
    return GENERATORS[-1] if given == "generated" else given


def generate(name: str, names: Sequence[str]) -> Data:
    """Return the sections of a components file that a set has of its own."""
    generator, number = _generator(name), number_in(name) or 0
    if generator == GENERATORS[0]:
        return {"origin": f"{generator}:{number}"} | _cards(random.Random(number), names, MOST)
    rng = random.Random(GENERATORS.index(generator) * TEST_SETS.stop + number)
    supply, organics, cap = (each[number % len(each)] for each in (SUPPLIES, ORGANICS, CAPS))
    most = MOST
    if generator == GENERATORS[2]:  # an organic that nobody can pay for would block its space
        supply, most = cap + SPARES[number % len(SPARES)], min(MOST, cap - DEAREST_EVENT)
    cards = _cards(rng, _shuffled(rng, sorted(names))[:organics], most)
    events = _shuffled(rng, list(cards["events"].items()))
    cards["events"] = dict(events[: len(events) * organics // len(names)])
    return {"origin": f"{generator}:{number}", "supply": supply, "cap": cap} | cards


def _cards(rng: random.Random, names: Sequence[str], most: int) -> Data:
    dice = {"plain": _faces(rng, 6), "abundance": [*_faces(rng, 5), "all"]}
    faces = dice["plain"] + dice["abundance"]
    income = [faces.count(resource) + 1 for resource in RESOURCE_NAMES]
    organics = dict(zip(sorted(names), _organics(rng, income, len(names), most), strict=True))
    return {
        "dice": dice,
        "organics": organics,
        "events": _events(rng),
        "menus": _menus(rng, organics),
    }


def _shuffled(rng: random.Random, items: Sequence[Item]) -> list[Item]:
    return sorted(items, key=lambda _: rng.random())


def _faces(rng: random.Random, count: int) -> list[str]:
    """Each resource is on one to three faces."""
    return sorted([*RESOURCE_NAMES, *_shuffled(rng, RESOURCE_NAMES * 2)[: count - 3]])


def _organics(rng: random.Random, income: list[int], count: int, most: int) -> list[Data]:
    """Costs follow what the dice give, and a scarce resource earns more points."""
    costs = [_cost(rng, income, SIZES[card % len(SIZES)], most) for card in range(count)]
    prices = [20 // (faces + 1) + 2 for faces in income]
    worths = [
        sum(price * amount for price, amount in zip(prices, cost, strict=True))
        + int(rng.random() * 7)
        - 8
        for cost in costs
    ]
    organics = [
        dict(zip(RESOURCE_NAMES, cost, strict=True))
        | {"points": min(max(round(worth * MEAN_POINTS * count / sum(worths)), 2), 9)}
        for cost, worth in zip(costs, worths, strict=True)
    ]
    return _shuffled(rng, organics)


def _cost(rng: random.Random, income: list[int], size: int, most: int) -> list[int]:
    """A Polya urn: a resource that was drawn becomes likelier, so cards are lopsided."""
    cost = [0] * len(income)
    while sum(cost) < size:
        urn = [r for r, faces in enumerate(income) for _ in range(faces + cost[r])]
        resource = urn[int(rng.random() * len(urn))]
        if cost[resource] < min(most, size - 1):
            cost[resource] += 1
    return cost


def _events(rng: random.Random) -> Data:
    """Draw as many of each kind as the default set has."""
    each, pairs = RESOURCE_NAMES, [("dry", "wet"), ("dry", "oxygen"), ("wet", "oxygen")]
    cheaper = {f"less {r}": {r: -1} for r in each}
    cheaper |= {f"less {a} and {b}": {a: -1, b: -1} for a, b in pairs}
    richer = {name: {"points": n} for n, name in enumerate(("good", "rich", "prized"), 1)}
    dearer = {f"more {r}": {r: 1, "points": 2} for r in each}
    dearer |= {f"much more {r}": {r: 2, "points": 1} for r in each}
    kinds: list[tuple[str, int, Data]] = [
        ("anchor", 2, cheaper),
        ("anchor", 2, richer),
        ("anchor", 3, dearer),
        ("everyone", 2, {f"{r} for all": {r: 1} for r in each}),
        ("everyone", 1, {f"{r} shortage": {r: -2} for r in each}),
        ("drawer", 1, {f"found {r}": {r: 2} for r in each}),
        ("drawer", 1, {f"lost {r}": {r: -1} for r in each}),
    ]
    return {
        name: {effect: choices[name]}
        for effect, count, choices in kinds
        for name in _shuffled(rng, list(choices))[:count]
    }


def _menus(rng: random.Random, organics: Data) -> list[list[str]]:
    """Each menu has a cheap, a middling and a rich organic."""
    ranked = sorted(organics, key=lambda name: organics[name]["points"])
    size = len(ranked) // MENU_SIZE
    tiers = [_shuffled(rng, ranked[tier * size : (tier + 1) * size]) for tier in range(MENU_SIZE)]
    return [list(menu) for menu in zip(*tiers, strict=True)]
