"""Score methods on a game's benchmark suite: new opponents, tables, cards and partners."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from agents import bench
from agents.arena.play.schedule import MAX_GAMES
from agents.bench import report
from huerta.commands.arena import SpreadSettings, parser_for, showing_progress
from huerta.commands.flags import naming_flags, settings_from
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import Flag, whole


class BenchSettings(SpreadSettings):
    positional: ClassVar[dict[str, str]] = {"bots": "*"}
    switches: ClassVar[tuple[str, ...]] = ("quick", "luck_adjusted")

    bots: list[str] = Field([], description="bots, NAME=BOT+BOT, or folders of --seeds or --sweep")
    suite: str | None = Field(
        None,
        description="such as compost_v0 or compost_coop_v0 [that in --out, or the game's newest]",
    )
    tracks: Any = Field(None, description="some of the suite's, such as seen,new-cards [all]")
    quick: Flag = Field(False, description="play a fifth of the games")
    baselines: Flag = Field(True, description="false leaves out the shipped baselines")
    games: Annotated[int, whole(1, MAX_GAMES)] | None = Field(
        None, description="for each run in each track [the suite's]"
    )

    @model_validator(mode="after")
    def _rules_are_the_suites(self) -> Self:
        if self.players is not None or self.options:
            raise InputError("a suite sets the players and options itself; for others, use eval")
        return self


def command(arguments: Sequence[str], name: str) -> Data | None:
    flags = parser_for(BenchSettings, name, __doc__).parse_flags(arguments)
    settings = settings_from(flags, BenchSettings)
    own = settings.model_dump(exclude={"bots", "env", "players", "options"})
    with naming_flags(BenchSettings), showing_progress(settings.out) as progress:
        own |= {"ray": flags["ray"], "reuse_anyway": flags["reuse_anyway"], "progress": progress}
        summary = bench.run(settings.bots, settings.env, **own)
    if flags["json"]:
        return summary
    report.page(summary).show()
    return None
