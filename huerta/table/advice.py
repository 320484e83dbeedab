"""What a bot makes of a decision, in words. It is given one seat's view, and nothing more."""

from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming
from agents.bots.moves import as_actions, checked_in
from huerta.table import offers
from tabletop.ruleset import Data
from tabletop.view import View


def advice(bot: Bot, view: View) -> Data:
    """Its legal actions from the likeliest down, and the reward that it expects if it knows."""
    with blaming(bot):
        bot.reset(view.slot)
        probabilities, values = bot.opinion(view.stacked())
        if probabilities is None:
            odds = {as_actions(bot.act(view))[0]: 1.0}
        else:
            odds = {action: float(probabilities[0, action]) for action in view.legal_actions}
    return {
        "bot": label_of(bot),
        "seat": view.seat,
        "value": None if values is None else float(values[0]),
        "actions": [
            {"action": action, "name": view.action_name(action), "probability": odds[action]}
            for action in sorted(odds, key=lambda action: -odds[action])
        ],
    }


def hint(bot: Bot, view: View) -> str:
    """The move that it would make. An offer is told whole; one that it would drop is skipped."""
    game = view.imagine(0)
    bot.reset(view.slot)
    while True:
        actions, told = checked_in(game, bot.act(game.view())), game.num_events
        if actions[0] not in offers.partners(game.view()).values():
            return game.action_name(actions[0])
        while game.num_events == told:
            actions = actions or checked_in(game, bot.act(game.view()))
            game.step(actions.pop(0))
        event, *forced = game.events(told)
        if forced and event["kind"] == "withdraw":  # nothing was left but to roll
            return view.action_name(view.legal_actions[0])
        if event["kind"] == "offer":
            give, get = (
                " ".join(f"{count} {name}" for name, count in event[side].items() if count)
                for side in ("give", "get")
            )
            return f"offer {give} for {get} to seat {event['partner']}"
