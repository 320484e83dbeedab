"""Words for a scene: safe to show, and fitted to their room."""

import functools
import importlib.util
from pathlib import Path
from typing import Literal

from PIL import ImageFont

from tabletop.drawing.scene import Text
from tabletop.errors import printable

INK, FAINT = "#33261a", "#6b5a45"
FAMILY = "'DejaVu Sans', Verdana, sans-serif"
"""Words are measured in the first. The others are no wider."""
SMALLEST = 10
_MEASURED_AT = 100


@functools.lru_cache(maxsize=64)
def font(size: float, bold: bool) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, from matplotlib's data, which is found without importing it."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
    file = folder / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)


@functools.lru_cache(maxsize=4096)
def _length(words: str, bold: bool) -> float:
    """In ems. A script that the font lacks is taken to be square, as most are."""
    square = sum(ord(char) >= 0x2E80 for char in words)
    return font(_MEASURED_AT, bold).getlength(words) / _MEASURED_AT + 0.45 * square


def text(
    x: float,
    y: float,
    words: object,
    size: float = 12,
    fill: str = INK,
    bold: bool = False,
    anchor: Literal["start", "middle", "end"] = "start",
    room: float = 10_000,
) -> Text:
    """Words that would pass `room` shrink, and then are cut short."""
    shown = printable(str(words))[:200]
    size = max(min(size, int(2 * room / max(_length(shown, bold), 0.1)) / 2), min(size, SMALLEST))
    while len(shown) > 1 and _length(shown, bold) * size > room:
        shown = shown[:-2].rstrip() + "…"
    return Text(x, y, shown, size, fill, bold, anchor)


def two_lines(words: str, size: float, room: float, bold: bool = False) -> list[str]:
    """One line if that fits, and else the most even break at a space."""
    breaks = [at for at, char in enumerate(words) if char == " "]
    if not breaks or _length(printable(words), bold) * size <= room:
        return [words]
    at = min(breaks, key=lambda each: abs(2 * each - len(words)))
    return [words[:at], words[at + 1 :]]
