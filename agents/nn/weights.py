"""The weights file: tensors and a JSON description in one safetensors file, with no code."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from agents.bots.bargaining import Bargaining
from agents.nn.header import description_in
from agents.nn.spec import Spec
from agents.user_code import snapshot
from agents.user_code.importing import Plugin
from tabletop import package_version
from tabletop.errors import InputError, shown
from tabletop.ruleset import Data
from tabletop.schema import Schema
from tabletop.storage.formats import heading, without_heading
from tabletop.system.atomic import write_atomically

CUSTOM = "custom"
"""The description of a user's network has this `kind`."""
LEARNERS = "algorithm"
"""A network that only its algorithm can build and play has this one."""


def write_tensors(file: Path, tensors: dict[str, Tensor], about: Data) -> None:
    """Write atomically. Each tensor is copied, since safetensors refuses tied weights."""
    copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(file, safetensors.torch.save(copies, {"huerta": json.dumps(about)}))
    snapshot.forget(file)


def read_tensors(file: Path, frozen: bool = True) -> tuple[dict[str, Tensor], Data]:
    """Read a file of `write_tensors`, by default as it was when this command first read it."""
    try:
        content = snapshot.read(file) if frozen else file.read_bytes()
        return safetensors.torch.load(content), description_in(content)
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not Huerta's: {error}") from None


def save_weights(
    tensors: dict[str, Tensor], spec: Spec, source: Schema | Plugin | None, file: Path, **facts: Any
) -> None:
    """Write a network's weights, and a description of the `source` that made it."""
    about: Data = heading("agent", spec.version) | {"huerta": package_version()}
    if source is None:
        about["network"] = {"kind": LEARNERS}
    elif isinstance(source, Plugin):
        about["network"] = {"kind": CUSTOM, "class": source.object_name, "sha256": source.digest}
    else:
        about["network"] = source.model_dump()
        if spec.features is not None and about["network"]["kind"] == "shared":
            about["features_version"] = spec.features.version
    about["network"]["whole_offers"] = spec.whole_offers
    if any(spec.bargaining):
        about["bargaining"] = spec.bargaining._asdict()
    write_tensors(file, tensors, about | facts)


def spec_in(file: Path, spec: Spec) -> Spec:
    """Return the spec with the options of bargaining that a weights file was trained under."""
    try:
        stored = Bargaining(**read_tensors(file)[1].get("bargaining", {}))
        history = {"offer_history": stored.offer_history} if stored.offer_history else {}
        checked = Bargaining.of(spec.rules.create(**history))
        stored = checked._replace(counter_offers=bool(stored.counter_offers))
    except (TypeError, InputError) as error:
        raise InputError(f"{file} is damaged: {error}") from None
    return spec.with_bargaining(stored)


def check_same_history(file: Path, spec: Spec) -> None:
    """Refuse to start a run from weights that read another observation."""
    had, has = (each.bargaining.offer_history for each in (spec_in(file, spec), spec))
    if had != has:
        raise InputError(f"{file} was trained with offer_history={had}, and this run has {has}")


def read_weights(file: Path, spec: Spec) -> tuple[dict[str, Tensor], Data]:
    """Return a weights file's tensors and its network's description, if both suit this game."""
    tensors, about = read_tensors(file)
    about = without_heading(about, "agent", spec.version)
    if not isinstance(described := about.get("network"), dict):
        raise InputError(f"{file} is damaged: it does not describe its network")
    if described.get("kind") == "shared" and spec.features:
        check_features(about, spec.features.version, file)
    # A buffer may hold an infinity on purpose, as an attention mask does.
    if any(tensor.isnan().any() for tensor in tensors.values()):
        raise InputError(f"the weights in {file} are not all finite")
    return tensors, described


def matching(plugin: Plugin | None, kind: str, name: Any, file: Path) -> Plugin:
    """Check that the user has named the class that the weights were trained with."""
    if plugin is None or plugin.object_name != name:
        raise InputError(
            f"{file} was trained with a user's {kind}, {name}, and a run folder runs no code by "
            f"itself; load it as RUN:{kind}=FILE.py:{name}"
        )
    return plugin


def put_weights(module: nn.Module, tensors: dict[str, Tensor], file: Path | str) -> None:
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


def check_features(about: Data, today: int, file: Path) -> None:
    if (version := about.get("features_version", 1)) != today:  # format 1 had only the first
        problem = f"{file} reads version {shown(version)} of the features"
        raise InputError(f"{problem}, and this Huerta has version {today}")
