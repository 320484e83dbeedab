"""Who sits where. Every line-up plays every seed, in every rotation of its seats."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.rng import held_out_seeds
from tabletop.ruleset import Ruleset

MAX_GAMES = 100_000_000
MAX_SEATINGS = 360
"""With more possible seatings than this, a balanced sample of them is played."""
MIN_SEEDS = 2
MAX_CHUNK = 2048
FEWEST_CHUNKS = 32
FIRST_CHUNKS = 10
DRAW_SEEDS = 32


@dataclass(frozen=True)
class Schedule:
    """Game number g is seed number g // len(seatings), played by seating g % len(seatings)."""

    seatings: Array
    """(seatings, seats): each seat's bot."""
    seeds: int
    chunk_seeds: int | None = None
    """If this is set, a chunk has so many seeds."""
    growing: bool = False
    """If this is set, chunks start small, so that a sequential test can stop early."""
    earlier_chunks: tuple[int, ...] = ()
    """An arena that was made longer keeps the chunks that it had, which end at these seeds."""
    own_deals: bool = False
    """If this is set, as in an evaluation, no two games share a deal."""
    draw_seeds: int | None = DRAW_SEEDS
    """A population draws its members for so many seeds at a time. In 0.2.0 it did so by chunk."""

    @classmethod
    def plan(cls, ruleset: Ruleset, bots: int, games: int, cross_play: bool = False) -> "Schedule":
        """Plan at least `games`, in whole seeds. Teams are always seated for cross-play."""
        crossed = cross_play or ruleset.cooperative
        seatings = _among_copies(bots, ruleset) if crossed else _rivals(bots, ruleset.num_players)
        return cls(np.array(sorted(seatings)), max(-(-games // len(seatings)), MIN_SEEDS))

    @classmethod
    def every_seating(cls, ruleset: Ruleset, bots: int, games: int) -> "Schedule":
        if ruleset.cooperative:
            raise InputError("are those of rivals; a team's arena is cross-play", ("payoffs",))
        if (count := bots**ruleset.num_players) > MAX_SEATINGS:
            problem = f"of {bots} bots need {count:,} seatings, and the most is {MAX_SEATINGS}"
            raise InputError(f"{problem}; name fewer bots", ("payoffs",))
        seatings = itertools.product(range(bots), repeat=ruleset.num_players)
        return cls(np.array(list(seatings)), max(-(-games // count), MIN_SEEDS))

    @classmethod
    def one_among_others(cls, ruleset: Ruleset, games: int) -> "Schedule":
        """Plan at least `games`, with bot 0 in each seat in turn and bot 1 in the others."""
        players = ruleset.num_players
        seeds = max(-(-games // players), MIN_SEEDS)
        chunks = -(-seeds * players // MAX_CHUNK)
        return cls(1 - np.eye(players, dtype=np.int64), seeds, -(-seeds // chunks))

    @property
    def games(self) -> int:
        return self.seeds * len(self.seatings)

    @property
    def chunks(self) -> list[range]:
        """A chunk's seeds are played and saved together. They do not depend on the workers."""
        edges = [0, *(end for end in self.earlier_chunks if end <= self.seeds)]
        while edges[-1] < self.seeds:
            edges.append(min(edges[-1] + self._chunk_size(edges[-1]), self.seeds))
        return [range(start, stop) for start, stop in itertools.pairwise(edges)]

    def _chunk_size(self, start: int) -> int:
        most = max(MAX_CHUNK // len(self.seatings), 1)
        if self.growing:
            return min(max(start // 8, FIRST_CHUNKS), most)
        return self.chunk_seeds or min(-(-self.seeds // FEWEST_CHUNKS), most)

    def in_chunks_of(self, games: int) -> "Schedule":
        """Return the same schedule with at least so many games in a chunk."""
        seeds = max(-(-games // len(self.seatings)), min(self._chunk_size(0), self.seeds))
        return replace(self, chunk_seeds=seeds)

    def game_seeds(self, seed: int, seeds: range) -> Array:
        """Return the seed that deals each game of a chunk."""
        width = len(self.seatings)
        if self.own_deals:
            return held_out_seeds(seed, seeds.start * width, seeds.stop * width)
        return held_out_seeds(seed, seeds.start, seeds.stop).repeat(width)


Lineup = tuple[int, ...]


def _rotations(lineup: Lineup) -> set[Lineup]:
    return {lineup[at:] + lineup[:at] for at in range(len(lineup))}


def _among_copies(bots: int, ruleset: Ruleset) -> set[Lineup]:
    """Seat each bot among copies of each. A solo player has nobody beside it."""
    partners = ruleset.num_players - 1
    pairs = itertools.product(range(bots), repeat=2)
    lineups = [(a, *[b] * partners) for a, b in pairs if a == b or ruleset.num_agents > 1]
    return set().union(*map(_rotations, lineups))


def _rivals(bots: int, players: int) -> set[Lineup]:
    """Return every seating that shares the seats out as evenly as they can be."""
    each, spare = divmod(players, bots)
    orders = math.factorial(players) // math.factorial(each) ** bots // (each + 1) ** spare
    if math.comb(bots, spare) * orders > MAX_SEATINGS:
        return _sample_of_rivals(bots, players)
    base = list(range(bots)) * each
    extras = itertools.combinations(range(bots), spare)
    return {order for extra in extras for order in itertools.permutations([*base, *extra])}


def _sample_of_rivals(bots: int, players: int) -> set[Lineup]:
    """Each line-up comes with every shift of the bots' numbers, so all bots play equally often."""
    rng, seatings = np.random.default_rng(0), set[Lineup]()
    met = Counter[tuple[int, ...]]()
    while len(seatings) < MAX_SEATINGS // 2 or len(met) < math.comb(bots, 2):
        lineup = rng.permutation(np.resize(rng.permutation(bots), players))
        for shift in range(bots):
            shifted = tuple(((lineup + shift) % bots).tolist())
            seatings |= _rotations(shifted)
            met.update(itertools.combinations(sorted(set(shifted)), 2))
    return seatings


def in_each_seat(ruleset: Ruleset, games: int) -> Array:
    """Return (games, seats): bot 0 has seat g % players of game g, and bot 1 has the others."""
    agents = np.array(ruleset.agent_of_seat)
    return (np.resize(agents, games)[:, None] != agents).astype(np.int8)
