"""The render modes of every environment. Drawing is imported only when a picture is wanted."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import logger

from tabletop.errors import InputError, unknown
from tabletop.ruleset import Data, Ruleset

if TYPE_CHECKING:
    from tabletop.drawing.scene import Scene
    from tabletop.drawing.window import Window

METADATA: Data = {"render_modes": ["human", "rgb_array", "ansi", "svg"], "render_fps": 2}
RECENT = 64
"""A picture needs no more of the latest events than this."""


def scene_of(
    ruleset: Ruleset,
    table: Data,
    events: list[Data],
    names: Sequence[str] = (),
    narrow: bool = False,
    viewer: int | None = None,
) -> "Scene":
    from tabletop.drawing.scene import Moment

    return ruleset.pictures().scene(ruleset, Moment(table, events, names, narrow, viewer))


def svg_of(ruleset: Ruleset, table: Data, events: list[Data]) -> str:
    from tabletop.drawing.svg import svg

    return svg(scene_of(ruleset, table, events))


class Renderer:
    def __init__(self, ruleset: Ruleset, mode: Any) -> None:
        modes = METADATA["render_modes"]
        if mode is not None and mode not in modes:
            raise InputError(unknown("render_mode", mode, [None, *modes]))
        self._ruleset, self._mode = ruleset, mode
        self._window: Window | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}  # a copy opens its own

    def render(self, table: Data, events: list[Data], frames_a_second: float) -> Any:
        if self._mode is None:
            logger.warn("render() draws nothing unless the environment has a render_mode")
            return None
        if self._mode == "ansi":
            return self._ruleset.as_text(table)
        if self._mode == "svg":
            return svg_of(self._ruleset, table, events)
        from tabletop.drawing.raster import image

        picture = image(scene_of(self._ruleset, table, events))
        if self._mode == "rgb_array":
            return np.array(picture)
        if self._window is None:
            from tabletop.drawing.window import Window

            self._window = Window(self._ruleset.title, picture.size)
        self._window.show(picture, frames_a_second)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
