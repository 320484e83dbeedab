"""The options of Compostate Bien."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from compost_env.cards.components import Components, default_components, load_components
from compost_env.rules.state import MAX_HISTORY
from tabletop.errors import InputError, shown
from tabletop.ruleset import MAX_TURNS, OnIllegal, Options, later_option
from tabletop.schema import (
    Flag,
    as_flag,
    as_whole,
    checked_name,
    field_key,
    find,
    folded,
    one_of,
    whole,
)

PLAYER_RANGES = {"competitive": (2, 5), "coop": (2, 4), "solo": (2, 2)}


def _secret_menu(value: Any) -> bool | str:
    if isinstance(value, str) and folded(value) == "hard":
        return "hard"
    if (flag := as_flag(value)) is None:
        raise InputError(f"must be false, true or 'hard', not {shown(value)}")
    return flag


def _bug_powers(value: Any) -> bool | list[str]:
    if (flag := as_flag(value)) is not None:
        return flag
    if isinstance(value, str):
        value = [name.strip(" '\"") for name in value.strip(" []").split(",")]
    if not isinstance(value, list | tuple):
        raise InputError(f"must be false, true or a list of bugs by seat, not {shown(value)}")
    return [checked_name(name) for name in value]


def _predator(value: Any) -> int | str | None:
    if value is None or value is False or (isinstance(value, str) and folded(value) == "none"):
        return None
    if (level := as_whole(value)) is not None:
        return level
    if not isinstance(value, str):
        raise InputError(f"must be a name, a level, 'random' or none, not {shown(value)}")
    return "random" if folded(value) == "random" else value


def _components(value: Any) -> Components | None:
    if value is None or isinstance(value, Components):
        return value
    if not isinstance(value, str | os.PathLike | Mapping):
        raise InputError(f"must be a file's path or a mapping, not {shown(value)}")
    return load_components(value)


class CompostOptions(Options):
    num_players: Annotated[int, whole(2, 5)] = Field(
        3, description="2 to 5; 2 to 4 in co-op; 2 in solo, where that is the default"
    )
    mode: Annotated[Literal["competitive", "coop", "solo"], one_of(*PLAYER_RANGES)] = Field(
        "competitive", description='`"competitive"`, `"coop"` or `"solo"`'
    )
    secret_menu: Annotated[Any, PlainValidator(_secret_menu)] = Field(
        False, description='`False`, `True` or `"hard"`; co-op and solo always deal menus, face up'
    )
    bug_powers: Annotated[Any, PlainValidator(_bug_powers)] = Field(
        False, description="`False`, `True` to deal bugs at random, or a list of names by seat"
    )
    predator: Annotated[Any, PlainValidator(_predator)] = Field(
        None, description='`None`, a name, a level, or `"random"` for a new one each game'
    )
    last_round: Flag = Field(False, description="the others get a turn after the fifth organic")
    max_offers_per_turn: Annotated[int, whole(0, 100)] = Field(
        3, description="offers that a player may open in one turn, 0 to 100 (C8)"
    )
    counter_offers: Annotated[int, whole(0, 100)] = later_option(
        0, "how many times in a row an answer may be a new offer, 0 to 100 (C17); not in co-op"
    )
    menu_points: Annotated[int, whole(0, 99)] = later_option(
        1, "what an organic on a menu adds, 0 to 99, in a game that deals menus"
    )
    offer_history: Annotated[int, whole(0, MAX_HISTORY)] = later_option(
        0, f"the observation ends with so many of the latest offers, 0 to {MAX_HISTORY}"
    )
    max_turns: Annotated[int, whole(1, MAX_TURNS)] = Field(
        200, description="turns before the game is truncated, 1 to 1,000,000 (C13)"
    )
    components: Annotated[
        Any,
        PlainValidator(_components),
        PlainSerializer(lambda given: given and given.written()),
    ] = Field(
        None, description='the path of a components file, the same as a mapping, or `"generated:N"`'
    )
    on_illegal: OnIllegal = "raise"

    @property
    def box(self) -> Components:
        """The components in use."""
        return self.components or default_components()

    @property
    def cooperative(self) -> bool:
        return self.mode != "competitive"

    @property
    def deals_menus(self) -> bool:
        return self.cooperative or bool(self.secret_menu)

    @model_validator(mode="before")
    @classmethod
    def _solo_has_two_bugs(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            given = {field_key(key): value for key, value in data.items()}
            if folded(given.get("mode")) == "solo" and "num_players" not in given:
                return {**data, "num_players": 2}
        return data

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        low, high = PLAYER_RANGES[self.mode]
        if not low <= self.num_players <= high:
            choices = f"{low} to {high}" if low < high else low
            problem = f"mode {self.mode!r} takes {choices} bugs, not {self.num_players}"
            raise InputError(problem, ("num_players",))
        if self.cooperative and self.secret_menu == "hard":
            problem = f"'hard' needs secret menus, and mode {self.mode!r} deals them face up"
            raise InputError(f"{problem}; the choices are: false, true", ("secret_menu",))
        if self.cooperative and self.counter_offers:
            problem = f"mode {self.mode!r} has no offers to counter: a team trades with the supply"
            raise InputError(problem, ("counter_offers",))
        if self.deals_menus:
            key = "mode" if self.cooperative else "secret_menu"
            self._check_enough(len(self.box.menus), "menus", key)
        if self.bug_powers is not False:
            self._check_enough(len(self.box.bugs), "bugs", "bug_powers")
        self.named_bugs()
        self.possible_predators()
        return self

    def _check_enough(self, count: int, what: str, key: str) -> None:
        if count < self.num_players:
            problem = f"{self.num_players} players need as many {what}"
            short = what == "menus" and str(self.box.origin).startswith("generated")
            advice = "; every set of generated_v0 has ten" * short
            raise InputError(f"{problem}, and the components have {count}{advice}", (key,))

    def named_bugs(self) -> list[str]:
        """Each seat's bug, if they are named."""
        if isinstance(self.bug_powers, bool):
            return []
        names = list(self.box.bugs)
        bugs = [names[find("bug", name, names, ("bug_powers",))] for name in self.bug_powers]
        if len(bugs) != self.num_players:
            problem = f"names {len(bugs)} bugs for {self.num_players} players"
            raise InputError(problem, ("bug_powers",))
        for bug in bugs:
            if bugs.count(bug) > 1:
                raise InputError(f"there is only one {bug}", ("bug_powers",))
        return bugs

    def possible_predators(self) -> list[str]:
        """Each game is dealt one of these, if there are any."""
        predators = self.box.predators
        if self.predator is None:
            return []
        if isinstance(self.predator, int):
            chosen = [name for name, each in predators.items() if each.level == self.predator]
            if not chosen:
                levels = sorted({each.level for each in predators.values() if each.level})
                problem = f"no predator has level {shown(self.predator)}; the levels are {levels}"
                raise InputError(problem, ("predator",))
            return chosen
        if not predators:
            raise InputError("the components have no predators", ("predator",))
        if self.predator == "random":
            return list(predators)
        names = [*predators, "random"]
        return [names[find("predator", self.predator, names, ("predator",))]]
