"""Rate bots against each other. Every line-up plays the same seeds in every rotation of seats."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, ClassVar

from pydantic import Field
from rich.console import Console
from rich.progress import Progress

from agents import arena
from agents.arena import report
from agents.arena.evaluation import MAX_GAMES
from agents.arena.running import MAX_WORKERS, MOVE_TIMES
from agents.settings import Settings
from huerta.commands.flags import Parser, settings_from
from tabletop.errors import printable
from tabletop.ruleset import Data
from tabletop.schema import real, whole


class SpreadSettings(Settings):
    """These are the settings of a command that spreads games over workers and keeps them."""

    workers: Annotated[int, whole(1, MAX_WORKERS)] | None = Field(
        None, description="processes; the result does not depend on it [all cores]"
    )
    move_time: Annotated[float, real(*MOVE_TIMES)] | None = Field(
        None, description="seconds after which a bot's move forfeits its game [no limit]"
    )
    out: str | None = Field(None, description="a folder for the results; run again to resume")


class ArenaSettings(SpreadSettings):
    positional: ClassVar[dict[str, str]] = {"bots": "*"}

    bots: list[str] = Field(
        description="names, run folders, file.py:Class or module:Class; LABEL=BOT gives one a "
        "short label, and NAME=BOT+BOT groups a method's training seeds"
    )
    games: Annotated[int, whole(1, MAX_GAMES)] = Field(
        4000, description="in all, rounded up to whole seeds"
    )


def parser_for(kind: type[SpreadSettings], name: str, description: str | None) -> Parser:
    parser = Parser(name, description)
    parser.add_settings(kind)
    parser.add_json_flag()
    parser.add_ray_flag()
    about = "keep the games in --out, though a bot seems to have changed"
    parser.add_argument("--reuse-anyway", action="store_true", help=about)
    return parser


@contextlib.contextmanager
def showing_progress(out: str | None) -> Iterator[Callable[[int, int], None]]:
    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task("Playing", total=None)
    try:
        with bar:
            yield lambda done, total: bar.update(task, completed=done, total=total)
    except KeyboardInterrupt:
        if out:
            print(printable(f"The same command resumes from {out}."), file=sys.stderr)
        raise


def command(arguments: Sequence[str], name: str) -> Data | None:
    flags = parser_for(ArenaSettings, name, __doc__).parse_flags(arguments)
    settings = settings_from(flags, ArenaSettings)
    with showing_progress(settings.out) as progress:
        summary = arena.run(
            *(settings.bots, settings.env, settings.games, settings.seed, settings.workers),
            move_time=settings.move_time,
            out=settings.out,
            ray=flags["ray"],
            reuse_anyway=flags["reuse_anyway"],
            progress=progress,
            **settings.ruleset().written_options(),
        )
    if flags["json"]:
        return summary
    report.show(summary)
    return None
