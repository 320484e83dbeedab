"""Rate bots against each other. Every line-up plays the same seeds in every rotation of seats."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator
from rich.console import Console
from rich.progress import Progress

from agents import arena
from agents.arena.analysis.settling import MARGIN, MARGINS
from agents.arena.play.fixtures import MAX_WORKERS, MOVE_TIMES
from agents.arena.play.schedule import MAX_GAMES
from agents.arena.reports import leaderboard
from agents.settings import Settings
from huerta.commands.flags import Parser, given_in, settings_from
from tabletop.errors import InputError, printable
from tabletop.ruleset import Data
from tabletop.schema import Flag, real, whole


class SpreadSettings(Settings):
    """The settings of a command that spreads games over workers and keeps them."""

    workers: Annotated[int, whole(1, MAX_WORKERS)] | None = Field(
        None, description="processes; the result does not depend on it [all cores]"
    )
    move_time: Annotated[float, real(*MOVE_TIMES)] | None = Field(
        None, description="seconds after which a bot's move forfeits its game [no limit]"
    )
    out: str | None = Field(None, description="a folder for the results; run again to resume")
    luck_adjusted: Flag = Field(
        False, description="also give figures less the luck of each die and draw"
    )


class ArenaSettings(SpreadSettings):
    positional: ClassVar[dict[str, str]] = {"bots": "*"}
    switches: ClassVar[tuple[str, ...]] = (
        "luck_adjusted",
        "until_settled",
        "cross_play",
        "payoffs",
    )

    bots: list[str] = Field(
        description="names, run folders, file.py:Class or module:Class; LABEL=BOT gives one a "
        "short label, and NAME=BOT+BOT groups a method's training seeds"
    )
    games: Annotated[int, whole(1, MAX_GAMES)] | None = Field(
        None, description="in all, rounded up to whole seeds [4000; until settled, at most 1000000]"
    )
    until_settled: Flag = Field(
        False, description="two bots play until one is better, or the gap is within --margin"
    )
    cross_play: Flag = Field(False, description="seat each bot among copies of each, for a matrix")
    payoffs: Flag = Field(
        False, description="play every seating, for the payoff tensor and its equilibrium"
    )
    statistic: str | None = Field(
        None, description="your file.py:function, which gives a number for each seat of a Game"
    )
    margin: Annotated[float, real(*MARGINS)] = Field(
        MARGIN, description="a gap in win rate, or a team's reward, that is too small to matter"
    )

    @model_validator(mode="after")
    def _margin_has_its_test(self) -> Self:
        if "margin" in self.model_fields_set and not self.until_settled:
            raise InputError("goes with --until-settled", ("margin",))
        return self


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
    afterwards = flags["luck_adjusted"] and flags["out"] and not (flags["bots"] or flags["config"])
    summary = _adjust(flags) if afterwards else _run(flags)
    if flags["json"]:
        return summary
    leaderboard.page(summary).show()
    return None


def _run(flags: Data) -> Data:
    settings = settings_from(flags, ArenaSettings)
    own = settings.model_dump(exclude={"bots", "env", "players", "options"})
    with showing_progress(settings.out) as progress:
        own |= {"ray": flags["ray"], "reuse_anyway": flags["reuse_anyway"], "progress": progress}
        options = settings.ruleset().written_options() | settings.options
        return arena.run(settings.bots, settings.env, **own, **options)


def _adjust(flags: Data) -> Data:
    """With no bots, `--out DIR --luck-adjusted` adjusts the arena that is stored there."""
    given = {key: value for key, value in given_in(flags, ArenaSettings).items() if value}
    if extra := sorted(given.keys() - {"env", "out", "luck_adjusted", "workers"}):
        raise InputError(f"a stored arena keeps its own {extra[0]}; to play, name the bots")
    with showing_progress(flags["out"]) as progress:
        return arena.adjust(flags["out"], flags["workers"], progress=progress, ray=flags["ray"])
