"""What a bot makes of a decision, in words. It is given one seat's view, and nothing more."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from agents.bots.base import Bot, Opinion, label_of
from agents.bots.guard import blaming_bot
from agents.bots.moves import checked_in
from tabletop.errors import InputError, printable, shown
from tabletop.game import Game
from tabletop.guide import NO_WIN_LEFT
from tabletop.play.view import View
from tabletop.ruleset import Data, Offer


def advice(bot: Bot, view: View) -> Data:
    """Return its actions from the likeliest down, and the reward that it expects if it knows.

    A bot that states no probabilities has only the move that it would play.
    """
    with blaming_bot(bot):
        bot.reset(view.slot)
        probabilities, values = _checked(bot.opinion(view.stacked()), view.ruleset.num_actions)
        rows: list[tuple[int, str, float | None]]
        if probabilities is None:
            rows = [(*_move_of(bot, view), None)]
        else:
            order = sorted(view.legal_actions, key=lambda action: -probabilities[0, action])
            rows = [(each, view.action_name(each), float(probabilities[0, each])) for each in order]
    return {
        "bot": printable(label_of(bot)),
        "seat": view.seat,
        "value": None if values is None else float(values[0]),
        "actions": [
            {"action": action, "name": printable(name), "probability": probability}
            for action, name, probability in rows
        ],
    }


def _checked(opinion: Opinion, actions: int) -> Opinion:
    if not (isinstance(opinion, tuple) and len(opinion) == 2):
        raise InputError(f"opinion must return probabilities and values, not {shown(opinion)}")
    arrays = [None if each is None else np.asarray(each, float) for each in opinion]
    for name, array, shape in zip(Opinion._fields, arrays, [(1, actions), (1,)], strict=True):
        if array is not None and array.shape != shape:
            raise InputError(
                f"its {name} for one view must have the shape {shape}, not {array.shape}"
            )
        if array is not None and not np.isfinite(array).all():
            raise InputError(f"its {name} must be finite numbers")
    return Opinion(*arrays)


def hint(bot: Bot, view: View) -> str:
    """Return the move that the bot would make, as it can be typed."""
    return _move_of(bot, view)[1]


def _move_of(bot: Bot, view: View) -> tuple[int, str]:
    """Return the first action of the bot's move, and the move in words.

    An offer is told whole, and one that the bot would withdraw is skipped.
    """
    game, seen = view.imagine(0), view
    bot.reset(view.slot)
    while True:
        actions, told = checked_in(game, bot.act(seen)), game.num_events
        if (first := actions[0]) not in seen.partners().values():
            return first, game.action_name(first)
        while game.num_events == told:
            actions = actions or checked_in(game, bot.act(game.view()))
            game.step(actions.pop(0))
        event, *forced = game.events(told)
        if forced and event["kind"] == "withdraw":  # nothing was left but to roll
            return view.legal_actions[0], view.action_name(view.legal_actions[0])
        if event["kind"] == "offer":
            return first, Offer(event["partner"], event["give"], event["get"], []).words()
        seen = game.view()


def with_outlook(table: Data, game: Game) -> Data:
    """Mark a table of this game if no win is left for its team."""
    is_lost = not game.done and all(_certain_losses(game.view()))
    return table | {NO_WIN_LEFT: True} if is_lost else table


def _certain_losses(view: View) -> Iterator[bool]:
    return view.ruleset.certain_losses(view.stacked().seen, view.legal_actions)


def warnings(view: View) -> dict[int, str]:
    """Return the game's warning against each action that has one, unless all actions do."""
    actions, found = view.legal_actions, {}
    if view.ruleset.cooperative:
        found = dict.fromkeys(compress(actions, _certain_losses(view)), "This loses the game.")
    elif view.ruleset.kernels.num_outcomes:
        for action in actions:
            (game := view.imagine(0, chance="explicit")).step(action)
            if words := view.ruleset.guide.warning(view.table, game.view(view.seat).table):
                found[action] = words
    return found if len(found) < len(actions) else {}
