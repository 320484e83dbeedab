"""The contract that a game fulfils."""

import abc
import functools
import operator
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from tabletop.errors import InputError, printable, shown
from tabletop.fields import Fields
from tabletop.guide import Guide
from tabletop.jit import Array, Record
from tabletop.kernels import Kernels
from tabletop.log import FORFEIT, NOBODY, new_logs
from tabletop.schema import Schema, find, one_of
from tabletop.state import MAX_SEATS
from tabletop.storage.files import opened
from tabletop.storage.formats import without_heading
from tabletop.storage.layouts import dtype_in

MAX_TURNS = 1_000_000
TRAINING_SETS = 1_000_000
"""Generated sets of components from this number on are kept for tests."""
CHANCES = "seeded", "explicit"
FIRST_ROW = np.zeros(1, np.int64)

SETUP_FIELDS = [
    ("players", np.int64),
    ("max_turns", np.int64),
    ("agent", np.int64, (MAX_SEATS,)),  # who acts for each seat
    ("selects", np.bool_),  # only some fields are wanted, and `unwanted` is a bit set of the rest
    ("unwanted", np.int64),
]
"""The fields that every game's setup starts with."""

Data = dict[str, Any]
"""Plain data that is ready for JSON."""

OnIllegal = Annotated[
    Literal["raise", "forfeit"],
    one_of("raise", "forfeit"),
    Field(description='`"raise"` a `ValueError`, or `"forfeit"` the game with a reward of -1'),
]


class Offer(NamedTuple):
    """A whole offer of a trade."""

    partner: int
    """The seat that it goes to."""
    give: dict[str, int]
    get: dict[str, int]
    actions: list[int]
    """The actions that build and send it. A bot's `act` may return them."""

    def terms(self) -> str:
        give, get = (
            " and ".join(f"{count} {name}" for name, count in side.items() if count)
            for side in (self.give, self.get)
        )
        return f"{give} for {get}"

    def words(self, kind: str = "offer") -> str:
        return f"{kind} {self.terms()} to seat {self.partner}"


def as_action(action: Any) -> int:
    """An int from an int, a NumPy integer or a 0-d array."""
    if not isinstance(action, bool | np.bool_):
        try:
            return operator.index(action)
        except TypeError:
            pass
    raise InputError(f"an action must be a whole number, not {shown(action)}")


class Options(Schema):
    """A game's keyword arguments. They include `num_players`, `max_turns` and `on_illegal`."""

    key_kind: ClassVar[str] = "option"


def later_option(default: int, description: str) -> Any:
    """An option that came after a release is stored only if it is on, so no file changes."""
    return Field(default, description=description, exclude_if=lambda value: value == default)


class Ruleset(abc.ABC):
    """One game under one set of options. It never changes, so every copy of a game shares it."""

    name: ClassVar[str]
    version: ClassVar[str]
    """It rises with any change that could alter a learning result."""
    title: ClassVar[str]
    num_actions: ClassVar[int]
    options_type: ClassVar[type[Options]]
    state_dtype: ClassVar[np.dtype[Any]]
    format_1_layout: ClassVar[Path | None] = None
    """A file with the state's layout in checkpoints and pickles that did not yet store it."""
    observation_fields: Fields
    state_fields: Fields
    """The class has these two layouts. An option may append a field to an instance's."""
    kernels: ClassVar[Kernels]
    macros: ClassVar[Any] = None
    """A game whose offers take several actions has them as `Macros`, which are single moves."""
    generators: ClassVar[tuple[str, ...]] = ()
    """The versions of the game's generator of components, oldest first."""
    game_type: ClassVar[Any]
    """The game's own subclass of `Game`."""

    no_winner: ClassVar[str] = "No winner"
    """Results use these words for the games that end with no winner."""
    cooperative = False
    has_secrets = True
    """Something other than the cards and dice to come may be hidden from a seat."""
    guide = Guide()
    medals: ClassVar[dict[str, float]] = {}
    """The grades of a cooperative win, with the reward of each."""

    def __init__(self, options: Any) -> None:
        self.options = options
        self.setups = self.build_setups()
        """The options and components as compiled code reads them: an array of one record."""
        self.setup: Record = self.setups[0]
        self.num_players: int = options.num_players
        self.forfeits: bool = options.on_illegal == "forfeit"
        self.agent_of_seat: list[int] = self.setup.agent[: self.num_players].tolist()
        self.num_agents = max(self.agent_of_seat) + 1

    @classmethod
    def create(cls, **options: Any) -> Self:
        """The rules under these options. An unknown or impossible one raises `ValueError`."""
        return cls(cls.options_type.parse(options))

    @classmethod
    def from_written(cls, options: Data) -> Self:
        """The rules under options that were stored. These may not send us to read other files."""
        return cls(cls.options_type.parse(options))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_written, (self.written_options(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def written_options(self) -> Data:
        """The options as plain data that needs no other file, for records and results."""
        return self.options.model_dump(mode="json")

    def all_options(self) -> Data:
        """`written_options` with those too that are left out while they are off."""
        return dict(self.options) | self.written_options()

    def components_hash(self) -> str | None:
        """A short hash of the components, for a game that has any."""
        return None

    def generated(self, number: int, generator: str = "generated") -> Self:
        """The same rules with a generated set of components, for a game that has a generator."""
        raise InputError(f"{self.name} has no generated cards")

    def lost_to_generator(self, generator: str) -> list[str]:
        """Name the user's own sections of the components that a generated set would replace."""
        return []

    def may_be_generated(self) -> bool:
        """Tell whether the components could be a generated set that has lost its origin."""
        return False

    def test_components(self) -> str | None:
        """The name of the components, if they are kept for tests."""
        return None

    def deal(self, seed: int, logs: Array | None = None) -> Array:
        """A new game's state, as an array of one record."""
        states = np.empty(1, self.state_dtype)
        logs = new_logs(1, on=False) if logs is None else logs
        self.kernels.deal_rows(states, self.setups, logs, FIRST_ROW, np.array([seed], np.uint64))
        return states

    def from_position(self, position: Any, seed: int) -> Array:
        """Return the state at a position, given as a mapping or a file. `seed` rolls its dice."""
        states = self.deal(seed)
        with opened(position) as data:
            self.read_position(without_heading(data, "position", self.version), states[0], seed)
        self.kernels.relist_rows(states, self.setups)
        self.kernels.reseed_one(states, self.setups, np.uint64(seed))
        return states

    @property
    def format_1_dtype(self) -> np.dtype[Any]:
        return dtype_in(self.format_1_layout) if self.format_1_layout else self.state_dtype

    def concealed(self, states: Array, rows: Array, seats: Array) -> Array:
        """Copies of some states, each without what its seat cannot know."""
        copies = np.empty(len(rows), self.state_dtype)
        self.kernels.conceal_rows(states, self.setups, rows, seats, copies)
        return copies

    def outcome_probabilities(self, states: Array, rows: Array) -> Array:
        """The probability of each outcome, in rows that wait for chance."""
        weights = np.zeros((len(rows), self.kernels.num_outcomes))
        self.kernels.outcome_rows(states, self.setups, rows, weights)
        return weights / weights.sum(axis=1, keepdims=True)

    def outcome_name(self, outcome: int, state: Record) -> str:
        """What a possible outcome means."""
        return f"outcome {outcome}"

    def secret_of(self, state: Record) -> int | None:
        """The one seat that will see the outcome that the game waits for, if that is secret."""
        return None

    def longest_turn(self) -> int:
        """No turn has more decisions, dice and draws than this. A game may know a closer bound."""
        return 2**15

    def longest_game(self) -> int:
        """Other libraries keep this bound in 32 bits."""
        return min((self.options.max_turns + 1) * self.longest_turn(), 2**30 - 1)

    def is_explicit(self, chance: Any) -> bool:
        """Check the argument `chance` of a game."""
        explicit = bool(find("kind of chance", chance, CHANCES, ("chance",)))
        if explicit and not self.kernels.num_outcomes:
            raise InputError(f"{self.name} cannot stop at its dice and draws", ("chance",))
        return explicit

    def scores(self, states: Array, observers: Array | None = None) -> Array | None:
        """Each seat's points, (N, players), for a game that has any.

        With `observers`, they are those that one seat of each game knows of.
        """
        return None

    def checked_seat(self, seat: Any) -> int:
        if not isinstance(seat, int | np.integer) or not 0 <= seat < self.num_players:
            raise InputError(f"seat must be from 0 to {self.num_players - 1}, not {shown(seat)}")
        return int(seat)

    def checked_action_name(self, action: Any, state: Record) -> str:
        number = as_action(action)
        if not 0 <= number < self.num_actions:
            raise InputError(f"an action is from 0 to {self.num_actions - 1}, not {shown(number)}")
        return self.action_name(number, state)

    def illegal(self, state: Record, action: Any) -> InputError:
        """The error for an action that cannot be played."""
        if not state.playing:
            return InputError(f"action {shown(action)} cannot be played: the game is over")
        known = isinstance(action, int) and 0 <= action < self.num_actions
        what = self.action_name(action, state) if known else f"not in 0 to {self.num_actions - 1}"
        legal = state.legal[: state.num_legal].tolist()
        choices = ", ".join(f"{choice} ({self.action_name(choice, state)})" for choice in legal)
        return InputError(
            f"illegal action {shown(action)} ({what}) for seat {state.seat} at the decision "
            f"'{self.decision_name(state)}'; the legal actions are: {choices}"
        )

    def event(self, numbers: list[int]) -> Data:
        """One entry of the log, by name and in words."""
        kind, seat, *details = numbers
        if kind == FORFEIT:
            return {"kind": "forfeit", "seat": seat, "text": f"Seat {seat} forfeits the game."}
        name, facts, text = self.describe_event(kind, seat, details)
        return {"kind": name, "seat": None if seat == NOBODY else seat, **facts, "text": text}

    def as_text(self, table: Data) -> str:
        """A table for a terminal. A name cannot smuggle in control codes."""
        ending = self.guide.ending(table)
        lines = [*self.render(table), *(ending.lines() if ending else self.guide.dangers(table))]
        return "\n".join(map(printable, lines))

    def certain_losses(self, seen: Array, actions: list[int]) -> Iterator[bool]:
        """Tell of each action whether it is proved to leave a team no win, whatever its luck."""
        return (False for _ in actions)

    def final_info(self, state: Record, seat: int) -> Data:
        """What an agent is told when its game has ended."""
        return {"won": bool(state.won[seat])}

    @functools.cached_property
    def blank_info(self) -> Data:
        """The keys of `final_info`, each with a zero of its type."""
        return {key: type(value)() for key, value in self.final_info(self.deal(0)[0], 0).items()}

    def position_in(self, options: Data | None) -> Any:
        """Return the position among a reset's options. Libraries need unknown ones ignored."""
        for key in options or {}:
            if key in self.options_type.model_fields:
                problem = f"reset() cannot change the option {key!r}"
                raise InputError(f"{problem}; give it when the environment is made")
        return (options or {}).get("position")

    def offers(self, state: Record) -> Iterable[Offer]:
        """Every whole offer that the seat that is to decide could send now."""
        return []

    def partners(self, state: Record) -> dict[int, int]:
        """Each seat that an offer can be opened to now, with the action that opens it."""
        return {}

    def glossary(self, table: Data) -> list[str]:
        """What the names on a table mean, where a player could not tell."""
        return []

    def choices(self) -> dict[str, list[Any]]:
        """The options that the browser table offers, with the values of each."""
        return {}

    def pictures(self) -> ModuleType:
        """Import the module that has `scene(ruleset, moment)` and `gestures(table, legal)`.

        It may also have `legend(ruleset)`.
        """
        raise InputError(f"{self.title} has no pictures")

    @abc.abstractmethod
    def build_setups(self) -> Array:
        """Lay out `self.options` for compiled code."""

    @abc.abstractmethod
    def action_name(self, action: int, state: Record) -> str:
        """What an action means for the seat that is to decide."""

    @abc.abstractmethod
    def decision_name(self, state: Record) -> str:
        """The kind of decision that the game waits for."""

    @abc.abstractmethod
    def describe_event(self, kind: int, seat: int, details: list[int]) -> tuple[str, Data, str]:
        """An event's name, its facts by name, and a sentence."""

    @abc.abstractmethod
    def table(self, state: Record, observer: int) -> Data:
        """All that a concealed state shows to a seat, or to `NOBODY`, by name."""

    @abc.abstractmethod
    def render(self, table: Data) -> list[str]:
        """A table as lines of text."""

    @abc.abstractmethod
    def write_position(self, state: Record) -> Data:
        """The whole state but the dice to come, in the rulebook's words."""

    @abc.abstractmethod
    def read_position(self, data: Any, state: Record, seed: int) -> None:
        """Turn a newly dealt state into a position, or refuse it. `seed` deals what is left out."""
