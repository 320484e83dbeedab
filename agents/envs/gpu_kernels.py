"""What each thread of a GPU does for its game with bots seated."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.bots.scripted import Rate, best_rated
from agents.envs.seating import CALLER
from tabletop.jit import Array, Record, compiled, wide
from tabletop.kernels import Kernels, Stream, seats_playing
from tabletop.log import log_of
from tabletop.play.gpu_kernels import WAITS, Games, words
from tabletop.rng import below, branch, episode_seed, plus
from tabletop.state import Status, copy_record

if TYPE_CHECKING:
    from tabletop.play.cuda import CudaKernel

NETWORK = -1
"""A bot that is no script has this in place of a script's number."""
PRECISION = 2**30
"""A chance is a whole number of these parts."""


class Seats(NamedTuple):
    """Who sits where. The arrays by seat are flat, with a game's seats side by side."""

    bot_at: Any
    ended_bot_at: Any
    own_seats: Any
    luck: Any
    """Each row has a stream of random numbers, for seating and for the scripts' ties."""
    choices: Any
    thresholds: Any
    """A seat goes to the first of the `choices` whose threshold a draw is below."""
    one_opponent: bool
    kept: Any
    """If this is not empty, it has each seat's bot."""
    script_of: Any
    """By a bot's number: its place among the scripts, or `NETWORK`."""


class Script(NamedTuple):
    """A script's arrays have one record each."""

    setups: Any
    weights: Any
    scratches: Any


@compiled
def next_luck(seats: Seats, row: int) -> Any:
    seats.luck[row] = plus(seats.luck[row], np.uint64(1))
    return branch(seats.luck[row], row)


@compiled
def draw_bot(seats: Seats, row: int) -> int:
    draw, choice = below(next_luck(seats, row), PRECISION), 0
    while draw >= seats.thresholds[choice]:
        choice += 1
    return seats.choices[choice]


@compiled
def draw_seats(seats: Seats, setup: Record, row: int) -> None:
    own, bot = below(next_luck(seats, row), setup.players), draw_bot(seats, row)
    for seat in range(setup.players):
        place = row * setup.players + seat
        if len(seats.kept):
            seats.bot_at[place] = seats.kept[place]
        elif setup.agent[seat] == setup.agent[own]:
            seats.bot_at[place] = CALLER
        else:
            seats.bot_at[place] = bot if seats.one_opponent else draw_bot(seats, row)
    seats.own_seats[row] = own


@compiled
def callers_seats(seats: Seats, setup: Record, row: int) -> int:
    """A bit set."""
    own = 0
    for seat in range(setup.players):
        own |= wide(seats.bot_at[row * setup.players + seat] == CALLER) << seat
    return own


@compiled
def report(state: Record, setup: Record, paid: int, row: int, out: Any) -> bool:
    """Write down the rewards of a bit set of seats, and tell whether the game was cut off."""
    cut_off = False
    for seat in range(setup.players):
        if paid >> seat & 1:
            out.rewards[row, seat], out.seat_done[row, seat] = state.returns[seat], True
            cut_off |= state.status[seat] == Status.TRUNCATED
    return cut_off


@compiled
def _no_script(number: int, state: Record, room: Array, scripts: Any, luck: Any) -> int:
    return WAITS


def _with_script(
    others: Callable[..., int], kernels: Kernels, place: int, rate: Rate, scratch: np.dtype[Any]
) -> Callable[..., int]:
    """Compiled code has no lists of functions, so each script is a link in a chain."""
    relist, scratch_words = kernels.relist, words(scratch)

    @compiled
    def choose(number: int, state: Record, room: Array, scripts: Any, luck: Any) -> int:
        if number != place:
            return others(number, state, room, scripts, luck)
        script, scratches = scripts[place], room[:scratch_words].view(scratch)
        copy_record(script.scratches, wide(0), scratches, wide(0))
        relist(state, script.setups[0])
        rate(state, script.setups[0], script.weights[0], scratches[0])
        return best_rated(state, scratches[0], luck)

    choose.__qualname__ += f".{place}.{rate.__module__}"
    return choose


@functools.cache
def advance_kernel(
    kernels: Kernels,
    state_dtype: np.dtype[Any],
    every_move: int,
    rules: tuple[tuple[Rate, np.dtype[Any]], ...],
) -> "CudaKernel":
    """Play each game's move, and go on until the caller or a network is to decide.

    `rules` has each script's function, with the type of its scratch.
    """
    from tabletop.play.cuda import CudaKernel

    play_move, start, conceal = kernels.play_move, kernels.start, kernels.conceal
    choose, size = _no_script, words(state_dtype)
    for place, (rate, scratch) in enumerate(rules):
        choose = _with_script(choose, kernels, place, rate, scratch)

    @compiled
    def advance(
        row: int, room: Array, games: Games, stream: Stream, seats: Seats, scripts: Any, out: Any
    ) -> None:
        move = games.moves[row]
        if move == WAITS or games.refused[0]:
            return
        both = room[: 2 * size].view(state_dtype)
        state, seen, setup, log = both[0], both[1], games.setups[0], log_of(games.logs, row)
        copy_record(games.states, row, both, wide(0))
        while move != WAITS:
            unpaid = seats_playing(state, setup) & callers_seats(seats, setup, row)
            play_move(state, setup, move, every_move, log)
            still_unpaid = unpaid & seats_playing(state, setup)
            # A later game that ends within this step has had no decision of the caller's.
            is_callers = not (out.terminated[row] or out.truncated[row])
            cut_off = is_callers and report(state, setup, unpaid & ~still_unpaid, row, out)
            if not still_unpaid:
                if is_callers:
                    out.terminated[row], out.truncated[row] = not cut_off, cut_off
                    copy_record(both, wide(0), games.ended, row)
                    for place in range(row * setup.players, (row + 1) * setup.players):
                        seats.ended_bot_at[place] = seats.bot_at[place]
                stream.game_seeds[row] = episode_seed(stream.seed, row, stream.episodes[row])
                stream.episodes[row] += 1
                start(both, wide(0), setup, stream.game_seeds[row], log)
                draw_seats(seats, setup, row)

            move, bot = WAITS, seats.bot_at[row * setup.players + state.seat]
            if bot != CALLER and seats.script_of[bot] != NETWORK:
                copy_record(both, wide(0), both, wide(1))
                conceal(seen, setup, state.seat)
                luck = next_luck(seats, row)
                move = choose(seats.script_of[bot], seen, room[2 * size :], scripts, luck)
        games.moves[row], out.seat[row] = WAITS, state.seat
        copy_record(both, wide(0), games.states, row)

    room = 2 * size + max((words(scratch) for _, scratch in rules), default=0)
    return CudaKernel(advance, room, scripts=[rate.__module__ for rate, _ in rules])


class Decisions(NamedTuple):
    observation: Any
    action_mask: Any
    seat: Any


@functools.cache
def show_kernel(kernels: Kernels, state_dtype: np.dtype[Any], floats: int) -> "CudaKernel":
    """Show some rows' decisions under a setup, which for a network may have other options."""
    from tabletop.play.cuda import CudaKernel

    relist, fill_decision, size = kernels.relist, kernels.fill_decision, words(state_dtype)

    @compiled
    def show(index: int, room: Array, games: Games, rows: Array, out: Decisions) -> None:
        game, scratch = room[:size].view(state_dtype), room[size:].view(np.float32)[:floats]
        copy_record(games.states, rows[index], game, wide(0))
        relist(game[0], games.setups[0])
        fill_decision(game[0], games.setups[0], games.places, scratch, index, out)

    return CudaKernel(show, size + words(np.dtype(np.float32), floats), floats=floats)
