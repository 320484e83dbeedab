"""A scene as SVG."""

import html

from tabletop.drawing.lettering import FAMILY
from tabletop.drawing.scene import Box, Group, Path, Scene, Shape, Text
from tabletop.errors import printable


def svg(scene: Scene) -> str:
    return "".join(fragments(scene))


def fragments(scene: Scene) -> list[str]:
    """The SVG in parts, most of which recur from one move to the next."""
    symbols: dict[str, str] = {}
    body = [_element(shape, symbols) for shape in scene.shapes]
    size = f'width="{scene.width}" height="{scene.height}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {scene.width} {scene.height}"'
        f' font-family="{FAMILY}" stroke-linejoin="round" stroke-linecap="round" role="group"'
        f' aria-label="{_escaped(scene.label)}"><rect {size} fill="{scene.background}"/><defs>'
    )
    return [start, *symbols.values(), "</defs>", *body, "</svg>"]


def _escaped(words: str) -> str:
    return html.escape(printable(words))


def _number(value: float) -> str:
    return f"{round(value, 2):g}"


def _paint(shape: Box | Path) -> str:
    line = f' stroke="{shape.stroke}" stroke-width="{shape.weight}"' if shape.stroke else ""
    return f'fill="{shape.fill or "none"}"{line}'


def _element(shape: Shape, symbols: dict[str, str]) -> str:
    if isinstance(shape, Box):
        x, y, width, height, radius = map(_number, shape[:5])
        place = f'x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}"'
        return f"<rect {place} {_paint(shape)}/>"
    if isinstance(shape, Path):
        points = " ".join(f"{_number(x)},{_number(y)}" for x, y in shape.points)
        return f'<{"polygon" if shape.fill else "polyline"} points="{points}" {_paint(shape)}/>'
    if isinstance(shape, Text):
        place = f'x="{_number(shape.x)}" y="{_number(shape.y)}" text-anchor="{shape.anchor}"'
        look = f'font-size="{shape.size:g}" fill="{shape.fill}"'
        if shape.bold:
            look += ' font-weight="bold"'
        return f"<text {place} {look}>{_escaped(shape.words)}</text>"
    return _group(shape, symbols)


def _group(group: Group, symbols: dict[str, str]) -> str:
    moved = f'transform="translate({_number(group.x)} {_number(group.y)}) scale({group.scale:.3g})"'
    if group.symbol:
        name = f"huerta-{group.symbol}"
        if name not in symbols:
            symbols[name] = f'<g id="{name}">{"".join(_element(s, {}) for s in group.shapes)}</g>'
        return f'<use href="#{name}" {moved}/>'
    key = f' data-key="{_escaped(group.key)}"' if group.key else ""
    title = f"<title>{_escaped(group.label)}</title>" if group.label else ""
    return f"<g {moved}{key}>{title}{''.join(_element(s, symbols) for s in group.shapes)}</g>"
