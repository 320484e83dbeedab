"""Tell a recorded game in words: a record's file, or one game of an arena's folder."""

from collections.abc import Sequence
from pathlib import Path

from agents import arena
from agents.command_line import Parser, print_json
from agents.games import entry_for
from tabletop.errors import InputError
from tabletop.files import opened
from tabletop.schema import with_field_keys
from tabletop.transcript import transcript


def command(arguments: Sequence[str], name: str) -> None:
    parser = Parser(name, description=__doc__)
    parser.add_argument("file", metavar="FILE", help="a record, or an arena's folder")
    parser.add_argument("--game", help="the game's number in the folder's games.csv")
    parser.add_argument("--json", action="store_true", help="print the game's record instead")
    flags = parser.parse_flags(arguments)
    if Path(flags["file"]).is_dir() != (flags["game"] is not None):
        raise InputError("--game N goes with an arena's folder, and only with that")
    source = flags["file"] if flags["game"] is None else arena.record(flags["file"], flags["game"])
    with opened(source) as record:
        game = entry_for(with_field_keys(record).get("game")).game.from_record(record)
    if flags["json"]:
        print_json(game.record())
    else:
        print(transcript(game), end="")
