"""Moves the games of a run from one generated card set to the next."""

from typing import Any

import torch

from agents.envs.batch import SeatedBatch
from tabletop.rng import derive_seed
from train.opponents.mix import Mix
from train.opponents.settings import MixSettings

GAMES_A_SET = 8
"""A set stays until this many games have ended for each that is in play, however long they take.
All games of a batch share their cards, so those in play at a change are dealt anew."""


class CardSets:
    def __init__(self, games: Mix, config: MixSettings) -> None:
        self._games, self._config = games, config
        self._counts = config.card_sets_by_part()
        self._periods = [-1] * len(self._counts)
        self._dealt_before = [0] * len(self._counts)

    def before_round(self) -> None:
        games = self._games
        games.redealt[:] = False
        for number, (part, span) in enumerate(games):
            ended = _games_dealt(part) - self._dealt_before[number] - len(part)
            is_over = self._periods[number] < 0 or ended >= GAMES_A_SET * len(part)
            if self._counts[number] and is_over:
                self._enter(number, self._periods[number] + 1)
                self._dealt_before[number] = _games_dealt(part)
                part.reset()
                games.redealt[span] = True

    def _enter(self, number: int, period: int) -> None:
        part, self._periods[number] = self._games.parts[number], period
        draw = derive_seed(self._config.seed, "cards", number, period)
        ruleset = self._config.with_drawn_cards(part.ruleset, self._counts[number], draw)
        part.ruleset = part.seated.ruleset = part.pool.ruleset = ruleset

    def state_dict(self) -> dict[str, Any]:
        return {"periods": torch.tensor(self._periods), "dealt_before": self._dealt_before}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._dealt_before = list(state.get("dealt_before", self._dealt_before))
        for number, period in enumerate(state["periods"].tolist()):
            if period >= 0:
                self._enter(number, period)


def _games_dealt(part: SeatedBatch) -> int:
    return int(part.seated.arrays()["episodes"].sum())
