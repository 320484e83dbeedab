"""What positions and moves are worth, by the networks of the shipped TD agent.

Torch takes seconds to import, so the look-ahead is imported late.
"""

from typing import Any

import numpy as np

from agents.bots.bargaining import adapted
from agents.nn.lookahead.bot import LookaheadBot
from agents.registry import entry_for
from tabletop.errors import InputError, shown
from tabletop.jit import Array
from tabletop.play.pool import indices
from tabletop.play.view import View, Views
from tabletop.play.worlds import Afterstates
from tabletop.ruleset import Ruleset

JUDGE = "td_v1"


def judge_for(ruleset: Ruleset) -> LookaheadBot:
    judge = entry_for(ruleset.name).bots.get(JUDGE)
    if judge is None or not issubclass(judge, LookaheadBot):
        raise InputError(f"{ruleset.name} has no value network, so its play cannot be judged")
    return judge(ruleset.name)


def values(views: Views | View | Afterstates, seats: Any = None) -> Array:
    """Return (N, players): the chance that each seat wins, as far as each view can tell.

    One view gives (players,). Each seat of a team has the team's reward, scaled to 0 to 1.
    An offer counts once it is accepted. Afterstates are valued as `seats` see them.
    """
    from agents.nn.lookahead.search import evaluate, look_ahead

    if isinstance(views, Afterstates):
        return _of_afterstates(views, seats)
    if seats is not None:
        raise InputError("a view has its own seat, so only afterstates take seats")
    if isinstance(views, View):
        return values(views.stacked())[0]
    if not isinstance(views, Views):
        raise InputError(
            f"values takes a view, the views of a batch or afterstates, not {shown(views)}"
        )
    ruleset, agent = views.ruleset, judge_for(views.ruleset).agent(views.ruleset)
    states = views.seen
    probabilities = evaluate(agent, ruleset, states, views.seats).probabilities
    # The network values afterstates. Any other decision is worth its decider's best move.
    decides = (states["playing"] > 0) & (states["chance"] == 0) & ~agent.values.is_trading(states)
    if len(rows := np.flatnonzero(decides)):
        ahead = look_ahead(agent, views.picked(rows))
        reached, parents = ahead.evaluation.probabilities, rows[ahead.after.parents]
        deciders = (states["seat"] - views.seats)[parents] % ruleset.num_players
        own = ahead.values if ruleset.cooperative else reached[np.arange(len(reached)), deciders]
        probabilities[rows] = reached[ahead.best(own)]
    return _for_each_seat(probabilities, views.seats, ruleset)


def _of_afterstates(after: Afterstates, seats: Any) -> Array:
    from agents.nn.lookahead.search import evaluate

    if seats is None:
        raise InputError("afterstates need the seats that see them: worlds.seat[after.parents]")
    ruleset, agent = after.ruleset, judge_for(after.ruleset).agent(after.ruleset)
    seats = np.full(len(after), seats) if np.ndim(seats) == 0 else seats
    seats = indices(seats, "seats", ruleset.num_players, len(after))
    probabilities = evaluate(agent, ruleset, after.states, seats).probabilities
    return _for_each_seat(probabilities, seats, ruleset)


def _for_each_seat(probabilities: Array, observers: Array, ruleset: Ruleset) -> Array:
    """Count the seats from seat 0 again. A team's seats share one value."""
    from agents.nn.lookahead.search import by_place

    if ruleset.cooperative:
        return probabilities.sum(1, float, keepdims=True).repeat(ruleset.num_players, 1)
    return by_place(probabilities, -observers).astype(float)


def values_by_seat(ruleset: Ruleset, states: Array) -> Array:
    """Return (N, players, players): the values of whole states, as each seat can tell them."""
    players = ruleset.num_players
    rows, seats = np.divmod(np.arange(len(states) * players), players)
    views = Views(ruleset, ruleset.concealed(states, rows, seats), seats, seats, None)
    return values(views).reshape(len(states), players, players)


def q_values(views: Views) -> Array:
    """Return (N, A): the decider's chance to win after each action, or -inf if it has none.

    An offer's worth is weighted by the chance that it is accepted. The action that opens offers
    to a partner has the best of them. An open offer has a value only if it is sent or withdrawn.
    """
    from agents.nn.lookahead.offers import score_moves

    ruleset, macros = views.ruleset, views.ruleset.macros and views.ruleset.macros.largest
    worth = np.full((len(views), ruleset.num_actions), -np.inf)
    drafting = views.action_masks[:, macros.give_up] if macros else np.zeros(len(views), np.bool_)
    if len(rows := np.flatnonzero(~drafting)):
        agent = judge_for(ruleset).agent(ruleset)
        ahead, _, offers, chances = score_moves(agent, views.picked(rows))
        expected, actions = ahead.values, ahead.after.moves
        if macros:
            expected[actions >= macros.first], actions = -np.inf, macros.first_actions[actions]
        if offers:
            expected[offers.at] = offers.before[:, 0] + chances * offers.gains[:, 0]
        np.maximum.at(worth, (rows[ahead.after.parents], actions), expected)
    if macros and len(rows := np.flatnonzero(views.action_masks[:, macros.send])):
        worth[rows, macros.give_up], worth[rows, macros.send] = _sent(views.picked(rows))
    return worth


def offer_gains(views: Views) -> tuple[Array, Array, Array]:
    """List every small offer that could be sent: its row, its partner, and (M, 2) what its maker
    and its partner would gain, as far as the maker can tell."""
    from agents.nn.lookahead.offers import trades_in
    from agents.nn.lookahead.search import look_ahead

    ruleset, macros = views.ruleset, views.ruleset.macros
    agent = judge_for(ruleset).agent(ruleset)
    ahead = look_ahead(agent, views, macros.masks_in(views))
    made, _ = trades_in(ahead, macros.negotiation(views), agent.tastes)
    return made.rows, (views.seats[made.rows] + made.partners) % ruleset.num_players, made.gains


def _sent(drafts: Views) -> tuple[Array, Array]:
    """Return the maker's chance without each offer, and its expected chance if it sends it."""
    from agents.nn.lookahead.opponent_model import Offers
    from agents.nn.lookahead.search import evaluate, imagined

    agent = judge_for(drafts.ruleset).agent(drafts.ruleset)
    drafts = adapted(drafts, True, agent.offer_history)
    ruleset, states, makers = drafts.ruleset, drafts.seen, drafts.seats
    worlds, rows, model = imagined(drafts), np.arange(len(drafts)), agent.opponent_model
    worlds.step(np.full(len(rows), ruleset.macros.send))
    partners = (worlds.seat - makers) % ruleset.num_players
    answered = worlds.afterstates(offers=False)
    after = answered.states[answered.moves == ruleset.macros.accept]
    before = evaluate(agent, ruleset, states, makers).probabilities
    changes = evaluate(agent, ruleset, after, makers).probabilities - before
    gains = np.column_stack([changes[:, 0], changes[rows, partners]])
    offers = Offers(after, partners, gains)
    chances = model.chances(ruleset, states, model.read(ruleset, states), rows, offers)
    # The agent never sends an offer that hurts it, so it has learned nothing of how those are met.
    chances = np.where(gains[:, 0] > 0, chances, gains[:, 1] > 0)
    return before[:, 0], before[:, 0] + chances * gains[:, 0]
