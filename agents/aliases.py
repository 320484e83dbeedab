"""Keeps the module paths alive that released programs, exports and pickles name.

Add to `MOVED` whenever something moves that can stand inside a pickled environment or bot.
"""

import functools
import importlib.abc
import importlib.machinery
import pkgutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from agents.registry import entry_for
from tabletop.errors import warn

MOVED = {
    "agents.bodies": {
        "FlatBody": "agents.nn.perceptron:FlatEncoder",
        "Merge": "agents.nn.frozen.shared:Merge",
        "SharedBody": "agents.aliases:SharedBody",
    },
    "agents.bot": {"Bot": "agents.bots.base:Bot", "Opinion": "agents.bots.base:Opinion"},
    "agents.compost.mcts": {"Mcts": "agents.compost.search:Mcts"},
    "agents.compost.shipped": {"Expert": "agents.aliases:Expert"},
    "agents.farming.mcts": {"Mcts": "agents.farming.search:Mcts"},
    "agents.farming.optimal": {"Optimal": "agents.farming.solver.optimal:Optimal"},
    "agents.gym_env": {"SeatEnv": "agents.envs.gym_env:SeatEnv"},
    "agents.gym_vector": {"SeatVectorEnv": "agents.envs.gym_vector:SeatVectorEnv"},
    "agents.network": {"Network": "agents.nn.network:Network", "Shape": "agents.nn.network:Shape"},
    "agents.nn.td.player": {"Player": "agents.nn.players.td:TdPlayer"},
    "agents.policy": {"Policy": "agents.nn.policy:Policy"},
    "agents.rule_bot": {"Random": "agents.bots.scripted:Random"},
    "agents.sb3_env": {"SeatVecEnv": "agents.envs.sb3_env:SeatVecEnv"},
    "agents.seating": {"Seating": "agents.envs.seating:Seating"},
    "agents.shipped": {"Ppo": "agents.aliases:Ppo"},
    "agents.single_seat": {"SingleSeat": "agents.envs.single_seat:SingleSeat"},
}
"""For each released module that was split up, this says where each of its classes is today."""

RENAMED = {
    "agents.compost.whole_offers": ["compost_env.whole_offers"],
    "agents.compost.features": ["agents.compost.frozen.features"],
    "agents.compost.network": ["agents.compost.frozen.structured"],
    "agents.compost.shipped": ["agents.compost.frozen.ppo"],
    "agents.farming.features": ["agents.farming.frozen.features"],
    "agents.nn.all_seats": ["agents.nn.frozen.all_seats"],
    "agents.nn.encoders": ["agents.nn.perceptron", "agents.nn.frozen.shared"],
    "agents.nn.inputs": ["agents.nn.frozen.inputs"],
    "agents.nn.td.networks": ["agents.nn.values", "agents.nn.td.agent"],
    "agents.nn.shipped": ["agents.nn.players.frozen"],
    "agents.nn.td.player": ["agents.nn.players.td"],
    "agents.nn.macros": ["tabletop.macros"],
    "train.export": ["train.runs.export"],
    "train.stock": ["train.runs.export"],
}
"""For each released module that moved, these modules hold its names today."""


class Ppo:
    """A released `ppo` was one class for both games. It unpickles as its own game's class."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = entry_for(state["game"]).bots["ppo_v0"]  # type: ignore[assignment]
        vars(self).update(state)


class Expert:
    """`expert_v0` is gone. It unpickles as `ppo_v1`, whose network it searched with."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        warn("this pickle holds expert_v0, which is gone; ppo_v1 plays in its place")
        successor = entry_for(state["game"]).bots["ppo_v1"](state["game"])  # type: ignore[call-arg]
        self.__class__ = type(successor)  # type: ignore[assignment]
        vars(self).update(vars(successor), label="ppo_v1")


class SharedBody:
    """A released encoder held its game's name. It unpickles as one that holds the features."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = pkgutil.resolve_name("agents.nn.frozen.shared:SharedEncoder")
        self.__setstate__(state | {"features": entry_for(state["_game"]).spec.features})


def _find(module: str, name: str) -> Callable[..., Any]:
    if name in MOVED.get(module, {}):
        return pkgutil.resolve_name(MOVED[module][name])
    for today in map(importlib.import_module, RENAMED.get(module, [])):
        if name in vars(today):
            return vars(today)[name]
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name in MOVED | RENAMED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_find, module.__name__)


def install() -> None:
    """The aliases are searched last, so they never hide a real module."""
    sys.meta_path.append(_Importer())
    vars(sys.modules["agents.farming"])["Expert"] = Expert
