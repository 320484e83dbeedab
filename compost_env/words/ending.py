"""How a game of Compostate Bien ended, and how each score adds up."""

from compost_env.cards.components import Components
from compost_env.catalog import Catalog
from compost_env.rules.state import ORGANICS_TO_END, RECYCLABLE
from compost_env.words.render import result
from compost_env.words.rulebook import medal_bars
from tabletop.guide import Ending, Standing, counted, listed, ranked
from tabletop.ruleset import Data


def unserved(table: Data) -> list[int]:
    """Return the seats that have composted nothing from their own menus."""
    return [
        seat
        for seat, player in enumerate(table["players"])
        if not any(card["organic"] in (player["menu"] or ()) for card in player["composted"])
    ]


def hopeless(table: Data) -> list[int]:
    """Return the seats of a team that never can compost from their own menus."""
    left = {
        *table["deck"],
        table["drawn"],
        *(card["organic"] for pile in table["bin"] for card in pile),
    }
    players = table["players"]
    return [
        seat
        for seat in (unserved(table) if table["team"] else [])
        if left.isdisjoint(players[seat]["menu"] or left)
        or len(players[seat]["composted"]) == ORGANICS_TO_END
    ]


def seats_named(numbers: list[int]) -> str:
    return f"seat{'s' if numbers[1:] else ''} {listed([*map(str, numbers)])}"


def ending(catalog: Catalog, table: Data) -> Ending:
    players, scored = table["players"], table["ending"] in ("organics", "deck")
    held = [0 if table["team"] else sum(player["resources"].values()) for player in players]
    keys = [(player["score"], left) for player, left in zip(players, held, strict=True)]
    standings = [
        Standing(seat, place, players[seat]["score"], _sum(catalog.box, players[seat]))
        for seat, place in ranked(keys, scored and not table["team"])
    ]
    reasons = [_cause(table)]
    if scored:
        reasons += _team_reasons(catalog, table) if table["team"] else _tie_break(table, keys)
    return Ending(result(table), reasons, standings)


def _cause(table: Data) -> str:
    counts = [len(player["composted"]) for player in table["players"]]
    finishers = seats_named([seat for seat, count in enumerate(counts) if count == ORGANICS_TO_END])
    return {
        "organics": f"{finishers.capitalize()} composted {ORGANICS_TO_END} organics.",
        "deck": "The deck ran out, which loses the game whatever the points."
        if table["team"]
        else "The deck and the bin ran out.",
        "turn limit": "The game was cut off at its turn limit.",
        "forfeit": f"Seat {table['seat']} forfeited the game with an illegal move.",
    }[table["ending"]]


def _team_reasons(catalog: Catalog, table: Data) -> list[str]:
    hungry = [
        f"Seat {seat} composted nothing from its menu ({', '.join(table['players'][seat]['menu'])})"
        ", which loses the game whatever the points."
        for seat in unserved(table)
    ]
    total = counted(table["team"]["team_score"], "point")
    return [*hungry, f"The team has {total}. A win's medals are at {medal_bars(catalog)}."]


def _tie_break(table: Data, keys: list[tuple[int, int]]) -> list[str]:
    reasons = []
    for points in sorted({key[0] for key in keys}, reverse=True):
        if len(tied := [seat for seat, key in enumerate(keys) if key[0] == points]) > 1:
            left = listed([f"seat {seat} has {keys[seat][1]}" for seat in tied])
            shared = table["winners"][1:] and table["winners"][0] in tied
            tie = f"{seats_named(tied).capitalize()} tie on {counted(points, 'point')}"
            reasons.append(f"{tie}, so the most resources left decide: {left}.")
            reasons[-1] += " That is a tie too, so the win is shared." if shared else ""
    return reasons


def _sum(box: Components, player: Data) -> str:
    cards = player["composted"]
    events = [card["event"] for card in cards if card["event"]]
    anchors = [box.events[name].anchor for name in events if name != RECYCLABLE]
    organics = sum(box.organics[card["organic"]].points for card in cards)
    extras = {
        "events": sum(anchor.points for anchor in anchors if anchor),
        "recyclables": events.count(RECYCLABLE) * box.recyclable.points,
        "its power": len(cards) * box.bugs[player["bug"]].points_per_organic
        if player["bug"]
        else 0,
    }
    extras["menus"] = player["score"] - organics - sum(extras.values())
    told = {name: n for name, n in extras.items() if n or (name == "menus" and player["menu"])}
    parts = [f"{points:+} from {name}" for name, points in told.items()]
    return ", ".join([f"{organics} from {counted(len(cards), 'organic')}", *parts])
