"""A recorded game as pictures: a GIF, or a page to step through."""

import base64
import hashlib
import html
import io
import json
import string
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from huerta.table.match import Match
from tabletop.drawing.raster import image
from tabletop.drawing.scene import Scene
from tabletop.drawing.svg import fragments
from tabletop.errors import InputError, printable
from tabletop.play.rendering import scene_of

MAX_FRAMES = 1000
WEB = Path(__file__).with_name("web")
LAST_FRAME_SECONDS = 3


def moments(match: Match, first: int, last: int, forced: bool = False) -> list[int]:
    """Return the steps from one number of moves to another at which something has happened."""
    start, stop = match.step_after(first), match.step_after(last)
    told = sorted({start, stop, *filter(match.tells, range(start, stop))})
    moves = sorted({match.step_after(match.steps[number].moves) for number in told})
    if len(moves) > MAX_FRAMES:
        problem = f"this would take {len(moves):,} pictures, and the limit is {MAX_FRAMES:,}"
        raise InputError(f"{problem}; choose a part with --first and --last")
    return told if forced else moves


def scenes(
    match: Match, steps: Sequence[int], seat: int | None, narrow: bool = False
) -> Iterator[Scene]:
    for number in steps:
        yield scene_of(
            match.ruleset, *match.at(number).sight(seat), match.names_at(number), narrow, seat
        )


def gif(match: Match, steps: Sequence[int], seat: int | None, seconds: float) -> bytes:
    """One palette serves all frames, so that each holds only what has changed."""
    some = steps[:: -(-len(steps) // 6)]
    samples = [image(scene) for scene in scenes(match, [*some, steps[-1]], seat)]
    strip = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
    for number, sample in enumerate(samples):
        strip.paste(sample, (0, number * sample.height))
    palette = strip.quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        image(scene).quantize(palette=palette, dither=Image.Dither.NONE)
        for scene in scenes(match, steps, seat)
    )
    pauses = [1000 * seconds] * len(rest) + [1000 * LAST_FRAME_SECONDS]
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, loop=0, duration=pauses)
    return content.getvalue()


def page(match: Match, steps: Sequence[int], seat: int | None, seconds: float) -> str:
    """It needs no other file and no network. A part that several pictures share is in it once."""
    parts: dict[str, int] = {}
    frames = {
        name: [
            [parts.setdefault(part, len(parts)) for part in fragments(scene)]
            for scene in scenes(match, steps, seat, narrow)
        ]
        for name, narrow in (("wide", False), ("narrow", True))
    }
    film = frames | {
        "parts": list(parts),
        "steps": [match.steps[number]._asdict() for number in steps],
        "lines": [printable(line.text) for line in match.lines],
        "speakers": match.speakers(),
        "seconds": seconds,
    }
    files = "static/board.js", "replay.js"
    script = "".join((WEB / name).read_text("utf-8") for name in files).replace("export ", "")
    return string.Template((WEB / "replay.html").read_text("utf-8")).substitute(
        title=html.escape(match.ruleset.title),
        style=(WEB / "static/style.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        film=json.dumps(film, separators=(",", ":")).replace("<", "\\u003c"),
    )
