"""Tokens and dice. Each crop has its own outline as well as its own colour."""

import functools

from tabletop.drawing.lettering import FAINT, INK, text
from tabletop.drawing.scene import Box, Group, Path, Shape, arc, disc, leaf, rounded, turned
from tabletop.drawing.widgets import CARD, GREEN

LEAF, STALK = "#5d9e3c", "#6b4a25"
TINTS = {
    "apple": "#fbdcd5",
    "corn": "#fdf3bd",
    "wheat": "#efe0c4",
    "onion": "#ecdcf0",
    "carrot": "#ffe0c0",
    "broccoli": "#d9ecca",
}


def _apple() -> list[Shape]:
    body = rounded(
        (0, -4), (0, -4), (7, -9), (11, 0), (5, 11), (0, 8), (-5, 11), (-11, 0), (-7, -9)
    )
    stalk = Path([(0, -4), (-1, -9)], None, STALK, 1.4)
    return [Path(body, "#d5372b", "#8e1f17", 0.7), stalk, Path(leaf(7, 60, 0, -7), LEAF)]


def _corn() -> list[Shape]:
    rows = [Path([(-3, y), (3, y)], None, "#b58900", 0.6) for y in range(-7, 5, 3)]
    husks = [Path(leaf(14, side * 24, 0, 10, 0.24), LEAF, GREEN, 0.5) for side in (-1, 1)]
    cob = Path(turned(arc(4.2, 9.5), 0, 0, -1), "#f7cd2c", "#b58900", 0.7)
    return [cob, *rows, Path([(0, -10), (0, 6)], None, "#b58900", 0.6), *husks]


def _wheat() -> list[Shape]:
    places = [(side * 42, y) for y in (6, 2, -2) for side in (-1, 1)] + [(0, -4)]
    grains = [Path(leaf(7.5, angle, 0, y), "#d6a23e", "#86601a", 0.6) for angle, y in places]
    return [Path([(0, 11), (0, -4)], None, "#86601a", 1.3), *grains]


def _onion() -> list[Shape]:
    tip = (0, -11)
    bulb = rounded(tip, tip, (2, -5), (11, 0), (7, 10), (-7, 10), (-11, 0), (-2, -5))
    skins = [Path(turned(arc(4, 6.5, a, a + 150), 0, 0, 2.5), None, "#e3c4ea") for a in (-75, 105)]
    return [Path(bulb, "#8e4a9e", "#5a2866", 0.7), *skins]


def _carrot() -> list[Shape]:
    root = turned(rounded((0, 12), (0, 12), (-4.8, -4), (-3, -6), (3, -6), (4.8, -4)), 38)
    tops = [Path(leaf(7.5, angle, 3, -4), LEAF) for angle in (0, 38, 76)]
    nicks = [Path(turned([(-2, y), (0.6, y)], 38), None, "#a8500c", 0.8) for y in (-1, 3)]
    return [*tops, Path(root, "#f0821e", "#a8500c", 0.7), *nicks]


def _broccoli() -> list[Shape]:
    stem = Path([(-2.5, 10), (2.5, 10), (2, 5), (5, 0), (-5, 0), (-2, 5)], "#a5cf6b", GREEN, 0.6)
    florets = (-5.5, -1), (5.5, -1), (-2.8, -5.5), (2.8, -5.5), (0, -1.5)
    return [stem, *(disc(x, y, 4, "#2f7d32", "#1c5220", 0.6) for x, y in florets)]


_CROPS = dict(zip(TINTS, (_apple, _corn, _wheat, _onion, _carrot, _broccoli), strict=True))


@functools.cache
def _shapes(name: str) -> list[Shape]:
    return _CROPS[name]()


def crop(name: str, x: float, y: float, scale: float = 1) -> Group:
    return Group(_shapes(name), x, y, scale, symbol=name)


def token(name: str, x: float, y: float) -> list[Shape]:
    return [disc(x, y, 14, TINTS[name], FAINT), crop(name, x, y)]


def barn(x: float, y: float, scale: float = 1) -> Group:
    walls = Path([(-9, 9), (-9, -2), (-6, -7), (0, -10), (6, -7), (9, -2), (9, 9)], "#a5321f")
    door = [(-4, 1), (4, 1), (-4, 9), (-4, 1), (4, 9), (4, 1)]
    return Group([walls, Path(door, None, CARD)], x, y, scale, symbol="barn")


def die(name: str, face: str, waiting: bool = False) -> list[Shape]:
    """34 wide, from the origin. A face that is still to be played has a heavy edge."""
    shapes: list[Shape] = [
        Box(0, 0, 34, 34, 7, TINTS[name], INK if waiting else FAINT, 2.6 if waiting else 1)
    ]
    if face == "crop":
        shapes.append(crop(name, 17, 17, 1.2))
    elif face == "bank":
        shapes += [barn(17, 12, 0.8), text(17, 30, "bank", 10, anchor="middle")]
    elif face != "blank":
        arrow = [(-9, 0), (-2, -7), (-2, -3), (9, -3), (9, 3), (-2, 3), (-2, 7)]
        shapes.append(Path(turned(arrow, 0 if face == "left" else 180, 17, 12), INK))
        shapes.append(text(17, 30, face, 10, anchor="middle"))
    return shapes
