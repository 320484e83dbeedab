"""A curriculum on offers: the first part of a run is played without them."""

from agents.nn.macros import Macros
from train.hooks import Games, Hook, Rollout


class OfferCurriculum(Hook):
    """A game with no offers takes few decisions, so the critic learns from many more games."""

    def __init__(self, games: Games, macros: Macros, offers_from: float) -> None:
        self._parts, self._offers_from = games.parts, offers_from
        self._quiet = [
            part.ruleset.from_written(part.ruleset.written_options() | macros.without_offers)
            for part in games.parts
        ]

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        """The games in play go on under the other rules."""
        for part, quiet in zip(self._parts, self._quiet, strict=True):
            part.pool.ruleset = quiet if progress < self._offers_from else part.ruleset
