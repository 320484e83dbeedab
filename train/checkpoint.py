"""All that a run needs to go on exactly where it stopped, in one safetensors file."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from agents.network import read_tensors
from tabletop.errors import InputError
from tabletop.files import write_atomically
from tabletop.formats import heading, without_heading
from tabletop.ruleset import Data
from train.algorithm import FastPPO


def _networks(model: FastPPO) -> dict[str, nn.Module]:
    snapshots = model.league.snapshots if model.league else []
    learning = {"network": model.network, "critic": model.critic}
    return learning | {f"snapshot_{n}": each for n, each in enumerate(snapshots)}


def _optimizers(model: FastPPO) -> dict[str, torch.optim.Optimizer]:
    return {"adam": model.policy.optimizer, "critic_adam": model.critic_optimizer}


def _generators(model: FastPPO) -> list[Any]:
    rngs = [model.rng, *([model.teacher.rng] if model.teacher else [])]
    for part in model.games.parts:
        rngs += [part.rng, *(bot.rng for bot in part.opponents)]
    return [rng.bit_generator for rng in rngs if hasattr(rng, "bit_generator")]


def _digest(tensors: dict[str, Tensor], about: Data) -> str:
    """The games in play go to code that checks no bounds, so damage must not pass unseen."""
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()


def save_checkpoint(path: Path, model: FastPPO, notes: Data) -> None:
    """Call it between two rollouts. `notes` come back from `load_checkpoint`."""
    groups: dict[str, dict[str, Tensor]] = {
        name: network.state_dict() for name, network in _networks(model).items()
    }
    for name, optimizer in _optimizers(model).items():
        groups |= {f"{name}.{n}": moments for n, moments in optimizer.state_dict()["state"].items()}
    for number, part in enumerate(model.games.parts):
        groups[f"games_{number}"] = {key: torch.tensor(a) for key, a in part.arrays().items()}
    about = heading("checkpoint", model.games.ruleset.version) | {
        "steps": model.num_timesteps,
        "generators": [generator.state for generator in _generators(model)],
        "league": model.league and [model.league.records.tolist(), model.league.taken],
        "notes": notes,
    }
    tensors = {
        f"{group}/{key}": tensor.cpu().contiguous()
        for group, members in groups.items()
        for key, tensor in members.items()
    }
    metadata = {"huerta": json.dumps(about | {"sha256": _digest(tensors, about)})}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def load_checkpoint(path: Path, model: FastPPO) -> Data:
    tensors, about = read_tensors(path)
    without_heading(about, "checkpoint", model.games.ruleset.version)
    if about.pop("sha256", None) != _digest(tensors, about):
        raise InputError(f"{path} is damaged: its checksum does not match")
    if about["notes"]["settings"] != model.config.fixed_settings():
        raise InputError(f"{path} was made with other settings than the config.yaml beside it")
    groups: dict[str, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        group, _, key = name.partition("/")
        groups.setdefault(group, {})[key] = tensor
    for name, network in _networks(model).items():
        network.load_state_dict(groups[name])
    for name, optimizer in _optimizers(model).items():
        numbers = range(len(optimizer.param_groups[0]["params"]))
        moments = {n: groups[f"{name}.{n}"] for n in numbers if f"{name}.{n}" in groups}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    for number, part in enumerate(model.games.parts):
        part.restore({key: tensor.numpy() for key, tensor in groups[f"games_{number}"].items()})
    for generator, state in zip(_generators(model), about["generators"], strict=True):
        generator.state = state
    if model.league:
        model.league.restore(*about["league"])
    model.num_timesteps = about["steps"]
    return about["notes"]
