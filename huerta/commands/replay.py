"""Tell a recorded game in words, or write it as a GIF or a page to step through."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from agents import arena
from agents.registry import recorded_game
from huerta.commands.flags import Parser
from huerta.table.match import Match
from huerta.table.transcript import transcript
from tabletop.errors import InputError, printable, unknown
from tabletop.game import Game
from tabletop.ruleset import Data
from tabletop.schema import Schema, checked_whole, real
from tabletop.system.atomic import write_atomically

KINDS = (".gif", ".html")
PICTURE_FLAGS = {
    "first": "the number of moves before the first picture [0]",
    "last": "the number of moves before the last picture [all]",
    "seat": "show this seat's secrets and costs [an onlooker's view]",
    "seconds": "for each picture [0.8]",
}


class Pace(Schema):
    seconds: Annotated[float, real(0.02, 60)]


def command(arguments: Sequence[str], name: str) -> Data | None:
    parser = Parser(name, description=__doc__)
    parser.add_argument("file", metavar="FILE", help="a record, or an arena's folder")
    parser.add_argument("--game", help="the game's number in the folder's games.csv")
    parser.add_argument("--json", action="store_true", help="print the game's record instead")
    parser.add_argument("--out", help=f"a file to make: {' or '.join(KINDS)}")
    for flag, meaning in PICTURE_FLAGS.items():
        parser.add_argument(f"--{flag}", help=meaning)
    flags = parser.parse_flags(arguments)
    if Path(flags["file"]).is_dir() != (flags["game"] is not None):
        raise InputError("--game N goes with an arena's folder, and only with that")
    if flags["out"] is None and (given := [f for f in PICTURE_FLAGS if flags[f] is not None]):
        raise InputError(f"--{given[0]} goes with --out")
    if flags["out"] is not None and flags["json"]:
        raise InputError("give --out or --json, not both")
    source = flags["file"] if flags["game"] is None else arena.record(flags["file"], flags["game"])
    game = recorded_game(source)
    if flags["out"] is not None:
        _write_pictures(game, Path(flags["out"]).expanduser(), flags)
    elif flags["json"]:
        return game.record()
    else:
        print(transcript(game), end="")
    return None


def _write_pictures(game: Game, out: Path, flags: Data) -> None:
    from huerta.table import film

    if (kind := out.suffix.lower()) not in KINDS:
        raise InputError(f"--out: {unknown('kind of file', kind, KINDS)}")
    if out.exists():
        raise InputError(f"{out} exists already; choose another --out")
    if not out.parent.is_dir():
        raise InputError(f"--out: there is no folder {out.parent}")
    match = Match(game)
    last = checked_whole(flags["last"] or len(match.actions), 0, len(match.actions), "--last")
    first = checked_whole(flags["first"] or 0, 0, last, "--first")
    seat = flags["seat"] and checked_whole(flags["seat"], 0, game.ruleset.num_players - 1, "--seat")
    seconds = Pace.parse({"seconds": flags["seconds"] or 0.8}).seconds
    write = film.gif if kind == ".gif" else film.page
    steps = film.moments(match, first, last, forced=kind == ".html")
    write_atomically(out, write(match, steps, seat, seconds))
    print(printable(f"Wrote {out}"))
