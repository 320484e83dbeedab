"""`ppo_v1` at compost, which looks ahead before it opens an offer."""

from typing import Any

import numpy as np

from agents.bots.bargaining import adapted
from agents.compost.frozen.features import FEATURES
from agents.nn.policies.shipped import ShippedAgent
from compost_env.rules import actions
from compost_env.rules.state import Phase
from tabletop.jit import Array
from tabletop.play.macros import NO_ACTION
from tabletop.play.pool import Pool
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset

MAX_PLANNED = 10_000


class PpoV1(ShippedAgent):
    """It builds an offer in a dry run first, and does not open one that it would withdraw."""

    features, version = FEATURES, "v1"

    def __init__(self, game: str, sample: bool = False) -> None:
        super().__init__(game, sample)
        self._planned: dict[bytes, int] = {}
        """The step that it chose in each state of a dry run, to save a second look."""

    def _policy(self, ruleset: Ruleset) -> Any:
        self._planned = {}
        return super()._policy(ruleset)

    def act_batch(self, views: Views) -> Array:
        if self.samples:
            return super().act_batch(views)
        views = adapted(views)
        self.policy(views.ruleset)
        chosen = np.full(len(views), NO_ACTION)
        building = np.flatnonzero(views.seen["phase"] == Phase.BUILD_OFFER.value)
        chosen[building] = [self._planned.pop(key, NO_ACTION) for key in _keys(views, building)]
        if len(self._planned) > MAX_PLANNED:
            self._planned.clear()
        if len(rows := np.flatnonzero(chosen == NO_ACTION)):
            chosen[rows] = self._choose(views if len(rows) == len(views) else views.picked(rows))
        return chosen

    def _choose(self, views: Views) -> Array:
        probs = self.policy(views.ruleset).opinion(views).probabilities
        probs = np.where(views.action_masks, probs, -1.0)  # type: ignore[arg-type]
        chosen, rows = probs.argmax(axis=1), np.arange(len(views))
        while len(
            rows := rows[(chosen[rows] >= actions.OPEN_OFFER) & (chosen[rows] < actions.GIVE)]
        ):
            rows = rows[self._would_withdraw(views.picked(rows), chosen[rows])]
            probs[rows, chosen[rows]] = -1.0
            chosen[rows] = probs[rows].argmax(axis=1)
        return chosen

    def _would_withdraw(self, copies: Views, steps: Array) -> Array:
        ruleset, pool = copies.ruleset, Pool(copies.ruleset, copies.seen)
        ruleset.kernels.imagine_rows(pool.states, ruleset.setups, np.zeros(len(steps), np.uint64))
        withdraws, rows = np.ones(len(steps), np.bool_), pool.all_rows
        while len(rows):
            pool.step(rows, steps)
            if not len(rows := rows[pool.states["phase"][rows] == Phase.BUILD_OFFER.value]):
                break
            steps = super().act_batch(views := pool.views(rows))
            self._planned.update(
                zip(_keys(views, np.arange(len(rows))), steps.tolist(), strict=True)
            )
            withdraws[rows[steps == actions.SEND]] = False
            rows, steps = rows[steps < actions.SEND], steps[steps < actions.SEND]
        return withdraws

    def action_probabilities(self, views: Views) -> Array | None:
        if self.samples:
            return super().action_probabilities(views)
        return np.eye(actions.NUM_ACTIONS)[self.act_batch(views)]


def _keys(views: Views, rows: Array) -> list[bytes]:
    raw = views.seen.view(np.uint8).reshape(len(views), views.seen.itemsize)
    return [row.tobytes() for row in raw[rows]]
