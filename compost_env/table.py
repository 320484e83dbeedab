"""A state by name: the whole of it as a position, or what a seat sees of it as a table."""

from compost_env.catalog import Catalog
from compost_env.rules import bin, chance, dealing, history, resources, scoring, turn
from compost_env.rules.actions import DECISION_NAMES
from compost_env.rules.resources import by_resource
from compost_env.rules.state import (
    DIE_NAMES,
    FACE_NAMES,
    MEDAL_NAMES,
    NONE,
    RECYCLABLE,
    Answer,
    Chance,
    Phase,
    Place,
    Setup,
    State,
)
from tabletop.ruleset import Data
from tabletop.state import Status


def decision_name(state: State) -> str:
    if state.chance:
        return "chance"
    return DECISION_NAMES[state.phase] if state.playing else "over"


def terms(balance: list[int]) -> Data:
    """Split what an offer adds to its maker's hand into its two sides."""
    sides = {"give": -1, "get": 1}
    return {key: by_resource([max(sign * n, 0) for n in balance]) for key, sign in sides.items()}


def maker_of(table: Data) -> int:
    """Return who makes a table's open offer. Only a counter-offer names its maker."""
    offer: Data = table["offer"] or {}
    return offer["maker"] if "maker" in offer else table["turn_of"]


def write_position(state: State, catalog: Catalog, past_offers: int) -> Data:
    setup, names = catalog.setup, catalog.cards

    def card(organic: int) -> str | Data:
        event = state.event_on[organic]
        return {"organic": names[organic], "event": names[event]} if event else names[organic]

    players = [
        {
            "resources": by_resource(state.hands[seat]),
            "composted": [card(organic) for organic in _composted(state, seat)],
            "bug": catalog.bugs[state.bug[seat]] or None,
            "menu": catalog.menus[state.menu[seat]].copy() or None,
        }
        for seat in range(setup.players)
    ]
    return _turn(state, catalog) | {
        **_without_blanks({"history": _history(state, past_offers)}),
        "players": [_without_blanks(player) for player in players],
        "bin": [[card(organic) for organic in _pile(state, at)] for at in range(setup.spaces)],
        "deck": [names[card] for card in state.deck[: state.deck_size][::-1]],
    }


def table(state: State, catalog: Catalog, observer: int) -> Data:
    """`state` is concealed already. Costs and points are the observer's, if it is seated."""
    setup, names = catalog.setup, catalog.cards

    def card(organic: int, seat: int) -> Data:
        event = state.event_on[organic]
        if seat >= 0:
            cost = bin.cost_of(state, setup, seat, organic)
            points = scoring.value_of(state, setup, seat, organic, observer)
        else:
            cost = (setup.amounts[organic] + setup.amounts[event]).clip(0)
            points = setup.points[organic] + setup.points[event]
        return {
            "organic": names[organic],
            "event": names[event] or None,
            "cost": by_resource(cost),
            "points": int(points),
        }

    players = [
        {
            "resources": by_resource(state.hands[seat]),
            "composted": [card(organic, seat) for organic in _composted(state, seat)],
            "score": int(scoring.score(state, setup, seat, observer)),
            "bug": catalog.bugs[state.bug[seat]] or None,
            "menu": catalog.menus[state.menu[seat]].copy() or None,
        }
        for seat in range(setup.players)
    ]
    spaces = range(setup.spaces)
    places = state.place.tolist()  # NumPy's numbers are slow to compare with an enum
    blanks = {"predator": None, "drawn": None, "dice": None, "offer": None}
    return {
        **blanks,
        "offers_opened": 0,
        "declined": [0] * setup.players,
        **_turn(state, catalog),
        "seat": int(state.seat),
        "players": players,
        "bin": [[card(organic, observer) for organic in _pile(state, at)] for at in spaces],
        "deck": [name for name, place in zip(names, places, strict=False) if place == Place.DECK],
        "supply": by_resource(state.supply),
        "cap": int(resources.cap(state, setup)),
        "webbed": next((space for space in spaces if bin.is_webbed(state, setup, space)), None),
        "last_round_turns": turn.last_round_turns(state, setup) if state.playing else 0,
        "winners": [seat for seat in range(setup.players) if state.won[seat]],
        "ending": None if state.playing else _ending(state, setup),
        "team": team_result(state, setup) if setup.coop else None,
    }


def _ending(state: State, setup: Setup) -> str:
    """Only a forfeit leaves rivals with no winner, or pays a team's members differently."""
    if state.status[0] == Status.TRUNCATED:
        return "turn limit"
    won, paid = state.won.any(), state.returns[: setup.players]
    if won or (setup.coop and (paid == -1).all()):
        if state.phase == Phase.TRADE and not state.deck_size:
            return "deck"
        finished = state.phase == Phase.COMPOST and turn.is_final_turn(state, setup)
        if finished and (won or not scoring.all_served(state, setup)):
            return "organics"
    return "forfeit"


def team_result(state: State, setup: Setup) -> Data:
    points = int(scoring.team_score(state, setup))
    medal = scoring.medal_for(setup, points) if state.won[0] else 0
    return {"team_score": points, "medal": MEDAL_NAMES[medal]}


def _turn(state: State, catalog: Catalog) -> Data:
    """What positions and tables say alike. Fields that do not apply are left out."""
    phase, declined = int(state.phase), state.declined[: catalog.setup.players].tolist()
    decision: Data = {
        "predator": catalog.predators[state.predator],
        "drawn": catalog.cards[state.drawn],
        "offers_opened": int(state.offers_opened),
        "declined": declined if any(declined) else [],
    }
    if phase == Phase.REROLL:
        decision["dice"] = {
            name: FACE_NAMES[state.faces[die]] for die, name in enumerate(DIE_NAMES)
        }
    if phase in (Phase.BUILD_OFFER, Phase.ANSWER_OFFER):
        decision["offer"] = {
            "partner": int(state.partner),
            "give": by_resource(state.give),
            "get": by_resource(state.get),
        }
        if state.counters:
            decision["offer"] |= {
                "maker": int(state.counter_maker),
                "counters": int(state.counters),
            }
    always = {"turn": int(state.turn), "turn_of": int(state.active)}
    return always | {"decision": decision_name(state)} | _without_blanks(decision)


def _history(state: State, count: int) -> list[Data]:
    """Return those of the latest offers that have been answered, oldest first."""
    slots = [history.slot(state, age) for age in range(min(count, state.offers_sent))]
    return [
        {"maker": int(state.past_maker[slot]), "partner": int(state.past_partner[slot])}
        | terms(state.past_balance[slot].tolist())
        | {"answer": Answer(state.past_answer[slot]).name.lower()}
        for slot in reversed(slots)
        if state.past_answer[slot] != Answer.AWAITED
    ]


def _without_blanks(fields: Data) -> Data:
    return {key: value for key, value in fields.items() if value}


def _composted(state: State, seat: int) -> list[int]:
    return state.composted[seat, : state.num_composted[seat]].tolist()


def _pile(state: State, space: int) -> list[int]:
    """From the bottom to the top."""
    pile, organic = [], int(state.top[space])
    while organic != NONE:
        pile.append(organic)
        organic = int(state.under[organic])
    return pile[::-1]


def outcome_name(state: State, catalog: Catalog, outcome: int) -> str:
    """Name an outcome that can occur now."""
    setup = catalog.setup
    if state.chance == Chance.PREDATOR:
        return f"the predator is {catalog.predators[outcome]}"
    if state.chance == Chance.BUG:
        return f"seat {dealing.first_without(state.bug, setup)} is {catalog.bugs[outcome]}"
    if state.chance == Chance.MENU:
        seat = dealing.first_without(state.menu, setup)
        return f"seat {seat} gets the menu {', '.join(catalog.menus[outcome])}"
    if state.chance == Chance.CARD:
        name = catalog.cards[outcome]
        copy = f" {outcome - setup.first_recyclable + 1}" if name == RECYCLABLE else ""
        return f"seat {state.active} draws {name}{copy}"
    die = DIE_NAMES[chance.die_in_play(state)]
    return f"seat {turn.roller(state, setup)}'s {die} die shows {FACE_NAMES[outcome]}"
