"""What befalls a bug with no event of its own: a choice to do nothing, or a roll that is lost."""

import itertools
from collections import Counter

from compost_env.rules.state import RESOURCE_NAMES
from tabletop.guide import listed
from tabletop.ruleset import Data

IDLE = {"compost": ("compost", "declines to compost"), "reroll": ("roll", "keeps both dice")}
"""By decision: the kind of event that would come first, and what it means if that does not."""


def silent_effects(
    before: Data, chosen: bool, events: list[Data], after: Data
) -> list[tuple[int, int, str]]:
    seat, (kind, words) = before["seat"], IDLE.get(before["decision"], (None, ""))
    idle = chosen and kind and all(event["kind"] not in (kind, "forfeit") for event in events[:1])
    choices = [(0, seat, f"Seat {seat} {words}.")] if idle else []
    return choices + _lost_rolls(before, events, after)


def _lost_rolls(before: Data, events: list[Data], after: Data) -> list[tuple[int, int, str]]:
    """A seat's dice, and what it gains by them, are events in a row."""
    found, end, bonus = [], 0, any(event["kind"] == "compost" for event in events)
    runs = itertools.groupby(
        events, lambda each: each["kind"] in ("roll", "gain") and [each["seat"]]
    )
    grouped = [(key, list(run)) for key, run in runs]
    if before["dice"] and not (grouped and grouped[0][0]):  # both dice were kept, and gave nothing
        grouped.insert(0, ([before["seat"]], []))
    for number, (seats, run) in enumerate(grouped):
        kept = before["dice"] if not number and before["dice"] else {}
        end += len(run)
        if not seats or (after["decision"] == "reroll" and end == len(events)):
            continue
        rolls = [(each["die"], each["face"]) for each in run if each["kind"] == "roll"]
        faces = [face for _, face in rolls] if bonus else (kept | dict(rolls)).values()
        lost = Counter(
            name for face in faces for name in (RESOURCE_NAMES if face == "all" else [face])
        )
        for gain in (each for each in run if each["kind"] == "gain"):
            lost -= +Counter(gain["resources"])
        if lost:
            amounts = listed([f"{count} {name}" for name, count in lost.items()])
            capped = all(after["supply"][name] for name in lost)
            cause = f"the cap is {after['cap']}" if capped else "the supply has run out"
            found.append(
                (end, seats[0], f"Seat {seats[0]} cannot take {amounts} of its roll: {cause}.")
            )
    return found
