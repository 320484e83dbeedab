"""Lets bots play their seats in a pool of games, each bot deciding for all its games at once."""

from collections.abc import Callable, Iterator

import numpy as np

from agents.bots.base import Bot, BuiltIn, label_of, overrides
from agents.bots.guard import calling, check_can_play
from agents.bots.moves import in_rounds, out_of_turn, spelled_out
from tabletop.errors import InputError
from tabletop.jit import Array, kernel
from tabletop.play.pool import Pool
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.state import Status

CALLER = -1
"""Stands in place of a bot's number for a seat that is played from outside."""


@kernel
def find_deciders(states: Array, bot_at: Array, rows: Array, deciders: Array) -> int:
    """Keep in `rows` the games that wait for a bot, and tell which. Return how many there are."""
    count = 0
    for row in rows:
        state = states[row]
        callers = callers_out = 0
        for seat in range(bot_at.shape[1]):
            if bot_at[row, seat] == CALLER:
                callers += 1
                callers_out += state.status[seat] != Status.PLAYING
        abandoned = 0 < callers == callers_out  # the rest is of no interest to a caller who is out
        if state.playing > 0 and bot_at[row, state.seat] != CALLER and not abandoned:
            rows[count], deciders[count] = row, bot_at[row, state.seat]
            count += 1
    return count


@kernel
def find_unpaid(states: Array, bot_at: Array, rows: Array, unpaid: Array, ended: Array) -> None:
    """Tell which seats are the caller's and still playing, and which games have no such seat."""
    for index, row in enumerate(rows):
        ended[index] = True
        for seat in range(bot_at.shape[1]):
            playing = states[row].status[seat] == Status.PLAYING
            unpaid[index, seat] = playing and bot_at[row, seat] == CALLER
            ended[index] &= not unpaid[index, seat]


class Seating:
    """A seating is a pool of games, and who sits where in each."""

    watcher: Callable[[Array, Array], None] | None = None
    """If this is set, it is shown the rows and actions that a bot is about to play."""
    replies: Array | None = None
    """If this is set, each row that has `CALLER` here gets the next action that a bot plays."""

    def __init__(self, ruleset: Ruleset, size: int) -> None:
        self.pool = Pool.empty(ruleset, size)
        self.bots: list[Bot] = []
        self.bot_at = np.full((size, ruleset.num_players), CALLER)

    def add(self, bot: Bot) -> int:
        """Take a bot on, and return its number."""
        check_can_play(bot, self.pool.ruleset)
        if bot.reads_events:
            self.pool.keep_events()
        self.bots.append(bot)
        return len(self.bots) - 1

    def deal(self, rows: Array, seeds: Array, bot_at: Array) -> None:
        self.pool.deal(rows, seeds)
        self.seat(rows, bot_at)

    def seat(self, rows: Array, bot_at: Array) -> None:
        """Give the seats of games that were just dealt to these bots."""
        self.bot_at[rows] = bot_at
        self.reset_bots(rows)

    def reset_bots(self, rows: Array) -> None:
        for number, bot in enumerate(self.bots):
            if overrides(bot, "reset"):
                games, seats = np.nonzero(self.bot_at[rows] == number)
                for slot in self.pool.slots(rows[games], seats).tolist():
                    self.reset_bot(number, slot)

    def advance(self, rows: Array) -> None:
        """Let the bots play until each of these games is over or waits for the caller."""
        rows, deciders = rows.copy(), np.empty_like(rows)
        while count := find_deciders(self.pool.states, self.bot_at, rows, deciders):
            rows, deciders = rows[:count], deciders[:count]
            for number in np.flatnonzero(np.bincount(deciders)).tolist():
                self.play(number, rows[deciders == number])

    def reset_bot(self, number: int, slot: int) -> None:
        with calling(self.bots[number]):
            self.bots[number].reset(slot)

    def play(self, number: int, rows: Array) -> None:
        """Let one bot decide in these games."""
        bot = self.bots[number]
        views = self.pool.views(rows, bot.reads_events or not isinstance(bot, BuiltIn))
        if whole := isinstance(bot, BuiltIn) and bot.whole_moves(views):
            macros, moves = whole
            if not self.watcher:
                self._note_replies(rows, macros.first_actions[moves])
                macros.play(self.pool, rows, moves)
                return
            rounds = ((rows[numbers], actions) for numbers, actions in spelled_out(macros, moves))
        for playing, actions in rounds if whole else ask(bot, self.pool, rows, views):
            if self.watcher:
                self.watcher(playing, actions)
            self._note_replies(playing, actions)
            self.pool.step(playing, actions)

    def _note_replies(self, rows: Array, actions: Array) -> None:
        if self.replies is not None:
            first = self.replies[rows] == CALLER
            self.replies[rows[first]] = actions[first]


def ask(
    bot: Bot, pool: Pool, rows: Array, views: Views | None = None
) -> Iterator[tuple[Array, Array]]:
    """Yield rows and a bot's actions in them, for the caller to play, until its moves are used up.

    An illegal action is its author's mistake, so it raises.
    """
    views = views or pool.views(rows)
    with calling(bot):
        moves = bot.act_batch(views)
    try:
        for step, (numbers, actions) in enumerate(in_rounds(moves, len(rows))):
            playing, seats = rows[numbers], views.seats[numbers]
            if step and len(late := np.flatnonzero(pool.states["seat"][playing] != seats)):
                raise out_of_turn(actions[late[0]], seats[late[0]])
            pool.check(playing, actions)
            yield playing, actions
    except InputError as error:
        raise InputError(f"bot {label_of(bot)}: {error}") from None
