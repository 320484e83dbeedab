"""The games that a run learns from: one `agents.batch` for each set of rules, side by side."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.bots.base import caveats_in
from agents.envs.batch import SeatedBatch, SeatedStep
from agents.loading.bots import pinned
from agents.loading.pools import SELF
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.batch import Games
from tabletop.play.pool import Pool, whole_numbers
from tabletop.play.view import Views
from tabletop.rng import derive_seed
from train.opponents.card_sets import CardSetBatch
from train.opponents.settings import LEAGUE, Part

if TYPE_CHECKING:
    from train.runs.settings import Settings


class Payments(NamedTuple):
    opponents: Array
    """Each reward has the number of a bot that sat in its game."""
    rewards: Array
    games_ended: int


class Mix:
    """The N games that a run learns from, each waiting for a decision of the learner.

    A mix steps like one `agents.batch`. Its arrays by seat are as wide as its largest table.
    """

    BY_SEAT = "rewards", "seat_done", "opponents"

    def __init__(self, config: "Settings") -> None:
        self.ruleset, rulesets, opponents = config.ruleset(), config.rulesets(), config.opponents
        if opponents == LEAGUE:  # the league takes the seats over once there is a network
            opponents = SELF if self.ruleset.cooperative else "random"
        self.spec, self.size = config.spec(), config.num_envs
        self.num_players = max(ruleset.num_players for ruleset in rulesets)
        self._parts: list[SeatedBatch] = []
        self.on_gpu: list[Any] = []
        """If PPO plays the parts on a GPU, these are its batches."""
        self.spans: list[slice] = []
        """Where each part's games stand among the N."""
        self.payments: list[Payments] = []
        """Each step of this round adds what it paid the learner."""
        self.dealt = self._self_play = False
        kinds = config.mix or [Part()]
        shares = np.cumsum([0, *(kind.share for kind in kinds)])
        # Each part gets one game, and its share of the rest.
        edges = (shares / shares[-1] * (self.size - len(kinds))).astype(int) + range(len(shares))
        for number, (kind, ruleset) in enumerate(zip(kinds, rulesets, strict=True)):
            start, stop = edges[number : number + 2].tolist()
            seed, others = derive_seed(config.seed, "training", number), kind.opponents or opponents
            others = pinned(others, config.env)  # the run's own folder may have a bot's name
            offers = self.spec.macros_in_use or False
            table = ruleset, stop - start, others, seed, config.events, offers, config.fields()
            if config.card_sets_by_part()[number]:
                self._parts.append(CardSetBatch(config, number, *table))
            else:
                self._parts.append(SeatedBatch(*table))
            self.spans.append(slice(start, stop))

    @property
    def parts(self) -> list[SeatedBatch]:
        """Each entry of the mix is one `agents.batch`. Games on a GPU are fetched for this."""
        return [each.host for each in self.on_gpu] or self._parts

    def __iter__(self) -> Iterator[tuple[SeatedBatch, slice]]:
        return zip(self.parts, self.spans, strict=True)

    def set_self_play(self, on: bool) -> bool:
        """Give the learner every seat from the next games on, or not. Tell whether that is new."""
        is_new, self._self_play = on != self._self_play, on
        for part in self.parts if is_new else []:
            part.set_seating(np.full((len(part), part.num_players), SELF) if on else None)
        return is_new

    def reset(self) -> SeatedStep:
        self.dealt = True
        return self._joined([part.reset() for part in self.parts])

    def look(self) -> SeatedStep:
        """Return the decisions that wait. The first look deals the games."""
        return self._joined([part.look() for part in self.parts]) if self.dealt else self.reset()

    def step(self, actions: Array, out: Array | None = None) -> SeatedStep:
        """The observations are written to `out`, if it is given."""
        actions = whole_numbers(actions, "actions", self.size)
        met = np.concatenate([part.seated.bot_in(part.pool.all_rows) for part in self.parts])
        now = self._joined([p.step(actions[at], out if out is None else out[at]) for p, at in self])
        rows, seats = np.nonzero(now.seat_done)
        self.payments.append(
            Payments(
                met[rows], now.rewards[rows, seats], int((now.terminated | now.truncated).sum())
            )
        )
        return now

    def _joined(self, steps: list[SeatedStep]) -> SeatedStep:
        if len(steps) == 1:
            return steps[0]
        return SeatedStep(*map(np.concatenate, zip(*map(self._widened, steps), strict=True)))

    def _widened(self, step: SeatedStep) -> SeatedStep:
        return step._replace(**{name: self._padded(getattr(step, name)) for name in self.BY_SEAT})

    def _padded(self, array: Array) -> Array:
        absent = np.zeros((len(array), self.num_players - array.shape[1]), array.dtype)
        return np.hstack([array, absent])

    def caveats(self) -> list[str]:
        return caveats_in(bot for part in self.parts for bot in part.seated.bots)

    def views(self, rows: Any = None) -> Views:
        """Return what the deciding seats know. Views can only be stacked under one set of rules."""
        if len(self.parts) > 1:
            raise InputError("a mix has several tables; go through games.tables()")
        if not self.dealt:
            self.reset()
        return self.parts[0].views(rows)

    def tables(self) -> list[tuple[Array, Views]]:
        """Return the rows and the views of each entry of the mix, and of each card set in play."""
        if not self.dealt:
            self.reset()
        groups = [(part, span, rows) for part, span in self for _, rows in part.by_rules()]
        return [(span.start + rows, part.views(rows)) for part, span, rows in groups]

    def results(self) -> tuple[Array, Array, Array]:
        """Return the rows that the last step ended, their `returns`, and each game's `answers`."""
        ended = np.concatenate([span.start + part.finished.rows for part, span in self])
        returns = np.concatenate([self._padded(part.finished.returns) for part in self.parts])
        return ended, returns, np.concatenate([part.answers for part in self.parts])

    def card_sets_met(self) -> int:
        return len({n for part in self._parts if isinstance(part, CardSetBatch) for n in part.met})

    def seats(self) -> Array:
        """Return the seat that is to decide in each game."""
        return np.concatenate([part.pool.states["seat"] for part in self.parts])

    def turns(self) -> Array:
        return np.concatenate([part.pool.states["turn"] for part in self.parts])

    def unpaid(self) -> Array:
        """Tell, as (N, players) bools, which seats are the learner's and still playing."""
        by_part = [part.seated.unpaid(part.pool.all_rows) for part in self.parts]
        return np.concatenate([*map(self._padded, by_part)])

    def opponents(self) -> Array:
        """Return (N, players): each seat's bot by its label, or "self" for the learner."""
        return np.concatenate([self._padded(p.seated.labels(p.pool.all_rows)) for p in self.parts])

    def state(self) -> Array:
        """Return (N, S): each whole table in absolute seat order, secrets included."""
        return np.concatenate([part.state() for part in self.parts])

    def last_seen(self, rows: Array, seats: Array) -> Array:
        """Return what these seats see now. A game that has just ended is seen as it ended."""
        out = np.empty((len(rows), self.spec.observation_size), np.float32)
        for part, span in self:
            inside = np.flatnonzero((span.start <= rows) & (rows < span.stop))
            own, finished = rows[inside] - span.start, part.finished
            ended = np.isin(own, finished.rows)
            among = np.searchsorted(finished.rows, own[ended])
            _observe(part, own[~ended], seats, out, inside[~ended])
            _observe(finished, among, seats, out, inside[ended])
        return out


def _observe(games: Games, rows: Array, seats: Array, out: Array, places: Array) -> None:
    """Write what the seats at these `places` see in these rows of the games."""
    for ruleset, group in games.by_rules():
        own = np.isin(rows, group)
        out[places[own]] = Pool(ruleset, games.pool.states).observe(rows[own], seats[places[own]])
