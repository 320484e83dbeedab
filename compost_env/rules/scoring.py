"""The rules of scores, winners and medals, and of who knows whose menu (C14)."""

from compost_env.rules.resources import hand_of, total
from compost_env.rules.state import MENU_SIZE, NONE, Event, Place, Setup, State
from tabletop.jit import Array, Record, compiled, kernel, wide
from tabletop.log import NOBODY, REFEREE, note
from tabletop.state import pay

GOLD = 3


@compiled
def sees_all_menus(state: State, setup: Setup, observer: int) -> bool:
    return observer == REFEREE or setup.coop or not state.playing


@compiled
def known_menu(state: State, setup: Setup, seat: int, observer: int) -> int:
    """A seat's menu, or `NONE` if the observer cannot see it."""
    sees = seat == observer or sees_all_menus(state, setup, observer)
    return wide(state.menu[seat]) if sees else NONE


@compiled
def menu_points(state: State, setup: Setup, seat: int, organic: int, observer: int) -> int:
    menu = setup.menu_of[organic]
    if not setup.deals_menus or menu == NONE:
        return 0
    if setup.hard_menus and sees_all_menus(state, setup, observer):
        for other in range(setup.players):
            if state.menu[other] == menu:
                return setup.menu_points
    return setup.menu_points if known_menu(state, setup, seat, observer) == menu else 0


@compiled
def value_of(state: State, setup: Setup, seat: int, organic: int, observer: int) -> int:
    """What an organic adds to a seat's score, as far as the observer knows."""
    return (
        setup.points[organic]
        + setup.points[state.event_on[organic]]
        + setup.points_per_organic[state.bug[seat]]
        + menu_points(state, setup, seat, organic, observer)
    )


@compiled
def score(state: State, setup: Setup, seat: int, observer: int) -> int:
    points = 0
    for index in range(state.num_composted[seat]):
        points += value_of(state, setup, seat, wide(state.composted[seat, index]), observer)
    return points


@kernel
def score_rows(states: Array, setups: Array, observers: Array, out: Array) -> None:
    for row in range(len(states)):
        for seat in range(setups[0].players):
            out[row, seat] = score(states[row], setups[0], seat, observers[row])


@compiled
def count_on_menu(state: State, setup: Setup, menu: int, place: int) -> int:
    """How many organics of a menu are at `place`."""
    count = 0
    if menu != NONE:
        for index in range(MENU_SIZE):
            count += wide(state.place[setup.menu_cards[menu, index]] == place)
    return count


# Competitive play


@compiled
def standing(state: State, setup: Setup, seat: int) -> tuple[int, int]:
    """A tie goes to the most resources left."""
    return score(state, setup, seat, REFEREE), total(hand_of(state, seat))


@compiled
def rival_reward(players: int, share: float) -> float:
    return (players * share - 1) / (players - 1)


@compiled
def pay_rivals(state: State, setup: Setup) -> None:
    best = standing(state, setup, 0)
    for seat in range(1, setup.players):
        if standing(state, setup, seat) > best:
            best = standing(state, setup, seat)
    winners = 0
    for seat in range(setup.players):
        state.won[seat] = standing(state, setup, seat) == best
        winners += wide(state.won[seat])
    for seat in range(setup.players):
        share = 1 / winners if state.won[seat] else 0.0
        pay(state, seat, rival_reward(setup.players, share))


# Co-op and solo


@compiled
def is_served(state: State, setup: Setup, seat: int) -> bool:
    """The bug has composted an organic from its own menu."""
    return count_on_menu(state, setup, wide(state.menu[seat]), Place.COMPOSTED + seat) > 0


@compiled
def all_served(state: State, setup: Setup) -> bool:
    for seat in range(setup.players):
        if not is_served(state, setup, seat):
            return False
    return True


@compiled
def team_score(state: State, setup: Setup) -> int:
    points = 0
    for seat in range(setup.players):
        points += score(state, setup, seat, REFEREE)
    return points


@compiled
def medal_for(setup: Setup, points: int) -> int:
    """From 0 for none to 3 for gold."""
    medal = 0
    while medal < GOLD and points >= setup.medals[medal + 1]:
        medal += 1
    return medal


@compiled
def pay_team(state: State, setup: Setup, won: bool) -> None:
    reward = medal_for(setup, team_score(state, setup)) / GOLD if won else -1.0
    for seat in range(setup.players):
        state.won[seat] = won
        pay(state, seat, reward)


@compiled
def end_game(state: State, setup: Setup, deck_ran_out: bool, log: Record) -> None:
    if setup.coop:
        pay_team(state, setup, not deck_ran_out and all_served(state, setup))
    else:
        pay_rivals(state, setup)
    winners = 0
    for seat in range(setup.players):
        winners |= wide(state.won[seat]) << seat
    note(log, Event.END.value, NOBODY, winners)
