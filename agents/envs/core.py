"""The core of `agents.batch`, `seat_env`, `vec_env` and the trainer: games with bots seated."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.bots.base import Bot, label_of
from agents.bots.guard import check_can_play
from agents.bots.population import Population
from agents.envs.seating import CALLER, Seating, find_unpaid
from agents.loading.bots import BotSource, load
from agents.loading.pools import SELF, without_self
from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.kernels import Stream
from tabletop.play.batch import require_room
from tabletop.play.macros import Macros
from tabletop.play.pool import stream_seeds
from tabletop.rng import checked_seed, derive_seed
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag

Opponents = BotSource | Sequence[BotSource]
Members = list[tuple[Bot | None, float]]
"""Each bot with its chance of a seat. None is the caller."""
Check = Callable[[list[Bot]], None]
"""It may refuse new bots, before anything changes."""
MAX_DEALS = 1000


class KeptSeats(NamedTuple):
    bots: list[Bot | None]
    """None is the caller."""
    places: Array
    """(N, players): each seat's place in `bots`."""


class SeatedGames:
    """Between calls, every game waits for the caller, or has ended for all the caller's seats."""

    _unseeded = False
    _chances: Array | None = None
    _kept: KeptSeats | None = None
    macros: Macros | None = None
    """With whole offers, the caller has these actions too."""
    opponent_probs: Array | None = None
    """If this is set, one opponent has all other seats of a game, drawn by these probabilities."""

    def __init__(
        self,
        ruleset: Ruleset,
        size: int,
        opponents: Opponents,
        seat: int | None,
        seed: int | None,
        whole_offers: bool | Macros = False,
    ) -> None:
        require_room(ruleset, size, False, "their number")
        self.ruleset = ruleset
        if isinstance(whole_offers, Macros):
            self.macros = whole_offers
        elif checked_flag(whole_offers, "whole_offers"):
            self.macros = entry_for(ruleset.name).spec.with_whole_offers().macros
        self._seating = Seating(ruleset, size)
        self.pool = self._seating.pool
        self.seats = np.zeros(size, np.int64)
        """In each game the caller has this seat, and any other that is drawn as `SELF`."""
        self.game_seeds = np.zeros(size, np.uint64)
        self._fixed_seat = None if seat is None else ruleset.checked_seat(seat)
        self._episodes = np.zeros(size, np.int64)
        self._choices = np.zeros(0, np.int64)
        self.reseed(checked_seed(seed))
        self.set_opponents(opponents)
        self._unseeded = seed is None

    def reseed(self, seed: int) -> None:
        self._seed, self._unseeded = seed, False
        self._episodes[:] = 0
        self.rng = np.random.default_rng(derive_seed(seed, "seating"))
        self._bots_seeded = 0
        for number in np.unique(self._choices[self._choices != CALLER]):
            self._seed_bot(self._seating.bots[number])
        for bot in filter(None, self._kept.bots if self._kept else []):
            self._seed_bot(bot)

    def _seed_bot(self, bot: Bot) -> None:
        bot.reseed(derive_seed(self._seed, "opponent", self._bots_seeded))
        self._bots_seeded += 1

    def set_opponents(self, opponents: Opponents, check: Check = lambda bots: None) -> None:
        """From the next game on, each other seat goes to one of these, drawn at random."""
        if not (sources := as_list(opponents)):
            raise InputError("opponents must name at least one bot")
        bots, chances = _to_draw_from([self._members(source) for source in sources])
        check([*filter(None, bots)])
        self._chances = chances
        self._dismiss_idle_bots()
        numbers = {id(None): CALLER}
        for bot in bots:
            if bot is not None and id(bot) not in numbers:
                numbers[id(bot)] = self._seating.add(bot)
                self._seed_bot(bot)
        self._choices = np.array([numbers[id(bot)] for bot in bots])

    def set_seating(self, labels: Any, check: Check = lambda bots: None) -> None:
        """From its next game on, each row has these seats. A refusal changes nothing."""
        if labels is None:
            self._kept = None
            return
        labels, shape = np.asarray(labels, object), self._seating.bot_at.shape
        if labels.shape != shape or not all(isinstance(each, str) for each in labels.flat):
            raise InputError(f"a seating has a label for each seat, in the shape {shape}")
        is_caller, agents = labels == SELF, self.ruleset.agent_of_seat
        if not is_caller.any(1).all() or (is_caller != is_caller[:, agents]).any():
            raise InputError(f"each row of a seating needs a player that is {SELF!r}")
        names, places = np.unique(labels, return_inverse=True)
        known: dict[str, Bot | None] = {label_of(bot): bot for bot in self.bots} | {SELF: None}
        new = {name: load(name, self.ruleset.name) for name in names if name not in known}
        for bot in new.values():
            check_can_play(bot, self.ruleset)
        check([*new.values()])
        for bot in new.values():
            self._seed_bot(bot)
        self._kept = KeptSeats([(known | new)[name] for name in names], places.reshape(shape))

    def _number_of(self, bot: Bot | None) -> int:
        numbers = {id(None): CALLER} | {id(each): n for n, each in enumerate(self.bots)}
        return self._seating.add(bot) if bot and id(bot) not in numbers else numbers[id(bot)]

    def _members(self, source: BotSource) -> Members:
        """A population's members sit under their own labels."""
        own_share, others = without_self(source) if isinstance(source, str) else (0.0, source)
        members: Members = [(None, own_share)] if own_share else []
        if own_share == 1:
            return members
        check_can_play(bot := load(others, self.ruleset.name), self.ruleset)
        if not isinstance(bot, Population):
            return [*members, (bot, 1 - own_share)]
        chances = (1 - own_share) * bot.chances(self.ruleset)
        return [*members, *zip(bot.members(self.ruleset), chances, strict=True)]

    def watch_bots(self, watcher: Callable[[Array, Array], None] | None) -> None:
        """Show `watcher` the rows and actions of each move that a bot is about to play."""
        self._seating.watcher = watcher

    def _dismiss_idle_bots(self) -> None:
        seating = self._seating
        taken = seating.bot_at != CALLER
        seated, seating.bot_at[taken] = np.unique(seating.bot_at[taken], return_inverse=True)
        seating.bots = [seating.bots[number] for number in seated]

    def deal(self, rows: Array, seeds: Array | None = None, position: Any = None) -> None:
        """Start new games. One that ends before the caller's first decision is dealt again.

        From a `position`, the caller has the seat that is to decide, unless its seat is fixed.
        """
        if self._unseeded:  # so that copies made before the first deal play different games
            self.reseed(checked_seed(None))
        for _ in range(MAX_DEALS):
            if not len(rows):
                return
            if seeds is None:
                seeds = stream_seeds(self._seed, rows, self._episodes[rows])
            self.pool.deal(rows, seeds, position)
            self._episodes[rows] += 1
            self.game_seeds[rows] = seeds
            self._seating.seat(rows, self._draw_seats(rows, to_decide=position is not None))
            self._seating.advance(rows)
            rows, seeds = self.ended(rows), None
        if len(rows):
            advice = "raise max_turns" if position is None else "choose another seat or position"
            raise InputError(f"the learner had no decision in {MAX_DEALS} games; {advice}")

    def seating_rule(self) -> tuple[Array, Array, Array | None]:
        """Return the bots' numbers that a seat is drawn from, their chances, and any kept seats."""
        chances = self._chances if self.opponent_probs is None else self.opponent_probs
        even = np.full(len(self._choices), 1 / len(self._choices))
        kept = self._kept and np.array([*map(self._number_of, self._kept.bots)])[self._kept.places]
        return self._choices, even if chances is None else chances, kept

    @property
    def stream(self) -> Stream:
        return Stream(np.uint64(self._seed), self._episodes, self.game_seeds)

    def _draw_seats(self, rows: Array, to_decide: bool) -> Array:
        if self._kept:
            bot_at = np.array([*map(self._number_of, self._kept.bots)])[self._kept.places[rows]]
            self.seats[rows] = (bot_at == CALLER).argmax(1)
            return bot_at
        players, agents = self.ruleset.num_players, np.array(self.ruleset.agent_of_seat)
        drawn = self.rng.integers(players, size=len(rows))
        if self._fixed_seat is not None:
            self.seats[rows] = self._fixed_seat
        else:
            self.seats[rows] = self.pool.states["seat"][rows] if to_decide else drawn
        bot_at = self.rng.choice(self._choices, (len(rows), players), p=self._chances)
        if self.opponent_probs is not None:
            bot_at[:] = self.rng.choice(self._choices, len(rows), p=self.opponent_probs)[:, None]
        bot_at[agents[self.seats[rows], None] == agents] = CALLER
        return bot_at

    def step(self, actions: Array, rows: Array | None = None) -> Array:
        """Play an action in each game, and let the bots answer. Return the rows that ended."""
        rows = self.pool.all_rows if rows is None else rows
        if self.macros:
            self.macros.step(self.pool, rows, actions)
        else:
            if not self.ruleset.forfeits:
                self.pool.check(rows, actions)
            self.pool.step(rows, actions)
        self._seating.replies = np.full(len(self.seats), CALLER) if self.ruleset.macros else None
        self._seating.advance(rows)
        return self.ended(rows)

    def answers_to(self, actions: Array) -> Array:
        """Tell how bots met the last step's offers: accepted 1, declined 0, else -1."""
        if (macros := self.ruleset.macros) is None or (replies := self._seating.replies) is None:
            return np.full(len(actions), -1)
        answered = macros.are_offers(actions) & (replies != CALLER)
        return np.where(answered, replies == macros.accept, -1)

    @property
    def num_actions(self) -> int:
        return (self.macros or self.ruleset).num_actions

    def masks(self, rows: Array) -> Array:
        return self.macros.masks(self.pool, rows) if self.macros else self.pool.masks(rows)

    def unpaid(self, rows: Array) -> Array:
        """Tell, as (rows, players) bools, which seats are the caller's and still playing."""
        return self._unpaid_and_ended(rows)[0]

    def ended(self, rows: Array) -> Array:
        """Return those of the rows in which all the caller's seats are paid."""
        return rows[self._unpaid_and_ended(rows)[1]]

    def _unpaid_and_ended(self, rows: Array) -> tuple[Array, Array]:
        unpaid = np.empty((len(rows), self.ruleset.num_players), np.bool_)
        ended = np.empty(len(rows), np.bool_)
        find_unpaid(self.pool.states, self._seating.bot_at, rows, unpaid, ended)
        return unpaid, ended

    @property
    def bots(self) -> list[Bot]:
        return self._seating.bots

    def bot_in(self, rows: Array) -> Array:
        """Return, for each game, the number in `bots` of one that sits in it."""
        return self._seating.bot_at[rows].max(axis=1)

    def labels(self, rows: Array | int) -> Array:
        """Return who has each seat of these games: a bot's label, or `SELF` for the caller."""
        return np.array([*map(label_of, self.bots), SELF])[self._seating.bot_at[rows]]

    def arrays(self) -> dict[str, Array]:
        """Return the games in play as live arrays. With the generators, they are all the state."""
        return {
            "states": self.pool.states.view(np.uint8),
            "seats": self.seats,
            "seeds": self.game_seeds.view(np.int64),
            "episodes": self._episodes,
            "bot_at": self._seating.bot_at,
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from saved `arrays`. Each bot starts the games in play with an empty memory."""
        for name, array in self.arrays().items():
            array[:] = arrays[name]
        self.reset_bots(self.pool.all_rows)

    def reset_bots(self, rows: Array) -> None:
        self._seating.reset_bots(rows)


def _to_draw_from(groups: list[Members]) -> tuple[list[Bot | None], Array | None]:
    """Each group has one chance. Return a list of bots, with chances unless those are all alike."""
    chances = [np.array([chance for _, chance in group]) for group in groups]
    if any(map(np.ptp, chances)):
        return [bot for group in groups for bot, _ in group], np.concatenate(chances) / len(groups)
    size = math.lcm(*map(len, groups))
    return [bot for group in groups for bot, _ in group * (size // len(group))], None


def seats_the_caller(opponents: Opponents) -> bool:
    return any(isinstance(each, str) and without_self(each)[0] for each in as_list(opponents))


def as_list(opponents: Any) -> list[BotSource]:
    return list(opponents) if isinstance(opponents, list | tuple) else [opponents]
