"""The policy network, and the file that holds its weights."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from agents.games import entry_for
from agents.loading import WEIGHTS_FILE
from tabletop import package_version
from tabletop.errors import InputError
from tabletop.files import write_atomically
from tabletop.formats import heading, without_heading
from tabletop.ruleset import Data
from tabletop.schema import Schema, one_of, whole

MASKED = -1e30
"""The logit of an illegal action. It is finite, so that no sum over actions gives NaN."""
INPUT_GAIN = 2.0
"""Most inputs are far smaller than 1, so the layers that read them start larger."""


class Shape(Schema):
    """All that it takes to build a network again."""

    kind: Annotated[Literal["shared", "mlp"], one_of("shared", "mlp")]
    width: Annotated[int, whole(8, 2048)]


def _layer(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain * (2 / inputs) ** 0.5)
    nn.init.zeros_(layer.bias)
    return layer


class FlatBody(nn.Module):
    """A plain perceptron over the whole observation."""

    def __init__(self, game: str, width: int) -> None:
        super().__init__()
        size = entry_for(game).game.ruleset_type.observation_fields.size
        self.layers = nn.ModuleList([_layer(size, width, INPUT_GAIN)])
        self.layers.extend([_layer(width, width), _layer(width, width)])
        self.features_dim = width
        self.pointed_actions = np.zeros(0, np.int64)

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = layer(features).relu_()
        return features


class SharedBody(nn.Module):
    """Reads each item (a bin space, a farmer) with the same weights, and scores its actions.

    Its features are a summary of the table, and then one score for each of `pointed_actions`.
    """

    item_inputs: Tensor
    other_inputs: Tensor

    def __init__(self, game: str, width: int) -> None:
        super().__init__()
        entry = entry_for(game)
        items, narrow = entry.items(), width // 2
        others = np.arange(entry.game.ruleset_type.observation_fields.size)
        if not items.keep_flat:
            others = np.setdiff1d(others, items.inputs)
        self.register_buffer("item_inputs", torch.tensor(items.inputs.ravel()), persistent=False)
        self.register_buffer("other_inputs", torch.tensor(others), persistent=False)
        self.count, per_item = items.inputs.shape
        self.table = _layer(len(others), width, INPUT_GAIN)
        self.context = _layer(width, narrow, 0.5)
        self.item = _layer(per_item, narrow, INPUT_GAIN)
        self.item_again = _layer(narrow, narrow)
        self.pointer = _layer(narrow, items.actions.shape[1], 0.01)
        self.summary = _layer(width + narrow, width)
        self.summary_again = _layer(width, width)
        self.pointed_actions = items.actions.ravel()
        self.features_dim = width + len(self.pointed_actions)

    def forward(self, observations: Tensor) -> Tensor:
        size = len(observations)
        table = self.table(observations.gather(1, self.other_inputs.expand(size, -1))).relu_()
        items = observations.gather(1, self.item_inputs.expand(size, -1)).view(size, self.count, -1)
        items = (self.item(items) + self.context(table)[:, None]).relu_()
        items = self.item_again(items).relu()
        summary = self.summary(torch.cat([table, items.sum(1) / 3], 1)).relu_()
        summary = self.summary_again(summary).relu_()
        return torch.cat([summary, self.pointer(items).flatten(1)], 1)


def make_body(game: str, shape: Shape) -> FlatBody | SharedBody:
    return (SharedBody if shape.kind == "shared" else FlatBody)(game, shape.width)


class Network(nn.Module):
    """A body and two linear heads, under the names that Stable-Baselines3's policies use."""

    def __init__(self, game: str, shape: Shape) -> None:
        super().__init__()
        self.game, self.shape = game, shape
        self.features_extractor = body = make_body(game, shape)
        actions = entry_for(game).game.ruleset_type.num_actions
        self.action_net = _layer(body.features_dim, actions, 0.01)
        self.value_net = _layer(body.features_dim, 1, 0.1)
        with torch.no_grad():
            scores = shape.width + np.arange(len(body.pointed_actions))
            self.action_net.weight[body.pointed_actions, scores] = 1.0

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the value."""
        features = self.features_extractor(observations)
        logits = torch.where(masks, self.action_net(features), MASKED)
        return logits.log_softmax(1), self.value_net(features)[:, 0]


def sample(log_probabilities: Tensor, rng: np.random.Generator) -> Tensor:
    """One action for each row. An action with no probability is never drawn."""
    running = log_probabilities.softmax(1).cumsum(1)  # exp() is slow on masked actions
    chance = torch.from_numpy(1 - rng.random((len(running), 1), np.float32)).to(running.device)
    return (running < chance * running[:, -1:]).sum(1)


def save_network(network: Network, path: Path, **facts: Any) -> None:
    """Write weights and a JSON description into one safetensors file, atomically."""
    version = entry_for(network.game).game.ruleset_type.version
    about = heading("agent", version) | {"huerta": package_version()}
    about |= {"network": network.shape.model_dump(), **facts}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_atomically(path, safetensors.torch.save(tensors, {"huerta": json.dumps(about)}))


def read_tensors(file: Path) -> tuple[dict[str, Tensor], Data]:
    """A safetensors file of ours, and its JSON. Nothing in it can run as code."""
    try:
        with safetensors.safe_open(file, "pt") as opened:
            about = dict(json.loads((opened.metadata() or {})["huerta"]))
            return {name: opened.get_tensor(name) for name in opened.keys()}, about  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not Huerta's: {error}") from None


def load_network(path: Path, game: str | None = None) -> Network:
    """Read a weights file, or the one in a run folder. With `game`, refuse another game's."""
    file = path / WEIGHTS_FILE if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"there are no weights at {file}")
    tensors, about = read_tensors(file)
    entry = entry_for(game or about.get("game"))
    game, about = entry.name, without_heading(about, "agent", entry.game.ruleset_type.version)
    with torch.random.fork_rng(devices=[]):  # loading an opponent must not move the user's seed
        network = Network(game, Shape.parse(about.get("network")))
    try:
        network.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(f"the weights in {file} do not fit the network it describes") from None
    if not all(tensor.isfinite().all() for tensor in network.parameters()):
        raise InputError(f"the weights in {file} are not all finite")
    return network.eval()
