"""An offer as a player states it: reading it, and saying why the rules forbid it."""

import re
from typing import NamedTuple

from compost_env.rules.state import RESOURCE_NAMES
from tabletop.errors import InputError, shown, unknown
from tabletop.guide import Decision

_SEAT = r"\b(?:(?:to|with) seat|to|seat) ([0-9]{1,3})\b"
_FOR = r"\b(?:in (?:exchange|return) for|for|and get|get)\b"
_FILLER = r"\b(?:offer|make|trade|swap|give|and|plus|of|x|units?)\b"
_WHOSE = r"\b(?:my|our)\b", r"\b(?:their|your|his|her|its)\b"
"""Words that may stand on the side that is given, and on the side that is got."""
_AMOUNT = r"(?:([0-9]{1,3}) )?([^\W0-9]+)"


class Terms(NamedTuple):
    """An offer's terms, which the rules may yet forbid."""

    partner: int
    give: dict[str, int]
    get: dict[str, int]


def terms_in(phrase: str, view: Decision) -> Terms | None:
    """Read "offer 2 dry for 1 wet to seat 1". The seat may be left out if there is only one."""
    seats = re.findall(_SEAT, phrase)
    sides = [re.sub(_FILLER, " ", side) for side in re.split(_FOR, re.sub(_SEAT, " ", phrase))]
    if len(sides) != 2:
        return None
    sides = [re.sub(whose, " ", side) for whose, side in zip(_WHOSE, sides, strict=True)]
    if re.search("|".join(_WHOSE), " ".join(sides)):
        raise InputError("name what you give first: offer WHAT YOU GIVE for WHAT YOU GET")
    named = all(any(map(_resource, side.split())) for side in sides)
    if "supply" in phrase or not (named or seats or "offer" in phrase):
        return None
    if not phrase.startswith("offer") and not all(_could_be_amounts(side) for side in sides):
        return None
    if not (possible := sorted({offer.partner for offer in view.offers()})):
        raise InputError("you cannot make an offer now")
    if len(seats) > 1 or (not seats and len(possible) > 1):
        raise InputError(f"name one seat for the offer, like this: {view.offers()[0].words()}")
    return Terms(int(seats[0] if seats else possible[0]), *map(_amounts, sides))


def _resource(word: str) -> str | None:
    spelt = {
        each: name for name in RESOURCE_NAMES for each in (name[0], name[:3], name, f"{name}s")
    }
    return spelt.get(word)


def _could_be_amounts(side: str) -> bool:
    """Every word is a number, a resource, or something that is counted."""
    words = re.sub(r"-?[0-9.]+ +[^\W0-9]+", "", side).split()
    return all(map(_resource, words))


def _amounts(side: str) -> dict[str, int]:
    amounts: dict[str, int] = {}
    side = " ".join(side.split())
    if stray := re.sub(rf"(?<![^ ]){_AMOUNT}", "", side).strip():
        raise InputError(f"{shown(stray)} is not an amount such as '2 dry'")
    for count, word in re.findall(_AMOUNT, side):
        name = _resource(word) or word
        amounts[name] = amounts.get(name, 0) + int(count or 1)
    return amounts


def actions_for(terms: Terms, view: Decision) -> list[int]:
    """Return the actions that build and send an offer. An illegal one raises, with the reason."""
    sendable = view.offers()
    if terms.partner not in (possible := sorted({offer.partner for offer in sendable})):
        others = f"; you can to seat {' or '.join(map(str, possible))}" if possible else ""
        raise InputError(f"you cannot make an offer to seat {terms.partner} now{others}")
    _check_side(terms.give, terms.get, view.seat, terms.partner, view)
    _check_side(terms.get, terms.give, terms.partner, view.seat, view)
    sides = [{name: side.get(name, 0) for name in RESOURCE_NAMES} for side in terms[1:]]
    for offer in sendable:
        if [offer.partner, offer.give, offer.get] == [terms.partner, *sides]:
            return offer.actions
    raise InputError("the open offer can only grow; withdraw it to make this one")


def _check_side(
    amounts: dict[str, int], other_side: dict[str, int], giver: int, taker: int, view: Decision
) -> None:
    players, cap = view.table["players"], view.table["cap"]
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
