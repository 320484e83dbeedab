"""What the actor is shown: for each move, what it would gain and whether it would be accepted."""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.bots.bargaining import adapted, past_offer_fields
from agents.bots.memory import SlotMemory
from agents.nn.lookahead import (
    AT_ONCE,
    LEAST_GAIN,
    Lookahead,
    answered,
    imagined_for,
    own_share,
    reward_of,
    valued,
)
from agents.nn.ppo.acceptance import Proposals
from agents.nn.ppo.actor import Actor
from agents.nn.tastes import offers_to_answer
from agents.nn.values import Critic
from tabletop.jit import Array
from tabletop.play.selection import selection_of
from tabletop.play.view import Views
from tabletop.play.worlds import Worlds
from tabletop.ruleset import Ruleset

RECALLED = 8
"""An actor knows which of the latest so many offers were refused."""


class Gains(Lookahead):
    """A look-ahead that measures each move from doing nothing.

    In the midst of trading, doing nothing leaves the position as it is. Any other decision has no
    such move, so its moves are measured from the best.
    """

    larger_offers = True

    def __init__(self, critic: Critic, views: Views, offers: Array | bool = False) -> None:
        super().__init__(critic, views, offers)
        self.trading = trading_in(critic, self.worlds)
        self.chances = self.valued.chances[self.best()]
        self.observations = np.zeros((len(views), self.valued.observations.shape[1]), np.float32)
        if len(rows := np.flatnonzero(self.trading)):
            standing = valued(critic, self.worlds.take(rows), self.seats[rows])
            self.chances[rows], self.observations[rows] = standing.chances, standing.observations
        self.changes = self.valued.chances - self.chances[self.after.parents]
        """(M, players): what each afterstate adds to each seat's chance."""

    @property
    def expected_rewards(self) -> Array:
        return reward_of(own_share(self.chances, self.ruleset), self.ruleset)

    def by_move(self, moves: int) -> Array:
        """Return (N, moves): the decider's own gains, and 0 for a move that is not listed."""
        gains = np.zeros((len(self.seats), moves), np.float32)
        gains[self.after.parents, self.after.moves] = own_share(self.changes, self.ruleset)
        return gains

    def of_plain_moves(self) -> Array:
        """Return (N, A) gains, with NaN for an illegal action and for each step of an offer."""
        count, macros = self.ruleset.num_actions, self.ruleset.macros
        gains = np.where(self.index[:, :count] >= 0, self.by_move(count), np.nan)
        if macros:
            gains[self.index[:, macros.give_up] >= 0] = np.nan
        return gains

    def of_offers(self, critic: Critic, rows: Array, offers: Array) -> Array:
        """Return what the decider gains by one offer in each of some rows, if it is accepted."""
        after, accepted, _ = answered(self.worlds.take(rows), offers)
        reached = valued(critic, after, self.seats[rows][after.parents]).chances[accepted]
        return own_share(reached - self.chances[rows], self.ruleset)


def trading_in(critic: Critic, worlds: Worlds) -> Array:
    if worlds.ruleset.macros is None:
        return np.zeros(len(worlds), np.bool_)
    decisions = torch.from_numpy(worlds.observe(fields=["decision"]))
    return np.asarray(critic.values.still_trading({"decision": decisions.T}))


def _others_gains(changes: Array, others: Array, ruleset: Ruleset) -> Array:
    """Return what trades gain the seats on their other sides."""
    if ruleset.cooperative:
        return own_share(changes, ruleset)
    return changes[np.arange(len(changes)), others]


class Prospects(NamedTuple):
    inputs: Array
    """(N, F), in the layout of the actor's `fields`."""
    masks: Array
    """(N, A): the legal moves, less the offers that gain nothing or were just refused."""
    trading: Array
    """(N,) bool."""


class Foresight:
    """Works out an actor's prospects under one set of rules, and must be made anew once it learns.

    A refusal leaves the position as it was, so a seat's latest offers need no second look.
    """

    def __init__(self, actor: Actor, ruleset: Ruleset) -> None:
        self.actor, self.ruleset, self._macros = (
            actor,
            ruleset,
            ruleset.macros and ruleset.macros.largest,
        )
        self._openings = self._macros and np.unique(self._macros.sequences[:, 0])
        self._moves = (self._macros or ruleset).num_actions
        fields = selection_of(ruleset, actor.values.fields_for(ruleset)).fields
        history = actor.offer_history * past_offer_fields(ruleset).size
        self._position_of = SlotMemory((fields.size + history,))
        self._inputs_of = SlotMemory((actor.fields.size,))
        self._masks_of = SlotMemory((self._moves,), np.bool_)

    def __call__(self, views: Views, offers: bool = True) -> Prospects:
        inputs = np.zeros((len(views), self.actor.fields.size), np.float32)
        if self._macros is None:
            masks = self._look(views, False, inputs)
            return Prospects(inputs, masks, np.zeros(len(views), np.bool_))
        worlds = imagined_for(self.actor, adapted(views, True, max(self._history, RECALLED)))
        trading, slots = trading_in(self.actor, worlds), views.slots
        positions = np.hstack([worlds.observe(), _history_in(worlds, self._history)])
        may_offer: Any = views.action_masks[:, self._openings].any(1)
        may_offer &= offers & self.actor.tastes.would_ask(worlds)
        known = trading & (self._position_of[slots] == positions).all(1)
        known &= ~views.action_masks[:, self._macros.accept]

        masks = np.zeros((len(views), self._moves), np.bool_)
        inputs[known], masks[known] = self._inputs_of[slots[known]], self._masks_of[slots[known]]
        if len(rows := np.flatnonzero(~known)):
            fresh = inputs[rows]
            masks[rows] = self._look(views.picked(rows), may_offer[rows], fresh)
            inputs[rows] = fresh
            rows = rows[(may_offer & ~views.action_masks[:, self._macros.accept])[rows]]
            self._position_of[slots[rows]] = positions[rows]
            self._inputs_of[slots[rows]], self._masks_of[slots[rows]] = inputs[rows], masks[rows]

        masks[~may_offer, self._macros.first :] = False
        self._describe_turn(worlds, inputs, masks)
        return Prospects(inputs, masks, trading)

    @property
    def _history(self) -> int:
        return self.actor.offer_history

    def _look(self, views: Views, offers: Array | bool, inputs: Array) -> Array:
        """Write what depends on the position alone into `inputs`, and return the masks."""
        ahead = Gains(self.actor, adapted(views, True, self._history), offers)
        seen, masks = self.actor.fields.unpack(inputs), ahead.index >= 0
        seen["value"][:, 0], seen["gains"][:] = ahead.expected_rewards, ahead.by_move(self._moves)
        if (macros := self._macros) is None:
            return masks
        seen["chances"][:, : self.ruleset.num_players], seen["acceptance"][:] = ahead.chances, 1.0
        self._describe_answers(ahead, seen)
        if self.actor.tastes.bias_trades:
            self._add_tastes(ahead, seen)
        masks[:, macros.first :] &= seen["gains"][:, macros.first :] > LEAST_GAIN
        self._describe_offers(ahead, seen, masks)
        return masks

    def _describe_answers(self, ahead: Gains, seen: dict[str, Array]) -> None:
        accept = self._macros.accept
        if len(rows := np.flatnonzero(ahead.index[:, accept] >= 0)):
            makers, seen["terms"][rows] = offers_to_answer(ahead.worlds.take(rows))
            changes = ahead.changes[ahead.index[rows, accept]]
            seen["maker"][rows, 0] = makers
            seen["others_gains"][rows, accept] = _others_gains(changes, makers, self.ruleset)

    def _add_tastes(self, ahead: Gains, seen: dict[str, Array]) -> None:
        """The advantages come from these gains too, so PPO learns to bargain for its tastes."""
        macros, moves = self._macros, ahead.after.moves
        trades = np.flatnonzero((moves >= macros.first) | (moves == macros.accept))
        rows, moves = ahead.after.parents[trades], moves[trades]
        accepts, offers = moves == macros.accept, np.maximum(moves - macros.first, 0)
        others = np.where(accepts, seen["maker"][rows, 0].astype(int), macros.partners[offers])
        terms = np.where(accepts[:, None], seen["terms"][rows], macros.balances[offers])
        chances = ahead.chances[rows], ahead.valued.chances[trades]
        bias = self.actor.tastes.bias(ahead.worlds, rows, others, *chances, terms)
        seen["gains"][rows, moves] += bias

    def _describe_offers(self, ahead: Gains, seen: dict[str, Array], masks: Array) -> None:
        macros = self._macros
        rows, offered = np.nonzero(masks[:, macros.first :])
        if not len(rows):
            return
        moves, partners = macros.first + offered, macros.partners[offered]
        reached = ahead.index[rows, moves]
        theirs = _others_gains(ahead.changes[reached], partners, self.ruleset)
        proposals = _proposals(
            self.actor,
            ahead.observations,
            _history_in(ahead.worlds, self._history),
            rows,
            ahead.valued.observations[reached],
            partners,
            np.stack([seen["gains"][rows, moves], theirs], 1),
        )
        seen["others_gains"][rows, moves] = theirs
        seen["acceptance"][rows, moves] = self._acceptance(proposals)

    @torch.inference_mode()
    def _acceptance(self, proposals: Proposals) -> Array:
        assert self.actor.acceptance is not None
        spans = (slice(start, start + AT_ONCE) for start in range(0, len(proposals.rows), AT_ONCE))
        logits = [self.actor.acceptance(proposals.at(span), self.ruleset) for span in spans]
        return torch.cat(logits).sigmoid().cpu().numpy()

    def _describe_turn(self, worlds: Worlds, inputs: Array, masks: Array) -> None:
        """Write this turn's offers and refusals into `inputs`, and mask the refused offers."""
        seen, declined = self.actor.fields.unpack(inputs), worlds.observe(fields=["declined"])
        seen["declined"][:, : declined.shape[1]] = declined
        seen["offers_left"][:] = worlds.observe(fields=["offers_left"])
        offering = masks[:, self._macros.first :].any(1)
        if len(
            rows := np.flatnonzero(offering & (declined.any(1) | masks[:, self._macros.accept]))
        ):
            numbers, offers = _refused(worlds.take(rows), np.rint(3 * declined[rows].sum(1)))
            masks[rows[numbers], offers] = False


def proposals_in(actor: Actor, views: Views, offers: Array, gains: Array) -> Proposals:
    """Describe one offer that was made in each view, for the model of answers to learn from."""
    worlds = imagined_for(actor, adapted(views, True, actor.offer_history))
    after, accepted, partners = answered(worlds, offers)
    reached = after.observe(views.seats[after.parents])[accepted]
    history, rows = _history_in(worlds, actor.offer_history), np.arange(len(views))
    return _proposals(actor, worlds.observe(), history, rows, reached, partners, gains)


def _proposals(actor: Actor, *arrays: Array) -> Proposals:
    return Proposals(*(torch.from_numpy(each).to(actor.device) for each in arrays))


def _history_in(worlds: Worlds, offers: int) -> Array:
    """Return the latest so many offers, as the field `offer_history` shows them."""
    history = worlds.observe(fields=["offer_history"] if offers else [])
    return history[:, : offers * past_offer_fields(worlds.ruleset).size]


def _refused(worlds: Worlds, refusals: Array) -> tuple[Array, Array]:
    """Return the rows and the numbers of the deciders' offers that have failed since the turn
    began, or since its last trade."""
    ruleset, fields = worlds.ruleset, past_offer_fields(worlds.ruleset)
    past = fields.unpack(_history_in(worlds, RECALLED).reshape(len(worlds), -1, fields.size))
    accepted, declined, countered = past["answer"].transpose(2, 0, 1)
    recent = (accepted.cumsum(1) == 0) & (declined.cumsum(1) <= refusals[:, None])
    rows, ages = np.nonzero(recent & (declined + countered > 0) & (past["maker"][..., 0] > 0))
    balances = np.rint(4 * (past["get"] - past["give"])[rows, ages]).astype(np.int64)
    terms = np.column_stack([past["partner"][rows, ages].argmax(1), balances])
    numbers = _offer_numbers(type(ruleset))
    offers = np.array([numbers.get(tuple(each), -1) for each in terms.tolist()], np.int64)
    return rows[offers >= 0], offers[offers >= 0]


@functools.cache
def _offer_numbers(rules: type[Ruleset]) -> dict[tuple[int, ...], int]:
    """Map each whole offer's partner and balance to its number among the moves."""
    macros = rules.macros.largest
    terms = np.column_stack([macros.partners, macros.balances]).tolist()
    return {tuple(each): number for number, each in enumerate(terms, macros.first)}
