"""How `ppo_v2` plays, and every agent of release 0.2's default run.

Its logits are an inverse temperature times (gain * chance + bias). PPO trained those two terms.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from agents.bots.bargaining import adapted
from agents.nn.lookahead.cache import LookCache
from agents.nn.lookahead.critic import SEATS, Critic
from agents.nn.lookahead.frozen.td_v0 import as_observed
from agents.nn.lookahead.offers import LEAST_GAIN, trades_in
from agents.nn.lookahead.opponent_model import GAIN_SCALE, OpponentModel
from agents.nn.lookahead.search import look_ahead, own_share, reward_of
from agents.nn.lookahead.tastes import Tastes
from agents.nn.spec import Spec
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset

RECALLED = 8
"""It knows which of the latest so many offers were refused."""


class Bias(nn.Module):
    def __init__(self, resources: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(10 + resources, 32), nn.ReLU(), nn.Linear(32, 2))


class Actor(Critic):
    def __init__(self, spec: Spec, _: Any, width: int, tastes: Tastes, version: Any) -> None:
        super().__init__(spec, SEATS, width, version)
        self.tastes, self.offer_history = tastes, spec.bargaining.offer_history
        self.log_sharpness = nn.Parameter(torch.zeros(()))
        if spec.macros:
            self.bias, self.acceptance = Bias(spec.macros.balances.shape[1]), OpponentModel(spec)


class Policy:
    def __init__(self, actor: Actor, ruleset: Ruleset) -> None:
        self.actor, self.macros = actor, ruleset.macros and ruleset.macros.largest
        self._cache = self.macros and LookCache((4, self.macros.num_actions))

    @torch.inference_mode()
    def __call__(self, views: Views, offering: bool) -> tuple[Array, Array]:
        """Return the logits of all moves, and the rewards that it expects."""
        actor, macros, ruleset = self.actor, self.macros, views.ruleset
        if macros:
            views = adapted(views, True, actor.offer_history)
            negotiation, moves = as_observed(macros.negotiation(views)), macros.masks_in(views)
            moves[:, macros.first :] &= (offering & actor.tastes.would_ask(negotiation))[:, None]

            def look(rows: Array) -> Array:
                return self._features(views.picked(rows), moves[rows], negotiation[rows])

            features = self._cache(views, moves, negotiation, look)
            standing = features[:, 3, : ruleset.num_players]
            _drop_refused(moves, negotiation)
            worth = self._worth(features[:, :3], standing, moves, negotiation)
        else:
            ahead = look_ahead(actor, views)
            standing = ahead.evaluation.probabilities[ahead.best(ahead.values)]
            worth = ahead.by_move(ahead.values, ruleset.num_actions) - standing[:, :1]
        rewards = reward_of(own_share(standing, ruleset), ruleset)
        return actor.log_sharpness.exp().item() * worth, rewards

    def _features(self, views: Views, moves: Array, negotiation: Array) -> Array:
        """Return (N, 4, moves): each move's gain or -inf, its other side's gain, and its chance.

        The last row has the seats' chances that gains are measured from: those of not trading, or
        of the best move in any other decision.
        """
        actor, ruleset, ahead = self.actor, views.ruleset, look_ahead(self.actor, views, moves)
        standing = ahead.evaluation.probabilities[ahead.best(ahead.values)]
        trading, parents = actor.values.is_trading(views.seen), ahead.after.parents
        standing[trading] = ahead.standing.probabilities[trading]
        gains, theirs, chances = own = np.zeros((3, len(parents)), np.float32)
        gains[:], chances[:] = ahead.values - own_share(standing, ruleset)[parents], 1.0
        made, taken = trades_in(ahead, negotiation, actor.tastes)
        gains[made.at], made = -np.inf, made.where(made.gains[:, 0] > LEAST_GAIN)
        for trades in (made, taken):
            gains[trades.at], theirs[trades.at] = trades.gains.T
        if len(made.at):
            makers, rows = np.unique(made.rows, return_inverse=True)
            read = actor.acceptance.read(ruleset, states := views.seen.take(makers))
            offers = made.as_offers(ahead)
            chances[made.at] = actor.acceptance.chances(ruleset, states, read, rows, offers)
        features = np.full((len(views), 4, moves.shape[1]), -np.inf, np.float32)
        features[parents, :3, ahead.after.moves] = own.T
        features[:, 3, : ruleset.num_players] = standing
        return features

    def _worth(self, features: Array, standing: Array, allowed: Array, negotiation: Array) -> Array:
        macros, worth = self.macros, np.where(allowed, features[:, 0], -np.inf)
        trades = worth > -np.inf
        trades[:, : macros.accept] = trades[:, macros.accept + 1 : macros.first] = False
        if not trades.any():
            return worth
        rows, moves = np.divmod(trades.ravel().nonzero()[0], trades.shape[1])
        gains, theirs, chances = features[rows, :, moves].T
        accepts, offers = moves == macros.accept, np.maximum(moves - macros.first, 0)
        makers = negotiation["maker"][rows]
        others = np.where(accepts, makers, macros.partners[offers])
        terms = np.where(accepts[:, None], negotiation["terms"][rows], macros.balances[offers])
        inputs = [GAIN_SCALE * gains, GAIN_SCALE * theirs, chances, GAIN_SCALE * gains * chances]
        inputs += [standing[rows, 0], standing[rows, others], negotiation["refusals"][rows, others]]
        inputs += [negotiation["offers_left"][rows] / 2, makers > 0, accepts, *terms.T / 2]
        outputs = self.actor.bias.layers(self.actor.values.tensor(np.array(inputs, np.float32).T))
        as_offer, as_answer = outputs.cpu().numpy().T / (2 * GAIN_SCALE)
        worth[rows, moves] = gains * chances + np.where(accepts, as_answer, as_offer)
        return worth


def _drop_refused(moves: Array, negotiation: Array) -> None:
    """Mask the offers that have failed since the turn began, or since its last trade."""
    accepted, declined, countered, past = (
        negotiation[name][:, :RECALLED]
        for name in ("accepted", "declined", "countered", "past_move")
    )
    refusals = negotiation["refusals"].sum(1, keepdims=True)
    failed = (accepted.cumsum(1) == 0) & (declined.cumsum(1) <= refusals)
    failed &= (declined + countered > 0) & (past > 0)
    failed &= (refusals > 0) | (negotiation["maker"][:, None] > 0)
    moves[failed.nonzero()[0], past[failed]] = False
