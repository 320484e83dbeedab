"""A seat's decision as one text that stands alone, and the numbered choices in it."""

from tabletop.errors import InputError, printable
from tabletop.guide import Decision

MOST_EVENTS = 40
HOW_TO_REPLY = "You may reason first. End with one line that is `Answer: ` and your move"


def choices(view: Decision) -> list[int]:
    """Return the actions that are numbered, from 1. An offer is not opened, but stated whole."""
    openers = view.partners().values()
    return [action for action in view.legal_actions if action not in openers]


def choice_lines(view: Decision) -> list[str]:
    lines = [f"{n}. {view.action_name(action)}" for n, action in enumerate(choices(view), 1)]
    if example := view.first_offer():
        seats = " or ".join(map(str, sorted(view.partners() or [example.partner])))
        answering = view.ruleset.macros and view.ruleset.macros.accept in view.legal_actions
        kind = "counter-offer" if answering else "offer"
        lines.append(f"Or state any whole {kind} to seat {seats}, like this: {example.words()}")
    return lines


def reply(view: Decision, actions: list[int]) -> str:
    if len(actions) == 1 and actions[0] in choices(view):
        return printable(f"Answer: {view.action_name(actions[0])}")
    for offer in view.offers():
        if sorted(offer.actions) == sorted(actions):
            return f"Answer: {offer.words()}"
    raise InputError("a move is one of the numbered choices, or a whole offer")


def asked_again(reason: object) -> str:
    return printable(f"That could not be played: {reason}. {HOW_TO_REPLY}.")


def prompt(view: Decision) -> str:
    """Every line is made printable, so that a card's name cannot start a line of its own."""
    ruleset, table, guide = view.ruleset, view.table, view.ruleset.guide
    events = [event["text"] for event in view.events[-MOST_EVENTS:]]
    sections = {
        "Rules": [f"{topic}: {text}" for topic, text in guide.rules(table).items()],
        "Recent events": events,
        "The table": [*view.render().split("\n"), *guide.facts(table)],
        "Your decision": ["You have no decision to make now."],
    }
    if view.legal_actions:
        sections["Your decision"] = [
            guide.decision(table),
            *choice_lines(view),
            f"{HOW_TO_REPLY}, as its number or its words.",
        ]
    seats = f"seat {view.seat}, of seats 0 to {ruleset.num_players - 1}"
    lines = [f"You are playing {ruleset.title} in {seats}."]
    for title, body in sections.items():
        lines += ["", f"# {title}", *body] if body else []
    return "\n".join(map(printable, lines))
