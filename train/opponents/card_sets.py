"""Moves the games of a run from one generated card set to the next."""

from typing import Any

import torch

from tabletop.rng import derive_seed
from train.opponents.mix import Mix
from train.opponents.settings import MixSettings

STEPS_A_SET = 192
"""Each game takes about this many steps with one set. Those in play at a change are dealt anew."""


class CardSets:
    def __init__(self, games: Mix, config: MixSettings) -> None:
        self._games, self._config = games, config
        self._counts = config.card_sets_by_part()
        self._periods = [-1] * len(self._counts)

    def before_round(self, steps: int) -> None:
        games = self._games
        games.redealt[:] = False
        steps //= games.size
        for number, count in enumerate(self._counts):
            period = (steps + STEPS_A_SET * number // len(self._counts)) // STEPS_A_SET
            if count and period != self._periods[number]:
                self._enter(number, period)
                games.parts[number].reset()
                games.redealt[games.spans[number]] = True

    def _enter(self, number: int, period: int) -> None:
        part, self._periods[number] = self._games.parts[number], period
        draw = derive_seed(self._config.seed, "cards", number, period)
        ruleset = self._config.with_drawn_cards(part.ruleset, self._counts[number], draw)
        part.ruleset = part.seated.ruleset = part.pool.ruleset = ruleset

    def state_dict(self) -> dict[str, Any]:
        return {"periods": torch.tensor(self._periods)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for number, period in enumerate(state["periods"].tolist()):
            if period >= 0:
                self._enter(number, period)
