"""The weights files of networks that value afterstates: an agent's and a critic's."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from agents.nn import weights
from agents.nn.lookahead.agent import Agent
from agents.nn.lookahead.critic import SEATS, SEATS_V1, Critic
from agents.nn.lookahead.tastes import Tastes
from agents.nn.spec import Spec
from agents.user_code.importing import Plugin
from agents.user_code.running import seeded_globals
from tabletop.errors import InputError
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole
from tabletop.storage.formats import heading, without_heading

LOOKAHEAD, TD_V0, ACTOR = KINDS = "lookahead", "afterstates", "actor"
"""The `kind` in the description of an agent's weights. Earlier releases wrote the last two."""


def described(agent: Agent, network: str | Plugin, width: int) -> Data:
    """Return what a weights file must say for `load_agent` to build its network again."""
    own: Data = {"kind": LOOKAHEAD, "width": width}
    if isinstance(network, Plugin):
        own |= {"values": weights.CUSTOM, "class": network.object_name, "sha256": network.digest}
    else:
        own["values"] = SEATS if network == SEATS_V1 else network
    own["tastes"] = agent.tastes.model_dump(exclude_defaults=True)
    return {"network": own, "features_version": agent.values.version}


def load_agent(kind: Any, file: Path, spec: Spec, plugin: Plugin | None = None) -> Critic:
    """`kind` is the class of the agent's networks."""
    tensors, own = weights.read_weights(file, spec)
    network, version = own.get("values"), weights.read_tensors(file)[1].get("features_version", 1)
    if network == weights.CUSTOM:
        network = weights.matching(plugin, "network", own.get("class"), file)
    elif plugin is not None:
        raise InputError(f"{file} holds one of Huerta's own networks, so leave network= out")
    width, spec = checked_whole(own.get("width"), 8, 2048, "width"), weights.spec_in(file, spec)
    with seeded_globals(0):  # loading an opponent must not move the user's seed
        agent = kind(spec, network or "", width, Tastes.parse(own.get("tastes", {})), version)
    weights.put_weights(agent, tensors, file)
    return agent.eval()


def converted(tensors: dict[str, Tensor], new: Agent) -> dict[str, Tensor]:
    """Put the weights of any kind of agent in today's form. `new` supplies what they lack."""
    own, kept = new.state_dict(), ("values.", "opponent_model.", "ranker.")
    renamed = {re.sub(r"^acceptance\.", kept[1], name): each for name, each in tensors.items()}
    return own | {name: each for name, each in renamed.items() if name.startswith(kept)}


def _spec_of(rules: type[Ruleset], network: Callable[[int], Any]) -> Spec:
    return replace(Spec.of(rules), value_network=network, macros=rules.macros)


@functools.cache
def shipped_agent(
    kind: Any, file: Path, rules: type[Ruleset], network: Callable[[int], Any]
) -> Critic:
    return load_agent(kind, file, _spec_of(rules, network))


def save_critic(
    tensors: dict[str, Tensor], critic: Critic, spec: Spec, width: int, file: Path, **facts: Any
) -> None:
    about = heading("critic", spec.version) | {"features_version": critic.values.version}
    weights.write_tensors(file, tensors, about | {"width": width} | facts)


def load_critic(file: Path, spec: Spec) -> Critic:
    """Read a file of `save_critic`, or take the critic out of an agent's weights."""
    tensors, about = weights.read_tensors(file)
    if about.get("format") == "critic":
        width = without_heading(about, "critic", spec.version).get("width")
    else:
        own = weights.read_weights(file, spec)[1]
        width = own.get("width") if own.get("values") == SEATS else None
    if width is None:
        raise InputError(f"{file} holds no critic of afterstates that PPO can start from")
    with seeded_globals(0):
        critic = Critic(
            spec, SEATS, checked_whole(width, 8, 2048, "width"), about.get("features_version")
        )
    own_tensors = {name: each for name, each in tensors.items() if name.startswith("values.")}
    weights.put_weights(critic, own_tensors, file)
    return critic.eval()


@functools.cache
def shipped_critic(file: Path, rules: type[Ruleset], network: Callable[[int], Any]) -> Critic:
    return load_critic(file, _spec_of(rules, network))
