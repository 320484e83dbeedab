"""The weights file: tensors and a JSON description in one safetensors file, with no code."""

import functools
import json
import os
import sys
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from agents.nn.afterstates import Afterstates
from agents.nn.critic import Critic
from agents.nn.network import Shape, make_network
from agents.nn.spec import Spec
from agents.nn.values import Appraisal
from agents.user_code.importing import Plugin
from tabletop import package_version
from tabletop.errors import InputError, shown, warn
from tabletop.files import write_atomically
from tabletop.formats import heading, without_heading
from tabletop.ruleset import Data

CUSTOM = "custom"
"""The description of a user's network has this `kind`."""


def write_tensors(file: Path, tensors: dict[str, Tensor], about: Data) -> None:
    """Write atomically. Each tensor is copied, since safetensors refuses tied weights."""
    copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(file, safetensors.torch.save(copies, {"huerta": json.dumps(about)}))


def read_tensors(file: Path) -> tuple[dict[str, Tensor], Data]:
    """Read a file of `write_tensors`. The tensors are copies, so the file may then be replaced."""
    sys.audit("open", file, "r", os.O_RDONLY)  # native code opens it, unseen by `agents.identity`
    try:
        with safetensors.safe_open(file, "pt") as opened:
            about = dict(json.loads((opened.metadata() or {})["huerta"]))
            return {name: opened.get_tensor(name).clone() for name in opened.keys()}, about  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not Huerta's: {error}") from None


def save_weights(
    tensors: dict[str, Tensor], spec: Spec, source: Shape | Plugin, file: Path, **facts: Any
) -> None:
    """Write a network's weights, and a description of the `source` that made it."""
    about: Data = heading("agent", spec.version) | {"huerta": package_version()}
    if isinstance(source, Plugin):
        about["network"] = {"kind": CUSTOM, "class": source.object_name, "sha256": source.digest}
    else:
        about["network"] = source.model_dump()
        if spec.features is not None and source.kind == "shared":
            about["features_version"] = spec.features.version
    about["network"]["whole_offers"] = spec.whole_offers
    write_tensors(file, tensors, about | facts)


def read_weights(file: Path, spec: Spec) -> tuple[dict[str, Tensor], Data]:
    """Return a weights file's tensors and its network's description, if both suit this game."""
    tensors, about = read_tensors(file)
    about = without_heading(about, "agent", spec.version)
    if not isinstance(described := about.get("network"), dict):
        raise InputError(f"{file} is damaged: it does not describe its network")
    version = about.get("features_version", 1)  # agent format 1 had only the first features
    if described.get("kind") == "shared" and spec.features and version != spec.features.version:
        problem = f"{file} reads version {shown(version)} of the features"
        raise InputError(f"{problem}, and this Huerta has version {spec.features.version}")
    # A buffer may hold an infinity on purpose, as an attention mask does.
    if any(tensor.isnan().any() for tensor in tensors.values()):
        raise InputError(f"the weights in {file} are not all finite")
    return tensors, described


def load_network(file: Path, spec: Spec, plugin: Plugin | None = None) -> tuple[nn.Module, Spec]:
    """Build a weights file's network, and return it with the spec that it was trained under.

    The class of a user's network must be given as `plugin`.
    """
    tensors, described = read_weights(file, spec)
    spec = spec.with_whole_offers(bool(described.pop("whole_offers", False)))
    if described.get("kind") == CUSTOM:
        source: Shape | Plugin = _matching(plugin, described, file)
    elif plugin is None:
        source = Shape.parse(described)
    else:
        raise InputError(f"{file} holds one of Huerta's own networks, so leave network= out")
    with torch.random.fork_rng(devices=[]):  # loading an opponent must not move the user's seed
        network = make_network(spec, source)
    put_weights(network, tensors, file)
    return network.eval(), spec


def _matching(plugin: Plugin | None, described: Data, file: Path) -> Plugin:
    name = described.get("class")
    if plugin is None or plugin.object_name != name:
        raise InputError(
            f"{file} was trained with a user's network, {name}, and a run folder runs no code by "
            f"itself; load it as RUN:network=FILE.py:{name}"
        )
    warn_if_edited(plugin, described.get("sha256"), file)
    return plugin


def warn_if_edited(plugin: Plugin, recorded: str | None, file: Path) -> None:
    """An edit is allowed, since it may be a repair or a comment, but it never passes unsaid."""
    if recorded and plugin.digest and plugin.digest != recorded:
        warn(f"the file of {plugin.name} has changed since {file} was written")


def put_weights(module: nn.Module, tensors: dict[str, Tensor], file: Path) -> None:
    """Load tensors into a module. The error names the first few that do not fit."""
    needed = module.state_dict()
    problems = [
        f"{name} is {tuple(tensors[name].shape)} there and {tuple(tensor.shape)} in the network"
        for name, tensor in needed.items()
        if name in tensors and tensors[name].shape != tensor.shape
    ]
    problems += [f"{name} is missing" for name in needed if name not in tensors]
    problems += [f"{name} is not in the network" for name in tensors if name not in needed]
    if problems:
        more = f"; and {len(problems) - 3} more" if len(problems) > 3 else ""
        raise InputError(f"the weights in {file} do not fit: {'; '.join(problems[:3])}{more}")
    module.load_state_dict(tensors)
    if not all(tensor.isfinite().all() for tensor in module.parameters()):
        raise InputError(f"the weights in {file} are not all finite")


def tensor_bytes(tensor: Tensor) -> bytes:
    return tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()


def save_critic(tensors: dict[str, Tensor], spec: Spec, file: Path, **facts: Any) -> None:
    write_tensors(file, tensors, heading("critic", spec.version) | facts)


def load_critic(critic: nn.Module, version: str, file: Path) -> None:
    """Put a file of `save_critic` into an afterstate critic of the game with this version."""
    tensors, about = read_tensors(file)
    without_heading(about, "critic", version)
    put_weights(critic, tensors, file)


@functools.cache
def shipped_critic(
    file: Path, inputs: Afterstates | Appraisal, version: str, cooperative: bool
) -> Critic:
    with torch.random.fork_rng(devices=[]):
        critic = Critic(inputs, cooperative)
    load_critic(critic, version, file)
    return critic
