"""Rate bots against each other. Every line-up plays the same seeds in every rotation of seats."""

import sys
from collections.abc import Sequence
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


class ArenaSettings(Settings):
    positional: ClassVar[dict[str, str]] = {"bots": "*"}

    bots: list[str] = Field(description="names, run folders, file.py:Class or module:Class")
    games: Annotated[int, whole(1, MAX_GAMES)] = Field(
        4000, description="in all, rounded up to whole seeds"
    )
    workers: Annotated[int, whole(1, MAX_WORKERS)] | None = Field(
        None, description="processes; the result does not depend on it [all cores]"
    )
    move_time: Annotated[float, real(*MOVE_TIMES)] | None = Field(
        None, description="seconds after which a bot's move forfeits its game [no limit]"
    )
    out: str | None = Field(None, description="a folder for the results; run again to resume")


def command(arguments: Sequence[str], name: str) -> Data | None:
    parser = Parser(name, __doc__)
    parser.add_settings(ArenaSettings)
    parser.add_json_flag()
    parser.add_ray_flag()
    about = "keep the games in --out, though a bot seems to have changed"
    parser.add_argument("--reuse-anyway", action="store_true", help=about)
    flags = parser.parse_flags(arguments)
    settings, as_json = settings_from(flags, ArenaSettings), flags["json"]
    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task("Playing", total=None)
    try:
        with bar:
            summary = arena.run(
                *(settings.bots, settings.env, settings.games, settings.seed, settings.workers),
                move_time=settings.move_time,
                out=settings.out,
                ray=flags["ray"],
                reuse_anyway=flags["reuse_anyway"],
                progress=lambda done, total: bar.update(task, completed=done, total=total),
                **settings.ruleset().written_options(),
            )
    except KeyboardInterrupt:
        if settings.out:
            print(printable(f"The same command resumes from {settings.out}."), file=sys.stderr)
        raise
    if as_json:
        return summary
    report.show(summary)
    return None
