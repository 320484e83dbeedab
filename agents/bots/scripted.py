"""Bots whose choice is a compiled function of a concealed state."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from agents.bots.bargaining import adapted
from agents.bots.base import BuiltIn
from tabletop.jit import Array, Record, compiled, kernel, record_dtype, wide
from tabletop.play.view import Views
from tabletop.rng import below, branch
from tabletop.ruleset import Ruleset
from tabletop.state import MAX_LEGAL

Rate = Callable[[Record, Record, Record, Record], None]
"""`rate(state, setup, weights, scratch)` writes `scratch.ratings`, one for each legal action.

The bot plays the best, and picks among equals at random. The scratch is also its scratch paper.
"""

RATINGS = ("ratings", np.float64, (MAX_LEGAL,))
PLAIN_SCRATCH = record_dtype([RATINGS])
NO_WEIGHTS = np.zeros(1, record_dtype([("unused", np.float64)]))
_TIE = 1e-9


@compiled
def prefer(state: Record, scratch: Record, action: int) -> None:
    """Rate one action above all the others."""
    for index in range(state.num_legal):
        scratch.ratings[index] = state.legal[index] == action


@compiled
def count_best(state: Record, scratch: Record) -> tuple[float, int]:
    """Return the least rating that ties with the best, and how many actions reach it."""
    best = -np.inf
    for index in range(state.num_legal):
        best = max(best, scratch.ratings[index])
    count = 0
    for index in range(state.num_legal):
        count += wide(scratch.ratings[index] >= best - _TIE)
    return best - _TIE, count


@compiled
def best_rated(state: Record, scratch: Record, luck: Any) -> int:
    bar, count = count_best(state, scratch)
    skip = below(luck, count)
    for index in range(state.num_legal):
        if scratch.ratings[index] >= bar:
            if skip == 0:
                return wide(state.legal[index])
            skip -= 1
    return wide(state.legal[0])


class Rule:
    """A rule holds the entry points for one `Rate` function. Weights are shared, or by row."""

    def __init__(self, rate: Rate) -> None:
        @kernel
        def choose_rows(
            states: Array, setups: Array, weights: Array, scratches: Array, seed: Any, out: Array
        ) -> None:
            for row in range(len(states)):
                rate(states[row], setups[0], weights[min(row, len(weights) - 1)], scratches[0])
                out[row] = best_rated(states[row], scratches[0], branch(seed, row))

        @kernel
        def probs_rows(
            states: Array, setups: Array, weights: Array, scratches: Array, out: Array
        ) -> None:
            for row in range(len(states)):
                state, scratch = states[row], scratches[0]
                rate(state, setups[0], weights[0], scratch)
                bar, count = count_best(state, scratch)
                for index in range(state.num_legal):
                    out[row, state.legal[index]] = (scratch.ratings[index] >= bar) / count

        self.rate, self.choose_rows, self.probs_rows = rate, choose_rows, probs_rows


class RuleBot(BuiltIn):
    rule: ClassVar[Rule]
    makes_counter_offers: ClassVar[bool] = True
    """If this is false, its rule never sees a counter-offer among the legal actions."""

    def weights_for(self, ruleset: Ruleset) -> Array:
        return NO_WEIGHTS

    def scratch_for(self, ruleset: Ruleset) -> Array:
        return np.zeros(1, PLAIN_SCRATCH)

    def _tools(self, ruleset: Ruleset) -> tuple[Array, Array]:
        return self.weights_for(ruleset), self.scratch_for(ruleset)

    def act_batch(self, views: Views) -> Array:
        views = views if self.makes_counter_offers else adapted(views)
        return self.act_with(self.prepared(views.ruleset, self._tools)[0], views)

    def act_with(self, weights: Array, views: Views) -> Array:
        """Act on other weights than the bot's own, as tuning does."""
        scratches = self.prepared(views.ruleset, self._tools)[1]
        actions = np.empty(len(views), np.int64)
        seed = np.uint64(self.rng.bit_generator.random_raw())
        self.rule.choose_rows(views.seen, views.ruleset.setups, weights, scratches, seed, actions)
        return actions

    def action_probabilities(self, views: Views) -> Array:
        views = views if self.makes_counter_offers else adapted(views)
        tools = self.prepared(views.ruleset, self._tools)
        probs = np.zeros((len(views), views.ruleset.num_actions))
        self.rule.probs_rows(views.seen, views.ruleset.setups, *tools, probs)
        return probs


class TunedBot(RuleBot):
    """A tuned bot reads its weights from a file, which `benchmarks/tune.py` writes."""

    weights_file: ClassVar[Path]
    weights_dtype: ClassVar[np.dtype[Any]]

    def weights_name(self, ruleset: Ruleset) -> str:
        """Name the set of weights in the file that is for these rules."""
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
def rate_alike(state: Record, setup: Record, weights: Record, scratch: Record) -> None:
    scratch.ratings[: state.num_legal] = 0.0


class Random(RuleBot):
    summary = "uniform over the legal actions, but for counter-offers"
    rule = Rule(rate_alike)
    makes_counter_offers = False
