"""A picture as plain shapes: the one description that SVG, pixels and the browser all show."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

Data = dict[str, Any]
Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    radius: float = 0
    fill: str | None = None
    stroke: str | None = None
    weight: float = 1


class Path(NamedTuple):
    """It is closed if it has a fill."""

    points: Sequence[Point]
    fill: str | None = None
    stroke: str | None = None
    weight: float = 1


class Text(NamedTuple):
    """`y` is the baseline. `lettering.text` makes one that is safe and fits."""

    x: float
    y: float
    words: str
    size: float
    fill: str
    bold: bool
    anchor: Literal["start", "middle", "end"]


class Group(NamedTuple):
    shapes: Sequence["Shape"]
    x: float = 0
    y: float = 0
    scale: float = 1
    key: str = ""
    """Names a piece that a player may click."""
    label: str = ""
    """What it is in words, for a tooltip and a screen reader."""
    symbol: str = ""
    """Groups with one symbol have the same shapes, so an SVG holds them once."""


Shape = Box | Path | Text | Group


class Scene(NamedTuple):
    width: int
    height: int
    background: str
    label: str
    shapes: Sequence[Shape]


class Moment(NamedTuple):
    """What a scene is drawn from."""

    table: Data
    events: list[Data]
    """The latest, for the dice that lie on the table."""
    names: Sequence[str] = ()
    """Who sits in each seat."""
    narrow: bool = False
    """For a phone."""
    viewer: int | None = None
    """The seat of the person who looks."""


class Gesture(NamedTuple):
    """The pieces to click for one action, by their keys."""

    keys: list[str]
    ordered: bool = True


def disc(
    x: float,
    y: float,
    radius: float,
    fill: str | None,
    stroke: str | None = None,
    weight: float = 1,
) -> Box:
    return Box(x - radius, y - radius, 2 * radius, 2 * radius, radius, fill, stroke, weight)


def turned(points: Iterable[Point], degrees: float, x: float = 0, y: float = 0) -> list[Point]:
    """Turned clockwise about the origin, and then moved."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return [(x + a * cos - b * sin, y + a * sin + b * cos) for a, b in points]


def arc(across: float, down: float, start: float = 0, stop: float = 360) -> list[Point]:
    """Part of an ellipse round the origin, clockwise in degrees from the right."""
    angles = (math.radians(start + (stop - start) * step / 20) for step in range(21))
    return [(across * math.cos(angle), down * math.sin(angle)) for angle in angles]


def rounded(*corners: Point) -> list[Point]:
    """A closed outline with its corners cut smooth. A corner that is given twice stays sharp."""
    points = list(corners)
    for _ in range(2):
        edges = zip(points, [*points[1:], points[0]], strict=True)
        points = [
            (a[0] + (b[0] - a[0]) * part, a[1] + (b[1] - a[1]) * part)
            for a, b in edges
            for part in (0.25, 0.75)
        ]
    return points


def leaf(length: float, degrees: float, x: float, y: float, breadth: float = 0.36) -> list[Point]:
    """It grows from (x, y), upwards at 0 degrees."""
    half, tip = length * breadth, (0, -length)
    outline = rounded((0, 0), (0, 0), (-half, -length * 0.45), tip, tip, (half, -length * 0.45))
    return turned(outline, degrees, x, y)
