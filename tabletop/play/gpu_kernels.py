"""What each thread of a GPU does for its game of a bare batch. The rules are the game's own."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tabletop.jit import Array, compiled, wide
from tabletop.kernels import NO_ACTION, Kernels, Stream
from tabletop.log import log_of
from tabletop.play.selection import all_fields
from tabletop.ruleset import Ruleset
from tabletop.state import copy_record, is_legal

if TYPE_CHECKING:
    from tabletop.play.cuda import CudaKernel

WAITS = -2
"""A game that has this as its move stays as it is."""


class Games(NamedTuple):
    """A batch in the GPU's memory."""

    states: Any
    setups: Any
    logs: Any
    places: Any
    """The columns that `fields` picks."""
    ended: Any
    """Each row's latest game that has ended."""
    moves: Any
    refused: Any
    """Its one number turns 1 at an illegal action, and then no game moves."""


class GpuKernels(NamedTuple):
    check: "CudaKernel"
    step: "CudaKernel"
    observe: "CudaKernel"
    overview: "CudaKernel"


def words(dtype: np.dtype[Any], count: int = 1) -> int:
    return -(-count * dtype.itemsize // 8)


def scratch_size(ruleset: Ruleset, selects: bool) -> int:
    """Only a batch with `fields` needs room for a whole observation."""
    return all_fields(ruleset).size if selects else 0


@functools.cache
def gpu_kernels(
    kernels: Kernels, state_dtype: np.dtype[Any], moves: int, floats: int
) -> GpuKernels:
    """A mask has so many `moves`, and the scratch for `fields` so many `floats`."""
    from tabletop.play.cuda import CudaKernel

    mark_moves, step_game = kernels.mark_moves, kernels.step_game
    fill_decision, fill_selected = kernels.fill_decision, kernels.fill_selected
    fill_overview, first_offer = kernels.fill_overview, kernels.first_offer
    state_words, scratch_words = words(state_dtype), words(np.dtype(np.float32), floats)

    @compiled
    def check(row: int, room: Array, games: Games, actions: Array, forfeits: bool) -> None:
        state, move = games.states[row], actions[row]
        if moves > first_offer:
            mask = room.view(np.bool_)[:moves]
            mask[:] = False
            mark_moves(state, games.setups[0], mask)
            legal = 0 <= move < moves and mask[move]
        else:
            legal = is_legal(state, move)
        games.moves[row] = move if legal else NO_ACTION
        if not legal and not forfeits:
            games.refused[0] = 1

    @compiled
    def step(row: int, room: Array, games: Games, stream: Stream, out: Any) -> None:
        game, setup = room[:state_words].view(state_dtype), games.setups[0]
        copy_record(games.states, row, game, wide(0))
        if not games.refused[0]:
            log, ended = log_of(games.logs, row), games.ended[row : row + 1]
            step_game(game, setup, log, games.moves[row], row, stream, ended, out)
            copy_record(game, wide(0), games.states, row)
        out.game_seed[row] = stream.game_seeds[row]
        scratch = room[state_words:].view(np.float32)[:floats]
        fill_decision(game[0], setup, games.places, scratch, row, out)

    @compiled
    def observe(row: int, room: Array, games: Games, seats: Array, out: Array) -> None:
        scratch = room.view(np.float32)[:floats]
        fill_selected(
            games.states[row], games.setups[0], seats[row], games.places, scratch, out[row]
        )

    @compiled
    def overview(row: int, room: Array, states: Array, setups: Array, out: Array) -> None:
        fill_overview(states[row], setups[0], out[row])

    sizes = {"moves": moves, "floats": floats}
    return GpuKernels(
        CudaKernel(check, words(np.dtype(np.bool_), moves), **sizes),
        CudaKernel(step, state_words + scratch_words, **sizes),
        CudaKernel(observe, scratch_words + 1, **sizes),
        CudaKernel(overview, 1),
    )
