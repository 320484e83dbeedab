"""Affordability: how near each bug is to paying for each top organic, from the observation."""

import numpy as np

from compost_env.rules.resources import face_amounts, plus
from compost_env.rules.state import PURPLE, RESOURCES, SEATS, SPACES, Amounts
from tabletop.jit import Record, compiled, record_dtype, wide

PIECES, POINTS = 9, 12
"""The observation's units. Components that make them larger are read to scale."""
FAR = 6
"""Lacking so many of a resource is as bad as lacking more."""

SCRATCH = record_dtype(
    [
        ("dice", np.float32, (2, RESOURCES)),  # those that the two tables below are for
        ("chance", np.float32, (FAR + 1,) * RESOURCES),  # that a roll gives what is lacking
        (
            "affordability",
            np.float32,
            (FAR + 1,) * RESOURCES,
        ),  # that, and something for later turns
        ("players", np.int64),
        ("hands", np.int64, (SEATS, RESOURCES)),
        ("needs", np.int64, (SEATS, SPACES, RESOURCES)),  # cost less hand
        ("ending", np.float32, (SEATS, SPACES)),  # 1 if it would end the game well, -1 if badly
        ("appeal", np.float32, (SEATS, SPACES)),  # in points
    ]
)


@compiled
def whole(value: float, unit: int) -> int:
    """Return a rounded count, which is within the observation's bounds even for NaN."""
    return min(max(wide(value * unit + 64.5) - 64, -unit), unit)


@compiled
def face_chance(seen: Record, die: int, face: int) -> float:
    purple = (seen.mean_roll[die, 0] + seen.mean_roll[die, 1] + seen.mean_roll[die, 2] - 1) / 2
    return purple if face == PURPLE else seen.mean_roll[die, face] - purple


@compiled
def tabulate_dice(seen: Record, scratch: Record) -> None:
    known = scratch.affordability[0, 0, 0] != 0
    for die in range(2):
        for resource in range(RESOURCES):
            known &= scratch.dice[die, resource] == seen.mean_roll[die, resource]
            scratch.dice[die, resource] = seen.mean_roll[die, resource]
    if known:
        return
    for dry, wet, oxygen in np.ndindex(FAR + 1, FAR + 1, FAR + 1):
        chance = 0.0
        for first, second in np.ndindex(PURPLE + 1, PURPLE + 1):
            rolled = plus(face_amounts(first), face_amounts(second))
            if rolled[0] >= dry and rolled[1] >= wet and rolled[2] >= oxygen:
                chance += face_chance(seen, 0, first) * face_chance(seen, 1, second)
        gap = 0.27 * (dry + wet) + 0.4 * oxygen
        scratch.chance[dry, wet, oxygen] = chance
        scratch.affordability[dry, wet, oxygen] = chance + (1 - chance) * 0.55 / (1 + gap * gap)


@compiled
def size_up(seen: Record, scratch: Record, seats: int) -> None:
    tabulate_dice(seen, scratch)
    scratch.players = 0
    while scratch.players < seats and seen.seated[scratch.players]:
        scratch.players += 1
    for seat in range(scratch.players):
        for resource in range(RESOURCES):
            held = scratch.hands[seat, resource] = whole(seen.resources[seat, resource], PIECES)
            means = held + whole(seen.powers[seat, resource] - seen.powers[0, resource], 2)
            for space in range(SPACES):
                cost = whole(seen.card_cost[space, resource], PIECES)
                scratch.needs[seat, space, resource] = cost - means
        for space in range(SPACES):
            appraise(seen, scratch, seat, space)


@compiled
def appraise(seen: Record, scratch: Record, seat: int, space: int) -> None:
    points, cost = seen.card_points[space] * POINTS, seen.card_cost[space]
    margin = seen.lead[seat] * 2 * POINTS + points
    if seen.variants[0]:
        margin = 1 + 2 * (points - seen.medals[2] * 5 * POINTS)
    ending = scratch.ending[seat, space] = seen.one_to_go[seat] * min(max(margin, -1.0), 1.0)
    bargain = points + 4 - (1 - seen.organics[seat] / 2) * PIECES * (cost[0] + cost[1] + cost[2])
    appeal = 14 * ending if seen.one_to_go[seat] else bargain
    fits = max(cost[0], cost[1], cost[2]) <= seen.cap[0]
    scratch.appeal[seat, space] = max(appeal, 0.0) * seen.card_present[space] * fits


@compiled
def lacks_after(scratch: Record, seat: int, space: int, change: Amounts) -> Amounts:
    return (
        min(max(scratch.needs[seat, space, 0] - change[0], 0), FAR),
        min(max(scratch.needs[seat, space, 1] - change[1], 0), FAR),
        min(max(scratch.needs[seat, space, 2] - change[2], 0), FAR),
    )


@compiled
def prospects(scratch: Record, seat: int, change: Amounts, but: int = -1) -> tuple[float, float]:
    """Return the two best of appeal times affordability, were the seat's hand to change so."""
    best = second = np.float32(0)
    for space in range(SPACES):
        if space != but:
            hope = (
                scratch.appeal[seat, space]
                * scratch.affordability[lacks_after(scratch, seat, space, change)]
            )
            best, second = max(best, hope), max(second, min(best, hope))
    return float(best), float(second)


@compiled
def hand_value(scratch: Record, seat: int, change: Amounts) -> float:
    best, second = prospects(scratch, seat, change)
    return best + 0.4 * second


@compiled
def stock_gain(seen: Record, scratch: Record, seat: int, resource: int, pieces: int) -> float:
    """Return a gain in pieces, each of which counts for less the nearer it is to the cap."""
    fullness = (scratch.hands[seat, resource] + pieces / 2) / max(seen.cap[0] * PIECES, 1.0)
    return pieces * (1 - 0.7 * fullness)
