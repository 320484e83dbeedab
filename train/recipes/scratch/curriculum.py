"""A curriculum on offers: the first part of a run is played without them."""

import functools

from tabletop.macros import Macros
from train.recipes.hooks import Games, Hook, Rollout


class OfferCurriculum(Hook):
    """A game with no offers takes few decisions, so the critic learns from many more games."""

    def __init__(self, games: Games, macros: Macros, offers_from: float) -> None:
        self._parts, self._offers_from = games.parts, offers_from
        self._quiet = functools.lru_cache(len(games.parts))(
            lambda rules: rules.from_written(rules.written_options() | macros.without_offers)
        )

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        """The games in play go on under the other rules."""
        for part in self._parts:
            early = progress < self._offers_from
            part.pool.ruleset = self._quiet(part.ruleset) if early else part.ruleset
