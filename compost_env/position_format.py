"""The fields of a position of Compostate Bien. docs/files.md describes them."""

from typing import Annotated

from pydantic import BeforeValidator

from compost_env.cards.components import Face, Resources
from compost_env.rules.actions import DECISION_NAMES
from compost_env.rules.state import (
    SEATS,
)
from tabletop.ruleset import MAX_TURNS
from tabletop.schema import Name, Schema, may_be_empty, one_of, whole

Seat = Annotated[int, whole(0, SEATS - 1)]
OfferCount = Annotated[int, whole(0, 100)]
Names = Annotated[list[Name], may_be_empty]


class Card(Schema):
    organic: Name
    event: Name | None = None


Cards = Annotated[
    list[Annotated[Card, BeforeValidator(lambda c: {"organic": c} if isinstance(c, str) else c)]],
    may_be_empty,
]


class Player(Schema):
    resources: Resources = Resources.model_construct()
    composted: Cards = []  # noqa: RUF012
    bug: Name | None = None
    menu: Names | None = None


class Terms(Schema):
    partner: Seat
    give: Resources = Resources.model_construct()
    get: Resources = Resources.model_construct()


class Offer(Terms):
    maker: Seat | None = None
    counters: OfferCount | None = None


class PastOffer(Terms):
    maker: Seat
    answer: Annotated[str, one_of("accepted", "declined", "countered")]


class Roll(Schema):
    plain: Face
    abundance: Face


class Position(Schema):
    turn: Annotated[int, whole(0, MAX_TURNS)] | None = None
    turn_of: Seat | None = None
    decision: Annotated[str, one_of("draw", *DECISION_NAMES, "over")] = "trade"
    predator: Name | None = None
    drawn: Name | None = None
    dice: Roll | None = None
    offer: Offer | None = None
    history: Annotated[list[PastOffer], may_be_empty] = []  # noqa: RUF012
    offers_opened: OfferCount | None = None
    declined: list[OfferCount] | None = None
    players: list[Player] | None = None
    bin: Annotated[list[Cards], may_be_empty] = []  # noqa: RUF012
    deck: Names | None = None
    deck_top: Names = []  # noqa: RUF012
