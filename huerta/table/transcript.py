"""A recorded game in words."""

from collections.abc import Iterator

from tabletop.errors import printable
from tabletop.game import FORFEITED, Game


def transcript(played: Game) -> str:
    """Every decision and event of a game from its start, and the table as it now stands."""
    return "\n".join(map(printable, _lines(played))) + "\n"


def _lines(played: Game) -> Iterator[str]:
    record = played.record()
    game = type(played).from_record(record, moves=0)
    yield from (f"Seat {seat} is {name}." for seat, name in enumerate(played.names))
    if "position" in record:
        yield from [*game.render().splitlines(), ""]
    yield from (event["text"] for event in game.events())
    for move, action in enumerate(record["actions"]):
        for each in played.handovers:
            if each.move == move:
                yield f"Seat {each.seat} passes to {each.name}."
        told = game.num_events
        if action == FORFEITED:
            game.forfeit()
        else:
            yield f"> seat {game.seat}: {game.action_name(action)}"
            game.step(action)
        if game.num_events - told > len(events := game.events(told)):
            yield f"({game.num_events - told - len(events)} events with no decision are left out.)"
        yield from (event["text"] for event in events)
    yield from ["", *game.render().splitlines()]
    yield f"Rewards: {', '.join(f'{reward:.3g}' for reward in game.returns)}"
