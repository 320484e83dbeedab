"""TD learning's settings, and how a `TD` is put together from them and saved."""

from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar

import torch
from pydantic import BeforeValidator
from torch import nn

from agents.bots.shipped import weights_file
from agents.loading.names import WEIGHTS_FILE, weights_path
from agents.loading.pools import SELF
from agents.nn import value_files
from agents.nn.header import description_in
from agents.nn.players.td import ShippedTd, TdPlayer
from agents.nn.tastes import Tastes
from agents.nn.td.agent import Agent
from agents.nn.values import SEATS, SEATS_V1
from agents.nn.weights import check_same_history, put_weights, read_weights, save_weights
from agents.registry import entry_for
from agents.settings import Text
from agents.user_code import snapshot
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import real, whole
from tabletop.system.memory import require_memory
from train import migrations
from train.critic import CriticTrainer
from train.opponents.mix import Mix
from train.runs.learner import Learner
from train.runs.setting_types import Fraction, OwnTastes, own_or_users
from train.runs.settings import Settings, cores_to_use

SHIPPED = "td", "td_v0"


class TdSettings(Settings):
    starting_keys: ClassVar[tuple[str, ...]] = ("init",)
    defaults: ClassVar[Data] = {"opponents": SELF, "eval_games": 600}

    network: Annotated[Any, BeforeValidator(own_or_users("network", SEATS, SEATS_V1, "mlp"))] = (
        SEATS
    )
    """seats (the game's own, with one set of weights for all seats), mlp, or your file.py:Class"""
    width: Annotated[int, whole(8, 2048)] = 64
    """units in a hidden layer"""
    init: Text | None = None
    """weights to start from: a run folder of td, or td for the shipped agent"""
    n_steps: Annotated[int, whole(2, 4096)] = 32
    """decisions of each game in a round"""
    batch_size: Annotated[int, whole(2, 2**24)] = 768
    """afterstates in a minibatch"""
    learning_rate: Annotated[float, real(1e-9, 1)] = 0.005
    """at the start; it falls in a straight line"""
    td_lambda: Fraction = 0.7
    """at the start; it falls to half of that"""
    noise: Fraction = 0.005
    """the scale of the Gumbel noise on the values, at the start; it falls in a straight line"""
    points_weight: Annotated[float, real(0, 100)] = 1.0
    """the weight of predicting the coming points, at the start; it fades out"""
    offers_from: Fraction = 0.6
    """the share of the run that is played without offers, at its start"""
    offering: Fraction = 0.5
    """the share of the games in which it makes offers after that"""
    tastes: OwnTastes = Tastes()
    """what it wants from a trade besides its own gain, such as '{envy: 1, likes: [0, 0.01, 0]}'"""

    def defaults_given(self, given: Data) -> Data:
        entry = entry_for(self.env)
        own: Data = {"whole_offers": entry.game.ruleset_type.macros is not None}
        own |= {"total_timesteps": entry.td_timesteps, "threads": cores_to_use(2)}
        if self.init:
            own["offers_from"] = 0.0
            with suppress(OSError, LookupError, ValueError):  # such a file is refused later
                [file] = self.starting_files().values()
                if description_in(snapshot.read(file))["features_version"] == 1:
                    own["network"] = SEATS_V1
        return super().defaults_given(given) | own

    @classmethod
    def from_format_1(cls, settings: Data) -> Data:
        return migrations.td_settings(settings)

    def unused_settings(self) -> dict[str, str]:
        unused = super().unused_settings()
        if self.ruleset().macros is None:
            unused |= dict.fromkeys(["offers_from", "offering"], "a game that has offers")
        if isinstance(self.network, Plugin):
            unused["width"] = "one of Huerta's networks, such as --network mlp"
        return unused

    def method_in_words(self) -> str:
        network = getattr(self.network, "object_name", self.network)
        return f"TD learning, with the network {network}" + f", from {self.init}" * bool(self.init)

    @property
    def torch_threads(self) -> int:
        return 1  # each thread looks ahead in its own share of the games

    def check_can_start(self, here: bool) -> None:
        if self.whole_offers != (self.ruleset().macros is not None):
            raise InputError("td makes whole offers wherever the game has them", ("whole_offers",))
        self.tastes.check(self.ruleset())
        needed = self.num_envs * (self.n_steps * 4 * self.spec().observation_size + 100_000)
        require_memory(
            needed * here, f"rounds of {self.num_envs:,} games", "lower --num-envs or --n-steps"
        )

    def fields(self) -> list[str]:
        return []  # it observes afterstates, and never the decisions themselves

    def starting_files(self) -> dict[str, Path]:
        if self.init in SHIPPED:
            return {self.init: weights_file(self.ruleset(), ShippedTd.version)}
        return {self.init: weights_path(self.init)} if self.init else {}

    @classmethod
    def is_path(cls, key: str, value: str) -> bool:
        return (key == "init" and value not in SHIPPED) or super().is_path(key, value)


class TdLearner(Learner):
    """The part of `TD` that is no algorithm: how it is put together, saved and played."""

    Settings = TdSettings
    network: Agent
    trainer: CriticTrainer
    answers_optimizer: torch.optim.Optimizer

    @classmethod
    def make_network(cls, config: Any) -> nn.Module:
        return Agent(config.spec(), config.network, config.width, config.tastes)

    @classmethod
    def create(cls, config: Any, games: Mix, network: Any, resuming: bool) -> Learner:
        for file in [] if resuming else config.starting_files().values():
            tensors, stored = read_weights(file, games.spec)
            wanted = value_files.described(network, config.network, config.width)["network"]
            if stored.get("kind") != value_files.TD:
                raise InputError(f"{file} was not trained by td", ("init",))
            if any(stored.get(key) != wanted[key] for key in ("values", "width")):
                kind, width = stored.get("class") or stored.get("values"), stored.get("width")
                raise InputError(f"the network in {file} is {kind}, of width {width}", ("init",))
            check_same_history(file, games.spec)
            put_weights(network, tensors, file)
        return cls(config, games, network)

    @classmethod
    def make_bot(cls, config: Any, network: Any) -> TdPlayer:
        return TdPlayer(config.env, network)

    @classmethod
    def explaining(cls, config: Any, method: str) -> AbstractContextManager[None]:
        return nullcontext()  # a user's network names its own line when it fails

    def state_dict(self) -> Data:
        return {
            "values": self.trainer.optimizer.state_dict(),
            "answers": self.answers_optimizer.state_dict(),
        }

    def load_state_dict(self, state: Data) -> None:
        self.trainer.optimizer.load_state_dict(state["values"])
        self.answers_optimizer.load_state_dict(state["answers"])

    def save_agent(self, saved: Data, folder: Path, facts: Data) -> None:
        own = value_files.described(self.network, self.config.network, self.config.width)
        save_weights(saved["network"], self.games.spec, None, folder / WEIGHTS_FILE, **own | facts)
