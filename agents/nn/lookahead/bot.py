"""A look-ahead agent as a bot. Torch takes seconds to import, so it is imported late."""

import functools
import hashlib
import pkgutil
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from agents.bots.bargaining import adapted
from agents.bots.base import BuiltIn, Opinion
from agents.bots.memory import SlotMemory
from agents.bots.shipped import weights_file
from agents.nn.lookahead.cache import LookCache
from agents.nn.spec import Spec
from tabletop.jit import Array
from tabletop.play.macros import NO_ACTION, Macros
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag

_resolved = functools.cache(pkgutil.resolve_name)


class LookaheadBot(BuiltIn):
    """Chooses among whole offers, and still plays one of the game's actions at a time.

    A shipped one has a `version`, and its game's `value_network`. That of a run has a `network`.
    """

    summary = "taught itself by TD learning, and looks one move ahead; `td:offers=false` makes none"
    samples = False
    learning = False
    """Its network changes as it plays, so it keeps no cache."""
    version: ClassVar[str] = "td_v1"
    value_network: ClassVar[Any]
    network: Any
    networks: ClassVar[str] = "agents.nn.lookahead.agent:Agent"
    """The class of its networks."""

    def __init__(self, game: str, offers: bool = True) -> None:
        super().__init__(game)
        self.offers = checked_flag(offers, "offers")
        self._plans = SlotMemory(dtype=np.int64)
        """Each slot's latest move, so that an offer is not chosen again at each of its steps."""

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _plans=SlotMemory.of(saved["_plans"]))

    def scores(self, views: Views, offers: bool) -> tuple[Array, Array]:
        """Return (N, moves) scores, with -inf for a move that it would never make, and the (N,)
        rewards that it expects."""
        from agents.nn.lookahead.search import reward_of

        scores = self._scores(self.agent(views.ruleset), views, offers)
        return scores, reward_of(scores.max(1), views.ruleset)

    def _scores(self, agent: Any, views: Views, offers: bool) -> Array:
        from agents.nn.lookahead.offers import allowed_moves, score_moves, score_trades

        macros = self.macros_in(views.ruleset)
        if not (macros and offers) or self.learning:
            ahead, scores, *_ = score_moves(agent, views, offers)
            return ahead.by_move(scores, (macros or views.ruleset).num_actions)
        cache = self.prepared(views.ruleset, lambda _: LookCache((macros.num_actions,)))
        views = adapted(views, True, agent.offer_history)
        negotiation = macros.negotiation(views)
        allowed = allowed_moves(agent, views, negotiation, offers)

        def look(rows: Array) -> Array:
            """Refused offers stay on the shortlist, so that it is the same with no cache."""
            moves = macros.masks_in(own := views.picked(rows))
            moves[~allowed[rows, macros.first :].any(1), macros.first :] = False
            ahead, scores, *_ = score_trades(agent, own, moves, negotiation[rows])
            return ahead.by_move(scores, macros.num_actions)

        return np.where(allowed, cache(views, allowed, negotiation, look), -np.inf)

    def macros_in(self, ruleset: Ruleset) -> Any:
        return ruleset.macros and ruleset.macros.largest

    @classmethod
    def of(cls, game: str, network: Any, **parameters: Any) -> "LookaheadBot":
        bot = cls(game, **parameters)
        bot.network = network
        return bot

    @classmethod
    def from_file(cls, file: Path, spec: Spec, plugin: Any, **parameters: Any) -> "LookaheadBot":
        from agents.nn.lookahead.files import load_agent

        return cls.of(
            spec.game, load_agent(_resolved(cls.networks), file, spec, plugin), **parameters
        )

    def agent(self, ruleset: Ruleset) -> Any:
        self.check(ruleset)
        if hasattr(self, "network"):
            return self.network
        from agents.nn.lookahead.files import shipped_agent

        file, kind = weights_file(ruleset, self.version), _resolved(self.networks)
        return shipped_agent(kind, file, type(ruleset), self.value_network)

    def load_weights(self, ruleset: Ruleset) -> None:
        self.agent(ruleset)

    def fingerprint(self) -> str:
        if not hasattr(self, "network"):
            return super().fingerprint()
        from agents.nn.weights import tensor_bytes

        parts = map(tensor_bytes, self.network.state_dict().values())
        return hashlib.sha256(b"".join(parts)).hexdigest()[:12]

    def whole_moves(self, views: Views) -> tuple[Macros, Array] | None:
        macros = self.macros_in(views.ruleset)
        if macros is None or self.samples or views.action_masks[:, macros.give_up].any():
            return None
        return macros, self._choose(views)

    def act_batch(self, views: Views) -> Array:
        if (macros := self.macros_in(views.ruleset)) is None:
            return self._choose(views)
        drafting, actions = views.action_masks[:, macros.give_up], np.empty(len(views), np.int64)
        if len(rows := np.flatnonzero(drafting)):
            actions[rows] = self._next_steps(views.picked(rows))
        if len(rows := np.flatnonzero(~drafting)):
            self._plans[views.slots[rows]] = moves = self._choose(views.picked(rows))
            actions[rows] = macros.first_actions[moves]
        return actions

    def _choose(self, views: Views) -> Array:
        scores = self.scores(views, self.offers)[0]
        return (scores + self.rng.gumbel(size=scores.shape) if self.samples else scores).argmax(1)

    def _next_steps(self, drafts: Views) -> Array:
        """An offer that somebody else began becomes the best that it can, or is given up."""
        ruleset, rows = drafts.ruleset, np.arange(len(drafts))
        macros = self.macros_in(ruleset)
        states, steps = macros.rewind(drafts.seen, ruleset)
        actions = steps[rows, self._plans[drafts.slots]]
        if len(rows := rows[(actions == NO_ACTION) | ~drafts.action_masks[rows, actions]]):
            before = Views(ruleset, states, drafts.seats, drafts.slots, None).picked(rows)
            scores = np.where(steps[rows] != NO_ACTION, self.scores(before, True)[0], -np.inf)
            best = steps[rows, scores.argmax(1)]
            actions[rows] = np.where(np.isfinite(scores.max(1)), best, macros.give_up)
        return actions

    def action_probabilities(self, views: Views) -> Array | None:
        if not self.samples:
            return np.eye(views.ruleset.num_actions)[self.act_batch(views)]
        if views.ruleset.macros:  # the steps of an offer depend on which one it drew
            return None
        return softmax(self.scores(views, False)[0].astype(float))

    def opinion(self, views: Views) -> Opinion:
        return Opinion(self.action_probabilities(views), self.scores(views, False)[1])


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)
