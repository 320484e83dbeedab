"""Perfect play at two-player Farming Dice."""

import functools

from agents.bots.base import Bot, BuiltIn
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Data, Ruleset


@functools.cache
def _probs(ending: str) -> Array:
    from agents.farming.solver.exact import solver_for  # SciPy is slow to import

    solver = solver_for(ending)
    return solver.as_table(solver.optimal)


class Optimal(BuiltIn):
    summary = "the solved game, for two players"

    def check(self, ruleset: Ruleset) -> None:
        super().check(ruleset)
        if ruleset.num_players != 2:
            raise InputError(f"optimal plays only with 2 players, not {ruleset.num_players}")

    def action_probabilities(self, views: Views) -> Array:
        from agents.farming.solver.exact import solver_for

        self.check(views.ruleset)
        ending = views.ruleset.options.ending
        return _probs(ending)[solver_for(ending).nodes(views.seen)]

    def act_batch(self, views: Views) -> Array:
        running = self.action_probabilities(views).cumsum(axis=1)
        return (running <= self.rng.random((len(views), 1)) * running[:, -1:]).sum(axis=1)


def exact_best_response(bot: Bot, ruleset: Ruleset) -> Data | None:
    """Return None at a larger table, or if the bot's action probabilities cannot be read."""
    if ruleset.num_players != 2:
        return None
    from agents.farming.solver.best_response import best_response

    return best_response(bot, ruleset.options.ending)


@functools.cache
def _q_values(ending: str) -> Array:
    from agents.farming.solver.exact import solver_for

    solver = solver_for(ending)
    return solver.as_table(solver.choice_values(solver.values(solver.optimal)))


def exact_q_values(views: Views) -> Array | None:
    """Return each action's chance of a win under perfect play, or None at a larger table."""
    if views.ruleset.num_players != 2:
        return None
    from agents.farming.solver.exact import solver_for

    ending = views.ruleset.options.ending
    return _q_values(ending)[solver_for(ending).nodes(views.seen)]
