"""The rules of Compostate Bien as a player is told them. Only those in force are told."""

from typing import Any

from compost_env.catalog import Catalog
from compost_env.rules.state import DIE_NAMES, MEDAL_NAMES, ORGANICS_TO_END, SUPPLY_RATE
from compost_env.words.glossary import bug_words, predator_words
from tabletop.guide import counted, listed
from tabletop.ruleset import Data

VARIANTS: dict[str, dict[Any, str]] = {
    "mode": {
        "competitive": "Every bug plays for itself, and the most points win.",
        "coop": "The bugs win or lose as a team, and trade with the supply only.",
        "solo": "You play co-op alone, with two bugs.",
    },
    "secret_menu": {
        False: "Nobody has a secret menu.",
        True: "Each bug has a secret menu of three organics, each worth {bonus} to it.",
        "hard": "Each bug has a secret menu of three organics. An organic on any bug's menu is "
        "worth {bonus} to whoever composts it.",
    },
    "bug_powers": {False: "All bugs play alike.", True: "Each bug has a power of its own."},
    "predator": {None: "No predator changes the rules.", "random": "One is picked at random."},
    "last_round": {
        False: f"The game ends at once when a bug has composted {ORGANICS_TO_END} organics.",
        True: f"When a bug has composted {ORGANICS_TO_END} organics, every other bug gets one more "
        "turn, and then the game ends.",
    },
}


def choice_words(options: Any, option: str, value: Any) -> str:
    box = options.box
    if option == "predator" and value in box.predators:
        return f"With this predator, {predator_words(box, value, whole=True)}."
    if option == "max_offers_per_turn":
        offers = counted(value, "offer") if value else "no offers"
        return f"A bug may make {offers} to its rivals in a turn."
    if option == "counter_offers":
        return _haggling(value) or "An offer can only be accepted or declined."
    if option == "menu_points":
        return f"An organic on a menu is worth {counted(value, 'more point')}."
    words = "" if isinstance(value, list) else VARIANTS.get(option, {}).get(value, "")
    return words.format(bonus=counted(options.menu_points, "more point"))


def _haggling(counters: int) -> str:
    words = "Whoever is to answer an offer may make a counter-offer to its maker instead"
    return f"{words}, up to {counted(counters, 'time')} in a row." if counters else ""


def medal_bars(catalog: Catalog) -> str:
    bars = zip(MEDAL_NAMES[1:], catalog.setup.medals[1:], strict=True)
    return ", ".join(f"{medal} {points}" for medal, points in bars)


def rules(catalog: Catalog, options: Any, table: Data) -> dict[str, str]:
    box, offers = catalog.box, int(catalog.setup.max_offers)
    dice = [f"The {name} die has {_faces(getattr(box.dice, name))}." for name in DIE_NAMES]
    bugs = [
        f"Seat {seat} is the {player['bug']}: {bug_words(box, player['bug'])}."
        for seat, player in enumerate(table["players"])
        if player["bug"]
    ]
    predator = table["predator"]
    sections = {
        "Goal": _goal(catalog, options),
        "A turn": "Draw a card, trade, roll both dice, and compost at most one organic. Then the "
        "next seat plays.",
        "Draw": "An organic goes to an empty space of the bin. An event gives or takes resources "
        "at once, or is anchored.",
        "Cover": "If the bin is full, you put the drawn organic on another, which cannot be "
        "composted until the card on it has gone.",
        "Anchor": "You attach the drawn event to a top organic that has none, which changes its "
        f"cost or its points. A recyclable is anchored too, and is worth "
        f"{counted(box.recyclable.points, 'point')}.",
        "Trade": f"You may give the supply {SUPPLY_RATE} of one resource for 1 of another, as "
        "often as you like."
        + (
            f" You may also make {counted(offers, 'offer')} a turn to other players, who accept or "
            "decline. Each side gives something, and no resource is on both sides."
            if offers
            else ""
        ),
        "Counter-offers": _haggling(int(catalog.setup.max_counters)),
        "Roll": " ".join(["You take what both dice show; all is one of each resource.", *dice]),
        "Compost": "You pay a top organic's cost and take its points. Then every bug rolls the "
        "abundance die for a bonus.",
        "Cap": f"Nobody may hold more than {table['cap']} of dry, wet or oxygen. The rest is lost.",
        "The end": VARIANTS["last_round"][options.last_round]
        + ("" if options.cooperative else " It also ends if the deck and the bin are both empty.")
        + f" After {counted(options.max_turns, 'turn')} it is cut off, and nobody wins.",
        "Menus": _menus(options),
        "Bugs": " ".join(bugs),
        "Predator": predator and f"With the {predator}, {predator_words(box, predator, True)}.",
    }
    return {topic: text for topic, text in sections.items() if text}


def _goal(catalog: Catalog, options: Any) -> str:
    if not options.cooperative:
        return (
            "Each player is a bug that composts organics for points. The most points win. A tie "
            "goes to the most resources left, and after that the win is shared."
        )
    team = "You play both bugs as a team" if options.mode == "solo" else "The bugs are a team"
    return (
        f"{team}, and compost organics for points. The team loses if a turn finds the deck empty, "
        "or if the game ends while a bug has composted nothing from its own menu. Otherwise it "
        f"wins, and its total earns a medal: {medal_bars(catalog)}."
    )


def _menus(options: Any) -> str:
    if options.cooperative:
        bonus = counted(options.menu_points, "more point")
        return f"Each bug has an open menu of three organics, each worth {bonus} to it."
    return choice_words(options, "secret_menu", options.secret_menu) if options.secret_menu else ""


def _faces(faces: list[str]) -> str:
    return listed([f"{faces.count(face)} {face}" for face in dict.fromkeys(faces)]) + " faces"
