"""The weights file of a TD agent."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from agents.nn import weights
from agents.nn.spec import Spec
from agents.nn.td.networks import Agent
from agents.nn.td.tastes import Tastes
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_whole

KIND = "afterstates"
"""The description of a TD agent's weights has this `kind`."""
VERSION = 1
"""This is the version of the networks' inputs."""


def _described(network: str | Plugin, width: int) -> Data:
    if isinstance(network, str):
        return {"kind": KIND, "values": network, "width": width}
    own = {"class": network.object_name, "sha256": network.digest}
    return _described(weights.CUSTOM, width) | own


def save_agent(
    tensors: Any,
    spec: Spec,
    network: str | Plugin,
    width: int,
    tastes: Tastes,
    file: Path,
    **facts: Any,
) -> None:
    described = _described(network, width) | {"tastes": tastes.model_dump(exclude_defaults=True)}
    weights.save_weights(
        tensors, spec, None, file, network=described, features_version=VERSION, **facts
    )


def check_fits(file: Path, spec: Spec, network: str | Plugin, width: int) -> None:
    """Refuse weights that a run with this network cannot start from."""
    stored, wanted = weights.read_weights(file, spec)[1], _described(network, width)
    if stored.get("kind") != KIND:
        raise InputError(f"{file} was not trained by td", ("init",))
    if any(stored.get(key) != wanted[key] for key in ("values", "width")):
        made = f"{stored.get('class') or stored.get('values')}, of width {stored.get('width')}"
        raise InputError(f"the network in {file} is {made}", ("init",))
    weights.check_same_history(file, spec)


def load_agent(file: Path, spec: Spec, plugin: Plugin | None = None) -> Agent:
    tensors, described = weights.read_weights(file, spec)
    weights.check_features(weights.read_tensors(file)[1], VERSION, file)
    network = described.get("values")
    if network == weights.CUSTOM:
        network = weights.matching(plugin, "network", described.get("class"), described, file)
    elif plugin is not None:
        raise InputError(f"{file} holds one of Huerta's own networks, so leave network= out")
    width = checked_whole(described.get("width"), 8, 2048, "width")
    tastes = Tastes.parse(described.get("tastes", {}))
    with torch.random.fork_rng(devices=[]):  # loading an opponent must not move the user's seed
        agent = Agent(weights.spec_in(file, spec), network or "", width, tastes)
    weights.put_weights(agent, tensors, file)
    return agent.eval()


@functools.cache
def shipped_agent(file: Path, rules: type[Ruleset], network: Callable[[int], Any]) -> Agent:
    return load_agent(file, replace(Spec.of(rules), value_network=network))
