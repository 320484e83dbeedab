"""What positions and moves are worth, by the network of the shipped TD agent."""

from typing import Any

import numpy as np

from agents.nn.players.td import ShippedTd
from agents.registry import entry_for
from tabletop.errors import InputError, shown
from tabletop.jit import Array
from tabletop.play.pool import Pool, indices
from tabletop.play.view import View, Views
from tabletop.play.worlds import Afterstates, Worlds, run_starts
from tabletop.ruleset import Ruleset

JUDGE = "td_v0"


def judge_for(ruleset: Ruleset) -> ShippedTd:
    judge = entry_for(ruleset.name).bots.get(JUDGE)
    if judge is None or not issubclass(judge, ShippedTd):
        raise InputError(f"{ruleset.name} has no value network, so its play cannot be judged")
    return judge(ruleset.name)


def values(views: Views | View | Afterstates, seats: Any = None) -> Array:
    """Return (N, players): the chance that each seat wins, as far as each view can tell.

    One view gives (players,). Each seat of a team has the team's reward, scaled to 0 to 1.
    An offer counts once it is accepted. Afterstates are valued as `seats` see them.
    """
    from agents.nn.lookahead import by_place, valued  # torch takes seconds to import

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
    fields = agent.values.fields_for(ruleset)
    now = valued(agent, Worlds(Pool(ruleset, views.seen), fields, 1), views.seats)
    chances = by_place(now.chances, -views.seats).astype(float)
    # The network values afterstates. Any other decision is worth its decider's best move.
    if len(rows := np.flatnonzero(now.fitted & (views.seen["chance"] == 0))):
        worlds = views.picked(rows).imagine(np.zeros(len(rows), np.uint64), fields)
        after = worlds.afterstates(False)
        seats = views.seats[rows][after.parents]
        ahead = by_place(valued(agent, after, seats).chances, -seats)
        own = ahead[np.arange(len(after)), worlds.seat[after.parents]]
        order = np.lexsort((-ahead.sum(1) if ruleset.cooperative else -own, after.parents))
        chances[rows] = ahead[order[run_starts(after.parents)]]
    return _for_each_seat(chances, ruleset)


def _of_afterstates(after: Afterstates, seats: Any) -> Array:
    from agents.nn.lookahead import by_place, valued  # torch takes seconds to import

    if seats is None:
        raise InputError("afterstates need the seats that see them: worlds.seat[after.parents]")
    ruleset, agent = after.ruleset, judge_for(after.ruleset).agent(after.ruleset)
    seats = np.full(len(after), seats) if np.ndim(seats) == 0 else seats
    seats = indices(seats, "seats", ruleset.num_players, len(after))
    chances = valued(agent, after.showing(agent.values.fields_for(ruleset)), seats).chances
    return _for_each_seat(by_place(chances, -seats).astype(float), ruleset)


def _for_each_seat(chances: Array, ruleset: Ruleset) -> Array:
    """A team's seats share one value."""
    if not ruleset.cooperative:
        return chances
    return chances.sum(1, keepdims=True).repeat(ruleset.num_players, 1)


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
    ruleset, macros, judge = views.ruleset, views.ruleset.macros, judge_for(views.ruleset)
    worth = np.full((len(views), ruleset.num_actions), -np.inf)
    drafting = views.action_masks[:, macros.give_up] if macros else np.zeros(len(views), np.bool_)
    if len(rows := np.flatnonzero(~drafting)):
        ahead = judge.look_ahead(views.picked(rows))
        expected, actions = ahead.values.copy(), ahead.after.moves
        if macros and len(ahead.offers):
            expected[ahead.offers] = ahead.untraded + ahead.accepted * ahead.gains
        actions = macros.first_actions[actions] if macros else actions
        np.maximum.at(worth, (rows[ahead.after.parents], actions), expected)
    if macros and len(rows := np.flatnonzero(views.action_masks[:, macros.send])):
        worth[rows, macros.give_up], worth[rows, macros.send] = _sent(views.picked(rows))
    return worth


def offer_gains(views: Views) -> tuple[Array, Array, Array]:
    """List every whole offer that could be sent: its row, its partner, and (M, 2) what its maker
    and its partner would gain, as far as the maker can tell."""
    from agents.nn.lookahead import valued  # torch takes seconds to import

    ruleset, agent, macros = (
        views.ruleset,
        judge_for(views.ruleset).agent(views.ruleset),
        views.ruleset.macros,
    )
    assert macros is not None
    worlds = views.imagine(np.zeros(len(views), np.uint64), agent.values.fields_for(ruleset))
    after = worlds.afterstates()
    gains = valued(agent, after, views.seats[after.parents]).chances
    gains = gains - valued(agent, worlds, views.seats).chances[after.parents]
    offers = np.flatnonzero(after.moves >= macros.first)
    rows, places = after.parents[offers], macros.partners[after.moves[offers] - macros.first]
    both = np.column_stack([gains[offers, 0], gains[offers, places]])
    return rows, (views.seats[rows] + places) % ruleset.num_players, both


def _sent(drafts: Views) -> tuple[Array, Array]:
    """Return the maker's chance without each offer, and its expected chance if it sends it."""
    from agents.nn.lookahead import valued  # torch takes seconds to import
    from agents.nn.td.offers import answer_inputs

    ruleset, makers, rows = drafts.ruleset, drafts.seats, np.arange(len(drafts))
    agent, macros = judge_for(ruleset).agent(ruleset), ruleset.macros
    assert macros is not None
    worlds = drafts.imagine(np.zeros(len(rows), np.uint64), agent.values.fields_for(ruleset))
    before = valued(agent, worlds, makers, keep_units=True)
    worlds.step(np.full(len(rows), macros.send))
    answered, partners = worlds.afterstates(False), (worlds.seat - makers) % ruleset.num_players
    after = valued(agent, answered, makers[answered.parents], keep_units=True)
    taken = np.flatnonzero(answered.moves == macros.accept)
    gains = after.chances[taken, 0] - before.chances[:, 0]
    inputs = answer_inputs(agent, before, rows, after, taken, partners)
    # The agent never sends an offer that hurts it, so it has learned nothing of how those are met.
    foreseen = agent.answers(inputs).detach().where(inputs[:, 0] > 0, agent.answers.belief(inputs))
    return before.chances[:, 0], before.chances[:, 0] + foreseen.sigmoid().numpy() * gains
