"""The table's routes."""

import functools
import mimetypes
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents.bots.guard import check_can_play
from agents.registry import recorded_game
from compost_env.words.terms import Terms, actions_for
from huerta.table.advice import advice
from huerta.table.match import Match
from huerta.table.web import frames
from huerta.table.web.background import BackgroundCall
from huerta.table.web.guard import guard, refusal, upload
from huerta.table.web.lobby import Lobby
from huerta.table.web.review import review
from tabletop.errors import InputError
from tabletop.play.view import View
from tabletop.ruleset import Data
from tabletop.schema import with_field_keys
from tabletop.storage.files import parse_document

MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
MAX_MOVES = 20_000
"""In an uploaded record."""
Body = Annotated[bytes, Depends(upload)]
Count = Annotated[int, Query(ge=0)]
LATEST = 2**62
Amounts = dict[str, Annotated[int, Field(ge=0, le=99)]]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Rules(Strict):
    game: str
    options: dict[str, bool | int | str | list[str] | None] = {}


class NewGame(Rules):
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
    patience: Annotated[float, Field(ge=0, le=60)] | None = None
    """The answer comes after so many seconds, even if the bot is still thinking."""

    def actions_in(self, view: View) -> Any:
        return actions_for(Terms(**self.offer.model_dump()), view) if self.offer else self.action


class HandOver(Strict):
    at: int
    bot: str | None = None
    """With None, the same bot tries again."""
    seat: Annotated[int, Field(ge=0)] | None = None
    """With a seat, `bot` takes it even if the game has gone on from `at`."""


def make_app(lobby: Lobby, hosts: Iterable[str]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard(hosts))

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> JSONResponse:
        return refusal(400, str(error))

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: Any) -> JSONResponse:
        first = error.errors()[0]
        return refusal(400, str(InputError(first["msg"], tuple(first["loc"]))))

    def find(key: str) -> Match:
        if (match := lobby.matches.get(key)) is None:
            raise HTTPException(404, "this game is not open any more")
        return match

    def without_secrets(key: str, what: str) -> Match:
        if frames.keeps_secrets(match := find(key)):
            raise HTTPException(403, f"{what}, so it waits for the game's end")
        return match

    def advised(key: str, step: int, adviser: str) -> Data | None:
        match, bot = find(key), lobby.adviser(key, adviser)
        with lobby.lock:
            wanted = frames.to_advise_on(match, min(step, len(match.steps) - 1))
        if wanted is None:
            return None
        try:
            check_can_play(bot, match.ruleset)
            return BackgroundCall(functools.partial(advice, bot, wanted[0])).outcome() | wanted[1]
        except InputError:
            lobby.forget_adviser(key)  # so that a mended one is loaded anew
            raise

    @app.get("/api/menu")
    def menu() -> Data:
        with lobby.lock:
            return lobby.menu()

    @app.post("/api/choices")
    def choices(body: Body) -> Data:
        wanted = Rules.model_validate_json(body)
        return lobby.choices.around(wanted.game, wanted.options)

    @app.post("/api/games")
    def deal(body: Body) -> Data:
        wanted = NewGame.model_validate_json(body)
        return {"id": lobby.deal(wanted.game, wanted.options, wanted.seats)}

    @app.post("/api/games/{key}/again")
    def deal_again(key: str) -> Data:
        match = find(key)
        return {"id": lobby.deal_under(match.ruleset, match.first_sources or match.sources)}

    @app.post("/api/records")
    def open_record(body: Body) -> Data:
        document = parse_document(body, "the record")
        with document.locating_errors():
            if not isinstance(document.data, dict):  # text would be taken for a file's name
                raise InputError("must be a mapping of fields")
            actions = with_field_keys(document.data).get("actions")
            if isinstance(actions, list) and len(actions) > MAX_MOVES:
                raise InputError(f"has more than the limit of {MAX_MOVES:,} moves")
            return {"id": lobby.open(Match(recorded_game(document.data)))}

    @app.get("/api/games/{key}")
    def look(
        key: str,
        at: Count = LATEST,
        step: Annotated[int | None, Query(ge=0)] = None,
        onward: bool = False,
        narrow: bool = False,
        adviser: str = "",
    ) -> Data:
        """`at` counts moves, and `step` forced ones too. `onward` skips steps with no news."""
        lobby.seat_bots(key)
        with lobby.lock:
            match = find(key)
            last = len(match.steps) - 1
            number = match.step_after(at) if step is None else min(step, last)
            while onward and number < last and not match.tells(number):
                number += 1
            shown = frames.frame(match, number, narrow) | {
                "trouble": lobby.trouble(key) if number == last else None,
                "unsaved": lobby.store and lobby.store.problem,
            }
        return shown | {"advice": advised(key, number, adviser)} if adviser else shown

    @app.get("/api/games/{key}/about")
    def about(key: str) -> Data:
        bots, _ = lobby.choices.bots_for(find(key).ruleset)
        with lobby.lock:
            return frames.about(find(key)) | {"bots": list(bots)}

    @app.get("/api/games/{key}/advice")
    def advise(key: str, adviser: str, step: Count = LATEST) -> Data:
        """An adviser that fails is no reason to stop a game."""
        try:
            return {"advice": advised(key, step, adviser), "problem": None}
        except InputError as error:
            return {"advice": None, "problem": str(error)}

    @app.post("/api/games/{key}/moves")
    def move(key: str, body: Body) -> Data:
        wanted, match = Move.model_validate_json(body), find(key)
        if wanted.offer is None and wanted.action is None:
            return {"played": lobby.play_bot(key, wanted.at, wanted.patience)}
        with lobby.lock:
            if wanted.at != len(find(key).actions):  # the page may have missed the first reply
                return {"played": match.has_played(wanted.at, wanted.actions_in)}
            match.play(wanted.actions_in(match.game.view(match.viewer(match.game))))
            lobby.save(key)
        return {"played": True}

    @app.post("/api/games/{key}/seats")
    def hand_over(key: str, body: Body) -> Data:
        wanted = HandOver.model_validate_json(body)
        return {"seated": lobby.hand_over(key, find(key), wanted.at, wanted.bot, wanted.seat)}

    @app.get("/api/games/{key}/record")
    def record(key: str) -> JSONResponse:
        with lobby.lock:
            match = without_secrets(key, "a record holds the seed")
            saved_as = f'attachment; filename="{match.ruleset.name}-{key}.json"'
            return JSONResponse(match.game.record(), headers={"Content-Disposition": saved_as})

    @app.get("/api/games/{key}/review")
    def reviewed(key: str) -> Data:
        return review(without_secrets(key, "a review knows every secret"))

    @app.delete("/api/games/{key}")
    def close(key: str) -> Data:
        return {"closed": lobby.close(key)}

    for suffix, kind in MEDIA_TYPES.items():  # a system's own table may call a script plain text
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
