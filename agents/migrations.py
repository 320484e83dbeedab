"""Reads what earlier releases stored: the names in pickles and exports, and chat files.

Add a row whenever something moves that can stand inside a pickled environment or bot.
"""

import pkgutil
import sys
from typing import Any

from agents.registry import entry_for
from tabletop.errors import warn
from tabletop.migrations import Moves

_VALUES = ["agents.nn.lookahead.values", "agents.nn.lookahead.critic"]
MOVED = {
    "agents.bodies": ["agents.nn.policies.frozen.shared"],
    "agents.bot": ["agents.bots.base"],
    "agents.bots.chat": ["agents.bots.language_model.chat"],
    "agents.bots.conversations": ["agents.bots.language_model.conversations"],
    "agents.compost.features": ["agents.compost.frozen.features"],
    "agents.compost.mcts": ["agents.compost.search"],
    "agents.compost.network": ["agents.compost.frozen.structured"],
    "agents.compost.shipped": ["agents.compost.frozen.ppo"],
    "agents.compost.whole_offers": ["compost_env.whole_offers"],
    "agents.farming.features": ["agents.farming.frozen.features"],
    "agents.farming.mcts": ["agents.farming.search"],
    "agents.farming.optimal": ["agents.farming.solver.optimal"],
    "agents.gym_env": ["agents.envs.gym_env"],
    "agents.gym_vector": ["agents.envs.gym_vector"],
    "agents.network": ["agents.nn.policies.network"],
    "agents.nn.all_seats": ["agents.nn.policies.frozen.all_seats"],
    "agents.nn.encoders": ["agents.nn.policies.perceptron", "agents.nn.policies.frozen.shared"],
    "agents.nn.frozen": [],
    "agents.nn.frozen.all_seats": ["agents.nn.policies.frozen.all_seats"],
    "agents.nn.frozen.inputs": ["agents.nn.policies.frozen.inputs"],
    "agents.nn.frozen.shared": ["agents.nn.policies.frozen.shared"],
    "agents.nn.inputs": ["agents.nn.policies.frozen.inputs"],
    "agents.nn.macros": ["tabletop.play.macros"],
    "agents.nn.network": ["agents.nn.policies.network"],
    "agents.nn.perceptron": ["agents.nn.policies.perceptron"],
    "agents.nn.players": [],
    "agents.nn.players.frozen": ["agents.nn.policies.shipped"],
    "agents.nn.policy": ["agents.nn.policies.bot"],
    "agents.nn.sb3": ["agents.nn.policies.sb3"],
    "agents.nn.shipped": ["agents.nn.policies.shipped"],
    "agents.nn.stock": ["agents.nn.policies.sb3"],
    "agents.nn.players.ppo": [],
    "agents.nn.players.td": [],
    "agents.nn.ppo": [],
    "agents.nn.ppo.acceptance": [],
    "agents.nn.ppo.actor": ["agents.nn.lookahead.frozen.ppo_v2"],
    "agents.nn.tastes": ["agents.nn.lookahead.tastes"],
    "agents.nn.td": [],
    "agents.nn.td.agent": ["agents.nn.lookahead.frozen.td_v0"],
    "agents.nn.td.networks": [*_VALUES, "agents.nn.lookahead.frozen.td_v0"],
    "agents.nn.td.player": [],
    "agents.nn.td.tastes": ["agents.nn.lookahead.tastes"],
    "agents.nn.values": _VALUES,
    "agents.policy": ["agents.nn.policies.bot"],
    "agents.rule_bot": ["agents.bots.scripted"],
    "agents.sb3_env": ["agents.envs.sb3_env"],
    "agents.seating": ["agents.envs.seating"],
    "agents.shipped": [],
    "agents.single_seat": ["agents.envs.single_seat"],
    "train.export": ["train.runs.export"],
    "train.stock": ["train.runs.export"],
}
RENAMED = {
    "agents.bodies:FlatBody": "agents.nn.policies.perceptron:FlatEncoder",
    "agents.bodies:SharedBody": "agents.migrations:SharedBody",
    "agents.compost.shipped:Expert": "agents.migrations:Expert",
    "agents.nn.stock:StockNetwork": "agents.nn.policies.sb3:Sb3Network",
    "agents.nn.players.ppo:ActorPlayer": "agents.nn.lookahead.frozen.bots:PpoV2",
    "agents.nn.players.td:TdPlayer": "agents.nn.lookahead.frozen.bots:TdV0",
    "agents.nn.ppo.acceptance:Acceptance": "agents.nn.lookahead.opponent_model:OpponentModel",
    "agents.nn.td.player:Player": "agents.nn.lookahead.frozen.bots:TdV0",
    "agents.shipped:Ppo": "agents.migrations:Ppo",
}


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
        self.__class__ = pkgutil.resolve_name("agents.nn.policies.frozen.shared:SharedEncoder")
        self.__setstate__(state | {"features": entry_for(state["_game"]).spec.features})


def chat(line: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had a decision's prompt and reply as one list of `messages`."""
    if "messages" not in line:
        return line
    prompt, completion = line.pop("messages")
    return {"prompt": [prompt], "completion": [completion]} | line | {"format_version": 2}


def install() -> None:
    Moves(MOVED, RENAMED).install()
    vars(sys.modules["agents.farming"])["Expert"] = Expert
