"""Perfect play at two-player Farming Dice."""

import functools

from agents.bot import BuiltIn
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from tabletop.view import Views


@functools.cache
def _odds(ending: str) -> Array:
    from agents.farming.solver import solver_for  # SciPy is slow to import

    solver = solver_for(ending)
    return solver.as_table(solver.optimal)


class Optimal(BuiltIn):
    summary = "the solved game, for two players"

    def check(self, ruleset: Ruleset) -> None:
        super().check(ruleset)
        if ruleset.num_players != 2:
            raise InputError(f"optimal plays only with 2 players, not {ruleset.num_players}")

    def action_probabilities(self, views: Views) -> Array:
        from agents.farming.solver import solver_for

        self.check(views.ruleset)
        ending = views.ruleset.options.ending
        return _odds(ending)[solver_for(ending).nodes(views.seen)]

    def act_batch(self, views: Views) -> Array:
        running = self.action_probabilities(views).cumsum(axis=1)
        return (running <= self.rng.random((len(views), 1)) * running[:, -1:]).sum(axis=1)
