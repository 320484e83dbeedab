"""One moment of a match, as the page gets it. All of it comes from what its viewer may see."""

from huerta.table.advice import warnings, with_outlook
from huerta.table.match import Match
from tabletop.drawing.scene import Group, Scene
from tabletop.drawing.svg import svg
from tabletop.drawing.widgets import CARD
from tabletop.errors import printable
from tabletop.game import Game
from tabletop.guide import Ending
from tabletop.play.rendering import scene_of
from tabletop.play.view import View
from tabletop.ruleset import Data
from tabletop.text.prompting import choices

MARK = 36
"""A mark of the legend is drawn in a square of this size."""


def keeps_secrets(match: Match) -> bool:
    """A person who is playing may not see the seed, or what bots think of their own hands."""
    return bool(match.own_seats) and not match.game.done


def listing(match: Match) -> Data:
    """Return what tells a game from the others in the lobby."""
    ruleset, table = match.ruleset, with_outlook(match.game.sight()[0], match.game)
    options, usual = ruleset.all_options(), ruleset.create().all_options()
    ending = ruleset.guide.ending(table)
    outlook = "It can no longer be won." if ruleset.guide.is_lost(table) else ""
    return {
        "title": ruleset.title,
        "names": [*map(printable, match.game.credits())],
        "over": match.game.done,
        "live": bool(match.seats),
        "moves": len(match.actions),
        "variants": {key: options[key] for key in ruleset.choices() if options[key] != usual[key]},
        "result": ending.headline if ending else outlook,
        "opened": match.opened,
    }


def about(match: Match) -> Data:
    """Return what holds for a whole game: the rules in force, and the legend."""
    ruleset = match.ruleset
    rules = ruleset.guide.rules(match.game.sight()[0])
    marks: dict[str, Group] = getattr(ruleset.pictures(), "legend", lambda _: {})(ruleset)
    return {
        "rules": [[topic, printable(text)] for topic, text in rules.items()],
        "legend": [
            [words, svg(Scene(MARK, MARK, CARD, "", [Group([mark], MARK / 2, MARK / 2)]))]
            for words, mark in marks.items()
        ],
    }


def frame(match: Match, number: int, narrow: bool) -> Data:
    step, latest = match.steps[number], number == len(match.steps) - 1
    game, guide = match.game if latest else match.at(number), match.ruleset.guide
    table, events = game.sight(viewer := match.viewer(game))
    table, ending = with_outlook(table, game), guide.ending(table)
    return {
        "game": match.ruleset.name,
        "at": step.moves,
        "moves": len(match.actions),
        "step": number,
        "steps": len(match.steps) - 1,
        "forced": printable(step.reason),
        "svg": svg(scene_of(match.ruleset, table, events, match.names_at(number), narrow, viewer)),
        "words": match.ruleset.as_text(table),
        "lines": [[line.moves, printable(line.text)] for line in match.lines[: step.lines]],
        "speakers": match.speakers(step.lines),
        "new_lines": step.lines - (match.steps[number - 1].lines if number else 0),
        "answer": printable(match.answer(step.lines)) if latest else "",
        "notice": guide.notice(table),
        "dangers": [*map(printable, guide.dangers(table))],
        "ending": ending and _ending(ending, match.game.credits()),
        "waits_for": match.waits_for,
        "playing": bool(match.own_seats),
        "has_record": not keeps_secrets(match),
        "advice": None,
        "decision": _decision(game, table) if latest and match.waits_for == "person" else None,
    }


def to_advise_on(match: Match, number: int) -> tuple[View, Data] | None:
    """Return the view of a step's decision, and who played what, unless that is secret."""
    step, game = match.steps[number], match.at(number)
    secret = keeps_secrets(match) and game.seat not in match.own_seats
    if game.done or step.forced is not None or secret:
        return None
    played = next(iter(match.actions[step.moves :]), None)
    return game.view(), {
        "player": printable(match.names_at(number)[game.seat]) if match.names else None,
        "played": played,
        "played_name": printable(game.action_name(played))
        if played in game.legal_actions()
        else None,
    }


def _ending(ending: Ending, names: list[str]) -> Data:
    standings = [
        each._asdict()
        | {"sum": printable(each.sum), "name": printable("".join(names[each.seat :][:1]))}
        for each in ending.standings
    ]
    return ending._asdict() | {"reasons": [*map(printable, ending.reasons)], "standings": standings}


def _decision(game: Game, table: Data) -> Data:
    view, ruleset = game.view(), game.ruleset
    legal, against = choices(view), {} if ruleset.guide.is_lost(table) else warnings(view)
    gestures = ruleset.pictures().gestures(table, legal)
    decision: Data = {
        "seat": view.seat,
        "words": printable(ruleset.guide.decision(table)),
        "actions": [
            {"action": action, "name": printable(view.action_name(action))}
            | ({"warning": against[action]} if action in against else {})
            | (gestures[action]._asdict() if action in gestures else {})
            for action in legal
        ],
        "trade": None,
    }
    if table["decision"] in ("trade", "answer offer"):
        decision["trade"] = {
            "partners": list(view.partners()),
            "hands": [player["resources"] for player in table["players"]],
            "cap": table["cap"],
            "maker": (table["offer"] or {}).get("maker", table["turn_of"]),
            "offer": table["offer"],
            "offers_left": ruleset.guide.offers_left(table),
        }
    return decision
