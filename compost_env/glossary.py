"""What a card, a bug or a predator does, in a few words."""

from compost_env.components import Components, Resources
from compost_env.state import RECYCLABLE, RESOURCE_NAMES, SUPPLY_RATE
from tabletop.ruleset import Data


def _amounts(resources: Resources, sign: str = "") -> list[str]:
    pairs = zip(resources.amounts, RESOURCE_NAMES, strict=True)
    return [f"{count:{sign}} {name}" for count, name in pairs if count]


def card_words(box: Components, name: str) -> str:
    if organic := box.organics.get(name):
        return f"{organic.points} points for {', '.join(_amounts(organic)) or 'nothing'}"
    if name == RECYCLABLE:
        return f"{box.recyclable.points:+} points"
    event = box.events[name]
    if (anchor := event.anchor) is None:
        gain, who = event.drawer or event.everyone, "drawer" if event.drawer else "everyone"
        assert gain is not None
        return f"{who}: {', '.join(_amounts(gain, '+')) or 'nothing'}"
    changes = [f"costs {', '.join(_amounts(anchor, '+'))}"] if any(anchor.amounts) else []
    if anchor.points:
        changes.append(f"{anchor.points:+} points")
    return ", ".join(changes) or "no effect"


def bug_words(box: Components, name: str) -> str:
    bug = box.bugs[name]
    powers = {
        f"pays {', '.join(_amounts(bug.discount))} less": any(bug.discount.amounts),
        f"trades {bug.supply_rate} for 1": bug.supply_rate != SUPPLY_RATE,
        "digs under a top card": bug.digs,
        "may reroll a die": bug.rerolls,
        f"bonus dice {bug.extra_bonus_dice:+}": bug.extra_bonus_dice,
        f"points {bug.points_per_organic:+} for each organic": bug.points_per_organic,
    }
    start = (
        f"starts with {', '.join(_amounts(bug.start))}" if any(bug.start.amounts) else "no power"
    )
    return "; ".join(words for words, has in powers.items() if has) or start


def predator_words(box: Components, name: str) -> str:
    predator = box.predators[name]
    effects = {
        f"the cap is {predator.cap}": predator.cap is not None,
        "webs a space": predator.web,
        f"steals {predator.steals} on a purple roll": predator.steals,
        f"eats the best card every {predator.eats_every} turns": predator.eats_every,
    }
    return "; ".join(words for words, has in effects.items() if has) or "no effect"


def meanings(box: Components, table: Data) -> list[str]:
    """Of the drawn card, the predator and the bugs."""
    named = [(table["drawn"], card_words), (table["predator"], predator_words)]
    named += [(player["bug"], bug_words) for player in table["players"]]
    return [f"{name}: {words(box, name)}" for name, words in named if name]
