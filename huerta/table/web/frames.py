"""One moment of a match, as the page gets it. All of it comes from what its viewer may see."""

from agents.bots.base import Bot
from huerta.table import offers
from huerta.table.advice import advice
from huerta.table.match import Match
from tabletop.drawing.svg import svg
from tabletop.errors import printable
from tabletop.game import Game
from tabletop.rendering import scene_of
from tabletop.ruleset import Data

LINES = 60


def keeps_secrets(match: Match) -> bool:
    """From a person who is playing: the seed, and all that bots think of their own hands."""
    return bool(match.own_seats) and not match.game.done


def frame(match: Match, at: int, narrow: bool, adviser: Bot | None) -> Data:
    latest = at >= len(match.actions)
    at, game = min(at, len(match.actions)), match.game if latest else match.at(at)
    table, events = game.sight(match.viewer(game))
    shown: Data = {
        "game": match.ruleset.name,
        "at": at,
        "moves": len(match.actions),
        "svg": svg(scene_of(match.ruleset, table, events, match.names, narrow)),
        "words": match.ruleset.as_text(table),
        "lines": [[n, printable(text)] for n, text in match.lines if n <= at][-LINES:],
        "waits_for": match.waits_for,
        "playing": bool(match.own_seats),
        "has_record": not keeps_secrets(match),
        "advice": None,
        "decision": _decision(game, table) if latest and match.waits_for == "person" else None,
    }
    if adviser and not game.done and (game.seat in match.own_seats or not keeps_secrets(match)):
        adviser.check(match.ruleset)
        played = None if latest else match.actions[at]
        shown["advice"] = advice(adviser, game.view()) | {"played": played}
    return shown


def _decision(game: Game, table: Data) -> Data:
    view = game.view()
    partners = offers.partners(view)
    legal = [action for action in view.legal_actions if action not in partners.values()]
    gestures = game.ruleset.pictures().gestures(table, legal)
    decision: Data = {
        "seat": view.seat,
        "actions": [
            {"action": action, "name": printable(view.action_name(action))}
            | (gestures[action]._asdict() if action in gestures else {})
            for action in legal
        ],
        "trade": None,
    }
    if table["decision"] in ("trade", "answer offer"):
        decision["trade"] = {
            "partners": list(partners),
            "hands": [player["resources"] for player in table["players"]],
            "cap": table["cap"],
            "maker": table["turn_of"],
            "offer": table["offer"],
        }
    return decision
