"""The shipped compost agents that look ahead: `ppo_v1` before it opens an offer, and `expert`."""

from typing import Any

import numpy as np

from agents.compost.afterstates import AFTERSTATES
from agents.compost.features import FEATURES
from agents.nn import expert
from agents.nn.afterstates import DECLINED
from agents.nn.shipped import ShippedAgent
from compost_env import actions
from compost_env.state import Phase
from tabletop.jit import Array
from tabletop.pool import Pool
from tabletop.ruleset import Ruleset
from tabletop.view import Views

MENU_DEALS = 4
SURENESS = 3.0
"""The expert takes a partner to be so many times as sure of its answer as the network's logit."""
DOUBT = 1.5
"""It lowers that logit by so much for each offer that the partner has declined this turn."""


class PpoV1(ShippedAgent):
    """It builds an offer in its mind first, and does not open one that it would withdraw."""

    features, version = FEATURES, "v1"

    def act_batch(self, views: Views) -> Array:
        if self.samples:
            return super().act_batch(views)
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
            rows = rows[pool.states["phase"][rows] == Phase.BUILD_OFFER.value]
            steps = super().act_batch(pool.views(rows)) if len(rows) else steps[:0]
            withdraws[rows[steps == actions.SEND]] = False
            rows, steps = rows[steps < actions.SEND], steps[steps < actions.SEND]
        return withdraws

    def action_probabilities(self, views: Views) -> Array | None:
        if self.samples:
            return super().action_probabilities(views)
        return np.eye(actions.NUM_ACTIONS)[self.act_batch(views)]


class Expert(expert.Expert):
    """It expects a partner to answer an offer as its own network would in that seat."""

    features, afterstates = FEATURES, AFTERSTATES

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
            logits = logs[:, 0] - logs[:, 1] - DOUBT * refusals
            listed["chance"][offers] = 1 / (1 + np.exp(-SURENESS * logits))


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
