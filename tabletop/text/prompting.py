"""A seat's decision as one text that stands alone, and the numbered choices in it."""

from tabletop.errors import InputError, printable
from tabletop.guide import Decision

MOST_EVENTS = 40
HOW_TO_REPLY = "You may reason first. End with one line that is `Answer: ` and your move"
HOW_TO_REPLY_IN_JSON = (
    'Reply in JSON, as {"reasoning": "...", "answer": "..."}. The answer is one of the numbered '
    "lines, or an offer, written out in full"
)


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


def asked_again(reason: object, as_json: bool = False) -> str:
    how = HOW_TO_REPLY_IN_JSON if as_json else HOW_TO_REPLY
    return printable(f"That could not be played: {reason}. {how}.")


def position_in(text: str) -> str:
    """Return what a prompt says of the table and the choices, which all releases put alike."""
    return text.partition("\n# The table\n")[2].rpartition("\n")[0]


def prompt(view: Decision, as_json: bool = False) -> str:
    """The rules come first, so that a server can cache them for all seats.

    Every line is made printable, so that a card's name cannot start a line of its own.
    """
    ruleset, table, guide = view.ruleset, view.table, view.ruleset.guide
    events = [event["text"] for event in view.events[-MOST_EVENTS:]]
    sections = {
        "Rules": [f"{topic}: {text}" for topic, text in guide.rules(table).items()],
        "Your seat": [f"You are seat {view.seat}, of seats 0 to {ruleset.num_players - 1}."],
        "Recent events": events,
        "The table": [*view.render().split("\n"), *guide.facts(table)],
        "Your decision": ["You have no decision to make now."],
    }
    if view.legal_actions:
        sections["Your decision"] = [
            guide.decision(table),
            *choice_lines(view),
            f"{HOW_TO_REPLY_IN_JSON}."
            if as_json
            else f"{HOW_TO_REPLY}, as its number or its words.",
        ]
    lines = [f"You are playing {ruleset.title}."]
    for title, body in sections.items():
        lines += ["", f"# {title}", *body] if body else []
    return "\n".join(map(printable, lines))
