"""A bot's move is one action, or a list of actions that its seat plays one after another."""

from typing import Any

import numpy as np

from tabletop.errors import InputError
from tabletop.game import Game
from tabletop.jit import Array
from tabletop.play.macros import NO_ACTION, Macros
from tabletop.play.pool import whole_numbers
from tabletop.ruleset import as_action

Move = int | list[int]
Rounds = list[tuple[Array, Array]]
"""Each round holds the numbers of the moves that take part in it, and an action of each."""


def as_actions(move: Any) -> list[int]:
    """Return the actions of one move."""
    if not isinstance(move, list | tuple):
        return [as_action(move)]
    if not move:
        raise InputError("a list of actions must hold at least one")
    return [as_action(action) for action in move]


def in_rounds(moves: Any, count: int) -> Rounds:
    """Regroup `count` moves: the first round has their first actions, and so on."""
    if not isinstance(moves, list | tuple) or not any(isinstance(m, list | tuple) for m in moves):
        return [(np.arange(count), whole_numbers(moves, "its actions", count))]
    if len(moves) != count:
        raise InputError(f"it gave {len(moves)} moves for {count} games")
    lists, rounds = [as_actions(move) for move in moves], []
    for step in range(max(map(len, lists))):
        numbers = [number for number, actions in enumerate(lists) if len(actions) > step]
        actions = whole_numbers([lists[number][step] for number in numbers], "its actions")
        rounds.append((np.array(numbers), actions))
    return rounds


def spelled_out(macros: Macros, moves: Array) -> Rounds:
    """Return the rounds of moves among which some are whole offers."""
    rounds = [(np.arange(len(moves)), macros.first_actions[moves])]
    offers = np.flatnonzero(moves >= macros.first)
    for actions in macros.sequences[moves[offers] - macros.first].T[1:]:
        if (plays := actions != NO_ACTION).any():
            rounds.append((offers[plays], actions[plays]))
    return rounds


def out_of_turn(action: int, seat: int) -> InputError:
    return InputError(f"its list goes on with action {action} when seat {seat} has no decision")


def checked_in(game: Game, move: Any) -> list[int]:
    """Return a move's actions if all can be played in `game`, whatever `on_illegal` says."""
    actions, trial = as_actions(move), game
    for step, action in enumerate(actions):
        if step:
            trial = trial.clone()
            trial.step(actions[step - 1])
            if trial.seat != game.seat:
                raise out_of_turn(action, game.seat)
        if action not in trial.legal_actions():
            raise trial.illegal(action)
    return actions
