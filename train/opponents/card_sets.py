"""A run's games on generated card sets. Each game keeps the set that it was dealt with."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.envs.batch import SeatedBatch, SeatedFinished
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.batch import Finished, Games
from tabletop.play.pool import Pool
from tabletop.play.view import Views
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset

if TYPE_CHECKING:
    from train.runs.settings import Settings

SETS_A_RUN = 400
"""New games move on to the next set this often in a run, or more often in a long one."""
MOST_STEPS_A_SET = 128
MOST_IN_PLAY = 12
"""Each set in play costs calls of its own at every step, so the next waits if there are so many."""


class _OnCardSets(Games):
    """Reads each game under its own rules."""

    sets: Array
    """(N,): the number of each game's set."""
    rulesets: dict[int, Ruleset]

    def by_rules(self) -> list[tuple[Ruleset, Array]]:
        numbers = np.unique(self.sets).tolist()
        return [(self.rulesets[each], np.flatnonzero(self.sets == each)) for each in numbers]

    def _read(self, read: Callable[[Finished], Array]) -> Array:
        groups = self.by_rules() or [(self._pool.ruleset, self._pool.all_rows)]
        pools = [(Pool(ruleset, self._pool.states.take(rows)), rows) for ruleset, rows in groups]
        found = np.concatenate([read(Finished(*each, self._names)) for each in pools])
        return found[np.concatenate([rows for _, rows in groups]).argsort()]

    def _observe(self, seats: Array, out: Array | None = None) -> Array:
        seen = self._read(lambda games: games.observe(seats[games.rows]))
        if out is not None:
            out[:] = seen
        return seen if out is None else out

    def state(self) -> Array:
        return self._read(Finished.state)

    def scores(self) -> Array:
        return self._read(Finished.scores)


class _Finished(_OnCardSets, SeatedFinished):
    pass


class CardSetBatch(_OnCardSets, SeatedBatch):
    """Its `ruleset` is that of the games that it deals now."""

    def __init__(self, config: "Settings", number: int, *table: Any) -> None:
        """Entry `number` of the mix goes through its sets in a shuffled order."""
        super().__init__(*table)
        self._config, self._own_rules = config, self.ruleset
        self._count = config.card_sets_by_part()[number]
        rng = np.random.default_rng(derive_seed(config.seed, "cards", number))
        self._order = rng.permutation(self._count)
        own_sets = SETS_A_RUN / np.count_nonzero(config.card_sets_by_part())
        steps = config.total_timesteps / config.num_envs
        self._steps_a_set = min(float(steps / own_sets), MOST_STEPS_A_SET)
        self._taken, self._credit = 0, 0.0
        """How many sets it has moved past, and the steps that have passed towards the next."""
        self.sets, self.rulesets = np.full(len(self), self._current), {}
        self.met: set[str | None] = set()
        """The hashes of the sets that have been dealt."""
        self._use(self._current)

    @property
    def _current(self) -> int:
        return int(self._order[self._taken % self._count])

    def _use(self, number: int) -> None:
        if number not in self.rulesets:
            rules = self._config.with_drawn_cards(self._own_rules, self._count, number)
            self.rulesets[number] = rules
        self.ruleset = self.seated.ruleset = self._pool.ruleset = self.rulesets[number]

    def _under_each_set(self, call: Callable[[Array], Array], out: Array) -> Array:
        for number in np.unique(self.sets).tolist():
            self._use(number)
            rows = np.flatnonzero(self.sets == number)
            out[rows] = call(rows)
        self._use(self._current)
        return out

    def _play(self, actions: Array) -> Array:
        def play(rows: Array) -> Array:
            self.seated.step(actions[rows], rows)
            return self.seated.answers_to(actions)[rows]

        self._credit += 1
        self.answers = self._under_each_set(play, np.empty(len(self), np.int64))
        return self.seated.ended(self._pool.all_rows)

    def _masks(self) -> Array:
        masks = np.empty((len(self), self.num_actions), np.bool_)
        return self._under_each_set(self.seated.masks, masks)

    def _finished(self, rows: Array) -> SeatedFinished:
        finished = _Finished(self.seated, rows, self._names)
        finished.sets, finished.rulesets = self.sets[rows], self.rulesets
        return finished

    def _deal(self, rows: Array, seeds: Array | None = None) -> None:
        if not len(rows):
            return
        in_play = np.unique(np.delete(self.sets, rows)).tolist()
        if self._credit >= self._steps_a_set and len(in_play) < MOST_IN_PLAY:
            self._taken += 1
            self._credit = min(self._credit - self._steps_a_set, self._steps_a_set)
        kept = {*in_play, self._current} & self.rulesets.keys()
        self.rulesets = {number: self.rulesets[number] for number in kept}
        self._use(self._current)
        self.sets[rows] = self._current
        self.met.add(self.ruleset.components_hash())
        super()._deal(rows, seeds)

    def views(self, rows: Any = None) -> Views:
        if len(sets := np.unique(self.sets if rows is None else self.sets[rows])) > 1:
            raise InputError("these games have several card sets; go through games.tables()")
        self._use(int(sets[0]) if len(sets) else self._current)
        views = super().views(rows)
        self._use(self._current)
        return views

    def state_dict(self) -> Data:
        met = sorted(map(str, self.met))
        return {"taken": self._taken, "credit": self._credit, "sets": self.sets, "met": met}

    def load_state_dict(self, state: Data) -> None:
        self._taken, self._credit = state["taken"], state["credit"]
        self.sets[:], self.met = np.asarray(state["sets"]), set(state["met"])
        for number in (*np.unique(self.sets).tolist(), self._current):
            self._use(number)
