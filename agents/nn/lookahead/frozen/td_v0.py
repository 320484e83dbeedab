"""How `td_v0` trades, and every agent that `td` trained up to release 0.2."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.bots.bargaining import adapted
from agents.nn.lookahead.critic import Critic
from agents.nn.lookahead.offers import LEAST_GAIN, Trades, trades_in
from agents.nn.lookahead.search import Lookahead, look_ahead
from agents.nn.lookahead.tastes import Tastes
from agents.nn.spec import Spec
from agents.user_code.importing import Plugin
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.play.worlds import Worlds, run_starts

ALIKE = 0.7
"""A refusal rules out this share of the cases in which a partner would have accepted the offer."""


def as_observed(negotiation: Array) -> Array:
    """The earlier agents read these numbers from the observation, which cuts them off."""
    for name, most in (("refusals", 3), ("offers_left", 4), ("terms", 4)):
        negotiation[name] = np.maximum(np.minimum(negotiation[name], most), -most)
    return negotiation


class Answers(nn.Module):
    """Gives the logit that an offer is accepted, from what it changes in the critic."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 48), nn.ReLU(), nn.Linear(48, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        prior = ((inputs[:, 1] / 50 - 0.004) / 0.002).clamp(-4, 4)
        return prior + 3 * self.layers(inputs)[:, 0]


class Agent(Critic):
    def __init__(
        self, spec: Spec, network: str | Plugin, width: int, tastes: Tastes, version: Any
    ) -> None:
        super().__init__(spec, network, width, version)
        self.tastes, self.offer_history = tastes, spec.bargaining.offer_history
        history = self.values.history_size if self.offer_history else 0
        self.answers = Answers(3 * self.values.units + 4 + history)


def _fixed_guess(views: Views, deal: int) -> Worlds:
    return Worlds.dealt(views.ruleset, views.seen, np.full(len(views), deal, np.uint64), (), 1)


def values_of_moves(agent: Agent, views: Views, offering: bool) -> tuple[Lookahead, Array]:
    """An offer's value allows for the chance that it is declined."""
    views = adapted(views, True, agent.offer_history)
    if (macros := views.ruleset.macros) is None:
        ahead = look_ahead(agent, views)
        return ahead, ahead.values
    negotiation, moves = as_observed(macros.negotiation(views)), macros.masks_in(views)
    moves[:, macros.first :] &= (offering & agent.tastes.would_ask(negotiation))[:, None]
    has_offers = moves[:, macros.first :].any()
    ahead = look_ahead(agent, views, moves, has_offers, _fixed_guess)
    made, taken = trades_in(ahead, negotiation, agent.tastes)
    values = ahead.values
    values[taken.at], values[made.at] = taken.before[:, 0] + taken.gains[:, 0], -np.inf
    if (gaining := made.gains[:, 0] > LEAST_GAIN).any():
        made = made.where(gaining)
        accepted = _chances(agent, ahead, made)
        values[made.at] = made.before[:, 0] + _worth(made, accepted, negotiation)
    return ahead, values


@torch.inference_mode()
def _chances(agent: Agent, ahead: Lookahead, made: Trades) -> Array:
    views, (probabilities, _, embeddings) = ahead.views, ahead.evaluation
    standing = ahead.standing.embeddings
    sides = np.column_stack([np.zeros_like(made.partners), made.partners])
    chances, before = np.take_along_axis(made.before, sides, 1), standing[made.rows[:, None], sides]
    gains = probabilities[made.at[:, None], sides] - chances
    changes = 4 * (embeddings[made.at[:, None], sides] - before)
    by_unit = changes.transpose(0, 2, 1).reshape(len(changes), 2 * changes.shape[2])
    features = np.hstack([50 * gains, chances, before[:, 1], by_unit])
    inputs = agent.values.tensor(features)
    if agent.offer_history:
        partners = (views.seats[made.rows] + made.partners) % views.ruleset.num_players
        history = agent.values.history_features(views.ruleset, views.seen[made.rows], partners)
        inputs = torch.cat([inputs, history], 1)
    return agent.answers(inputs).sigmoid().cpu().numpy()


def _worth(made: Trades, accepted: Array, negotiation: Array) -> Array:
    """Return what each offer is worth, after the refusals of this turn.

    The agent takes the refused offers to be those that it would have made first, and after each it
    expects less of the same partner.
    """
    accepted, rows, partners = accepted.astype(float), made.rows, made.partners
    refusals, countering = negotiation["refusals"].copy(), negotiation["maker"] > 0
    offers_left = negotiation["offers_left"] + refusals.sum(1)
    refusals[countering], offers_left[countering] = 0, 1  # a refusal would end the haggling
    while True:
        # A refusal costs only one of the turn's offers, so a long shot is worth more early.
        penalty = 2 / (1 + np.minimum(offers_left[rows], 3))
        worth = made.gains[:, 0] * accepted / (accepted + (1 - accepted) * penalty + 1e-12)
        if not len(to_refusers := np.flatnonzero(refusals[rows, partners])):
            return np.where(worth > LEAST_GAIN, worth, -np.inf)

        # In each game, take the best offer to a partner who has refused as one that it refused.
        ranked = to_refusers[np.lexsort((-worth[to_refusers], rows[to_refusers]))]
        refused = ranked[run_starts(rows[ranked])]
        refusers = rows[refused], partners[refused]
        refusals[refusers] -= 1
        offers_left[rows[refused]] -= 1

        by_partner = np.zeros(refusals.shape)
        by_partner[refusers] = ALIKE * accepted[refused]
        ruled_out = by_partner[rows, partners]
        accepted = np.maximum(accepted - ruled_out, 0) / (1 - ruled_out)
        accepted[refused] = 0.0
