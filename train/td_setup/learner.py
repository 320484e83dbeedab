"""Puts a `TD` together from a run's settings, and saves it."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.loading.names import WEIGHTS_FILE
from agents.nn.lookahead import files
from agents.nn.lookahead.agent import Agent
from agents.nn.lookahead.bot import LookaheadBot
from agents.nn.weights import check_same_history, put_weights, read_weights, save_weights
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.ruleset import Data
from train.opponents.league import SNAPSHOTS
from train.opponents.mix import Mix
from train.runs.learner import Learner
from train.td_setup.settings import TdSettings


class TdLearner(Learner):
    """The part of `TD` that is no algorithm: how it is put together, saved and played."""

    Settings = TdSettings
    config: TdSettings
    network: Agent
    optimizers: dict[str, torch.optim.Optimizer]

    def __init__(self, config: TdSettings, games: Mix, network: nn.Module) -> None:
        super().__init__(config, games, network)
        games.set_self_play(self.in_self_play)

    @property
    def in_self_play(self) -> bool:
        """A game with no offers has nothing to put off, so there it meets its opponents at once."""
        return self.config.has_offers and self.progress < self.config.offers_from

    @property
    def progress_with_offers(self) -> float:
        start = self.config.offers_from
        return (self.progress - start) / (1 - start) if self.progress > start else 0.0

    def offering(self) -> Array:
        """Tell in which games it makes offers: the same share of each entry of a mix."""
        share = 0 if self.in_self_play else self.config.offering
        return np.concatenate([np.arange(len(p)) < share * len(p) for p in self.games.parts])

    def seat_players(self) -> None:
        """When self-play ends, the games are dealt anew among the run's opponents."""
        if self.games.set_self_play(self.in_self_play):
            self.games.reset()

    @classmethod
    def make_network(cls, config: Any) -> nn.Module:
        return Agent(config.spec(), config.network, config.width, config.tastes)

    @classmethod
    def create(cls, config: Any, games: Mix, network: Any, resuming: bool) -> Learner:
        for file in [] if resuming else config.starting_files().values():
            tensors, stored = read_weights(file, games.spec)
            wanted = files.described(network, config.network, config.width)["network"]
            if stored.get("kind") not in files.KINDS:
                raise InputError(f"{file} holds no agent that looks ahead", ("init",))
            if any(stored.get(key) != wanted[key] for key in ("values", "width")):
                kind, width = stored.get("class") or stored.get("values"), stored.get("width")
                raise InputError(f"the network in {file} is {kind}, of width {width}", ("init",))
            check_same_history(file, games.spec)
            put_weights(network, files.converted(tensors, network), file)
        return cls(config, games, network)

    @classmethod
    def make_bot(cls, config: Any, network: Any) -> LookaheadBot:
        return LookaheadBot.of(config.env, network)

    def league_bot(self, network: nn.Module) -> LookaheadBot:
        bot = self.make_bot(self.config, network)
        bot.learning = True
        return bot

    @classmethod
    def explaining(cls, config: Any, method: str) -> AbstractContextManager[None]:
        return nullcontext()  # a user's network names its own line when it fails

    def upgraded(self, saved: Data) -> Data:
        saved = saved | {"network": files.converted(saved["network"], self.network)}
        if league := saved.get("league"):
            saved["league"] = {key: each for key, each in league.items() if "." not in key}
            for start in (f"{number}." for number in range(SNAPSHOTS)):
                own = {k.removeprefix(start): v for k, v in league.items() if k.startswith(start)}
                converted = files.converted(own, self.network)
                saved["league"] |= {start + key: each for key, each in converted.items()}
        return saved

    def state_dict(self) -> Data:
        return {name: each.state_dict() for name, each in self.optimizers.items()}

    def load_state_dict(self, state: Data) -> None:
        for name in self.optimizers.keys() & state.keys():  # an upgraded run may lack some
            self.optimizers[name].load_state_dict(state[name])
        self.games.set_self_play(self.in_self_play)

    def save_agent(self, saved: Data, folder: Path, facts: Data) -> None:
        own = files.described(self.network, self.config.network, self.config.width)
        save_weights(saved["network"], self.games.spec, None, folder / WEIGHTS_FILE, **own | facts)
