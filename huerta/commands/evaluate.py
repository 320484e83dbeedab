"""Measure one bot among copies of another, in every seat equally often."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from agents.arena.evaluation import evaluate_under
from agents.arena.play.schedule import MAX_GAMES
from agents.arena.reports.tables import alert_lines, caveat_lines, evaluation_table, usage_lines
from agents.envs.core import as_list
from agents.settings import Settings
from agents.user_code.code import accepting_changes
from huerta.commands.flags import Parser, settings_from
from tabletop.errors import printable
from tabletop.ruleset import Data
from tabletop.schema import Flag, whole


class EvalSettings(Settings):
    positional: ClassVar[dict[str, str]] = {"bot": "?"}
    repeatable: ClassVar[tuple[str, ...]] = ("against",)
    switches: ClassVar[tuple[str, ...]] = "luck_adjusted", "gain_from_trade", "reuse_anyway"

    bot: str = Field(description="a name, a run folder, file.py:Class or module:Class")
    against: Annotated[list[str], BeforeValidator(as_list)] | None = Field(
        None,
        description="the bot in the other seats; several give a row each "
        "[heuristic; in co-op, BOT itself]",
    )
    games: Annotated[int, whole(1, MAX_GAMES)] = Field(
        4000, description="rounded up to fill every seat equally"
    )
    luck_adjusted: Flag = Field(
        False, description="also give figures less the luck of each die and draw"
    )
    gain_from_trade: Flag = Field(
        False, description="also play the same deals with the bot barred from trading"
    )
    out: str | None = Field(None, description="a folder that keeps the games, for huerta analyse")
    reuse_anyway: Flag = Field(
        False, description="play a run though your code that it was trained with has changed"
    )


def command(arguments: Sequence[str], name: str) -> Data | None:
    parser = Parser(name, __doc__)
    parser.add_settings(EvalSettings)
    parser.add_json_flag()
    flags = parser.parse_flags(arguments)
    if flags["bot"] is None and len(flags["against"] or []) > 1:
        flags["bot"] = flags["against"].pop()  # `--against greedy BOT`
    settings = settings_from(flags, EvalSettings)
    table = settings.ruleset(), settings.bot, settings.against
    with accepting_changes(settings.reuse_anyway):
        more = settings.luck_adjusted, settings.gain_from_trade, settings.out
        result = evaluate_under(*table, settings.games, settings.seed, *more)
    if flags["json"]:
        return result
    rows = result.get("evaluations", [result])
    for line in (line for row in rows for line in alert_lines(row)):
        print(printable(line))
    evaluation_table(rows).show()
    caveats = dict.fromkeys(line for row in rows for line in caveat_lines(row))
    for line in [*caveats, *(line for row in rows for line in usage_lines(row))]:
        print(printable(line))
    return None
