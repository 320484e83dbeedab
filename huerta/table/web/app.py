"""The table's routes."""

import mimetypes
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents.registry import recorded_game
from huerta.table.match import Match
from huerta.table.offers import Terms
from huerta.table.web.frames import frame, keeps_secrets
from huerta.table.web.guard import guard, refusal, upload
from huerta.table.web.lobby import Lobby
from tabletop.errors import InputError
from tabletop.files import parse_document
from tabletop.ruleset import Data
from tabletop.schema import with_field_keys

MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
MAX_MOVES = 20_000
"""In an uploaded record."""
Body = Annotated[bytes, Depends(upload)]
Amounts = dict[str, Annotated[int, Field(ge=0, le=99)]]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewGame(Strict):
    game: str
    options: dict[str, bool | int | str | list[str] | None] = {}
    seats: list[str | None]
    """A bot's name, or None for the person."""


class OfferForm(Strict):
    partner: int
    give: Amounts
    get: Amounts


class Move(Strict):
    """With neither an action nor an offer, it asks for a bot's."""

    at: int
    """The number of moves that the page has seen. A stale or repeated click has the wrong one."""
    action: int | None = None
    offer: OfferForm | None = None


def make_app(lobby: Lobby, hosts: Iterable[str]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard(hosts))
    one_at_a_time = threading.Lock()

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> JSONResponse:
        return refusal(400, str(error))

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: Any) -> JSONResponse:
        first = error.errors()[0]
        return refusal(400, str(InputError(first["msg"], tuple(first["loc"]))))

    def find(key: str) -> Match:
        if key not in lobby.matches:
            raise HTTPException(404, "this game is not open any more")
        return lobby.matches[key]

    @app.get("/api/menu")
    def menu() -> Data:
        with one_at_a_time:
            return lobby.menu()

    @app.post("/api/games")
    def deal(body: Body) -> Data:
        wanted = NewGame.model_validate_json(body)
        with one_at_a_time:
            return {"id": lobby.deal(wanted.game, wanted.options, wanted.seats)}

    @app.post("/api/records")
    def open_record(body: Body) -> Data:
        document = parse_document(body, "the record")
        with one_at_a_time, document.locating_errors():
            if not isinstance(document.data, dict):  # text would be taken for a file's name
                raise InputError("must be a mapping of fields")
            actions = with_field_keys(document.data).get("actions")
            if isinstance(actions, list) and len(actions) > MAX_MOVES:
                raise InputError(f"has more than the limit of {MAX_MOVES:,} moves")
            return {"id": lobby.open(Match(recorded_game(document.data)))}

    @app.get("/api/games/{key}")
    def look(
        key: str, at: Annotated[int, Query(ge=0)] = 2**62, narrow: bool = False, adviser: str = ""
    ) -> Data:
        with one_at_a_time:
            match = find(key)
            bot = lobby.bot(adviser, match.ruleset.name) if adviser else None
            return frame(match, at, narrow, bot)

    @app.post("/api/games/{key}/moves")
    def move(key: str, body: Body) -> Data:
        wanted = Move.model_validate_json(body)
        with one_at_a_time:
            match = find(key)
            if wanted.at != len(match.actions):
                return {"played": False}
            if wanted.offer is not None:
                match.play(Terms(**wanted.offer.model_dump()))
            elif wanted.action is not None:
                match.play(wanted.action)
            else:
                match.play_bot()
            return {"played": wanted.at != len(match.actions)}

    @app.get("/api/games/{key}/record")
    def record(key: str) -> JSONResponse:
        with one_at_a_time:
            match = find(key)
            if keeps_secrets(match):
                raise HTTPException(403, "a record holds the seed, so it waits for the game's end")
            saved_as = f'attachment; filename="{match.ruleset.name}-{key}.json"'
            return JSONResponse(match.game.record(), headers={"Content-Disposition": saved_as})

    @app.delete("/api/games/{key}")
    def close(key: str) -> Data:
        with one_at_a_time:
            return {"closed": lobby.matches.pop(key, None) is not None}

    for suffix, kind in MEDIA_TYPES.items():  # a system's own table may call a script plain text
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
