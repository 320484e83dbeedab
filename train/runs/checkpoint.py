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
from agents.nn.weights import put_weights, read_tensors, tensor_bytes, write_tensors
from agents.user_code.running import fault
from tabletop.errors import InputError
from tabletop.formats import heading, without_heading
from tabletop.layouts import dtype_of, layout_of, migrated
from tabletop.ruleset import Data, Ruleset
from train.runs import state, versions
from train.runs.settings import Settings
from train.runs.training import Training


class Checkpoint(NamedTuple):
    """A copy of a run between two rounds. Training on does not change it."""

    tensors: dict[str, Tensor]
    about: Data

    @classmethod
    def of(cls, training: Training, notes: Data) -> "Checkpoint":
        """`notes` come back from `restore`."""
        learner, ruleset, tensors = training.learner, training.games.ruleset, dict[str, Tensor]()
        with learner.explaining(training.config, "state_dict"):
            saved = {"learner": learner.state_dict(), "network": training.network.state_dict()}
        saved |= {name: each.state_dict() for name, each in _opponents(training).items()}
        for number, part in enumerate(training.games.parts):
            memories = {name: bot.memories for name, bot in _remembering_bots(part).items()}
            saved[f"games_{number}"] = part.seated.arrays() | memories
        try:
            layout = state.split(saved, tensors)
        except InputError as error:
            raise fault(learner.state_dict, f"must return tensors and JSON, but {error}") from None
        about = heading("checkpoint", ruleset.version) | {
            "steps": learner.steps,
            "settings": training.config.written(),
            "layout": layout,
            "state_layout": layout_of(ruleset.state_dtype),
            "generators": [generator.state for generator in _generators(training)],
            "notes": copy.deepcopy(notes),
        }
        return cls(tensors, about)

    @classmethod
    def read(cls, path: Path, config: Settings) -> "Checkpoint":
        """Read a checkpoint of any format as one of today's."""
        (tensors, about), ruleset = read_tensors(path, frozen=False), config.ruleset()
        without_heading(about, "checkpoint", ruleset.version)
        if about.pop("sha256", None) != _digest(tensors, about):
            raise InputError(f"{path} is damaged: its checksum does not match")
        if about["format_version"] == 1:
            tensors, about = _from_format_1(tensors, about, ruleset)
        return cls(
            *_from_format_2(tensors, about) if about["format_version"] < 3 else (tensors, about)
        )

    def write(self, path: Path) -> None:
        write_tensors(path, self.tensors, self.about | {"sha256": _digest(*self)})

    def saved(self) -> Data:
        return state.joined(self.about["layout"], self.tensors)

    def restore(self, training: Training, path: Path) -> Data:
        """Put a new run where this checkpoint stood, and return the checkpoint's notes."""
        saved, about, config = self.saved(), self.about, training.config
        try:
            # A setting that the checkpoint lacks gets its default.
            stored = config.parse(versions.from_stored(about["settings"], config.env))
        except InputError as error:
            raise InputError(f"cannot read the settings in {path}: {error}") from None
        if key := stored.differs_from(config):
            raise InputError(
                f"{path} was made with other settings than the config.yaml beside it: {key}"
            )
        put_weights(training.network, saved["network"], path)
        training.learner.steps, training.games.dealt = about["steps"], True
        with training.learner.explaining(config, "load_state_dict"):
            training.learner.load_state_dict(saved["learner"])
        for name, each in _opponents(training).items():
            each.load_state_dict(saved[name])
        for number, part in enumerate(training.games.parts):
            arrays = {key: np.asarray(each) for key, each in saved[f"games_{number}"].items()}
            layouts = dtype_of(about["state_layout"]), part.ruleset.state_dtype
            arrays["states"] = migrated(arrays["states"].tobytes(), *layouts).view(np.uint8)
            part.restore(arrays)
            for name, bot in _remembering_bots(part).items():
                bot.memories = arrays[name]
        for generator, kept in zip(_generators(training), about["generators"], strict=True):
            generator.state = kept
        return about["notes"]


_FORMAT_1_NAMES = {
    r"^critic/": "afterstates/critic.",
    r"^critic_adam\.": "afterstates_adam.",
    r"^snapshot_(\d+)/": r"league/\1.",
}


def _from_format_1(tensors: dict[str, Tensor], about: Data, ruleset: Ruleset) -> tuple[Data, Data]:
    """Format 1 had other names, no state layout, and the game's options among its settings."""
    for old, new in _FORMAT_1_NAMES.items():
        tensors = {re.sub(old, new, name): tensor for name, tensor in tensors.items()}
    if about["league"]:
        records, taken = about["league"]
        tensors["league/records"] = torch.tensor(records, dtype=torch.float64)
        tensors["league/taken"] = torch.tensor(taken)
    settings = about["notes"].pop("settings")
    options = {key: settings.pop(key) for key in ruleset.written_options() if key in settings}
    return tensors, about | {
        "settings": settings | {"options": options},
        "plugins": {},
        "state_layout": layout_of(ruleset.format_1_dtype),
    }


def _from_format_2(flat: dict[str, Tensor], about: Data) -> tuple[Data, Data]:
    """Format 2 knew only PPO, and named each tensor GROUP/KEY."""
    saved: Data = {"learner": {}}
    for name, tensor in flat.items():
        group, _, key = name.partition("/")
        is_harness = re.fullmatch(r"network|league|card_sets|games_\d+", group)
        (saved if is_harness else saved["learner"]).setdefault(group, {})[key] = tensor
    digests = about["plugins"] | about["notes"].pop("bot_files", {})
    about["notes"]["inputs"] = {name: [digest] for name, digest in digests.items() if digest}
    tensors: dict[str, Tensor] = {}
    return tensors, about | {"layout": state.split(saved, tensors)}


def _opponents(training: Training) -> Data:
    both = {"league": training.league, "card_sets": training.card_sets}
    return {name: each for name, each in both.items() if each}


def _generators(training: Training) -> list[Any]:
    rngs = [*training.learner.generators()]
    for part in training.games.parts:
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
