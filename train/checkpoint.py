"""All that a run needs to go on exactly where it stopped, in one safetensors file."""

import copy
import hashlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.bots.base import BuiltIn
from agents.envs.batch import SeatedBatch
from agents.nn.weights import put_weights, read_tensors, tensor_bytes, warn_if_edited, write_tensors
from tabletop.errors import InputError
from tabletop.formats import heading, without_heading
from tabletop.layouts import dtype_of, layout_of, migrated
from tabletop.ruleset import Data
from train import versions
from train.config import TrainConfig
from train.hooks import AuxiliaryLoss
from train.ppo import PPO

Groups = dict[str, dict[str, Tensor]]
"""A tensor's name in the file is GROUP/KEY."""


class Checkpoint(NamedTuple):
    """A copy of a run between two rollouts. Training on does not change it."""

    groups: Groups
    about: Data

    @classmethod
    def of(cls, ppo: PPO, notes: Data) -> "Checkpoint":
        """`notes` come back from `restore`."""
        groups = {"network": ppo.network.state_dict(), "memory": {"seats": ppo.memories}}
        groups |= {hook.name: hook.state_dict() for hook in ppo.hooks if hook.name}
        for name, optimizer in _optimizers(ppo).items():
            groups |= {f"{name}.{n}": state for n, state in optimizer.state_dict()["state"].items()}
        for number, part in enumerate(ppo.games.parts):
            memories = {name: bot.memories for name, bot in _remembering_bots(part).items()}
            arrays = part.seated.arrays() | memories
            groups[f"games_{number}"] = {key: torch.from_numpy(a) for key, a in arrays.items()}
        about = heading("checkpoint", ppo.games.ruleset.version) | {
            "steps": ppo.steps,
            "settings": ppo.config.written(),
            "plugins": {key: plugin.digest for key, plugin in ppo.config.plugins().items()},
            "state_layout": layout_of(ppo.games.ruleset.state_dtype),
            "generators": [generator.state for generator in _generators(ppo)],
            "notes": copy.deepcopy(notes),
        }
        copies = {
            name: {
                key: tensor.detach().to("cpu", copy=True)
                for key, tensor in group.items()
                if tensor is not None
            }
            for name, group in groups.items()
        }
        return cls(copies, about)

    def write(self, path: Path) -> None:
        tensors = {
            f"{name}/{key}": tensor
            for name, group in self.groups.items()
            for key, tensor in group.items()
        }
        write_tensors(path, tensors, self.about | {"sha256": _digest(tensors, self.about)})


def restore(path: Path, ppo: PPO) -> Data:
    """Put a new `PPO` where a checkpoint stood, and return the checkpoint's notes."""
    groups, about = _read(path, ppo)
    try:
        # A setting that the checkpoint lacks gets its default.
        stored = TrainConfig.parse(versions.from_stored(about["settings"], ppo.config.env))
    except InputError as error:
        raise InputError(f"cannot read the settings in {path}: {error}") from None
    if key := stored.differs_from(ppo.config):
        raise InputError(
            f"{path} was made with other settings than the config.yaml beside it: {key}"
        )
    for key, plugin in ppo.config.plugins().items():
        warn_if_edited(plugin, about["plugins"].get(key), path)

    put_weights(ppo.network, groups["network"], path)
    if "memory" in groups:
        ppo.memories = groups["memory"]["seats"].to(ppo.device)
    for hook in ppo.hooks:
        if isinstance(hook, AuxiliaryLoss):
            put_weights(hook, groups.get(hook.name, {}), path)
        elif hook.name:
            hook.load_state_dict(groups[hook.name])
    for name, optimizer in _optimizers(ppo).items():
        numbers = range(sum(len(group["params"]) for group in optimizer.param_groups))
        state = {n: groups[f"{name}.{n}"] for n in numbers if f"{name}.{n}" in groups}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    for number, part in enumerate(ppo.games.parts):
        arrays = {key: tensor.numpy() for key, tensor in groups[f"games_{number}"].items()}
        layouts = dtype_of(about["state_layout"]), part.ruleset.state_dtype
        arrays["states"] = migrated(arrays["states"].tobytes(), *layouts).view(np.uint8)
        part.restore(arrays)
        for name, bot in _remembering_bots(part).items():
            bot.memories = arrays[name]
    for generator, state in zip(_generators(ppo), about["generators"], strict=True):
        generator.state = state
    ppo.steps = about["steps"]
    return about["notes"]


def _read(path: Path, ppo: PPO) -> Checkpoint:
    tensors, about = read_tensors(path)
    without_heading(about, "checkpoint", ppo.games.ruleset.version)
    if about.pop("sha256", None) != _digest(tensors, about):
        raise InputError(f"{path} is damaged: its checksum does not match")
    if about["format_version"] == 1:
        tensors, about = _from_format_1(tensors, about, ppo)
    groups: Groups = {}
    for name, tensor in tensors.items():
        group, _, key = name.partition("/")
        groups.setdefault(group, {})[key] = tensor
    return Checkpoint(groups, about)


_FORMAT_1_NAMES = {
    r"^critic/": "afterstates/critic.",
    r"^critic_adam\.": "afterstates_adam.",
    r"^snapshot_(\d+)/": r"league/\1.",
}


def _from_format_1(tensors: dict[str, Tensor], about: Data, ppo: PPO) -> tuple[Data, Data]:
    """Format 1 had other names, no state layout, and the game's options among its settings."""
    for old, new in _FORMAT_1_NAMES.items():
        tensors = {re.sub(old, new, name): tensor for name, tensor in tensors.items()}
    if about["league"]:
        records, taken = about["league"]
        tensors["league/records"] = torch.tensor(records, dtype=torch.float64)
        tensors["league/taken"] = torch.tensor(taken)
    ruleset, settings = ppo.games.ruleset, about["notes"].pop("settings")
    options = {key: settings.pop(key) for key in ruleset.written_options() if key in settings}
    return tensors, about | {
        "settings": settings | {"options": options},
        "plugins": {},
        "state_layout": layout_of(ruleset.format_1_dtype),
    }


def _optimizers(ppo: PPO) -> dict[str, torch.optim.Optimizer]:
    own = {f"{loss.name}_adam": loss.optimizer for loss in ppo.losses if loss.optimizer}
    return {"adam": ppo.optimizer, **own}


def _generators(ppo: PPO) -> list[Any]:
    rngs: list[Any] = [ppo.rng, *(hook.rng for hook in ppo.hooks)]
    for part in ppo.games.parts:
        rngs += [part.seated.rng, *(bot.rng for bot in part.seated.bots)]
    return [rng.bit_generator for rng in rngs if hasattr(rng, "bit_generator")]


def _remembering_bots(part: SeatedBatch) -> dict[str, Any]:
    bots = [(n, bot) for n, bot in enumerate(part.seated.bots) if isinstance(bot, BuiltIn)]
    return {f"memory_{n}": bot for n, bot in bots if hasattr(bot, "memories")}


def _digest(tensors: dict[str, Tensor], about: Data) -> str:
    """The games in play go to code that checks no bounds, so damage must not pass unseen."""
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensor_bytes(tensors[name]))
    return digest.hexdigest()
