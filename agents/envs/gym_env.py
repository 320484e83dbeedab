"""One seat of a game as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from agents.envs.core import Opponents
from agents.envs.single_seat import SingleSeat, WithState
from tabletop.aec import unit_box
from tabletop.jit import Array
from tabletop.play.rendering import METADATA, Renderer, svg_of
from tabletop.play.view import View
from tabletop.rng import checked_seed
from tabletop.ruleset import FIRST_ROW, Data, Ruleset, as_action
from tabletop.state import Status


class SeatEnv(WithState, gymnasium.Env[Array, Any]):
    metadata = METADATA

    def __init__(
        self,
        ruleset: Ruleset,
        opponents: Opponents,
        seat: int | None,
        render_mode: str | None,
        whole_offers: bool = False,
    ) -> None:
        self.render_mode = render_mode
        self._renderer = Renderer(ruleset, render_mode)
        self.metadata = dict(METADATA)
        self.observation_fields = ruleset.observation_fields
        self.observation_space = unit_box(self.observation_fields.size)
        self._games = SingleSeat(ruleset, 1, opponents, seat, None, whole_offers)
        self.action_space = gymnasium.spaces.Discrete(self._games.num_actions)
        self._games.pool.keep_events()
        self._dealt = self._in_play = False

    def set_opponents(self, opponents: Opponents) -> None:
        """The new opponents apply from the next game."""
        self._games.set_opponents(opponents)

    def reset(self, *, seed: int | None = None, options: Data | None = None) -> tuple[Array, Data]:
        """Deal the game of `seed`, or the next if that ends before the learner's first decision.

        `options` may hold a `position` to start from.
        """
        seeds = None
        if seed is not None:
            seed = checked_seed(seed)
            self._games.reseed(seed)
            seeds = np.array([seed], np.uint64)
        super().reset(seed=seed)
        self._in_play = False
        self._games.deal(FIRST_ROW, seeds, self._games.ruleset.position_in(options))
        self._dealt = self._in_play = True
        if self.render_mode == "human":
            self.render()
        return self._games.observe(FIRST_ROW)[0], self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Data]:
        if not self._in_play:
            raise gymnasium.error.ResetNeeded("call reset() to start a game")
        games = self._games
        self._in_play = not len(
            games.step(np.array([max(min(as_action(action), 2**62), -(2**62))]))
        )
        status = int(games.statuses(FIRST_ROW)[0])
        reward = 0.0 if self._in_play else float(games.rewards(FIRST_ROW)[0])
        ending = status == Status.TERMINATED, status == Status.TRUNCATED
        if self.render_mode == "human":
            self.render()
        return games.observe(FIRST_ROW)[0], reward, *ending, self._info()

    def _info(self) -> Data:
        return self._games.info(0) | {"action_mask": self.action_masks().view(np.int8)}

    def action_masks(self) -> Array:
        """Return (A,) bools, which are all false once the game has ended for the learner."""
        return self._games.masks(FIRST_ROW)[0] & self._in_play

    def view(self) -> View:
        """Return what a bot gets: all that the seat that is to decide knows."""
        if not self._in_play:
            raise gymnasium.error.ResetNeeded("call reset() to start a game")
        return self._games.pool.views(FIRST_ROW)[0]

    def state(self) -> Array:
        """Return the whole table in absolute seat order, secrets included, for a central critic."""
        self._check_dealt()
        return self._games.pool.overviews()[0]

    def _check_dealt(self) -> None:
        if not self._dealt:
            raise gymnasium.error.ResetNeeded("call reset() to start a game")

    def render(self) -> Any:
        """Return the table as the learner sees it."""
        return self._renderer.render(*self._sight(), self.metadata["render_fps"])

    def _sight(self) -> tuple[Data, list[Data]]:
        self._check_dealt()
        return self._games.sight(0)

    def _repr_svg_(self) -> str | None:
        return svg_of(self._games.ruleset, *self._sight()) if self._dealt else None

    def close(self) -> None:
        self._renderer.close()
