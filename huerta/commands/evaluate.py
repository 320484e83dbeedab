"""Measure one bot among copies of another, in every seat equally often."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field

from agents.arena.evaluation import MAX_GAMES, evaluate_under
from agents.arena.tables import evaluation_table
from agents.settings import Settings
from huerta.commands.flags import parse_settings
from tabletop.ruleset import Data
from tabletop.schema import whole


class EvalSettings(Settings):
    positional: ClassVar[dict[str, str]] = {"bot": "?"}

    bot: str = Field(description="a name, a run folder, file.py:Class or module:Class")
    against: str | None = Field(
        None, description="the bot in the other seats [heuristic; in co-op, BOT itself]"
    )
    games: Annotated[int, whole(1, MAX_GAMES)] = Field(
        4000, description="rounded up to fill every seat equally"
    )


def command(arguments: Sequence[str], name: str) -> Data | None:
    settings, as_json = parse_settings(EvalSettings, arguments, name, __doc__)
    result = evaluate_under(
        settings.ruleset(), settings.bot, settings.against, settings.games, settings.seed
    )
    if as_json:
        return result
    evaluation_table([result]).show()
    return None
