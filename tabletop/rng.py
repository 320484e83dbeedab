"""Random numbers that live in a game's state: SplitMix64, one word for each stream."""

import enum
import hashlib
import operator
import secrets
from typing import Any

import numpy as np

from tabletop.errors import InputError
from tabletop.jit import Array, compiled, compiled_as, wide

MAX_SEED = 2**64 - 1
HELD_OUT = 2**62
"""Seeds that training deals are below this, and seeds that evaluation deals are not."""

_STEP = np.uint64(0x9E3779B97F4A7C15)
_IMAGINED = np.uint64(0xD1B54A32D192ED03)


class Stream(enum.IntEnum):
    """The streams that one game seed opens. Dice add their seat to the number."""

    DECK = 1
    MENUS = 2
    POWERS = 3
    OBSTACLE = 4
    DICE = 16
    EXTRA_DICE = 32


# In plain Python the operators warn as they wrap round, and the ufuncs do not. CUDA lacks those.


@compiled_as(lambda left, right: left + right)
def plus(left: Any, right: Any) -> Any:
    return np.add(left, right)


@compiled_as(lambda left, right: left * right)
def times(left: Any, right: Any) -> Any:
    return np.multiply(left, right)


@compiled
def scramble(word: Any) -> Any:
    word = times(word ^ (word >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    word = times(word ^ (word >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return word ^ (word >> np.uint64(31))


@compiled
def branch(seed: Any, key: Any) -> Any:
    """A seed that is unrelated to `seed`, and to its branches under other keys."""
    return scramble(plus(scramble(plus(seed, _STEP)), times(np.uint64(key), _STEP)))


@compiled
def below(word: Any, count: int) -> int:
    """Turn a random word into a number from 0 to `count` - 1."""
    return wide(((word >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@compiled
def draw(streams: Array, index: int, count: int) -> int:
    """The next number from 0 to `count` - 1 of one stream."""
    streams[index] = plus(streams[index], _STEP)
    return below(scramble(streams[index]), count)


@compiled
def shuffle(items: Array, count: int, seed: Any) -> None:
    """Shuffle the first `count` items."""
    for last in range(count - 1, 0, -1):
        other = below(branch(seed, last), last + 1)
        items[last], items[other] = items[other], items[last]


@compiled
def episode_seed(seed: Any, row: int, episode: int) -> Any:
    """The seed of one game in a stream of games. It is always below `HELD_OUT`."""
    return branch(branch(seed, row), episode) >> np.uint64(2)


def checked_seed(seed: Any) -> int:
    """`seed` as an int, or a fresh one from the operating system for None."""
    if seed is None:
        return secrets.randbits(62)
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise InputError(f"seed must be a whole number, not {seed!r}")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed must be from 0 to {MAX_SEED}, not {seed}")
    return operator.index(seed)


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed for one purpose. It cannot be turned back, so a bot's seed reveals no game's."""
    digest = hashlib.blake2b(repr((seed, *purpose)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) % HELD_OUT


def imagined(seeds: Array) -> Array:
    """Turn a caller's seeds into those of imagined games. Those then deal nothing like the real
    games of the same seeds, whose future a planner would otherwise see."""
    return scramble(seeds.astype(np.uint64) ^ _IMAGINED)


def imagined_seed(seed: Any) -> int:
    return int(imagined(np.array([checked_seed(seed)], np.uint64))[0])


def held_out_seeds(seed: int, start: int, stop: int) -> Array:
    """Game seeds number `start` to `stop` - 1 of an evaluation. Training never deals them."""
    root = np.uint64(derive_seed(seed, "evaluation"))
    numbers = np.arange(start, stop, dtype=np.uint64)
    return scramble(root + numbers * _STEP) >> np.uint64(2) | np.uint64(HELD_OUT)
