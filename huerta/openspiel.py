"""Importing this module registers `huerta_farming` and `huerta_compost` with OpenSpiel."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np

from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.game import Game
from tabletop.play.macros import Macros, macros_for
from tabletop.play.view import View
from tabletop.ruleset import Data, Ruleset
from tabletop.system.extras import require

require("openspiel", "huerta.openspiel", "pyspiel")

import pyspiel  # noqa: E402

__all__ = ["state_of"]

PARAMETERS: dict[str, Data] = {
    "farming": {"ending": "last_with_tokens", "max_turns": 1000},
    "compost": {
        "mode": "competitive",
        "secret_menu": False,
        "hard_menu": False,
        "bug_powers": False,
        "bugs": "",
        "predator": "",
        "predator_level": 0,
        "last_round": False,
        "max_offers_per_turn": 3,
        "counter_offers": 0,
        "menu_points": 1,
        "offer_history": 0,
        "max_turns": 200,
        "components": "",
        "whole_offers": False,
    },
}
"""A parameter of OpenSpiel has one type, so an option that takes two has a second parameter."""
SEAT_COUNTS = {"num_players": 0, "players": 0}
"""The first is our name and the second is OpenSpiel's. 0 means the game's default."""
NO_TENSOR = "Huerta has no information-state tensor; use the observation tensor, or the string"
SEATS = {"farming": (2, 6), "compost": (1, 5)}


def _options(parameters: Data) -> Data:
    options = {key: value for key, value in parameters.items() if value != ""}
    options.pop("whole_offers", None)  # it is no option of the rules
    counts = {options.pop(key, 0) for key in SEAT_COUNTS} - {0}
    if len(counts) > 1:
        raise InputError("num_players and players are the same parameter, and they disagree")
    if counts:
        options["num_players"] = counts.pop()
    if options.pop("hard_menu", False):
        options["secret_menu"] = "hard"
    if bugs := options.pop("bugs", None):
        options["bug_powers"] = bugs.split("+")
    if level := options.pop("predator_level", 0):
        if "predator" in options:
            raise InputError("give predator or predator_level, not both")
        options["predator"] = level
    return options


def _parameters(ruleset: Ruleset) -> Data:
    """Return the parameters of these rules. Components that have no name are left out."""
    options = ruleset.written_options()
    if options.get("secret_menu") == "hard":
        options |= {"secret_menu": True, "hard_menu": True}
    if isinstance(bugs := options.get("bug_powers"), list):
        options |= {"bug_powers": True, "bugs": "+".join(bugs)}
    if isinstance(options.get("predator"), int):
        options["predator_level"] = options.pop("predator")
    options["components"] = (options.get("components") or {}).get("origin")
    known = PARAMETERS[ruleset.name] | SEAT_COUNTS
    return {key: value for key, value in options.items() if key in known and value is not None}


def _game_type(name: str, cooperative: bool = False) -> Any:
    kinds, ruleset = pyspiel.GameType, entry_for(name).game.ruleset_type
    utility = kinds.Utility.IDENTICAL if cooperative else kinds.Utility.ZERO_SUM
    return kinds(
        short_name=f"huerta_{name}",
        long_name=f"Huerta's {ruleset.title}",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        # The bank can win at Farming Dice, and nothing is hidden there.
        information=kinds.Information.PERFECT_INFORMATION
        if name == "farming"
        else kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.GENERAL_SUM if name == "farming" else utility,
        reward_model=kinds.RewardModel.TERMINAL,
        min_num_players=SEATS[name][0],
        max_num_players=SEATS[name][1],
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=PARAMETERS[name] | SEAT_COUNTS,
    )


class SpielGame(pyspiel.Game):
    """OpenSpiel's players are our agents, so that solo compost has one player with two seats."""

    name: ClassVar[str]

    def __init__(self, params: Data | None = None, ruleset: Ruleset | None = None) -> None:
        ruleset_type = entry_for(self.name).game.ruleset_type
        self.ruleset = ruleset = ruleset or ruleset_type.create(**_options(params or {}))
        self.macros = macros_for(ruleset, (params or {}).get("whole_offers", False))
        game_type = _game_type(self.name, ruleset.cooperative)
        info = pyspiel.GameInfo(
            num_distinct_actions=(self.macros or ruleset).num_actions,
            max_chance_outcomes=ruleset.kernels.num_outcomes,
            num_players=ruleset.num_agents,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0 if game_type.utility == game_type.Utility.ZERO_SUM else None,
            max_game_length=ruleset.longest_game(),
        )
        super().__init__(game_type, info, params or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get_parameters(), self.ruleset)

    def information_state_tensor_shape(self) -> NoReturn:
        raise pyspiel.SpielError(NO_TENSOR)

    information_state_tensor_size = information_state_tensor_shape

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def make_py_observer(
        self, kind: Any = None, params: Data | None = None
    ) -> "Observer | PartObserver":
        if isinstance(kind, dict):  # OpenSpiel passes the parameters alone for its default kind
            kind, params = None, kind
        if params:
            raise InputError(f"Huerta's observers take no parameters, and got {params}")
        own, none = pyspiel.PrivateInfoType.SINGLE_PLAYER, pyspiel.PrivateInfoType.NONE
        if kind is None or (kind.public_info and kind.private_info == own):
            return Observer(self.ruleset, kind is not None and kind.perfect_recall)
        if not kind.perfect_recall and kind.private_info == (none if kind.public_info else own):
            return PartObserver(kind.public_info)
        raise pyspiel.SpielError("Huerta has no observer of this kind")


class FarmingGame(SpielGame):
    name = "farming"


class CompostGame(SpielGame):
    name = "compost"


GAMES = {each.name: each for each in (FarmingGame, CompostGame)}


class Past(NamedTuple):
    """How a state came about. It never changes, so clones share it."""

    origin: Game | None = None
    """The start, if that is not the deal."""
    moves: tuple[int, ...] = ()
    secrets: tuple[tuple[int, int], ...] = ()
    """Each pair is the number of a move and the one seat that saw it."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "Past":
        return self

    def hidden_from(self, seat: int) -> set[int]:
        return {number for number, owner in self.secrets if owner != seat}


class SpielState(pyspiel.State):
    """`game` is Huerta's own `Game`, with explicit chance.

    OpenSpiel's own form of each method below would cross to C++ and back, which is slow.
    """

    macros: Macros | None = None

    def __init__(self, spiel_game: SpielGame, origin: Game | None = None) -> None:
        super().__init__(spiel_game)
        ruleset, self.macros, self.past = spiel_game.ruleset, spiel_game.macros, Past(origin)
        self.game: Game = (
            origin.clone() if origin else ruleset.game_type.under(ruleset, 0, explicit=True)
        )

    def get_game(self) -> SpielGame:
        """OpenSpiel stores a game by its parameters, and custom cards are not among those."""
        game, ruleset = super().get_game(), self.game.ruleset
        return (
            game
            if game.ruleset.written_options() == ruleset.written_options()
            else _game_under(ruleset, self.macros is not None)
        )

    def current_player(self) -> int:
        if self.game.done:
            return pyspiel.PlayerId.TERMINAL
        if self.game.at_chance:
            return pyspiel.PlayerId.CHANCE
        return self.game.ruleset.agent_of_seat[self.game.seat]

    def is_terminal(self) -> bool:
        return self.game.done

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self.game.chance_outcomes()

    def _legal_actions(self, player: int) -> list[int]:
        if self.macros:
            return self.macros.mask_of(self.game).nonzero()[0].tolist()
        return self.game.legal_actions()

    def legal_actions(self, player: int | None = None) -> list[int]:
        current = self.current_player()
        if current < 0:
            return super().legal_actions(*([] if player is None else [player]))
        return self._legal_actions(current) if player in (None, current) else []

    def is_chance_node(self) -> bool:
        return self.game.at_chance and not self.game.done

    def rewards(self) -> list[float]:
        return self.returns()

    def observation_tensor(self, player: int | None = None) -> list[float]:
        player = self.current_player() if player is None else player
        if not 0 <= player < self.game.ruleset.num_agents:
            raise pyspiel.SpielError(f"there is no player {player} to observe")
        return self.game.observe(self.seat_of(player)).tolist()

    def _apply_action(self, action: int) -> None:
        origin, moves, secrets = self.past
        if (owner := self.game.secret_of) is not None:
            secrets += ((len(moves), owner),)
        if self.macros and not self.game.at_chance:
            self.macros.step_in(self.game, action)
        else:
            self.game.step(action)
        self.past = Past(origin, (*moves, int(action)), secrets)

    def _action_to_string(self, player: int, action: int) -> str:
        """OpenSpiel also asks for the names of moves that belong to another state."""
        if player != pyspiel.PlayerId.CHANCE and self.macros:
            return self.macros.name_in(self.game, action)
        if player != pyspiel.PlayerId.CHANCE:
            return self.game.ruleset.checked_action_name(action, self.game._states[0])
        possible = action in dict(self.game.chance_outcomes())
        return self.game.action_name(action) if possible else f"outcome {action}"

    def returns(self) -> list[float]:
        """A farmer who goes out is paid at the end too, as OpenSpiel's search expects."""
        agents = self.game.ruleset.num_agents
        return self.game.returns[:agents].tolist() if self.game.done else [0.0] * agents

    def information_state_tensor(self, player: int | None = None) -> NoReturn:
        raise pyspiel.SpielError(NO_TENSOR)

    def seat_of(self, player: int) -> int:
        """A player with two seats looks from the one that is to decide."""
        return (
            self.game.seat if self.game.ruleset.agent_of_seat[self.game.seat] == player else player
        )

    def recollection(self, player: int) -> str:
        """Return all that a player has seen: the start, and each move that was not secret."""
        origin, moves, _ = self.past
        hidden = set() if self.game.done else self.past.hidden_from(player)
        told = " ".join("?" if n in hidden else str(move) for n, move in enumerate(moves))
        start = "the deal"
        if origin is not None:
            start = f"position {hashlib.sha256(origin.observe(player).data).hexdigest()[:16]}"
        return f"player {player}, from {start}: {told}"

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """Return one of the states that the player cannot tell from this one, each as likely."""
        origin, moves, secrets = self.past
        hidden = self.past.hidden_from(player)
        if self.game.done or not (hidden or origin):
            return self.clone()
        if origin is not None:
            origin = origin.view(player).imagine(int(sampler() * 2**53), chance="explicit")
        state = SpielState(self.get_game(), origin)
        own = {moves[number] for number, _ in secrets if number not in hidden}
        for number, move in enumerate(moves):
            if number in hidden:
                free = [outcome for outcome, _ in state.chance_outcomes() if outcome not in own]
                move = free[min(int(sampler() * len(free)), len(free) - 1)]
            state.apply_action(move)
        return state

    def __str__(self) -> str:
        return self.game.render()


class Observer:
    """An observation is the environments' own vector, or the table in words."""

    def __init__(self, ruleset: Ruleset, perfect_recall: bool) -> None:
        self.perfect_recall = perfect_recall
        size = ruleset.observation_fields.size
        self.tensor = None if perfect_recall else np.zeros(size, np.float32)
        self.dict = {} if perfect_recall else {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.game.observe(state.seat_of(player))

    def string_from(self, state: SpielState, player: int) -> str:
        if self.perfect_recall:
            return state.recollection(player)
        return state.game.view(state.seat_of(player)).render()


class PartObserver:
    """The public part of the table alone, or a player's private part, in words."""

    tensor = None

    def __init__(self, public: bool) -> None:
        self.public, self.dict = public, dict[str, Any]()

    def set_from(self, state: SpielState, player: int) -> None:
        """There is no tensor to fill."""

    def string_from(self, state: SpielState, player: int) -> str:
        public = state.game.render()
        if self.public:
            return public
        own = state.game.view(state.seat_of(player)).render().splitlines()
        return "\n".join(line for line in own if line not in public.splitlines())


def state_of(view: View, seed: int | None = None) -> SpielState:
    """Return an OpenSpiel state that agrees with a bot's view. `seed` deals what it cannot see."""
    if view.ruleset.name not in GAMES:
        raise InputError(f"OpenSpiel has our {' and '.join(GAMES)}, not {view.ruleset.name}")
    return SpielState(_game_under(view.ruleset), view.imagine(seed, chance="explicit"))


@functools.cache
def _game_under(ruleset: Ruleset, whole_offers: bool = False) -> SpielGame:
    offers = {"whole_offers": True} if whole_offers else {}
    return GAMES[ruleset.name](_parameters(ruleset) | offers, ruleset)


for _name, _game in GAMES.items():
    pyspiel.register_game(_game_type(_name), _game)
