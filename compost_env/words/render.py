"""Compostate Bien in words: the table, and what happened."""

from compost_env.rules.resources import by_resource
from compost_env.rules.state import DIE_NAMES, FACE_NAMES, RESOURCE_NAMES, SEATS, Event
from compost_env.table import maker_of, terms
from tabletop.guide import counted
from tabletop.ruleset import Data


def render(table: Data) -> list[str]:
    facts = [f"turn {table['turn']}", f"{len(table['deck'])} cards in the deck"]
    if table["predator"]:
        facts.append(f"predator: {table['predator']}")
    if table["last_round_turns"]:
        facts.append("last round")
    lines = [f"Compostate Bien, {', '.join(facts)}"]
    for space, pile in enumerate(table["bin"]):
        covered = f"; covers {', '.join(map(card_name, pile[-2::-1]))}" if pile[1:] else ""
        web = " (webbed)" if space == table["webbed"] else ""
        lines.append(
            f"  space {space}{web}: {card_with_cost(pile[-1]) if pile else 'empty'}{covered}"
        )
    for seat, player in enumerate(table["players"]):
        marker = ">" if seat == table["turn_of"] and table["decision"] != "over" else " "
        bug = f" ({player['bug']})" if player["bug"] else ""
        held = _amounts(player["resources"])
        score = counted(player["score"], "point")
        lines.append(f"{marker} seat {seat}{bug}: {score}; holds {held}")
        if player["composted"]:
            lines.append(f"    composted: {', '.join(map(card_name, player['composted']))}")
        if player["menu"]:
            lines.append(f"    menu: {', '.join(player['menu'])}")
    return lines if table["decision"] == "over" else lines + _decision(table)


def _decision(table: Data) -> list[str]:
    lines = []
    if table["drawn"]:
        lines.append(f"Drawn: {table['drawn']}")
    if dice := table["dice"]:
        lines.append(f"Rolled: {dice['plain']} and {dice['abundance']}")
    if offer := table["offer"]:
        lines.append(offer_words(maker_of(table), offer))
    if table["decision"] == "chance":
        return [*lines, "The game waits for chance."]
    return [*lines, f"Seat {table['seat']} to decide: {table['decision']}"]


def result(table: Data) -> str:
    if table["team"] and table["winners"]:
        points, medal = table["team"]["team_score"], table["team"]["medal"]
        return f"The team has won with {counted(points, 'point')}: {medal or 'no medal'}."
    if table["team"] and table["ending"] in ("organics", "deck"):
        cause = "the deck ran out" if table["ending"] == "deck" else "a bug's menu was missed"
        return f"The team has lost: {cause}."
    return _winners(table["winners"])


def _winners(seats: list[int]) -> str:
    if len(seats) > 1:
        return f"Seats {', '.join(map(str, seats))} win."
    return f"Seat {seats[0]} wins." if seats else "The game is over, and nobody wins."


def card_name(card: Data) -> str:
    return f"{card['organic']} [{card['event']}]" if card["event"] else card["organic"]


def card_with_cost(card: Data) -> str:
    return f"{card_name(card)}, {counted(card['points'], 'point')} for {_amounts(card['cost'])}"


def _amounts(amounts: dict[str, int]) -> str:
    return ", ".join(f"{n} {name}" for name, n in amounts.items() if n) or "nothing"


def offer_words(seat: int, offer: Data) -> str:
    give, get = _amounts(offer["give"]), _amounts(offer["get"])
    return f"Seat {seat} offers {give} for {get} to seat {offer['partner']}."


def describe_event(
    cards: list[str], kind: int, seat: int, details: list[int]
) -> tuple[str, Data, str]:
    facts, words = _facts_and_words(cards, Event(kind), seat, details)
    return Event(kind).name.lower(), facts, words


def _facts_and_words(
    cards: list[str], event: Event, seat: int, details: list[int]
) -> tuple[Data, str]:
    first, second, third, _ = details
    who = f"Seat {seat}"
    facts: Data
    match event:
        case Event.TURN:
            return {"turn": first}, f"Turn {first}: seat {seat}."
        case Event.DRAW:
            return {"card": cards[first]}, f"{who} draws {cards[first]}."
        case Event.PLACE:
            facts = {"organic": cards[first], "space": second, "covers": cards[third] or None}
            covers = f", covering {cards[third]}" if third else ""
            return facts, f"{who} puts {cards[first]} on space {second}{covers}."
        case Event.ANCHOR:
            facts = {"event": cards[first], "organic": cards[second], "space": third}
            return facts, f"{who} anchors {cards[first]} to {cards[second]}."
        case Event.DISCARD:
            return {"card": cards[first]}, f"{who} discards {cards[first]}, which fits no organic."
        case Event.GAIN:
            amounts = by_resource(details[:3])
            gains, losses = (
                {name: max(sign * count, 0) for name, count in amounts.items()} for sign in (1, -1)
            )
            sides = {"gets": gains, "gives up": losses}
            told = [
                f"{verb} {_amounts(side)}" for verb, side in sides.items() if any(side.values())
            ]
            return {"resources": amounts}, f"{who} {' and '.join(told)}."
        case Event.SUPPLY_TRADE:
            paid, taken = RESOURCE_NAMES[first], RESOURCE_NAMES[third]
            facts = {"give": {paid: second}, "get": {taken: 1}}
            return facts, f"{who} trades {second} {paid} for 1 {taken} with the supply."
        case Event.OFFER:
            facts = {"partner": first} | terms(details[1:])
            return facts, offer_words(seat, facts)
        case Event.WITHDRAW:
            return {"partner": first}, f"{who} withdraws an offer to seat {first}."
        case Event.ANSWER:
            facts = {"maker": first, "accepted": bool(second)}
            if third:
                words = f"{who} declines seat {first}'s offer, to make a counter-offer."
                return facts | {"countered": True}, words
            return facts, f"{who} {'accepts' if second else 'declines'} seat {first}'s offer."
        case Event.ROLL:
            die, face = DIE_NAMES[first], FACE_NAMES[second]
            return {"die": die, "face": face}, f"{who}'s {die} die shows {face}."
        case Event.COMPOST | Event.EAT:
            facts = {"organic": cards[first], "event": cards[second] or None, "space": third}
            verb = f"{who} composts" if event == Event.COMPOST else "The predator eats"
            return facts, f"{verb} {card_name(facts)}."
        case Event.STEAL:
            stolen = {RESOURCE_NAMES[first]: second}
            words = f"The predator steals {_amounts(stolen)} from seat {seat}."
            return {"resources": stolen}, words
        case Event.END:
            winners = [each for each in range(SEATS) if (first >> each) & 1]
            return {"winners": winners}, _winners(winners)
        case Event.TRUNCATED:
            return {}, "The game is cut off at its turn limit."
