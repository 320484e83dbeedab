"""What the harness asks of an algorithm. examples/pqn.py is a whole one."""

import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import nn

from agents.bots.base import Bot
from agents.loading.names import WEIGHTS_FILE
from agents.nn.weights import put_weights, save_weights
from agents.registry import GAMES
from agents.user_code.running import blaming, fault, seeded_globals
from tabletop.errors import InputError, shown
from tabletop.rng import derive_seed
from tabletop.ruleset import Data
from tabletop.system.devices import device_for
from train.opponents.mix import Mix
from train.runs import settings

REQUIRED = "make_network", "learn_round", "state_dict", "load_state_dict", "make_bot"
COMMAND_FLAGS = "config", "option", "resume", "ray", "reuse_anyway", "help"


def annealed(progress: float, floor: float = 0.02) -> float:
    """Return the share of an annealed setting that is left. It falls linearly to the floor."""
    return max(1 - progress, floor)


class Learner:
    """A subclass declares its `Settings`, and defines the five methods that come first here."""

    Settings: ClassVar[type[settings.Settings]] = settings.Settings
    steps = 0
    """A round adds the decisions that it played. The run ends at `total_timesteps`."""

    def __init__(self, config: Any, games: Mix, network: nn.Module) -> None:
        self.config, self.games, self.device = config, games, device_for(config.device)
        self.network = network.to(self.device)
        self.rng = np.random.default_rng(derive_seed(config.seed, "learner"))

    @classmethod
    def make_network(cls, config: Any) -> nn.Module:
        """Return a new network. Its weights are all that a trained agent keeps."""
        raise NotImplementedError

    def learn_round(self) -> dict[str, float]:
        """Play some steps of `games`, learn from them, and return any metrics to log."""
        raise NotImplementedError

    def state_dict(self) -> Data:
        """Return all else that resuming needs, as tensors, arrays and JSON, nested at will.

        The harness itself keeps `network`, `steps`, `rng` and the games.
        """
        raise NotImplementedError

    def load_state_dict(self, state: Data) -> None:
        """Take back what `state_dict` gave. Its tensors are on the CPU."""
        raise NotImplementedError

    @classmethod
    def make_bot(cls, config: Any, network: nn.Module) -> Bot:
        """Return a bot that plays by this very network, and not by a copy of it."""
        raise NotImplementedError

    @property
    def progress(self) -> float:
        """The share of the run that is done, from 0 to 1."""
        return min(self.steps / self.config.total_timesteps, 1.0)

    def learn(self) -> Iterator[dict[str, float]]:
        """Yield the metrics of each round."""
        while self.progress < 1:
            # Dropout and other global randomness then repeat exactly in a resumed run.
            with seeded_globals(derive_seed(self.config.seed, "globals", self.steps)):
                metrics = self.learn_round()
            yield metrics

    # An algorithm seldom needs to change the rest.

    @classmethod
    def create(cls, config: Any, games: Mix, network: nn.Module, resuming: bool) -> "Learner":
        return cls(config, games, network)

    @classmethod
    def explaining(cls, config: Any, method: str) -> AbstractContextManager[None]:
        """Turn a failure inside one of the methods into one line, with its file and line."""
        return blaming(getattr(cls, method))

    def upgraded(self, saved: Data) -> Data:
        """Return what a checkpoint holds in today's form, if an earlier release wrote it."""
        return saved

    def what_needs_the_cpu(self) -> list[str]:
        """Name whatever keeps the games off the run's GPU."""
        return ["this algorithm"]

    def league_bot(self, network: nn.Module) -> Bot:
        return self.make_bot(self.config, network)

    def generators(self) -> list[Any]:
        """Return the NumPy generators whose states a checkpoint keeps."""
        return [self.rng]

    def save_agent(self, saved: Data, folder: Path, facts: Data) -> None:
        """Write the agent of a checkpoint, whose `network` and `learner` are in `saved`."""
        harness = settings.Settings.model_fields.keys() - {
            "env",
            "players",
            "options",
            "mix",
            "whole_offers",
        }
        own = {key: each for key, each in self.config.written().items() if key not in harness}
        file, spec = folder / WEIGHTS_FILE, self.games.spec
        save_weights(saved["network"], spec, None, file, settings=own, **facts)

    @classmethod
    def load_agent(cls, tensors: Data, about: Data, file: Path, /, **parameters: Any) -> Bot:
        """Make the bot of a file of `save_agent`. The parameters go to `make_bot`."""
        config = cls.Settings.parse(about.get("settings"))
        with seeded_globals(0):  # loading an opponent must not move the user's seed
            network = new_network(cls, config)
        put_weights(network, tensors, file)
        return new_bot(cls, config, network.eval(), **parameters)


def new_network(algorithm: type[Learner], config: Any) -> nn.Module:
    with algorithm.explaining(config, "make_network"):
        network = algorithm.make_network(config)
    if not isinstance(network, nn.Module):
        raise fault(algorithm.make_network, f"must return a torch.nn.Module, not {shown(network)}")
    return network


def new_bot(algorithm: type[Learner], config: Any, network: nn.Module, /, **parameters: Any) -> Bot:
    with algorithm.explaining(config, "make_bot"):
        bot = algorithm.make_bot(config, network, **parameters)
    if not isinstance(bot, Bot):
        raise fault(algorithm.make_bot, f"must return an agents.Bot, not {shown(bot)}")
    return bot


def checked_learner(given: Any, name: str) -> type[Learner]:
    """Refuse a class that lacks a method, or has a setting that clashes with the harness's."""
    if not (isinstance(given, type) and issubclass(given, Learner)):
        raise InputError(f"{name} must be a subclass of train.Learner")
    for method in REQUIRED:
        found = inspect.getattr_static(given, method)
        if found is vars(Learner)[method]:
            raise InputError(
                f"{name} lacks the method {method}; a learner has {', '.join(REQUIRED)}"
            )
        if method.startswith("make_") and not isinstance(found, classmethod | staticmethod):
            raise InputError(
                f"{name}: {method} must be a classmethod, since loading an agent calls it"
            )
    harness, own = settings.Settings, given.Settings
    if not (isinstance(own, type) and issubclass(own, harness)):
        raise InputError(f"{name}: its Settings must be a subclass of train.Settings")
    options = (entry.game.ruleset_type.options_type.model_fields for entry in GAMES.values())
    taken = {*harness.model_fields, *COMMAND_FLAGS, *dir(harness)}.union(*options)
    declared = (inspect.get_annotations(each) for each in own.mro() if each not in harness.mro())
    for key in sorted(set().union(*declared) & own.model_fields.keys() & taken):
        advice = f"set defaults = {{{key!r}: ...}}" if key in harness.model_fields else "rename it"
        raise InputError(f"{name}: its setting {key} clashes with one of the harness's; {advice}")
    for key in sorted(own.defaults.keys() - harness.model_fields.keys()):
        raise InputError(f"{name}: its defaults name {shown(key)}, which the harness does not have")
    return given
