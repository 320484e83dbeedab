"""Judges recorded moves by what their players could know."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agents.arena.analysis.luck import appraisal_for
from agents.arena.analysis.values import judge_for, q_values
from tabletop.game import Game
from tabletop.jit import Array
from tabletop.play.view import View, Views
from tabletop.ruleset import Data, Offer, Ruleset


class Judged(NamedTuple):
    game: int
    """The game's place among those that were judged."""
    move: int
    """So many actions of its record came before."""
    seat: int
    kind: str
    loss: float
    """The chance of a win that the move gave away or, in a team, the reward."""
    better: int


class Judge:
    def __init__(self, ruleset: Ruleset) -> None:
        self.ruleset, self._appraisal = ruleset, appraisal_for(ruleset)
        self.kinds = self._appraisal.kinds
        start = ruleset.game_type.under(ruleset, 0).view().stacked()
        self.is_exact = self._appraisal.exact_q_values(start) is not None

    def judge(self, decisions: list[tuple[int, int, View, int]]) -> Iterator[Judged]:
        """Each decision is a game's number, a move's number, the player's view and its action."""
        seen = b"".join(view.stacked().seen.tobytes() for _, _, view, _ in decisions)
        states = np.frombuffer(bytearray(seen), self.ruleset.state_dtype)
        played = np.array([action for *_, action in decisions], np.int64)
        rows = np.flatnonzero(self._appraisal.is_judged(states, played))
        if not len(rows):
            return
        views = Views(self.ruleset, states, states["seat"].copy(), np.arange(len(states)), None)
        views = views.picked(rows)
        exact = self._appraisal.exact_q_values(views)
        worth = np.where(views.action_masks, q_values(views) if exact is None else exact, -np.inf)
        kinds, losses, better = self._appraisal.verdicts(views.seen, played[rows], worth)
        losses = losses * 2 if self.ruleset.cooperative else losses  # a team's rewards span 2
        for row, kind, loss, action in zip(rows, kinds, losses, better, strict=True):
            game, move, view, _ = decisions[row]
            yield Judged(game, move, view.seat, self.kinds[kind], float(loss), int(action))

    def described(self, judged: Judged, record: Data) -> Data:
        """Put a move into words, with the better one and the position before it."""
        game = self.ruleset.game_type.from_record(record, judged.move)
        return {
            "move": judged.move,
            "seat": judged.seat,
            "kind": judged.kind,
            "loss": judged.loss,
            "played": _with_terms(game, record["actions"][judged.move]),
            "better": self._in_words(game, judged.better),
            "better_action": judged.better,
            "position": game.position(),
        }

    def _in_words(self, game: Game, action: int) -> str:
        """An action that opens an offer is told with the offer that the judge has in mind."""
        macros, table = self.ruleset.macros, game.view().table
        if macros and action == macros.give_up:  # a player states an offer whole, or not at all
            return "decline, with no counter-offer" if _is_counter(table) else "make no offer"
        offers, trial, steps = game.view().offers(), game.clone(), [action]
        bot = judge_for(self.ruleset)
        while any(offer.actions[0] == action for offer in offers) and trial.seat == game.seat:
            for offer in offers:
                if sorted(offer.actions) == sorted(steps) and len(steps) > 1:
                    return offer.words(_kind_of(trial.view().table))
            trial.step(steps[-1])
            if trial.view().table["decision"] == game.view().table["decision"] or trial.done:
                break
            steps.append(int(bot.act_batch(trial.view().stacked())[0]))
        return _with_terms(game, action)


def _with_terms(game: Game, action: int) -> str:
    """Name an action, and the offer that it sends or answers."""
    macros, table = game.ruleset.macros, game.view().table
    offer = table.get("offer")
    if not offer or action not in (macros.send, macros.accept, macros.decline):
        return game.action_name(action)
    stated = Offer(offer["partner"], offer["give"], offer["get"], [])
    if action == macros.send:
        return stated.words(_kind_of(table))
    maker = offer.get("maker", table["turn_of"])
    answer = "accept" if action == macros.accept else "decline"
    return f"{answer} seat {maker}'s {_kind_of(table)} of {stated.terms()}"


def _is_counter(table: Data) -> bool:
    return "counters" in (table.get("offer") or {})


def _kind_of(table: Data) -> str:
    return "counter-offer" if _is_counter(table) else "offer"


def losses_by_kind(judged: list[Judged], kinds: tuple[str, ...], games: int) -> Array:
    """Return (games, kinds)."""
    totals = np.zeros((games, len(kinds)))
    for each in judged:
        totals[each.game, kinds.index(each.kind)] += each.loss
    return totals
