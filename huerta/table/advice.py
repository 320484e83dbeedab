"""What a bot makes of a decision, in words. It is given one seat's view, and nothing more."""

from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming
from huerta.table import offers
from tabletop.ruleset import Data
from tabletop.view import View


def advice(bot: Bot, view: View) -> Data:
    """Its legal actions from the likeliest down, and the reward that it expects if it knows."""
    with blaming(bot):
        bot.reset(view.slot)
        probabilities, values = bot.opinion(view.stacked())
        if probabilities is None:
            odds = {int(bot.act(view)): 1.0}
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
        action, told = bot.act(game.view()), game.num_events
        if action not in offers.partners(game.view()).values():
            return game.action_name(action)
        game.step(action)
        while game.num_events == told:
            game.step(bot.act(game.view()))
        event, *forced = game.events(told)
        if forced and event["kind"] == "withdraw":  # nothing was left but to roll
            return view.action_name(view.legal_actions[0])
        if event["kind"] == "offer":
            give, get = (
                " ".join(f"{count} {name}" for name, count in event[side].items() if count)
                for side in ("give", "get")
            )
            return f"offer {give} for {get} to seat {event['partner']}"
