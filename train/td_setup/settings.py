"""TD learning's own settings: its flags, their help, and the keys of its saved configuration."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator

from agents.bots.shipped import weights_file
from agents.loading.names import weights_path
from agents.nn.header import description_in
from agents.nn.lookahead.critic import SEATS, SEATS_V1
from agents.nn.lookahead.tastes import Tastes
from agents.nn.spec import Spec
from agents.registry import entry_for
from agents.settings import Text, from_yaml
from agents.user_code import snapshot
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import real, whole
from tabletop.system.memory import require_memory
from train import migrations
from train.runs.settings import Settings
from train.setting_types import Fraction, own_or_users

SHIPPED = {"td": "td_v1", "td_v1": "td_v1", "td_v0": "td_v0", "ppo_v2": "v2"}
"""The shipped agents that a run can start from, with the versions of their weights."""


class CriticSettings(NamedTuple):
    """How a critic learns outside a run of td. `TdSettings` explains each."""

    batch_size: int = 768
    learning_rate: float = 0.005
    td_lambda: float = 0.7
    noise: float = 0.005
    points_weight: float = 1.0


class TdSettings(Settings):
    starting_keys: ClassVar[tuple[str, ...]] = ("init",)
    defaults: ClassVar[Data] = {"eval_games": 300}

    network: Annotated[Any, BeforeValidator(own_or_users("network", SEATS, SEATS_V1, "mlp"))] = (
        SEATS
    )
    """seats (the game's own, with one set of weights for all seats), mlp, or your file.py:Class"""
    width: Annotated[int, whole(8, 2048)] = 64
    """units in a hidden layer"""
    init: Text | None = None
    """weights to start from: a run folder of td, or td for the shipped agent"""
    n_steps: Annotated[int, whole(2, 4096)] = 12
    """decisions of each game in a round"""
    batch_size: Annotated[int, whole(2, 2**24)] = 768
    """afterstates in a minibatch"""
    learning_rate: Annotated[float, real(1e-9, 1)] = 0.007
    """at the start; it falls in a straight line"""
    td_lambda: Fraction = 0.5
    """at the start; it falls to half of that"""
    noise: Fraction = 0.005
    """the scale of the Gumbel noise on the values, at the start; it falls in a straight line"""
    points_weight: Annotated[float, real(0, 100)] = 1.0
    """the weight of predicting future points, at the start; it fades out"""
    offers_from: Fraction = 0.92
    """the share of the run that is self-play with no offers, before it meets its opponents"""
    offering: Fraction = 1.0
    """the share of the games in which it makes offers after that"""
    tastes: Annotated[Tastes, BeforeValidator(from_yaml)] = Tastes()
    """what it wants from a trade besides its own gain, such as '{envy: 1, likes: [0, 0.01, 0]}'"""

    def defaults_given(self, given: Data) -> Data:
        entry = entry_for(self.env)
        own: Data = {"whole_offers": entry.game.ruleset_type.macros is not None}
        own["total_timesteps"] = entry.td_timesteps
        if self.ruleset().cooperative:  # with short returns, a team learns to stall
            own |= {"n_steps": 32, "td_lambda": 0.8}
        if self.init:
            own |= {"offers_from": 0.0, "learning_rate": 0.002}
            with suppress(OSError, LookupError, ValueError):  # such a file is refused later
                [file] = self.starting_files().values()
                about = description_in(snapshot.read(file))
                own["width"] = about["network"]["width"]
                if about["features_version"] == 1 and about["network"]["values"] == SEATS:
                    own["network"] = SEATS_V1
        return super().defaults_given(given) | own

    @classmethod
    def from_format_1(cls, settings: Data) -> Data:
        return migrations.td_settings(settings)

    @classmethod
    def from_format_2(cls, settings: Data) -> Data:
        return migrations.td_defaults_of_0_2(settings)

    @property
    def has_offers(self) -> bool:
        return self.ruleset().macros is not None and not self.ruleset().cooperative

    def spec(self) -> Spec:
        return super().spec().with_larger_offers()

    def unused_settings(self) -> dict[str, str]:
        unused = super().unused_settings()
        if not self.has_offers:
            unused |= dict.fromkeys(["offers_from", "offering"], "a game that has offers")
        if isinstance(self.network, Plugin):
            unused["width"] = "one of Huerta's networks, such as --network mlp"
        return unused

    def method_in_words(self) -> str:
        network = getattr(self.network, "object_name", self.network)
        start = f", from {self.init}" if self.init else ""
        return f"TD learning with a look-ahead of one move, and the network {network}{start}"

    def check_can_start(self, here: bool) -> None:
        if self.whole_offers != (self.ruleset().macros is not None):
            raise InputError("td makes whole offers wherever the game has them", ("whole_offers",))
        if self.ruleset().macros and not entry_for(self.env).has_afterstates:
            raise InputError(f"{self.env} has offers, so td needs its value_network")
        self.tastes.check(self.ruleset())
        needed = self.num_envs * (self.n_steps * 4 * self.ruleset().state_dtype.itemsize + 50_000)
        if here:
            what = f"rounds of {self.num_envs:,} games"
            require_memory(needed, what, "lower --num-envs or --n-steps")

    def fields(self) -> list[str]:
        return []  # it observes afterstates, and never the decisions themselves

    def starting_files(self) -> dict[str, Path]:
        if self.init in SHIPPED:
            return {self.init: weights_file(self.ruleset(), SHIPPED[self.init])}
        return {self.init: weights_path(self.init)} if self.init else {}

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return (key == "init" and value not in SHIPPED) or super().is_path(key, value)


ValueSettings = TdSettings | CriticSettings
