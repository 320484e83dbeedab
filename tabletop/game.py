"""One bare game, for search and for everything that is built on top."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from tabletop import package_version
from tabletop.errors import InputError, shown
from tabletop.jit import Array, from_bytes
from tabletop.kernels import mask_rows
from tabletop.log import LOG, NOBODY, events_since, new_logs
from tabletop.play.rendering import RECENT, svg_of
from tabletop.play.view import View
from tabletop.play.worlds import Worlds
from tabletop.rng import MAX_SEED, checked_seed, imagined_seed
from tabletop.ruleset import FIRST_ROW, Data, Ruleset, as_action
from tabletop.schema import Schema, whole, with_field_keys
from tabletop.state import COMMON, MAX_SEATS
from tabletop.storage.files import opened
from tabletop.storage.formats import heading, without_heading
from tabletop.storage.layouts import migrated

FORFEITED = -1
"""What a record holds in place of the illegal action that ended its game."""

_NO_MASK = np.empty(0, np.int8)
_OFFSETS = {name: field[1] for name, field in (COMMON.fields or {}).items()}
_LEGAL, _CHANCE = _OFFSETS["legal"], _OFFSETS["chance"]
_SEAT, _PLAYING, _NUM_LEGAL = (_OFFSETS[name] // 8 for name in ("seat", "playing", "num_legal"))


class Handover(Schema):
    """Another player took a seat over, once so many moves had been played."""

    move: Annotated[int, whole(0, 2**31)]
    seat: Annotated[int, whole(0, MAX_SEATS - 1)]
    name: str


class _Record(Schema):
    huerta: str = ""
    options: dict[str, Any] = {}  # noqa: RUF012
    seed: Annotated[int, whole(0, MAX_SEED)]
    position: dict[str, Any] | None = None
    chance: str = "seeded"
    names: list[str] = []  # noqa: RUF012
    handovers: list[Handover] = []  # noqa: RUF012
    actions: list[Annotated[int, whole(FORFEITED, 255)]]


class Game:
    """A game in play. `position` is a mapping or a file to start from; `seed` rolls its dice.

    With `chance="explicit"` it stops at each die and draw instead, and `step` takes the outcome.
    """

    ruleset_type: ClassVar[type[Ruleset]]
    worlds = Worlds
    """Views reach the simulator through their game, because worlds make views in turn."""
    names: Sequence[str] = ()
    """A record keeps these names of the players who began, by seat."""
    handovers: Sequence[Handover] = ()
    _explicit = False
    _begun = True
    """False until an explicit game's first action."""
    _outcomes: tuple[int, tuple[tuple[int, float], ...]] = -1, ()
    """What could come after so many moves. The caller asks for it, and then `step` does."""

    def __init_subclass__(cls) -> None:
        if "ruleset_type" in vars(cls):
            cls.ruleset_type.game_type = cls

    def __init__(
        self,
        seed: int | None = None,
        position: Any = None,
        *,
        chance: str = "seeded",
        **options: Any,
    ) -> None:
        ruleset = self.ruleset_type.create(**options)
        self._start(ruleset, checked_seed(seed), position, ruleset.is_explicit(chance))

    @classmethod
    def under(
        cls, ruleset: Ruleset, seed: int, position: Any = None, explicit: bool = False
    ) -> Self:
        """A new game under rules that exist already."""
        game = cls.__new__(cls)
        game._start(ruleset, seed, position, explicit)
        return game

    @classmethod
    def resumed(cls, ruleset: Ruleset, states: Array, seed: int, explicit: bool = False) -> Self:
        """A game that goes on from a state whose dice were just started from `seed`."""
        game = cls.__new__(cls)
        game._hold(ruleset, states, new_logs(1, on=True), seed, states.tobytes(), [])
        game._explicit = explicit
        return game

    @classmethod
    def from_record(cls, record: Any, moves: int | None = None) -> Self:
        """Replay a record, given as a mapping or a file: all of it, or its first `moves`."""
        with opened(record) as data:
            read = _Record.parse(without_heading(data, "record", cls.ruleset_type.version))
            if "version" not in with_field_keys(data):
                raise InputError("is missing, so the game's rules are unknown", ("version",))
            try:
                ruleset = cls.ruleset_type.from_written(read.options)
            except InputError as error:
                raise error.within("options") from None
            explicit = ruleset.is_explicit(read.chance)
            try:
                game = cls.under(ruleset, read.seed, read.position, explicit)
            except InputError as error:
                raise error.within("position") from None
            if len(read.names) not in (0, ruleset.num_players):
                raise InputError(f"must name {ruleset.num_players} players", ("names",))
            if any(
                each.seat >= len(read.names) or each.move > len(read.actions)
                for each in read.handovers
            ):
                raise InputError("must be of this game's named seats and moves", ("handovers",))
            game.names = read.names
            game.handovers = sorted(read.handovers, key=lambda each: each.move)
            for number, action in enumerate(read.actions[:moves]):
                try:
                    game.replay(action)
                except InputError as error:
                    raise error.within("actions", number) from None
        return game

    def replay(self, action: int) -> None:
        """Play one entry of a record's actions."""
        if action == FORFEITED:
            self.forfeit()
        elif self.at_chance or action in self.legal_actions():
            self.step(action)
        else:
            raise self.illegal(action)

    def illegal(self, action: int) -> InputError:
        """The error for an action that cannot be played now."""
        if self.at_chance:
            possible = ", ".join(f"{n} ({self.action_name(n)})" for n, _ in self.chance_outcomes())
            return InputError(f"outcome {shown(action)} cannot occur; these can: {possible}")
        return self.ruleset.illegal(self._states[0], action)

    def _start(self, ruleset: Ruleset, seed: int, position: Any, explicit: bool) -> None:
        logs, origin, self._explicit = new_logs(1, on=True), None, explicit
        if position is not None:
            states = ruleset.from_position(position, seed)
            origin = states.tobytes()
        elif explicit:
            states, self._begun = np.empty(1, ruleset.state_dtype), False
            ruleset.kernels.begin_rows(
                states, ruleset.setups, logs, FIRST_ROW, np.zeros(1, np.uint64)
            )
        else:
            states = ruleset.deal(seed, logs)
        self._hold(ruleset, states, logs, seed, origin, [])

    def _hold(
        self,
        ruleset: Ruleset,
        states: Array,
        logs: Array,
        seed: int,
        origin: bytes | None,
        actions: list[int],
    ) -> None:
        self.ruleset = ruleset
        self._kernels, self._setups = ruleset.kernels, ruleset.setups
        # The same memory as bytes and as words: Python reads these far faster than a record.
        self._bytes = bytearray(states.tobytes())
        self._words = memoryview(self._bytes).cast("q")
        self._states = np.frombuffer(self._bytes, ruleset.state_dtype)
        self._logs = logs
        self._seed, self._origin, self._actions = seed, origin, actions

    def __getstate__(self) -> tuple[Any, ...]:
        history = self._seed, self._origin, self._actions.copy()
        layout = self._states.dtype, self._explicit, self._begun
        return self.ruleset, bytes(self._bytes), self._logs.tobytes(), *history, *layout

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        ruleset, state, log, seed, origin, actions, *layout = saved
        self._explicit, self._begun = layout[1:] or (False, True)
        dtypes = layout[0] if layout else ruleset.format_1_dtype, ruleset.state_dtype
        if dtypes[0] is not dtypes[1]:
            state, origin = (each and migrated(each, *dtypes).tobytes() for each in (state, origin))
        states = np.frombuffer(state, np.uint8)
        self._hold(ruleset, states, from_bytes(log, LOG), seed, origin, actions)

    @property
    def seat(self) -> int:
        """The seat that is to decide."""
        return self._words[_SEAT]

    @property
    def seats_playing(self) -> int:
        """How many seats are not yet paid."""
        return self._words[_PLAYING]

    @property
    def done(self) -> bool:
        return not self._words[_PLAYING]

    @property
    def returns(self) -> Array:
        """What each seat has been paid so far."""
        return self._states["returns"][0, : self.ruleset.num_players].copy()

    @property
    def at_chance(self) -> bool:
        """Whether the game waits for a die or a draw. It then has no legal actions."""
        return bool(self._bytes[_CHANCE])

    @property
    def secret_of(self) -> int | None:
        """The one seat that will see the outcome that the game waits for, if that is secret."""
        if self._begun or not self.at_chance:  # only the set-up deals secrets
            return None
        return self.ruleset.secret_of(self._states[0])

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Each outcome that can come now, with its probability."""
        if not self.at_chance:
            return []
        if self._outcomes[0] != len(self._actions):
            [probs] = self.ruleset.outcome_probabilities(self._states, FIRST_ROW)
            [outcomes] = probs.nonzero()
            pairs = zip(outcomes.tolist(), probs[outcomes].tolist(), strict=True)
            self._outcomes = len(self._actions), tuple(pairs)
        return list(self._outcomes[1])

    def legal_actions(self) -> list[int]:
        return list(self._bytes[_LEGAL : _LEGAL + self._words[_NUM_LEGAL]])

    def step(self, action: Any) -> None:
        """Play an action or an outcome, and then every decision that has only one action."""
        if type(action) is not int:
            action = as_action(action)
        step = self._step_explicitly if self._explicit else self._kernels.step_one
        if 0 <= action < 256 and step(self._states, self._setups, self._logs, action):
            self._actions.append(action)
        elif self.ruleset.forfeits and not self.done and not self.at_chance:
            self.forfeit()
        else:
            raise self.illegal(action)

    def _step_explicitly(self, states: Array, setups: Array, logs: Array, move: int) -> bool:
        if move not in (self.legal_actions() or dict(self.chance_outcomes())):
            return False
        self._begun |= not self.at_chance
        self._kernels.advance_rows(states, setups, logs, FIRST_ROW, np.array([move]), self._begun)
        return True

    def forced_after(self, action: int) -> Iterator[Self]:
        """Yield a copy of a seeded game at each forced decision that `step(action)` would pass.

        The copies are only to look at.
        """
        game = self
        while action in game.legal_actions():
            game = game.clone()
            self._kernels.step_once(game._states, self._setups, game._logs, action)
            if len(legal := game.legal_actions()) != 1:
                return
            yield game
            action = legal[0]

    def forfeit(self) -> None:
        """End the game, paying -1 to the seat that is to decide and 0 to the others still in."""
        if self.done:
            raise InputError("the game is over")
        if self.at_chance:
            raise InputError("nobody can forfeit while the game waits for chance")
        actions = np.array([FORFEITED])
        self._kernels.step_rows(self._states, self._setups, self._logs, FIRST_ROW, actions, 0)
        self._actions.append(FORFEITED)

    def observe(self, seat: int | None = None) -> Array:
        """What a seat sees; by default the one that is to decide."""
        return self.observe_with_mask(self._seat_or_actor(seat), _NO_MASK)

    def observe_with_mask(self, seat: int, mask: Array) -> Array:
        """`observe` for a seat that is known to exist. It fills an int8 mask in the same call."""
        observation = np.empty(self.ruleset.observation_fields.size, np.float32)
        self._kernels.observe_one(self._states, self._setups, seat, observation, mask)
        return observation

    def action_mask(self) -> Array:
        mask = np.empty((1, self.ruleset.num_actions), np.bool_)
        mask_rows(self._states, FIRST_ROW, mask)
        return mask[0].view(np.int8)

    def state(self) -> Array:
        """The whole table in absolute seat order, without the deck's order and the dice to come."""
        overview = np.zeros((1, self.ruleset.state_fields.size), np.float32)
        self._kernels.overview_rows(self._states, self._setups, overview)
        return overview[0]

    def view(self, seat: int | None = None) -> View:
        """What a bot gets: all that a seat knows, and nothing else."""
        seat = self._seat_or_actor(seat)
        seen = self.ruleset.concealed(self._states, FIRST_ROW, np.array([seat]))
        events = events_since(self._logs, 0, self._logs["decided_at"][0, seat])
        return View(self.ruleset, seen, seat, seat, events)

    def clone(self, seed: int | None = None) -> Self:
        """A copy with the same future, or with new dice if a seed is given."""
        twin = type(self).__new__(type(self))
        twin.__setstate__(self.__getstate__())
        if seed is not None and not self._explicit:
            twin._seed = imagined_seed(seed)
            self._kernels.reseed_one(twin._states, self._setups, np.uint64(twin._seed))
            twin._origin, twin._actions = bytes(twin._bytes), []
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.clone()

    def reshuffled(self, seed: int) -> Self:
        """A seeded copy with a new order of the deck and new dice. Every secret stays as it is."""
        if self.at_chance:
            raise InputError("a game is reshuffled at a decision, and this one waits for chance")
        states, seed = from_bytes(bytes(self._bytes), self.ruleset.state_dtype), imagined_seed(seed)
        self._kernels.imagine_rows(states, self._setups, np.array([seed], np.uint64))
        return self.resumed(self.ruleset, states, seed)

    def action_name(self, action: Any) -> str:
        """An action in words or, at chance, an outcome."""
        if self.at_chance:
            if (outcome := as_action(action)) not in dict(self.chance_outcomes()):
                raise self.illegal(outcome)
            return self.ruleset.outcome_name(outcome, self._states[0])
        return self.ruleset.checked_action_name(action, self._states[0])

    def status(self, seat: int) -> int:
        """A seat's `Status`."""
        return int(self._states["status"][0, seat])

    def final_info(self, seat: int) -> Data:
        return self.ruleset.final_info(self._states[0], seat)

    @property
    def num_events(self) -> int:
        return int(self._logs["count"][0])

    def events(self, start: int = 0) -> list[Data]:
        """What has happened in public from event number `start` on; at most the latest 512."""
        return [self.ruleset.event(numbers) for numbers in events_since(self._logs, 0, start)]

    def render(self) -> str:
        """The table as an onlooker sees it, without anybody's secrets."""
        return self.ruleset.as_text(self.sight()[0])

    def sight(self, seat: int | None = None) -> tuple[Data, list[Data]]:
        """The table as a seat or an onlooker sees it, and the latest events: what is drawn."""
        observer = NOBODY if seat is None else self.ruleset.checked_seat(seat)
        seen = self.ruleset.concealed(self._states, FIRST_ROW, np.array([observer]))
        return self.ruleset.table(seen[0], observer), self.events(max(self.num_events - RECENT, 0))

    def _repr_svg_(self) -> str:
        return svg_of(self.ruleset, *self.sight())

    def position(self) -> Data:
        """Everything but the dice to come, ready for JSON."""
        if self.at_chance:
            raise InputError("a position is taken at a decision, and this game waits for chance")
        return self._position_of(self._states)

    def record(self) -> Data:
        """All that it takes to replay this game, ready for JSON."""
        record = heading("record", self.ruleset.version) | {
            "huerta": package_version(),
            "options": self.ruleset.written_options(),
            "seed": self._seed,
        }
        if self._origin is not None:
            record["position"] = self._position_of(
                from_bytes(self._origin, self.ruleset.state_dtype)
            )
        if self._explicit:
            record["chance"] = "explicit"
        if self.names:
            record["names"] = list(self.names)
        if self.handovers:
            record["handovers"] = [each.model_dump() for each in self.handovers]
        return record | {"actions": self._actions.copy()}

    def names_after(self, moves: int) -> list[str]:
        """Who has each seat once so many moves have been played."""
        later = {each.seat: each.name for each in self.handovers if each.move <= moves}
        return [later.get(seat, name) for seat, name in enumerate(self.names)]

    def credits(self) -> list[str]:
        """Everybody who made a move in each seat, in one name for it."""
        names = self.names_after(len(self._actions))
        if not self.handovers:
            return names
        movers: dict[int, list[tuple[int, str]]] = {}
        game = self.from_record(self.record(), moves=0)
        for move, action in enumerate(self._actions):
            taken = [h.move for h in self.handovers if h.seat == game.seat and h.move <= move]
            player = max(taken, default=0), self.names_after(move)[game.seat]
            if player not in movers.setdefault(game.seat, []):
                movers[game.seat].append(player)
            game.replay(action)
        for seat, ((_, first), *later) in movers.items():
            names[seat] = first + "".join(f", then {name} from move {at}" for at, name in later)
        return names

    def _position_of(self, states: Array) -> Data:
        return heading("position", self.ruleset.version) | self.ruleset.write_position(states[0])

    def _seat_or_actor(self, seat: int | None) -> int:
        return self._words[_SEAT] if seat is None else self.ruleset.checked_seat(seat)
