"""The shipped compost agents that look ahead: `ppo_v1` before it opens an offer, and `expert`."""

from typing import Any

import numpy as np

from agents.compost.afterstates import AFTERSTATES
from agents.compost.features import FEATURES
from agents.compost.heuristic import Heuristic
from agents.nn import expert
from agents.nn.afterstates import DECLINED, NO_ACTION
from agents.nn.shipped import ShippedAgent
from compost_env import actions
from compost_env.state import Phase
from tabletop.jit import Array
from tabletop.pool import Pool
from tabletop.ruleset import Ruleset
from tabletop.view import Views

MAX_PLANNED = 10_000
MENU_DEALS = 4
OWN_KIND = 0.6
"""The expert takes this share of its partners to answer like its own network."""
INVERSE_TEMPERATURE = 3.0
"""The expert multiplies the network's logit of a partner's acceptance by this."""
REFUSAL_PENALTY = 1.5
"""It lowers that logit by so much for each offer that the partner has declined this turn."""


class PpoV1(ShippedAgent):
    """It builds an offer in a dry run first, and does not open one that it would withdraw."""

    features, version = FEATURES, "v1"

    def __init__(self, game: str, sample: bool = False) -> None:
        super().__init__(game, sample)
        self._planned: dict[bytes, int] = {}
        """This has the step that it chose in each state of a dry run, to save a second look."""

    def _policy(self, ruleset: Ruleset) -> Any:
        self._planned = {}
        return super()._policy(ruleset)

    def act_batch(self, views: Views) -> Array:
        if self.samples:
            return super().act_batch(views)
        views = views.adapted()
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


class Expert(expert.Expert):
    """It expects a partner to answer an offer as its own network would, or as `heuristic` would.

    It asks a partner who has declined this turn only for what both would accept.
    """

    features, afterstates = FEATURES, AFTERSTATES

    def __init__(self, game: str) -> None:
        super().__init__(game)
        self._heuristic = Heuristic(game)

    def determinizations(self, ruleset: Ruleset) -> int:
        return MENU_DEALS if ruleset.setup.deals_menus and not ruleset.cooperative else 1

    def priors(self, views: Views) -> Array:
        """The search alone decides on offers, most of which the policy would never try."""
        offering: Any = views.action_masks[:, actions.OPEN_OFFER : actions.ACCEPT].any(axis=1)
        return super().priors(views) * ~offering[:, None]

    def foresee_answers(self, worlds: Views, listed: Array, values: Array) -> None:
        offers = np.flatnonzero(listed["chance"] < 1)
        seats = worlds.seats[listed["row"][offers]]
        gains = values[offers, seats] - values[listed["otherwise"][offers], seats]
        listed["chance"][offers] = 0.0
        if len(offers := offers[gains > DECLINED]):
            asked = _asked(worlds, listed["row"][offers], listed["offer"][offers])
            probs = self.policy(worlds.ruleset).opinion(asked).probabilities
            assert probs is not None
            logs = np.log(probs[:, [actions.ACCEPT, actions.DECLINE]] + 1e-9)
            refusals = asked.seen["declined"][np.arange(len(asked)), asked.seats]
            logits = logs[:, 0] - logs[:, 1] - REFUSAL_PENALTY * refusals
            own = 1 / (1 + np.exp(-INVERSE_TEMPERATURE * logits))
            scripted = self._heuristic.act_batch(asked) == actions.ACCEPT
            either = OWN_KIND * own + (1 - OWN_KIND) * scripted
            listed["chance"][offers] = np.where(refusals, own * scripted, either)


def _asked(worlds: Views, rows: Array, offers: Array) -> Views:
    """Return each partner's view once an offer, given as partner and balance, has been sent."""
    pool = Pool(worlds.ruleset, worlds.seen.take(rows))
    states, balances = pool.states, offers[:, 1:]
    states["offers_opened"] += states["phase"] == Phase.TRADE.value
    states["phase"], states["partner"] = Phase.BUILD_OFFER.value, offers[:, 0]
    states["give"], states["get"] = np.maximum(-balances, 0), np.maximum(balances, 0)
    states["num_legal"], states["legal"][:, 0] = 1, actions.SEND
    pool.step(pool.all_rows, np.full(len(rows), actions.SEND))
    return pool.views(pool.all_rows)
