"""Resources, dice and organics. Each resource has its own outline as well as its own colour."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path as File

import yaml

from tabletop.drawing.lettering import FAINT, text
from tabletop.drawing.scene import Box, Group, Path, Shape, arc, disc, leaf, rounded, turned
from tabletop.drawing.widgets import CARD

LINE = "#4a3423"
PURPLE = "#7b4aa8"
_TIP = (0, -10)
_RESOURCES: dict[str, list[Shape]] = {
    "dry": [
        Path(leaf(20, 40, -6, 7.5, 0.45), "#cf8a2e", "#7d4d10"),
        Path([(-8, 10), (3, -3.5)], None, "#7d4d10", 1.2),
    ],
    "wet": [
        Path(rounded(_TIP, _TIP, (9, 3), (5, 10), (-5, 10), (-9, 3)), "#3d8fd6", "#1d568c"),
        Path(turned(arc(4, 4, 100, 175), 0, 0, 3), None, "#d5ebff", 1.3),
    ],
    "oxygen": [
        disc(-1.5, 1.5, 7, "#e9fbf8", "#17847a", 2.2),
        disc(7, -7, 2.6, CARD, "#17847a", 1.4),
    ],
}


def resource(name: str, x: float, y: float, scale: float = 1) -> Group:
    return Group(_RESOURCES[name], x, y, scale, symbol=name)


def die(face: str | None, abundance: bool) -> list[Shape]:
    """42 wide, from the origin. The Abundance die has a double edge."""
    shapes: list[Shape] = [Box(0, 0, 42, 42, 9, "#e6d6f5" if face == "all" else "#ffffff", FAINT)]
    if abundance:
        shapes.append(Box(3, 3, 36, 36, 7, None, PURPLE, 1.6))
    if face == "all":
        places = (13, 14), (29, 14), (21, 29)
        shapes += [resource(name, *at, 0.68) for name, at in zip(_RESOURCES, places, strict=True)]
    elif face:
        shapes.append(resource(face, 21, 21, 1.3))
    return shapes


def event_mark(x: float, y: float, size: float = 5) -> Path:
    return Path([(x, y - size), (x + size, y), (x, y + size), (x - size, y)], "#d9722b", LINE, 0.6)


def menu_mark(x: float, y: float, seat: int) -> Group:
    """A ribbon has the number of the seat whose menu lists the card."""
    ribbon = Path([(-9, -11), (9, -11), (9, 13), (0, 7), (-9, 13)], "#1f6f8b", LINE, 0.6)
    return Group([ribbon, text(0, 3, seat, 12, "#ffffff", True, "middle")], x, y)


def web(width: float, height: float) -> list[Shape]:
    """In a card's top right corner."""
    reach = min(width, height) * 0.5
    spokes = [turned([(0, 0), (0, reach)], angle, width, 0) for angle in (5, 25, 45, 65, 85)]
    rings = [[(width + (x - width) * n / 3, y * n / 3) for _, (x, y) in spokes] for n in (1, 2, 3)]
    return [Path(line, None, "#55606b", 1.1) for line in spokes + rings]


# The motifs of organics fit a circle of radius 20.


def _fruit(main: str, second: str) -> list[Shape]:
    shine = Path(turned(arc(11, 11, 200, 250), 0, 0, 2), None, "#ffffff", 2)
    leaves = [Path(leaf(11, angle, 0, -12), second, LINE, 0.6) for angle in (-65, 10, 70)]
    return [Path(turned(arc(17, 15.5), 0, 0, 3), main, LINE), shine, *leaves]


def _berry(main: str, second: str) -> list[Shape]:
    seeds = [
        disc(x, y, 1, "#fbe9a0") for x, y in ((-7, -3), (0, -2), (7, -3), (-4, 5), (4, 5), (0, 11))
    ]
    leaves = [Path(leaf(11, angle, 0, -11), second, LINE, 0.6) for angle in (-85, -25, 25, 85)]
    return [
        Path(rounded((-18, -13), (18, -13), (10, 10), (0, 22), (-10, 10)), main, LINE),
        *seeds,
        *leaves,
    ]


def _gourd(main: str, second: str) -> list[Shape]:
    lobes = [Path(turned(arc(9.5, 14), 0, x, 3), main, LINE) for x in (-10, 10, 0)]
    return [Path([(0, -9), (1, -15), (5, -17)], None, second, 3.5), *lobes]


def _leaves(main: str, second: str) -> list[Shape]:
    shapes: list[Shape] = []
    for angle in (-38, 38, 0):
        shapes.append(Path(leaf(34, angle, 0, 16), main, LINE))
        shapes.append(Path(turned([(0, 0), (0, -24)], angle, 0, 16), None, second, 1.2))
    return shapes


def _long(main: str, second: str) -> list[Shape]:
    marks = [turned([(x, y), (x + 3, y)], -32) for x in (-14, -6, 2, 10) for y in (-2.5, 2.5)]
    body = turned(rounded((-22, -7), (0, -8), (22, -7), (22, 7), (0, 8), (-22, 7)), -32)
    return [Path(body, main, LINE), *(Path(mark, None, second, 1.5) for mark in marks)]


def _rind(main: str, second: str) -> list[Shape]:
    def band(outer: float, inner: float, fill: str) -> Path:
        return Path(
            turned(arc(outer, outer, 10, 170) + arc(inner, inner, 170, 10), -12, 0, -9), fill
        )

    return [band(22, 17, main), band(17, 15, "#f4f6d8"), band(15, 9, second)]


def _core(main: str, second: str) -> list[Shape]:
    waist = [(-10, -9), (10, -9), (5, -3), (5, 5), (10, 11), (-10, 11), (-5, 5), (-5, -3)]
    caps = [
        Path(turned(arc(12, 7, a, a + 180), 0, 0, y), main, LINE) for a, y in ((180, -8), (0, 10))
    ]
    pips = [Path(turned(arc(1.1, 2.2), 0, x, 1), LINE) for x in (-1.8, 1.8)]
    return [Path([(0, -13), (2, -20)], None, LINE, 2), Path(waist, second, LINE), *caps, *pips]


def _peel(main: str, second: str) -> list[Shape]:
    flaps = [Path(leaf(27, angle, 0, -8, 0.24), main, LINE) for angle in (128, 232, 180)]
    return [*flaps, Path(leaf(16, 8, -1, -1, 0.3), main, LINE), disc(1.2, -16, 2, second)]


def _sticks(main: str, second: str) -> list[Shape]:
    stems = [
        turned([(0, 17), (1, 0), (-1, -16)], angle, x) for angle, x in ((-35, -2), (5, 0), (42, 2))
    ]
    buds = [Path(leaf(9, 50, *stem[2], 0.5), second, LINE, 0.6) for stem in stems]
    return [*(Path(stem, None, main, 2.8) for stem in stems), *buds]


def _curls(main: str, second: str) -> list[Shape]:
    strip = arc(14, 10, 150, 380) + arc(9, 4.5, 380, 150)
    places = (-20, -4, -5, main), (170, 5, 4, second), (40, -2, 10, main)
    return [Path(turned(strip, angle, x, y), fill, LINE) for angle, x, y, fill in places]


def _shells(main: str, second: str) -> list[Shape]:
    half = [*arc(11, 13, 0, 180), (-6, -4), (-2, 0), (2, -5), (6, 0), (10, -4)]
    places = (-25, -9, 2, main), (35, 10, -2, second)
    return [Path(turned(half, angle, x, y), fill, LINE) for angle, x, y, fill in places]


def _heap(main: str, second: str) -> list[Shape]:
    mound = rounded((-22, 14), (-22, 14), (-8, -4), (0, -17), (9, -3), (22, 14), (22, 14))
    crumbs = (-9, 9), (-3, 1), (1, -6), (5, 3), (0, 9), (10, 10)
    return [Path(mound, main, LINE), *(disc(x, y, 1.4, second) for x, y in crumbs)]


def _loaf(main: str, second: str) -> list[Shape]:
    base = (-13, 16), (-13, 16), (-13, -2), (-20, -8), (-10, -18), (10, -18), (20, -8), (13, -2)
    crust = rounded(*base, (13, 16), (13, 16))
    return [Path(crust, main, LINE), Path([(x * 0.78, y * 0.8) for x, y in crust], second)]


def _sheet(main: str, second: str) -> list[Shape]:
    outline = turned([(-15, -14), (7, -14), (15, -6), (15, 14), (-15, 14)], -10)
    folds = [(7, -14), (7, -6), (15, -6)], [(-10, 0), (9, 0)], [(-10, 7), (9, 7)]
    return [
        Path(outline, main, LINE),
        *(Path(turned(fold, -10), None, second, 1.3) for fold in folds),
    ]


_MOTIFS: dict[str, Callable[[str, str], list[Shape]]] = {
    motif.__name__[1:]: motif
    for motif in (
        *(_fruit, _berry, _gourd, _leaves, _long, _rind, _core),
        *(_peel, _sticks, _curls, _shells, _heap, _loaf, _sheet),
    )
}
_DRAWINGS = yaml.safe_load(File(__file__).with_suffix(".yaml").read_text())


@functools.cache
def _drawing(number: int) -> list[Shape]:
    motif, *colours = list(_DRAWINGS.values())[number]
    return _MOTIFS[motif](*colours)


def organic(name: str, x: float, y: float, scale: float = 1) -> Group:
    letters = zlib.crc32(name.encode(errors="replace"))
    number = list(_DRAWINGS).index(name) if name in _DRAWINGS else letters % len(_DRAWINGS)
    return Group(_drawing(number), x, y, scale, symbol=f"organic-{number}")
