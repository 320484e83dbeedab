"""Write a bot's play as a Minari dataset, or as chats for fine-tuning a language model."""

import shlex
from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from agents.arena.play.schedule import MAX_GAMES
from agents.arena.reports.tables import alert_lines, usage_lines
from agents.datasets import collect
from agents.envs.core import as_list
from agents.settings import Settings
from huerta.commands.arena import showing_progress
from huerta.commands.flags import naming_flags, parse_settings
from tabletop.errors import printable
from tabletop.ruleset import Data
from tabletop.schema import one_of, whole


class CollectSettings(Settings):
    positional: ClassVar[dict[str, str]] = {"bot": "?"}
    repeatable: ClassVar[tuple[str, ...]] = ("against",)

    bot: str = Field(description="a name, a run folder, file.py:Class or module:Class")
    against: Annotated[list[str], BeforeValidator(as_list)] | None = Field(
        None, description="each other seat goes to one of these [heuristic; in co-op, BOT itself]"
    )
    games: Annotated[int, whole(1, MAX_GAMES)] = Field(
        1000, description="one episode each; the same command resumes"
    )
    out: str = Field("datasets", description="a folder of datasets, as in MINARI_DATASETS_PATH")
    format: Annotated[str, one_of("minari", "chat")] = Field(
        "minari", description="minari, or chat for JSONL with a prompt and a reply on each line"
    )
    name: str | None = Field(None, description="the dataset's id [GAME-BOT-v0]")


def command(arguments: Sequence[str], name: str) -> Data | None:
    given, as_json = parse_settings(CollectSettings, arguments, name, __doc__)
    with showing_progress(given.out) as progress, naming_flags(CollectSettings):
        result = collect(
            given.ruleset(),
            *(given.bot, given.against, given.games, given.seed, given.out, given.name, progress),
            chat=given.format == "chat",
        )
    if as_json:
        return result
    sizes = (
        f"{result['episodes']:,} episodes, {result['steps']:,} steps, {result['megabytes']:.1f} MB"
    )
    lines = [f"Wrote {result['path']}: {sizes}."]
    if given.format == "minari":
        opens = f"minari.load_dataset({result['dataset_id']!r}) opens it"
        lines.append(f"With MINARI_DATASETS_PATH={shlex.quote(given.out)}, {opens}.")
    print("\n".join(map(printable, [*alert_lines(result), *lines, *usage_lines(result)])))
    return None
