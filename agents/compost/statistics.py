"""The behaviour statistics that a run's report counts about a compost player."""

from collections.abc import Container, Iterator

from compost_env.rules import actions, resources
from tabletop.play.view import View


def behaviour_statistics(
    view: View, action: int, seats: Container[int]
) -> Iterator[tuple[str, float]]:
    """Yield what one decision, anybody's, says about the player in `seats`."""
    own = view.seat in seats
    if actions.ACCEPT in view.legal_actions:
        if own:
            yield "share of others' offers that it accepts", action == actions.ACCEPT
        elif resources.maker(view.stacked().seen[0]) in seats:  # the whole `table` is slow to make
            yield "share of its offers that are accepted", action == actions.ACCEPT
    elif own:
        yield "offers sent a game", action == actions.SEND
        yield "supply trades a game", actions.SUPPLY_TRADE <= action < actions.OPEN_OFFER
        yield "composts a game", action >= actions.COMPOST
        if actions.PASS in view.legal_actions:
            yield "share of chances to compost that it declines", action == actions.PASS
