"""One game as text, as a Gymnasium environment."""

import string
from typing import Any, NoReturn

import gymnasium
from gymnasium import spaces
from gymnasium.vector.utils import create_shared_memory

from agents.text.batch import TextBatch, TextStep
from tabletop.errors import InputError
from tabletop.play.view import View
from tabletop.ruleset import Data

LONGEST = 20_000
"""The longest sample of a space. Prompts and replies may be longer."""


class AnyText(spaces.Text):
    """Holds any string, since a card's name may have any characters. Its samples are ASCII."""

    def __init__(self) -> None:
        super().__init__(LONGEST, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(*_: Any, **__: Any) -> NoReturn:
    """Gymnasium reads shared text only once, before any is written, so prompts would be zeros."""
    raise InputError(
        "text cannot pass through shared memory; give AsyncVectorEnv shared_memory=False"
    )


class TextEnv(gymnasium.Env[str, str]):
    """The reward is that of the seat that replied. `info["rewards"]` has every seat's."""

    def __init__(self, games: TextBatch) -> None:
        self._games, self.ruleset, self._waits = games, games.ruleset, False
        self.observation_space, self.action_space = AnyText(), AnyText()

    def view(self) -> View:
        """Return what the prompt was made from."""
        return self._games.views()[0]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, Data]:
        now = self._games.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._waits = True
        return now.prompts[0], self._info(now, int(now.seat[0]))

    def step(self, reply: str | None) -> tuple[str, float, bool, bool, Data]:
        """None is a reply that was cut off. After the end, the prompt shows the final table."""
        if not self._waits:
            raise RuntimeError("call reset() before step(), and again after a game has ended")
        played = self._games.play([reply])
        seat, flags = int(played.seat[0]), (bool(played.terminated[0]), bool(played.truncated[0]))
        reward, self._waits = float(played.rewards[0, seat]), not any(flags)
        if self._waits:
            now = self._games.look()
            return now.prompts[0], reward, *flags, self._info(played, int(now.seat[0]))
        state = self._games.pool.states[0]
        seen = self.ruleset.concealed(
            self._games.pool.states, self._games.pool.all_rows, played.seat
        )
        table = View(self.ruleset, seen, seat, seat, []).render()
        return (
            table,
            reward,
            *flags,
            self._info(played, seat) | self.ruleset.final_info(state, seat),
        )

    def _info(self, step: TextStep, seat: int) -> Data:
        return self.ruleset.blank_info | {
            "seat": seat,
            "game_seed": int(step.game_seed[0]),
            "rewards": step.rewards[0],
            "unreadable": step.unreadable[0] or "",
        }
