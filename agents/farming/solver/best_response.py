"""The exact best response to a bot at two-player Farming Dice, and the bot's dearest mistakes."""

import numpy as np

from agents.bots.base import Bot, label_of
from agents.bots.guard import calling
from agents.farming.solver.exact import PLAYERS, Solver, solver_for
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Data
from tabletop.storage.formats import heading

WORST = 5


def best_response(bot: Bot, ending: str) -> Data | None:
    """Return None if the bot's action probabilities cannot be read."""
    solver = solver_for(ending)
    policy = policy_of(bot, solver)
    if policy is None:
        return None
    rates, visits = [], np.zeros(len(solver.states))
    for seat in range(PLAYERS):
        together = solver.improved(policy, [seat])
        rates.append(float(solver.values(together)[solver.start, seat]))
        visits += solver.visits(together) * (solver.states["seat"] != seat) / PLAYERS
    perfect = solver.values(solver.optimal)
    return {
        "best_response_win_rate": float(np.mean(rates)),
        "by_seat": rates,
        "against_optimal": float(perfect[solver.start, :PLAYERS].mean()),
        "worst_positions": _worst_positions(solver, policy, solver.choice_values(perfect), visits),
    }


def policy_of(bot: Bot, solver: Solver) -> Array | None:
    """The bot is asked only where play would ask it: at the start, and at real choices."""
    nodes = np.union1d(np.flatnonzero(solver.states["num_legal"] > 1), [solver.start])
    seats = solver.states["seat"][nodes]
    seen = solver.ruleset.concealed(solver.states, nodes, seats)
    with calling(bot):
        probs = bot.action_probabilities(Views(solver.ruleset, seen, seats, seats, None))
    if probs is None:
        return None
    table = solver.as_table(solver.uniform(np.ones(len(solver.node_of))))
    if np.shape(probs) != table[nodes].shape:
        raise InputError(f"bot {label_of(bot)}: its probabilities have the shape {np.shape(probs)}")
    table[nodes] = probs
    policy = table[solver.node_of, solver.action_of]
    totals = solver.by_node(np.add, policy)
    if policy.min() < 0 or not np.allclose(totals, 1, atol=1e-4):
        raise InputError(f"bot {label_of(bot)}: its legal actions' probabilities do not sum to 1")
    return policy / totals[solver.node_of]


def _worst_positions(solver: Solver, policy: Array, q_values: Array, visits: Array) -> list[Data]:
    """Rank positions by how often the best response reaches them, times the bot's regret there."""
    ruleset = solver.ruleset
    regret = solver.by_node(np.maximum, q_values) - solver.by_node(np.add, policy * q_values)
    worst = []
    for node in np.argsort(-visits * regret, kind="stable")[:WORST]:
        if visits[node] * regret[node] < 1e-8:
            break
        state, choices = solver.states[node], np.flatnonzero(solver.node_of == node)
        names = [ruleset.action_name(int(action), state) for action in solver.action_of[choices]]
        worst.append(
            {
                "position": heading("position", ruleset.version) | ruleset.write_position(state),
                "plays": {n: float(p) for n, p in zip(names, policy[choices], strict=True) if p},
                "best": names[q_values[choices].argmax()],
                "regret": float(regret[node]),
                "visits_per_game": float(visits[node]),
                "loss": float(visits[node] * regret[node]),
            }
        )
    return worst
