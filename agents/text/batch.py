"""Many games as text. Every row always waits on a prompt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.arena.analysis.values import judge_for, values_by_seat
from agents.envs.core import Opponents, SeatedGames
from tabletop.errors import InputError, shown
from tabletop.jit import Array
from tabletop.play.batch import MAX_GAMES
from tabletop.play.pool import Pool, stream_seeds
from tabletop.play.view import Views
from tabletop.rng import checked_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_real, checked_whole
from tabletop.state import Status
from tabletop.text.prompting import asked_again, choices


class TextStep(NamedTuple):
    """After a restart, rewards and flags describe the old game and the other fields the new."""

    prompts: list[str]
    seat: Array
    """(N,): each prompt is for this seat."""
    game_seed: Array
    rewards: Array
    """(N, players), for the caller's seats: the game's reward, any dense one, and any cost."""
    seat_done: Array
    terminated: Array
    truncated: Array
    unreadable: list[str | None]
    """A reply that named no legal move has the reason here."""


class TextBatch:
    """A reply is one step, a whole offer included. Bots and forced moves need no step."""

    def __init__(
        self,
        ruleset: Ruleset,
        size: int,
        opponents: Opponents,
        seat: int | None,
        seed: int | None,
        group_size: int,
        unreadable_cost: float,
        attempts: int,
        dense_reward: float,
    ) -> None:
        size = checked_whole(size, 1, MAX_GAMES, "the number of games")
        self._group = checked_whole(group_size, 1, size, "group_size")
        if size % self._group:
            raise InputError(f"must divide the {size} games into whole groups", ("group_size",))
        self._cost = checked_real(unreadable_cost, 0, 1e6, "unreadable_cost")
        self._attempts = checked_whole(attempts, 1, 1000, "attempts")
        self._dense = checked_real(dense_reward, 0, 1e6, "dense_reward")
        if self._dense:
            judge_for(ruleset)
        self.ruleset, self.games = ruleset, SeatedGames(ruleset, size, opponents, seat, seed)
        self.pool, self._seed, self._started = self.games.pool, seed, False
        self.pool.keep_events()
        self._episodes, self._failures = np.zeros((2, size), np.int64)
        self._reasons: list[str | None] = [None] * size
        self._starts: dict[tuple[int, int], Data] = {}
        """A group's game stays here, as it began, until all the group's rows have had it."""

    def __len__(self) -> int:
        return len(self._episodes)

    def views(self) -> Views:
        """Return what the prompts were made from."""
        return self.pool.views(self.pool.all_rows)

    def reset(self, seed: int | None = None) -> TextStep:
        """Deal every game anew. Without a seed, the stream of games goes on."""
        if seed is not None or not self._started:
            self._seed = checked_seed(self._seed if seed is None else seed)
            self.games.reseed(self._seed)
            self._episodes[:] = 0
        self._episodes[:], self._starts, self._started = self._episodes.max(), {}, True
        self.deal(self.pool.all_rows)
        return self.look()

    def step(self, replies: Sequence[str | None]) -> TextStep:
        """Play a reply in each game, and restart those that end. A cut-off reply is None."""
        played = self.play(replies)
        self.deal(np.flatnonzero(played.terminated | played.truncated))
        return played._replace(**self._waiting())

    def look(self) -> TextStep:
        """Return the prompts that wait, with no rewards."""
        by_seat = np.zeros((len(self), self.ruleset.num_players))
        ended = np.zeros((2, len(self)), bool)
        flags = {"seat_done": by_seat > 0, "terminated": ended[0], "truncated": ended[1]}
        return TextStep(rewards=by_seat, unreadable=[None] * len(self), **flags, **self._waiting())

    def _waiting(self) -> Data:
        views, asked = self.views(), (self._failures > 0).tolist()
        prompts = [
            f"{view.prompt()}\n{asked_again(reason)}" if again else view.prompt()
            for view, again, reason in zip(views, asked, self._reasons, strict=True)
        ]
        return {"prompts": prompts, "seat": views.seats, "game_seed": self.games.game_seeds.copy()}

    def deal(self, rows: Array) -> None:
        """The first row of a group to reach a game deals it, and the others get copies."""
        self._failures[rows] = 0
        live = self.games.arrays() | {"states": self.pool.states, "logs": self.pool.logs}
        keys = [(row // self._group, int(self._episodes[row])) for row in rows.tolist()]
        leaders = {
            key: row
            for row, key in zip(rows.tolist(), keys, strict=True)
            if key not in self._starts
        }
        if leaders:
            fresh, (groups, episodes) = np.array([*leaders.values()]), np.array([*leaders]).T.copy()
            self.games.deal(fresh, stream_seeds(int(self._seed or 0), groups, episodes))
            while len(fresh := self.games.ended(self._play_forced(fresh))):
                self.games.deal(fresh)
        self._starts |= {
            key: {name: each[[row]] for name, each in live.items()} for key, row in leaders.items()
        }
        for row, key in zip(rows.tolist(), keys, strict=True):
            if row != leaders.get(key):
                for name, each in live.items():
                    each[[row]] = self._starts[key][name]
                self.games.reset_bots(np.array([row]))
        self._episodes[rows] += 1
        reached = self._episodes.reshape(-1, self._group).min(axis=1)
        self._starts = {
            key: each for key, each in self._starts.items() if key[1] >= reached[key[0]]
        }

    def _play_forced(self, rows: Array) -> Array:
        """Only a game's first decision can have a single action."""
        forced = rows[self.pool.states["num_legal"][rows] == 1]
        self.games.step(self.pool.states["legal"][forced, 0].astype(np.int64), forced)
        return rows

    def play(self, replies: Sequence[str | None]) -> TextStep:
        """Play a reply in each game. The result has no prompts, and games that end stay ended."""
        if not self._started:
            raise RuntimeError("call reset() before step()")
        games, rows, views = self.games, self.pool.all_rows, self.views()
        unpaid, moves = games.unpaid(rows), self._moves(views, replies)
        rewards = np.zeros(unpaid.shape)
        rewards[rows, views.seats] -= self._cost * np.array(
            [each is not None for each in self._reasons]
        )
        if moves:
            self._play_moves(np.array([*moves]), [*moves.values()], rewards, unpaid)
        paid, states = unpaid & ~games.unpaid(rows), self.pool.states
        seats = slice(self.ruleset.num_players)
        rewards += paid * states["returns"][:, seats]
        ended = np.isin(rows, games.ended(rows))
        cut = (paid & (states["status"][:, seats] == Status.TRUNCATED.value)).any(axis=1)
        return TextStep(
            [],
            views.seats,
            games.game_seeds.copy(),
            rewards,
            paid,
            ended & ~cut,
            cut,
            self._reasons,
        )

    def _moves(self, views: Views, replies: Sequence[str | None]) -> dict[int, list[int]]:
        """A row is asked again until its attempts are used up, and then plays a random choice."""
        if isinstance(replies, str) or not hasattr(replies, "__len__") or len(replies) != len(self):
            raise InputError(f"replies must list one text for each of the {len(self)} games")
        if odd := [each for each in replies if not isinstance(each, str | None)]:
            raise InputError(f"a reply is text, or None if it was cut off, not {shown(odd[0])}")
        moves, self._reasons = {}, [None] * len(self)
        for row, (view, reply) in enumerate(zip(views, replies, strict=True)):
            try:
                if reply is None:
                    raise InputError("the reply was cut off")
                moves[row] = view.parse(reply, strict=True)
                view.reply(moves[row])  # an offer is stated whole, and never only opened
            except InputError as error:
                moves.pop(row, None)
                self._reasons[row] = str(error)
                self._failures[row] += 1
                if self._failures[row] == self._attempts:
                    moves[row] = [int(self.games.rng.choice(choices(view)))]
        self._failures[[*moves]] = 0
        return moves

    def _play_moves(self, rows: Array, moves: list[list[int]], rewards: Array, own: Array) -> None:
        """The dense reward is for the move itself, or for the trade once a bot accepts it."""
        offered = np.zeros(len(self), np.bool_)
        offered[rows] = [len(move) > 1 for move in moves]

        def reward(at: Array, actions: Array) -> None:
            if self._dense and len(at):
                rewards[at] += self._dense * own[at] * self._changes(at, actions)

        def watch(at: Array, actions: Array) -> None:
            if offered[at].any():
                taken = offered[at] & (actions == self.ruleset.macros.accept)
                reward(at[taken], actions[taken])
                offered[at] = False

        lasts = np.array([move[-1] for move in moves])
        reward(rows[~offered[rows]], lasts[~offered[rows]])
        for step in range(max(map(len, moves)) - 1):
            building = [number for number, move in enumerate(moves) if step < len(move) - 1]
            self.pool.step(rows[building], np.array([moves[number][step] for number in building]))
        self.games.watch_bots(watch)
        self.games.step(lasts, rows)
        self.games.watch_bots(None)

    def _changes(self, rows: Array, actions: Array) -> Array:
        """Return what each action changes in each seat's chance to win, before any die or draw."""
        after = Pool(self.ruleset, self.pool.states.take(rows))
        before = values_by_seat(self.ruleset, after.states)
        after.advance(after.all_rows, actions)
        return (values_by_seat(self.ruleset, after.states) - before).diagonal(axis1=1, axis2=2)
