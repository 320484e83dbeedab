"""What every game's table has: its colours, a heading, panels, and the latest news."""

import re
from collections.abc import Sequence

from tabletop.drawing.lettering import FAINT, INK, text
from tabletop.drawing.scene import Box, Group, Moment, Path, Shape

PAPER, CARD, EDGE = "#f3ead3", "#fffcf3", "#cdbb97"
GREEN, GOLD, ALERT = "#3d6b35", "#e8b21f", "#a5321f"
WIDE, NARROW = 800, 400
HEADING = 60
NEWS = 62


def heading(width: float, title: str, facts: str, status: str) -> Group:
    return Group(
        [
            Box(0, 0, width, HEADING - 10, 0, GREEN),
            text(14, 20, title, 14, "#dcebc8", bold=True),
            text(width - 14, 20, facts, 12, "#dcebc8", anchor="end", room=width - 180),
            text(14, 41, status, 15, "#ffffff", bold=True, room=width - 28),
        ]
    )


LONG_NAME = 16


def panel(width: float, height: float, deciding: bool = False, fill: str = CARD) -> Box:
    return Box(0, 0, width, height, 9, fill, GREEN if deciding else EDGE, 3 if deciding else 1)


def seat_name(moment: Moment, seat: int) -> str:
    """A long name loses its path, since its class or its last folder tells it apart."""
    if not moment.names:
        return f"Seat {seat}"
    name = moment.names[seat]
    if len(name) > LONG_NAME:
        name = re.sub(r"^.*?\.py:|^[^:]*[/\\](?=[^/\\:]+[/\\])", "…", name)
    return f"Seat {seat} · {name}"


def seat_mark(x: float, y: float, deciding: bool, won: bool) -> list[Shape]:
    """An arrowhead for the seat that is to decide, and a crown for a winner."""
    if won:
        crown = (-7, 6), (-9, -6), (-4, 0), (0, -8), (4, 0), (9, -6), (7, 6)
        return [Path([(x + across, y + down) for across, down in crown], GOLD, INK)]
    return [Path([(x - 4, y - 6), (x + 6, y), (x - 4, y + 6)], GREEN)] if deciding else []


def seat_marks() -> dict[str, Group]:
    """Return the marks of a seat by their meanings, for a legend."""
    return {
        "The seat that is to decide": Group(seat_mark(0, 0, True, False)),
        "A winner": Group(seat_mark(0, 0, False, True)),
    }


def news(x: float, y: float, width: float, lines: Sequence[str]) -> Group:
    """The last three, with the newest darkest."""
    lines = lines[-3:]
    shapes: list[Shape] = [panel(width, NEWS, fill=PAPER)]
    for row, line in enumerate(lines):
        fill = INK if row == len(lines) - 1 else FAINT
        shapes.append(text(10, 19 + 17 * row, line, 12, fill, room=width - 20))
    return Group(shapes, x, y)
