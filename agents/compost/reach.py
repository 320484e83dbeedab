"""What an observation says about how near each bug is to each top organic."""

import numpy as np

from compost_env.resources import face_amounts, plus
from compost_env.state import PURPLE, RESOURCES, SEATS, SPACES, Amounts
from tabletop.jit import Record, compiled, record_dtype, wide

PIECES, POINTS = 9, 12
"""The observation's units. With components that make those larger, all is read to scale."""
FAR = 6
"""Lacking so many of a resource is as bad as lacking more."""

DESK = record_dtype(
    [
        ("dice", np.float32, (2, RESOURCES)),  # those that the two tables below are for
        ("chance", np.float32, (FAR + 1,) * RESOURCES),  # that a roll gives what is lacking
        ("reach", np.float32, (FAR + 1,) * RESOURCES),  # that, and something for later turns
        ("players", np.int64),
        ("hands", np.int64, (SEATS, RESOURCES)),
        ("needs", np.int64, (SEATS, SPACES, RESOURCES)),  # cost less hand
        ("ending", np.float32, (SEATS, SPACES)),  # 1 if it would end the game well, -1 if badly
        ("appeal", np.float32, (SEATS, SPACES)),  # in points
    ]
)


@compiled
def whole(value: float, unit: int) -> int:
    """Rounded, and within the observation's bounds even for NaN."""
    return min(max(wide(value * unit + 64.5) - 64, -unit), unit)


@compiled
def face_chance(seen: Record, die: int, face: int) -> float:
    purple = (seen.mean_roll[die, 0] + seen.mean_roll[die, 1] + seen.mean_roll[die, 2] - 1) / 2
    return purple if face == PURPLE else seen.mean_roll[die, face] - purple


@compiled
def tabulate_dice(seen: Record, desk: Record) -> None:
    known = desk.reach[0, 0, 0] != 0
    for die in range(2):
        for resource in range(RESOURCES):
            known &= desk.dice[die, resource] == seen.mean_roll[die, resource]
            desk.dice[die, resource] = seen.mean_roll[die, resource]
    if known:
        return
    for dry, wet, oxygen in np.ndindex(FAR + 1, FAR + 1, FAR + 1):
        chance = 0.0
        for first, second in np.ndindex(PURPLE + 1, PURPLE + 1):
            rolled = plus(face_amounts(first), face_amounts(second))
            if rolled[0] >= dry and rolled[1] >= wet and rolled[2] >= oxygen:
                chance += face_chance(seen, 0, first) * face_chance(seen, 1, second)
        gap = 0.27 * (dry + wet) + 0.4 * oxygen
        desk.chance[dry, wet, oxygen] = chance
        desk.reach[dry, wet, oxygen] = chance + (1 - chance) * 0.55 / (1 + gap * gap)


@compiled
def size_up(seen: Record, desk: Record, seats: int) -> None:
    tabulate_dice(seen, desk)
    desk.players = 0
    while desk.players < seats and seen.seated[desk.players]:
        desk.players += 1
    for seat in range(desk.players):
        for resource in range(RESOURCES):
            held = desk.hands[seat, resource] = whole(seen.resources[seat, resource], PIECES)
            means = held + whole(seen.powers[seat, resource] - seen.powers[0, resource], 2)
            for space in range(SPACES):
                cost = whole(seen.card_cost[space, resource], PIECES)
                desk.needs[seat, space, resource] = cost - means
        for space in range(SPACES):
            appraise(seen, desk, seat, space)


@compiled
def appraise(seen: Record, desk: Record, seat: int, space: int) -> None:
    points, cost = seen.card_points[space] * POINTS, seen.card_cost[space]
    margin = seen.lead[seat] * 2 * POINTS + points
    if seen.variants[0]:
        margin = 1 + 2 * (points - seen.medals[2] * 5 * POINTS)
    ending = desk.ending[seat, space] = seen.one_to_go[seat] * min(max(margin, -1.0), 1.0)
    bargain = points + 4 - (1 - seen.organics[seat] / 2) * PIECES * (cost[0] + cost[1] + cost[2])
    appeal = 14 * ending if seen.one_to_go[seat] else bargain
    fits = max(cost[0], cost[1], cost[2]) <= seen.cap[0]
    desk.appeal[seat, space] = max(appeal, 0.0) * seen.card_present[space] * fits


@compiled
def lacks_after(desk: Record, seat: int, space: int, change: Amounts) -> Amounts:
    return (
        min(max(desk.needs[seat, space, 0] - change[0], 0), FAR),
        min(max(desk.needs[seat, space, 1] - change[1], 0), FAR),
        min(max(desk.needs[seat, space, 2] - change[2], 0), FAR),
    )


@compiled
def prospects(desk: Record, seat: int, change: Amounts, but: int = -1) -> tuple[float, float]:
    """The two best of appeal times reach, were the seat's hand to change so."""
    best = second = np.float32(0)
    for space in range(SPACES):
        if space != but:
            hope = desk.appeal[seat, space] * desk.reach[lacks_after(desk, seat, space, change)]
            best, second = max(best, hope), max(second, min(best, hope))
    return float(best), float(second)


@compiled
def outlook(desk: Record, seat: int, change: Amounts) -> float:
    best, second = prospects(desk, seat, change)
    return best + 0.4 * second


@compiled
def stock_gain(seen: Record, desk: Record, seat: int, resource: int, pieces: int) -> float:
    """In pieces, each of which counts for less the nearer it is to the cap."""
    fullness = (desk.hands[seat, resource] + pieces / 2) / max(seen.cap[0] * PIECES, 1.0)
    return pieces * (1 - 0.7 * fullness)
