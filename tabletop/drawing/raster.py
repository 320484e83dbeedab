"""A scene as pixels."""

from PIL import Image, ImageDraw

from tabletop.drawing.lettering import font
from tabletop.drawing.scene import Box, Group, Path, Scene, Shape

OVERSAMPLING = 2
"""Pillow draws hard edges, so a picture is drawn larger and then shrunk."""
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def image(scene: Scene) -> Image.Image:
    size = scene.width * OVERSAMPLING, scene.height * OVERSAMPLING
    large = Image.new("RGB", size, scene.background)
    _draw(ImageDraw.Draw(large), Group(scene.shapes), 0, 0, OVERSAMPLING)
    return large.reduce(OVERSAMPLING)


def _draw(pen: ImageDraw.ImageDraw, shape: Shape, x: float, y: float, scale: float) -> None:
    if isinstance(shape, Path):
        points = [(x + a * scale, y + b * scale) for a, b in shape.points]
        if shape.fill:
            pen.polygon(points, shape.fill)
            points += points[:2]
        if shape.stroke:
            pen.line(points, shape.stroke, max(round(shape.weight * scale), 1), "curve")
        return
    x, y = x + shape.x * scale, y + shape.y * scale
    if isinstance(shape, Group):
        for each in shape.shapes:
            _draw(pen, each, x, y, scale * shape.scale)
    elif isinstance(shape, Box):
        weight = max(round(shape.weight * scale), 1) if shape.stroke else 0
        out = weight / 2  # Pillow's outline lies inside the box, and SVG's astride it
        corners = x - out, y - out, x + shape.width * scale + out, y + shape.height * scale + out
        if 2 * shape.radius >= max(shape.width, shape.height):
            pen.ellipse(corners, shape.fill, shape.stroke, weight)
        else:
            radius = int(shape.radius * scale + out)
            pen.rounded_rectangle(corners, radius, shape.fill, shape.stroke, weight)
    else:
        face = font(round(shape.size * scale, 1), shape.bold)
        pen.text((x, y), shape.words, shape.fill, face, _ANCHORS[shape.anchor])
