"""What a card, a bug or a predator does, in a few words."""

from compost_env.cards.components import Components, Resources
from compost_env.rules.state import RECYCLABLE, RESOURCE_NAMES, SUPPLY_RATE
from tabletop.guide import counted, listed
from tabletop.ruleset import Data


def amounts(resources: Resources, up: str = "{} {}", down: str = "") -> list[str]:
    """Word each amount that is not 0. The patterns take its size and its resource."""
    pairs = zip(resources.amounts, RESOURCE_NAMES, strict=True)
    return [(up if count > 0 else down).format(abs(count), name) for count, name in pairs if count]


def _points(count: int) -> str:
    return f"{'+' if count > 0 else ''}{counted(count, 'point')}"


def card_words(box: Components, name: str) -> str:
    if organic := box.organics.get(name):
        return f"{counted(organic.points, 'point')} for {', '.join(amounts(organic)) or 'nothing'}"
    if name == RECYCLABLE:
        return _points(box.recyclable.points)
    event = box.events[name]
    if (anchor := event.anchor) is None:
        gain, who = event.drawer or event.everyone, "the drawer" if event.drawer else "everyone"
        assert gain is not None
        return f"{who} {listed(amounts(gain, 'gains {} {}', 'loses {} {}')) or 'gains nothing'}"
    dearer = ", ".join(amounts(anchor, "{} more {}", "{} less {}"))
    changes = [dearer and f"costs {dearer}", anchor.points and _points(anchor.points)]
    return ", ".join(str(change) for change in changes if change) or "no effect"


def bug_words(box: Components, name: str) -> str:
    """What a bug starts with is told only if it has no other power."""
    bug = box.bugs[name]
    powers = {
        f"pays {', '.join(amounts(bug.discount))} less for a card": any(bug.discount.amounts),
        f"trades {bug.supply_rate} for 1 with the supply": bug.supply_rate != SUPPLY_RATE,
        "may compost the card under a top one": bug.digs,
        "may reroll a die": bug.rerolls,
        f"rolls {bug.extra_bonus_dice} more bonus dice when it composts": bug.extra_bonus_dice,
        f"{_points(bug.points_per_organic)} for each organic": bug.points_per_organic,
    }
    words = [words for words, has in powers.items() if has]
    if any(bug.start.amounts) and not words:
        words.append(f"starts with {', '.join(amounts(bug.start))}")
    return "; ".join(words) or "no power"


def predator_words(box: Components, name: str, whole: bool = False) -> str:
    """The short form fits one line of a picture, and the `whole` one leaves nothing out."""
    predator = box.predators[name]
    cap, steals, every = predator.cap, predator.steals, predator.eats_every
    effects = [
        (cap is not None, f"the cap is {cap}", f"nobody may hold more than {cap} of a resource"),
        (
            predator.web,
            "webs a space",
            "nothing in the webbed space can be composted, and the web moves to the next space "
            "each turn",
        ),
        (
            steals,
            f"steals {steals} on a purple roll",
            f"when a turn's abundance die shows all, everybody loses {steals} of the resource "
            "that they hold most of",
        ),
        (
            every,
            f"eats the best card every {every} turns",
            f"after every {counted(every, 'turn')} it eats the top organic with the most printed "
            "points",
        ),
    ]
    return "; ".join(long if whole else short for has, short, long in effects if has) or "no effect"


def meanings(box: Components, table: Data) -> list[str]:
    """Explain the drawn card, the predator and the bugs."""
    named = [(table["drawn"], card_words), (table["predator"], predator_words)]
    named += [(player["bug"], bug_words) for player in table["players"]]
    return [f"{name}: {words(box, name)}" for name, words in named if name]
