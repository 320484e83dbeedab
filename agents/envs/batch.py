"""A batch of games in which bots play their own seats, for those who write their own trainer."""

from typing import Any, NamedTuple

import numpy as np

from agents.envs.core import Opponents, SeatedGames
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.batch import MAX_GAMES, Finished, GamesInPlay, checked_deals
from tabletop.play.macros import Macros
from tabletop.play.pool import Pool, whole_numbers
from tabletop.play.selection import Names
from tabletop.rng import checked_seed
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag, checked_whole
from tabletop.state import Status


class SeatedStep(NamedTuple):
    """A game's own `Step`, for the caller's seats alone, with who sits where.

    A game counts as ended once the last of the caller's seats is paid.
    """

    observation: Array
    action_mask: Array
    seat: Array
    game_seed: Array
    rewards: Array
    seat_done: Array
    terminated: Array
    truncated: Array
    opponents: Array
    """(N, players) str: each seat's bot by its label, or "self" for the caller."""


class SeatedFinished(Finished):
    """The games that the last step ended, with who sat where in each."""

    def __init__(self, games: SeatedGames, rows: Array, names: Names) -> None:
        super().__init__(Pool(games.ruleset, games.pool.states.take(rows)), rows, names)
        self.opponents = games.labels(rows)


class SeatedBatch(GamesInPlay):
    """A game restarts in the step that pays the last of the caller's seats."""

    answers: Array
    """(N,): a bot accepted (1) or declined (0) the last step's offer; otherwise -1."""

    def __init__(
        self,
        ruleset: Ruleset,
        size: int,
        opponents: Opponents,
        seed: int | None,
        events: bool = False,
        whole_offers: bool | Macros = False,
        fields: Any = None,
    ) -> None:
        size = checked_whole(size, 1, MAX_GAMES, "the number of games")
        self.seated = SeatedGames(ruleset, size, opponents, None, seed, whole_offers)
        super().__init__(self.seated.pool, fields)
        self.num_actions = self.seated.num_actions
        if checked_flag(events, "events"):
            self._pool.keep_events()
        self.finished = SeatedFinished(self.seated, self._pool.all_rows[:0], self._names)
        self._started = False

    def set_opponents(self, opponents: Opponents) -> None:
        """The new opponents apply to each row from its next game."""
        self.seated.set_opponents(opponents)

    def set_seating(self, labels: Any) -> None:
        """Give each row these seats from its next game on. None frees them again.

        `labels` is (N, players), as a step's `opponents` is.
        """
        self.seated.set_seating(labels)

    def reset(self, seed: int | None = None, *, seeds: Any = None) -> SeatedStep:
        """Deal every game anew, from the stream of games or from one of `seeds` for each row."""
        seeds = None if seeds is None else checked_deals(seeds, len(self))
        if seed is not None:
            self.seated.reseed(checked_seed(seed))
        self._deal(self._pool.all_rows, seeds)
        self.finished = self._finished(self._pool.all_rows[:0])
        self._started, self._first_viewed = True, None
        return self.look()

    def step(self, actions: Array, out: Array | None = None) -> SeatedStep:
        """Play one action in every game, and let the bots answer. A refusal changes no game.

        `out` is a float32 array (N, F) that takes the observations, such as a row of a rollout.
        """
        games, rows, states = self.seated, self._pool.all_rows, self._pool.states
        if not self._started:
            raise RuntimeError("call reset() before step()")
        self._check_buffer(out)  # before any game moves
        unpaid = games.unpaid(rows)
        ended = self._play(whole_numbers(actions, "actions", len(self)))
        paid = unpaid & ~games.unpaid(rows)
        at, rewards = np.nonzero(paid), np.zeros(paid.shape, np.float32)
        rewards[at] = states["returns"][at]
        terminated, truncated = np.zeros((2, len(self)), np.bool_)
        truncated[at[0][states["status"][at] == Status.TRUNCATED.value]] = True
        terminated[ended] = ~truncated[ended]
        self.finished = self._finished(ended)
        self._deal(ended)
        self.count_step()
        return self.look(out)._replace(
            rewards=rewards, seat_done=paid, terminated=terminated, truncated=truncated
        )

    def look(self, out: Array | None = None) -> SeatedStep:
        """Return the decisions that wait, with no rewards."""
        self._check_buffer(out)
        pool, shape = self._pool, (len(self), self.num_players)
        seats = pool.states["seat"].copy()
        return SeatedStep(
            observation=self._observe(seats, out),
            action_mask=self._masks(),
            seat=seats,
            game_seed=self.seated.game_seeds.astype(np.int64),
            rewards=np.zeros(shape, np.float32),
            seat_done=np.zeros(shape, np.bool_),
            terminated=np.zeros(len(self), np.bool_),
            truncated=np.zeros(len(self), np.bool_),
            opponents=self.seated.labels(pool.all_rows),
        )

    def _play(self, actions: Array) -> Array:
        """Return the rows that ended."""
        ended = self.seated.step(actions)
        self.answers = self.seated.answers_to(actions)
        return ended

    def _finished(self, rows: Array) -> SeatedFinished:
        return SeatedFinished(self.seated, rows, self._names)

    def _deal(self, rows: Array, seeds: Array | None = None) -> None:
        self.seated.deal(rows, seeds)

    def _masks(self) -> Array:
        return self.seated.masks(self._pool.all_rows)

    def _check_buffer(self, out: Array | None) -> None:
        """Compiled code checks no bounds."""
        shape = len(self), self.observation_fields.size
        if out is not None and not (
            isinstance(out, np.ndarray)
            and (out.shape, out.dtype) == (shape, np.float32)
            and out.flags.carray
        ):
            raise InputError(f"out must be a writable, contiguous float32 array of shape {shape}")

    def _episode_numbers(self) -> Array:
        return self.seated.arrays()["episodes"]

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from the saved `arrays()` of `seated`, in place of a reset."""
        self.seated.restore(arrays)
        self._started = True
