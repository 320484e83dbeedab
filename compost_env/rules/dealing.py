"""The rules of chance and secrets: setting up a game, hiding cards, and dealing them again."""

from typing import Any

from compost_env.rules import turn
from compost_env.rules.resources import as_amounts, gain
from compost_env.rules.scoring import known_menu
from compost_env.rules.state import NONE, Chance, Place, Setup, State
from tabletop.jit import Array, Record, compiled
from tabletop.rng import Stream, below, branch, shuffle


@compiled
def deal(state: State, setup: Setup, seed: Any, log: Record) -> None:
    state.supply[:] = setup.supply
    state.place[1 : setup.num_cards + 1] = Place.DECK.value
    state.deck_size, state.organics_in_deck = setup.num_cards, setup.num_organics
    shuffle_deck(state, setup, seed)
    seed_dice(state, setup, seed)
    for seat in range(setup.players):
        state.bug[seat] = setup.named_bugs[seat]
    if setup.num_predators == 1:
        state.predator = setup.predators[0]
    go_on_dealing(state, setup, log)


@compiled
def go_on_dealing(state: State, setup: Setup, log: Record) -> None:
    """Wait for the predator, then for each bug and each menu, and then start the first turn."""
    if setup.num_predators and state.predator == NONE:
        state.chance = Chance.PREDATOR.value
    elif setup.deals_bugs and first_without(state.bug, setup) < setup.players:
        state.chance = Chance.BUG.value
    elif setup.deals_menus and first_without(state.menu, setup) < setup.players:
        state.chance = Chance.MENU.value
    else:
        for seat in range(setup.players if setup.deals_bugs else 0):
            gain(state, setup, seat, as_amounts(setup.start[state.bug[seat]]), log)
        turn.start_turn(state, setup, log)


@compiled
def deal_bugs(state: State, setup: Setup, seed: Any) -> None:
    """Bugs are dealt at random unless named (C11)."""
    deal_missing(state.bug, setup, setup.num_bugs, branch(seed, Stream.POWERS.value))


@compiled
def seed_dice(state: State, setup: Setup, seed: Any) -> None:
    for seat in range(setup.players):
        state.dice[seat] = branch(seed, Stream.DICE + seat)
        state.extra_dice[seat] = branch(seed, Stream.EXTRA_DICE + seat)


@compiled
def conceal(state: State, setup: Setup, observer: int) -> None:
    """The deck's order and other players' menus are hidden (C14), and so are the dice to come."""
    state.deck[:] = NONE
    state.dice[:] = 0
    state.extra_dice[:] = 0
    for seat in range(setup.players):
        state.menu[seat] = known_menu(state, setup, seat, observer)


@compiled
def deal_hidden(state: State, setup: Setup, seed: Any) -> None:
    """Shuffle the cards that are in the deck, and deal a menu to each seat that has none."""
    shuffle_deck(state, setup, seed)
    if setup.deals_menus:
        deal_missing(state.menu, setup, setup.num_menus, branch(seed, Stream.MENUS.value))


@compiled
def shuffle_deck(state: State, setup: Setup, seed: Any) -> None:
    size = 0
    for card in range(1, setup.num_cards + 1):
        if state.place[card] == Place.DECK:
            state.deck[size] = card
            size += 1
    shuffle(state.deck, size, branch(seed, Stream.DECK.value))


@compiled
def deal_missing(held: Array, setup: Setup, count: int, seed: Any) -> None:
    """Give each seat that has none a number from 1 to `count` that no other seat has."""
    for seat in range(setup.players):
        if held[seat] == NONE:
            held[seat] = first_free(held, count, seed)


@compiled
def first_without(held: Array, setup: Setup) -> int:
    """Return the first seat that has none, or the number of players."""
    seat = 0
    while seat < setup.players and held[seat] != NONE:
        seat += 1
    return seat


@compiled
def first_free(held: Array, count: int, seed: Any) -> int:
    tries = 0
    while is_held(held, 1 + below(branch(seed, tries), count)):
        tries += 1
    return 1 + below(branch(seed, tries), count)


@compiled
def is_held(held: Array, number: int) -> bool:
    for each in held:
        if each == number:
            return True
    return False
