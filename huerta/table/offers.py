"""A whole compost offer at once: from a typed line or a form, to the actions that build it."""

import re
from typing import NamedTuple

from compost_env import offers
from compost_env.ruleset import Compost
from compost_env.state import RESOURCE_NAMES
from tabletop.errors import InputError, shown, unknown
from tabletop.view import View

EXAMPLE = "offer 2 dry for 1 oxygen to seat {seat}"


class Terms(NamedTuple):
    """An offer as a person states it, which the rules may yet forbid."""

    partner: int
    give: dict[str, int]
    get: dict[str, int]


def partners(view: View) -> dict[int, int]:
    """The seats that the viewer may make an offer to now, with the action that opens it."""
    if not isinstance(view.ruleset, Compost) or not view.legal_actions:
        return {}
    return offers.partners(view.stacked().seen[0], view.ruleset.setup)


def parse(line: str, view: View) -> Terms:
    """Like `EXAMPLE`. The seat may come first, and may be left out if there is only one."""
    words, possible = line.casefold().strip(" .").removeprefix("offer"), list(partners(view))
    if not possible:
        raise InputError("you cannot make an offer now")
    seats = re.findall(seat := r"\b(?:to\s+seat|to|seat)\s*([0-9]{1,3})\b:?", words)
    sides = re.split(r"\b(?:for|get)\b", re.sub(seat, " ", words))
    if len(sides) != 2 or len(seats) > 1 or (not seats and len(possible) > 1):
        raise InputError(f"type an offer like this: {EXAMPLE.format(seat=possible[0])}")
    return Terms(int(seats[0] if seats else possible[0]), *map(_amounts, sides))


def _amounts(words: str) -> dict[str, int]:
    amounts: dict[str, int] = {}
    words = re.sub(r"\b(?:and|give)\b|[,+&]", " ", words)
    if stray := re.sub(item := r"([0-9]{1,3})?\s*([a-z]+)", "", words).strip():
        raise InputError(f"{shown(stray)} is not an amount such as '2 dry'")
    for count, word in re.findall(item, words):
        name = next((name for name in RESOURCE_NAMES if name.startswith(word)), word)
        amounts[name] = amounts.get(name, 0) + int(count or 1)
    return amounts


def steps(offer: Terms, view: View) -> list[int]:
    """The actions that open, build and send it. One that the rules forbid raises, with why."""
    possible = partners(view)
    if offer.partner not in possible:
        others = f"; you can to seat {' or '.join(map(str, possible))}" if possible else ""
        raise InputError(f"you cannot make an offer to seat {offer.partner} now{others}")
    players, cap = view.table["players"], view.table["cap"]
    for amounts, other_side, giver, taker in (
        (offer.give, offer.get, view.seat, offer.partner),
        (offer.get, offer.give, offer.partner, view.seat),
    ):
        if not any(amounts.values()):
            raise InputError("each side of an offer needs at least one resource")
        for name, count in amounts.items():
            if name not in RESOURCE_NAMES:
                raise InputError(unknown("resource", name, RESOURCE_NAMES))
            if count and other_side.get(name):
                raise InputError(f"{name} cannot be on both sides")
            if count > (held := players[giver]["resources"][name]):
                raise InputError(f"seat {giver} has only {held} {name}")
            if count + players[taker]["resources"][name] > cap:
                raise InputError(f"seat {taker} may not hold more than {cap} {name}")
    balance = [offer.get.get(name, 0) - offer.give.get(name, 0) for name in RESOURCE_NAMES]
    return [possible[offer.partner], *offers.building(balance)]
