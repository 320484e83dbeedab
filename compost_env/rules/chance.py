"""Chance in Compostate Bien: what can come next, what a seed makes come, and what then follows.

An outcome is the number of a predator, a bug, a menu, a card or a face.
"""

from typing import Any

from compost_env.rules import dealing, turn
from compost_env.rules.state import (
    ABUNDANCE_DIE,
    DIE_NAMES,
    Chance,
    Place,
    Setup,
    State,
)
from tabletop.fields import Field
from tabletop.jit import Array, Record, compiled, wide
from tabletop.rng import Stream, below, branch, draw

KINDS = tuple(kind.name.lower().replace("_", " ") for kind in Chance)
FIELDS = (
    Field("dice_to_roll", (len(DIE_NAMES),), "1 for each die of the turn's roll that is to come"),
)


@compiled
def describe(state: State, setup: Setup, seat: int, out: Record) -> None:
    if state.chance == Chance.DIE:
        out.dice_to_roll[state.die :] = 1.0
    elif state.chance == Chance.REROLL:
        out.dice_to_roll[state.die] = 1.0


@compiled
def die_in_play(state: State) -> int:
    return ABUNDANCE_DIE if state.chance == Chance.BONUS_DIE else wide(state.die)


@compiled
def list_free(held: Array, count: int, weights: Array) -> None:
    for number in range(1, count + 1):
        weights[number] = not dealing.is_held(held, number)


@compiled
def list_outcomes(state: State, setup: Setup, weights: Array) -> None:
    """Count the ways in which each outcome can come about."""
    if state.chance == Chance.PREDATOR:
        for index in range(setup.num_predators):
            weights[setup.predators[index]] = 1
    elif state.chance == Chance.BUG:
        list_free(state.bug, setup.num_bugs, weights)
    elif state.chance == Chance.MENU:
        list_free(state.menu, setup.num_menus, weights)
    elif state.chance == Chance.CARD:
        for card in range(1, setup.num_cards + 1):
            weights[card] = state.place[card] == Place.DECK
    else:
        die = die_in_play(state)
        for side in range(setup.num_faces[die]):
            weights[setup.faces[die, side]] += 1


@compiled
def sample(state: State, setup: Setup, seed: Any) -> int:
    """Return the outcome that the game's seed has in store. Only the set-up needs `seed` itself."""
    if state.chance == Chance.CARD:
        return wide(state.deck[state.deck_size - 1])
    if state.chance == Chance.PREDATOR:
        return setup.predators[below(branch(seed, Stream.OBSTACLE.value), setup.num_predators)]
    if state.chance == Chance.BUG:
        return dealing.first_free(state.bug, setup.num_bugs, branch(seed, Stream.POWERS.value))
    if state.chance == Chance.MENU:
        return dealing.first_free(state.menu, setup.num_menus, branch(seed, Stream.MENUS.value))
    die, seat = die_in_play(state), turn.roller(state, setup)
    if state.chance == Chance.DIE:
        return setup.faces[die, draw(state.dice, seat, setup.num_faces[die])]
    return setup.faces[die, draw(state.extra_dice, seat, setup.num_faces[die])]


@compiled
def resolve(state: State, setup: Setup, outcome: int, log: Record) -> None:
    chance = state.chance
    if chance == Chance.CARD:
        turn.draw_card(state, setup, outcome, log)
    elif chance == Chance.DIE or chance == Chance.REROLL:
        turn.show_face(state, setup, outcome, log)
    elif chance == Chance.BONUS_DIE:
        turn.show_bonus_face(state, setup, outcome, log)
    else:
        if chance == Chance.PREDATOR:
            state.predator = outcome
        elif chance == Chance.BUG:
            state.bug[dealing.first_without(state.bug, setup)] = outcome
        else:
            state.menu[dealing.first_without(state.menu, setup)] = outcome
        dealing.go_on_dealing(state, setup, log)


def secret_of(state: State, setup: Setup) -> int | None:
    """Only a rival's menu is dealt face down (C14)."""
    secret = state.chance == Chance.MENU and not setup.coop
    return int(dealing.first_without(state.menu, setup)) if secret else None
