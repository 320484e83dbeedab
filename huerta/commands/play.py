"""Play against bots in the terminal. The game's record is saved as you go."""

import contextlib
import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming_bot
from agents.loading.bots import load
from agents.registry import recorded_game
from agents.settings import Settings
from huerta.commands.flags import Parser, settings_from
from huerta.table.advice import hint, warnings, with_outlook
from huerta.table.match import Match
from tabletop.errors import InputError, for_shell, printable
from tabletop.game import Game
from tabletop.rng import MAX_SEED, checked_seed
from tabletop.schema import folded, whole
from tabletop.state import MAX_SEATS
from tabletop.storage.json_files import write_json
from tabletop.text.prompting import choice_lines

GAMES = Path("games")


class PlaySettings(Settings):
    positional: ClassVar[dict[str, str]] = {"bots": "*"}

    bots: list[str] = Field(["td"], description="they take the other seats in turn")
    seat: Annotated[int, whole(0, MAX_SEATS - 1)] = Field(0, description="yours [0]")
    seed: Annotated[int, whole(0, MAX_SEED)] | None = Field(  # type: ignore[assignment]
        None, description="the seed of all chance [a new one]"
    )
    hints: str = Field("td", description="the bot that gives them")
    out: str | None = Field(None, description=f"the record's file [a new one in {GAMES}/]")


def command(arguments: Sequence[str], name: str) -> None:
    parser = Parser(name, description=__doc__)
    parser.add_settings(PlaySettings)
    parser.add_argument("--resume", metavar="FILE", help="go on with a saved game")
    flags = parser.parse_flags(arguments)
    saved = None if flags["resume"] is None else recorded_game(flags["resume"])
    if saved is not None:
        if any(flags[key] for key in ("players", "option", "seed")):
            raise InputError("--resume: the record has the game's players, options and seed")
        flags["env"] = saved.ruleset.name
    settings = settings_from(flags, PlaySettings)
    ruleset = settings.ruleset()
    game = saved or ruleset.game_type.under(ruleset, checked_seed(settings.seed))
    match = Match(game, _seats(settings, game))
    adviser = load(settings.hints, settings.env, 0)
    adviser.check(game.ruleset)
    path = _record_file(settings, flags["resume"])
    try:
        write_json(path, match.game.record())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            _play(match, adviser, path)
    finally:
        write_json(path, match.game.record())
        file = for_shell(path)
        again = " ".join([*map(for_shell, settings.bots), "--seat", str(settings.seat)])
        then = (
            f"huerta replay {file}" if match.game.done else f"huerta play {again} --resume {file}"
        )
        print()
        print(printable(f"Saved {path}. Next: {then}"))


def _seats(settings: PlaySettings, game: Game) -> list[Bot | None]:
    agents = game.ruleset.agent_of_seat
    own, sources = agents[game.ruleset.checked_seat(settings.seat)], itertools.cycle(settings.bots)
    if len(settings.bots) > max(game.ruleset.num_agents - 1, 1):
        raise InputError(f"there are {len(settings.bots)} bots for {max(agents)} other seats")
    return [None if agent == own else load(next(sources), settings.env) for agent in agents]


def _record_file(settings: PlaySettings, resumed: str | None) -> Path:
    if settings.out is not None:
        path = Path(settings.out).expanduser()
        if path.exists():
            raise InputError(f"{path} exists already; choose another --out")
        return path
    if resumed is not None:
        return Path(resumed).expanduser()
    GAMES.mkdir(exist_ok=True)
    stem = f"{settings.env}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (GAMES / (f"{stem}-{n}.json" if n > 1 else f"{stem}.json") for n in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _play(match: Match, adviser: Bot, path: Path) -> None:
    print(printable(", ".join(f"seat {seat}: {name}" for seat, name in enumerate(match.names))))
    told = max(len(match.lines) - 12, 0)
    while True:
        for line in match.lines[told:]:
            print(printable(f"  {line.text}"))
        told = len(match.lines)
        if match.waits_for == "bot":
            match.play_bot()
        elif match.waits_for is None:
            print(f"\n{match.game.view(match.viewer(match.game)).render()}")
            return
        else:
            write_json(path, match.game.record())
            if not _ask(match, adviser):
                return


def _ask(match: Match, adviser: Bot) -> bool:
    """Until the person has moved, or has left, which returns False."""
    view = match.game.view()
    guide = view.ruleset.guide
    print(f"\n{view.ruleset.as_text(with_outlook(view.table, match.game))}")
    for meaning in view.ruleset.glossary(view.table):
        print(printable(f"  ({meaning})"))
    for line in [guide.decision(view.table), *(f"  {each}" for each in choice_lines(view))]:
        print(printable(line))
    for action, warning in warnings(view).items():
        print(printable(f"Careful, if you {view.action_name(action)}: {warning}"))
    print("Type a choice's number or its words, or else hint, rules or quit.")
    while True:
        try:
            line = input("> ")
            word = folded(line).removesuffix(".")
            if word in ("q", "quit", "exit"):
                return False
            if word in ("h", "hint", "?"):
                with blaming_bot(adviser):
                    print(printable(f"{label_of(adviser)} would {hint(adviser, view)}."))
            elif word in ("rules", "help"):
                rules = [f"{topic}: {text}" for topic, text in guide.rules(view.table).items()]
                print("\n".join(map(printable, [*rules, *guide.facts(view.table)])))
            else:
                match.play(view.parse(line))
                return True
        except (InputError, UnicodeDecodeError) as error:
            print(f"Not played: {error}.")
