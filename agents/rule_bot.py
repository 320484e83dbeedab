"""Bots whose choice is a compiled function of a concealed state."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from agents.bot import BuiltIn
from tabletop.jit import Array, Record, compiled, kernel, record_dtype, wide
from tabletop.rng import below, branch
from tabletop.ruleset import Ruleset
from tabletop.state import MAX_LEGAL
from tabletop.view import Views

Rate = Callable[[Record, Record, Record, Record], None]
"""`rate(state, setup, weights, desk)` writes `desk.ratings`, one for each legal action.

The bot plays the best, and picks among equals at random. The desk is also its scratch paper.
"""

RATINGS = ("ratings", np.float64, (MAX_LEGAL,))
PLAIN_DESK = record_dtype([RATINGS])
NO_WEIGHTS = np.zeros(1, record_dtype([("unused", np.float64)]))
_TIE = 1e-9


@compiled
def prefer(state: Record, desk: Record, action: int) -> None:
    """Rate one action above all the others."""
    for index in range(state.num_legal):
        desk.ratings[index] = state.legal[index] == action


@compiled
def count_best(state: Record, desk: Record) -> tuple[float, int]:
    """The least rating that ties with the best, and how many actions reach it."""
    best = -np.inf
    for index in range(state.num_legal):
        best = max(best, desk.ratings[index])
    count = 0
    for index in range(state.num_legal):
        count += wide(desk.ratings[index] >= best - _TIE)
    return best - _TIE, count


@compiled
def best_rated(state: Record, desk: Record, luck: Any) -> int:
    bar, count = count_best(state, desk)
    skip = below(luck, count)
    for index in range(state.num_legal):
        if desk.ratings[index] >= bar:
            if skip == 0:
                return wide(state.legal[index])
            skip -= 1
    return wide(state.legal[0])


class Rule:
    """The entry points for one `Rate` function. There are weights for all rows, or for each."""

    def __init__(self, rate: Rate) -> None:
        @kernel
        def choose_rows(
            states: Array, setups: Array, weights: Array, desks: Array, seed: Any, out: Array
        ) -> None:
            for row in range(len(states)):
                rate(states[row], setups[0], weights[min(row, len(weights) - 1)], desks[0])
                out[row] = best_rated(states[row], desks[0], branch(seed, row))

        @kernel
        def odds_rows(
            states: Array, setups: Array, weights: Array, desks: Array, out: Array
        ) -> None:
            for row in range(len(states)):
                state, desk = states[row], desks[0]
                rate(state, setups[0], weights[0], desk)
                bar, count = count_best(state, desk)
                for index in range(state.num_legal):
                    out[row, state.legal[index]] = (desk.ratings[index] >= bar) / count

        self.choose_rows, self.odds_rows = choose_rows, odds_rows


class RuleBot(BuiltIn):
    rule: ClassVar[Rule]

    def weights_for(self, ruleset: Ruleset) -> Array:
        return NO_WEIGHTS

    def desk_for(self, ruleset: Ruleset) -> Array:
        return np.zeros(1, PLAIN_DESK)

    def _tools(self, ruleset: Ruleset) -> tuple[Array, Array]:
        return self.weights_for(ruleset), self.desk_for(ruleset)

    def act_batch(self, views: Views) -> Array:
        return self.act_with(self.prepared(views.ruleset, self._tools)[0], views)

    def act_with(self, weights: Array, views: Views) -> Array:
        """Act on other weights than the bot's own, as tuning does."""
        desks = self.prepared(views.ruleset, self._tools)[1]
        actions = np.empty(len(views), np.int64)
        seed = np.uint64(self.rng.bit_generator.random_raw())
        self.rule.choose_rows(views.seen, views.ruleset.setups, weights, desks, seed, actions)
        return actions

    def action_probabilities(self, views: Views) -> Array:
        tools = self.prepared(views.ruleset, self._tools)
        odds = np.zeros((len(views), views.ruleset.num_actions))
        self.rule.odds_rows(views.seen, views.ruleset.setups, *tools, odds)
        return odds


class TunedBot(RuleBot):
    """A rule bot with weights from a file, which `benchmarks/tune.py` writes."""

    weights_file: ClassVar[Path]
    weights_dtype: ClassVar[np.dtype[Any]]

    def weights_name(self, ruleset: Ruleset) -> str:
        """Which of the file's sets of weights is for these rules."""
        raise NotImplementedError

    def weights_for(self, ruleset: Ruleset) -> Array:
        values = _read_weights(self.weights_file)[self.weights_name(ruleset)]
        weights = np.zeros(1, self.weights_dtype)
        for name, value in values.items():
            weights[name] = value
        return weights


@functools.cache
def _read_weights(path: Path) -> dict[str, dict[str, float]]:
    return json.loads(path.read_text())["weights"]


def weights_dtype(*names: str) -> np.dtype[Any]:
    return record_dtype([(name, np.float64) for name in names])


@compiled
def rate_alike(state: Record, setup: Record, weights: Record, desk: Record) -> None:
    desk.ratings[: state.num_legal] = 0.0


class Random(RuleBot):
    summary = "uniform over the legal actions"
    rule = Rule(rate_alike)
