"""All that a run needs to go on exactly where it stopped, in one safetensors file."""

import copy
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from agents.bots.base import BuiltIn
from agents.bots.memory import Remembering
from agents.envs.batch import SeatedBatch
from agents.nn.weights import put_weights, read_tensors, tensor_bytes, write_tensors
from agents.user_code.running import fault
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.storage.formats import heading, without_heading
from tabletop.storage.layouts import dtype_of, layout_of, migrated
from train import migrations
from train.opponents.card_sets import CardSetBatch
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
            memories = {name: bot.memories.rows for name, bot in _remembering_bots(part).items()}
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
            "generators": [each.state for group in _generators(training) for each in group],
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
            tensors, about = migrations.checkpoint_from_format_1(tensors, about, ruleset)
        if about["format_version"] < 3:
            saved, tensors = migrations.checkpoint_from_format_2(tensors, about), {}
            about["layout"] = state.split(saved, tensors)
        if migrations.looks_ahead(about["settings"], False):
            about["settings"] = migrations.as_td(about["settings"])
        if about["format_version"] < 4:
            about["settings"] = config.from_format_1(about["settings"])
        if about["format_version"] < 5:
            about["settings"] = config.from_format_2(about["settings"])
        return cls(tensors, about)

    @property
    def size(self) -> int:
        """The bytes of the learner's state and of the games."""
        changing = "learner/", "games_"
        return sum(each.nbytes for name, each in self.tensors.items() if name.startswith(changing))

    def write(self, path: Path) -> None:
        write_tensors(path, self.tensors, self.about | {"sha256": _digest(*self)})

    def saved(self) -> Data:
        return state.joined(self.about["layout"], self.tensors)

    def restore(self, training: Training, path: Path) -> Data:
        """Put a new run where this checkpoint stood, and return the checkpoint's notes."""
        saved, about, config = training.learner.upgraded(self.saved()), self.about, training.config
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
        if "card_sets" in saved:
            saved |= migrations.card_sets_of_0_2(saved, config.seed, config.card_sets_by_part())
        for name, each in _opponents(training).items():
            each.load_state_dict(saved[name])
        for number, part in enumerate(training.games.parts):
            arrays = {key: np.asarray(each) for key, each in saved[f"games_{number}"].items()}
            layouts = dtype_of(about["state_layout"]), part.ruleset.state_dtype
            arrays["states"] = migrated(arrays["states"].tobytes(), *layouts).view(np.uint8)
            part.restore(arrays)
            for name, bot in _remembering_bots(part).items():
                bot.memories.rows = arrays[name]
        # The learner's come first. One of an earlier release may have had more of them.
        (own, of_games), kept = _generators(training), about["generators"]
        kept = kept[: len(own)] + kept[-len(of_games) :]
        for generator, its_state in zip(own + of_games, kept, strict=True):
            generator.state = its_state
        return about["notes"]


def _opponents(training: Training) -> Data:
    """Return whatever has a state of its own, beside the learner and the games."""
    parts = enumerate(training.games.parts)
    kept: Data = {f"cards_{n}": part for n, part in parts if isinstance(part, CardSetBatch)}
    return kept | ({"league": training.league} if training.league else {})


def _generators(training: Training) -> tuple[list[Any], list[Any]]:
    """Return the learner's bit generators, and those of the games and their bots."""
    of_games = []
    for part in training.games.parts:
        of_games += [part.seated.rng, *(bot.rng for bot in part.seated.bots)]
    own, others = (
        [rng.bit_generator for rng in group if hasattr(rng, "bit_generator")]
        for group in (training.learner.generators(), of_games)
    )
    return own, others


def _remembering_bots(part: SeatedBatch) -> dict[str, Any]:
    bots = [(n, bot) for n, bot in enumerate(part.seated.bots) if isinstance(bot, BuiltIn)]
    return {f"memory_{n}": bot for n, bot in bots if isinstance(bot, Remembering)}


def _digest(tensors: dict[str, Tensor], about: Data) -> str:
    """The games in play go to code that checks no bounds, so damage must not pass unseen."""
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensor_bytes(tensors[name]))
    return digest.hexdigest()
