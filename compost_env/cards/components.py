"""The components file: cards, dice, menus, bugs and predators. See docs/components.md."""

import functools
import hashlib
import json
from collections.abc import Sized
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import model_validator

from compost_env.cards import generator
from compost_env.rules import state
from compost_env.rules.state import RECYCLABLE
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import (
    Flag,
    Name,
    Schema,
    as_whole,
    by_name,
    field_key,
    find,
    folded,
    may_be_empty,
    one_of,
    whole,
)
from tabletop.storage.files import opened
from tabletop.storage.formats import VERSIONS, without_heading

DEFAULT_FILE = Path(__file__).with_name("components.yaml")
MAX_AMOUNT = 99
MAX_POINTS = 999

Amount = Annotated[int, whole(0, MAX_AMOUNT)]
Change = Annotated[int, whole(-MAX_AMOUNT, MAX_AMOUNT)]
Points = Annotated[int, whole(-MAX_POINTS, MAX_POINTS)]
Cap = Annotated[int, whole(1, MAX_AMOUNT)]
Face = Annotated[str, one_of(*state.FACE_NAMES)]


class Resources(Schema):
    dry: Amount = 0
    wet: Amount = 0
    oxygen: Amount = 0

    @property
    def amounts(self) -> state.Amounts:
        return self.dry, self.wet, self.oxygen


class Organic(Resources):
    points: Points = 0


class Gain(Resources):
    dry: Change = 0
    wet: Change = 0
    oxygen: Change = 0


class Anchor(Gain):
    points: Points = 0


class Recyclable(Schema):
    points: Points = 0


class Event(Schema):
    anchor: Anchor | None = None
    drawer: Gain | None = None
    everyone: Gain | None = None

    @model_validator(mode="after")
    def _has_one_effect(self) -> Self:
        if [self.anchor, self.drawer, self.everyone].count(None) != 2:
            raise InputError("an event has exactly one of anchor, drawer and everyone")
        return self


class Dice(Schema):
    plain: list[Face]
    abundance: list[Face]

    @model_validator(mode="after")
    def _have_faces(self) -> Self:
        for die in state.DIE_NAMES:
            _check_count(getattr(self, die), "faces", 1, state.MAX_FACES, die)
        return self


class Bug(Schema):
    discount: Resources = Resources.model_construct()
    supply_rate: Annotated[int, whole(2, MAX_AMOUNT)] = state.SUPPLY_RATE  # 1 could go on for ever
    digs: Flag = False
    rerolls: Flag = False
    extra_bonus_dice: Amount = 0
    points_per_organic: Points = 0
    start: Resources = Resources.model_construct()


class Predator(Schema):
    level: Annotated[int, whole(1, MAX_POINTS)] | None = None
    cap: Cap | None = None
    web: Flag = False
    steals: Amount = 0
    eats_every: Annotated[int, whole(0, MAX_POINTS)] = 0


class Components(Schema):
    origin: str | None = None
    """A generated set keeps its name here, so that it is known when it has been written out."""
    cap: Cap
    supply: Annotated[int, whole(1, 9999)]
    dice: Dice
    organics: Annotated[dict[str, Organic], by_name]
    recyclable: Recyclable
    events: Annotated[dict[str, Event], by_name]
    menus: Annotated[list[list[Name]], may_be_empty]
    bugs: Annotated[dict[str, Bug], by_name]
    predators: Annotated[dict[str, Predator], by_name]

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        _check_count(self.organics, "organics", 1, state.MAX_ORGANICS, "organics")
        _check_count(self.events, "events", 0, state.MAX_EVENTS, "events")
        _check_count(self.menus, "menus", 0, state.MAX_MENUS, "menus")
        _check_count(self.bugs, "bugs", 0, state.MAX_POWERS, "bugs")
        _check_count(self.predators, "predators", 0, state.MAX_POWERS, "predators")
        if self.origin is not None and generator.number_in(self.origin) is None:
            raise InputError("must be like generated:17, or left out", ("origin",))
        self._check_names()
        self._check_menus()
        return self

    def _check_names(self) -> None:
        """Positions and options pick things by name, so no name may mean two things."""
        taken = {RECYCLABLE: "the recyclable card"}
        for section, cards in (("organics", self.organics), ("events", self.events)):
            for name in cards:
                if folded(name) in taken:
                    raise InputError(f"this name belongs to {taken[folded(name)]}", (section, name))
                taken[folded(name)] = "an organic"
        for name in self.predators:
            if folded(name) in ("random", "none") or as_whole(name) is not None:
                problem = "the predator option reads this name as a level, 'random' or 'none'"
                raise InputError(problem, ("predators", name))

    def _check_menus(self) -> None:
        """Also spell each menu's organics as their cards do."""
        names = list(self.organics)
        listed = set()
        for number, menu in enumerate(self.menus):
            if len(menu) != state.MENU_SIZE:
                problem = f"a menu has {state.MENU_SIZE} organics, and {menu[:9]} has {len(menu)}"
                raise InputError(problem, ("menus", number))
            for index, name in enumerate(menu):
                menu[index] = names[find("organic", name, names, ("menus", number, index))]
                if menu[index] in listed:
                    raise InputError(f"{name} is on a menu already", ("menus", number, index))
                listed.add(menu[index])

    def written(self) -> Data:
        """Plain data that `load_components` reads back."""
        sections = self.model_dump(mode="json", exclude_defaults=True)
        return {"format_version": VERSIONS["components"], **sections}

    @functools.cached_property
    def hash(self) -> str:
        """The same for files that differ only in how they are written."""
        text = json.dumps(self.model_dump(mode="json", exclude={"origin"}), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def _check_count(entries: Sized, what: str, low: int, high: int, key: str) -> None:
    if not low <= len(entries) <= high:
        raise InputError(f"there are {len(entries)} {what}; the limit is {low} to {high}", (key,))


@functools.cache
def default_components() -> Components:
    with opened(DEFAULT_FILE) as data:
        return Components.parse(without_heading(data, "components"))


def load_components(source: Any) -> Components:
    """Read a file, a mapping or `generated:N`. A section that it leaves out keeps the default."""
    if generator.number_in(source) is not None:
        source = generator.generate(source, list(default_components().organics))
    with opened(source) as data:
        sections = without_heading(data, "components")
        given = {field_key(key) for key in sections}
        kept = default_components().model_dump(exclude=given)
        try:
            return Components.parse(sections | kept)
        except InputError as error:
            if error.place[:1] != ("menus",) or "menus" in given:
                raise
            lost = kept["menus"][error.place[1]][error.place[2]]
            problem = (
                f"the default menus need {lost!r}, which is not among these organics; "
                "add your own `menus`, or `menus: []` to play without"
            )
            raise InputError(problem, ("organics",)) from None
