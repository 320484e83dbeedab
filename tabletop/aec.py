"""A game as a PettingZoo AEC environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from tabletop.errors import InputError, shown, unknown
from tabletop.game import Game
from tabletop.jit import Array
from tabletop.play.macros import Macros, macros_for
from tabletop.play.pool import stream_seeds
from tabletop.play.rendering import METADATA, Renderer
from tabletop.play.view import View
from tabletop.rng import checked_seed
from tabletop.ruleset import FIRST_ROW, Data, Ruleset
from tabletop.schema import checked_flag
from tabletop.state import Status


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(-1.0, 1.0, (size,), np.float32)


class Env(AECEnv):
    """It checks actions and the order of calls itself, so it needs none of the slow wrappers."""

    _macros: Macros | None = None

    def __init__(
        self,
        ruleset: Ruleset,
        render_mode: str | None = None,
        finish_together: bool = False,
        whole_offers: bool = False,
    ) -> None:
        super().__init__()
        self.ruleset, self._macros = ruleset, macros_for(ruleset, whole_offers)
        actions = (self._macros or ruleset).num_actions
        self._finish_together = checked_flag(finish_together, "finish_together")
        self.render_mode = render_mode
        self._renderer = Renderer(ruleset, render_mode)
        self.metadata = {"name": ruleset.version, "is_parallelizable": False, **METADATA}
        self.observation_fields = ruleset.observation_fields
        self.state_fields = ruleset.state_fields
        self.state_space = unit_box(self.state_fields.size)
        self.possible_agents = [f"player_{agent}" for agent in range(ruleset.num_agents)]
        self.action_spaces = {agent: spaces.Discrete(actions) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=unit_box(self.observation_fields.size),
                action_mask=spaces.Box(0, 1, (actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self._agent_at = [self.possible_agents[agent] for agent in ruleset.agent_of_seat]
        self._seat_of = {agent: self._agent_at.index(agent) for agent in self.possible_agents}
        self._stream: tuple[int, int] | None = None
        """The first reset seeds the stream of games, so that copies made before it differ."""

    def __getattr__(self, name: str) -> Any:
        if name in ("_game", "agents", "agent_selection", "rewards", "terminations", "infos"):
            raise AttributeError("call reset() before using the environment")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Data | None = None) -> None:
        """Deal the game of `seed`, or the next of the stream. `options` may hold a `position`."""
        if seed is None:
            stream_seed, dealt = self._stream or (checked_seed(None), 0)
            stream = stream_seed, dealt + 1
            seed = int(stream_seeds(stream[0], FIRST_ROW, np.array([stream[1]]))[0])
        else:
            seed = checked_seed(seed)
            stream = seed, 0
        position = self.ruleset.position_in(options)
        self._game: Game = self.ruleset.game_type.under(self.ruleset, seed, position)
        self._stream = stream
        self.agents = [
            agent
            for agent in self.possible_agents
            if self._game.status(self._seat_of[agent]) == Status.PLAYING
        ]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Data] = {agent: {} for agent in self.agents}
        self._leaving: list[str] = []
        self.agent_selection = self._agent_at[self._game.seat]
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        game, agent = self._game, self.agent_selection
        if not self._leaving:
            if not self.agents:
                raise game.illegal(action) if game.done else InputError("the game was cut off")
            if self.truncations[agent] or self.terminations[agent]:
                self._cut_off()
        if self._leaving:
            self._see_off(action)
        else:
            playing = game.seats_playing
            if self._macros:
                self._macros.step_in(game, action)
            else:
                game.step(action)
            if game.seats_playing != playing and (game.done or not self._finish_together):
                self._pay()
            if self.render_mode == "human":
                self.render()
        self.agent_selection = self._leaving[0] if self._leaving else self._agent_at[game.seat]

    def _pay(self) -> None:
        """Finish the agents whose game has just ended. Each is paid only this once."""
        returns = self._game.returns.tolist()
        for agent in self.agents:
            seat = self._seat_of[agent]
            status = self._game.status(seat)
            if status != Status.PLAYING:
                self.rewards[agent] = self._cumulative_rewards[agent] = returns[seat]
                self.terminations[agent] = status == Status.TERMINATED
                self.truncations[agent] = status == Status.TRUNCATED
                self.infos[agent] = self._game.final_info(seat)
                self._leaving.append(agent)

    def _cut_off(self) -> None:
        """A wrapper has finished the agent that is to act. The others cannot play on without it."""
        self._leaving = sorted(self.agents, key=lambda agent: agent != self.agent_selection)
        for agent in self.agents:
            self.truncations[agent] = self.truncations[agent] or not self.terminations[agent]

    def _see_off(self, action: Any) -> None:
        """A finished agent's last step, which must be None."""
        if action is not None:
            agent = self._leaving[0]
            raise InputError(f"{agent} has finished, so its action is None, not {shown(action)}")
        agent = self._leaving.pop(0)
        self.agents.remove(agent)
        for by_agent in (self._cumulative_rewards, self.terminations, self.truncations, self.infos):
            del by_agent[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)

    def observe(self, agent: str) -> dict[str, Array]:
        game, seat = self._game, self._seat(agent)
        if self._macros and seat == game.seat:
            return {"observation": game.observe(seat), "action_mask": self._macros.mask_of(game)}
        mask = np.empty((self._macros or self.ruleset).num_actions, np.int8)
        return {"observation": game.observe_with_mask(seat, mask), "action_mask": mask}

    def _seat(self, agent: str) -> int:
        """An agent's seat. One that has several looks from the one that is to decide."""
        seat = self._game.seat
        if self._agent_at[seat] == agent:
            return seat
        if agent not in self._seat_of:
            raise InputError(unknown("agent", agent, self.possible_agents))
        return self._seat_of[agent]

    def view(self, agent: str | None = None) -> View:
        """What a bot gets: all that an agent knows; by default the selected one."""
        return self._game.view(self._seat(agent or self.agent_selection))

    def state(self) -> Array:
        return self._game.state()

    def action_name(self, action: Any) -> str:
        if self._macros:
            return self._macros.name_in(self._game, action)
        return self._game.action_name(action)

    def position(self) -> Data:
        return self._game.position()

    def record(self) -> Data:
        return self._game.record()

    def render(self) -> Any:
        """The table as an onlooker sees it. A `view()` shows one seat's secrets too."""
        return self._renderer.render(*self._game.sight(), self.metadata["render_fps"])

    def _repr_svg_(self) -> str | None:
        return self._game._repr_svg_() if hasattr(self, "_game") else None

    def close(self) -> None:
        self._renderer.close()
