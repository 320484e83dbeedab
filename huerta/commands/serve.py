"""Serve the browser table: play against bots, watch them, and step through records."""

import contextlib
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from agents.arena.play.fixtures import MOVE_TIMES
from agents.registry import GAMES
from agents.settings import Settings
from huerta.commands.flags import Parser, settings_from
from huerta.table.web.lobby import MOVE_TIME, Lobby
from tabletop.errors import InputError, printable
from tabletop.rng import MAX_SEED
from tabletop.schema import real, whole
from tabletop.system.extras import require

LOOPBACK = ("127.0.0.1", "localhost", "::1")


class ServeSettings(Settings):
    """The game and its options are only what the page offers first."""

    positional: ClassVar[dict[str, str]] = {"bots": "*"}

    bots: list[str] = Field([], description="your own, beside the built-in ones and those in runs/")
    seed: Annotated[int, whole(0, MAX_SEED)] | None = Field(  # type: ignore[assignment]
        None, description="makes the games repeat from one start to the next [new ones]"
    )
    host: str = Field(LOOPBACK[0], description="the address to listen on")
    port: Annotated[int, whole(0, 65_535)] = Field(8765, description="0 takes any free one")
    out: str = Field("games/table", description="the folder in which open games are kept")
    move_time: Annotated[float, real(*MOVE_TIMES)] = Field(
        MOVE_TIME, description="seconds after which a bot of your own counts as failed"
    )


def command(arguments: Sequence[str], name: str) -> None:
    parser = Parser(name, description=__doc__)
    parser.add_settings(ServeSettings)
    parser.add_argument(
        "--allow-host",
        action="append",
        metavar="NAME",
        help="another name to answer to; repeatable",
    )
    flags = parser.parse_flags(arguments)
    if flags["config"] is None:
        flags["env"] = flags["env"] or next(iter(GAMES))
    settings = settings_from(flags, ServeSettings)
    require("web", "huerta serve", "fastapi", "uvicorn")

    import uvicorn

    from huerta.table.web.app import make_app

    with _listen(settings.host, settings.port) as listener:
        kept = Path(settings.out)
        lobby = Lobby(settings.ruleset(), settings.bots, settings.seed, kept, settings.move_time)
        app = make_app(lobby, [*LOOPBACK, settings.host, *(flags["allow_host"] or [])])
        if settings.host not in LOOPBACK:
            print("Anybody who reaches this address can use the table.", file=sys.stderr)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = f"http://{host}:{listener.getsockname()[1]}/"
        print(printable(f"The table is at {address} (Ctrl-C stops it)"), flush=True)
        if lobby.store and not lobby.store.problem:
            print(printable(f"Open games are kept in {lobby.store.folder}"), file=sys.stderr)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # to a socket, that would mean every address
        raise InputError("--host is empty")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {host}, port {port}: {reason}") from None
