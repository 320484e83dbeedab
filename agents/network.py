"""The policy network, and the file that holds its weights."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from agents.bodies import FlatBody, SharedBody, layer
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


class Shape(Schema):
    """All that it takes to build a network again."""

    kind: Annotated[Literal["shared", "mlp"], one_of("shared", "mlp")]
    width: Annotated[int, whole(8, 2048)]


def make_body(game: str, shape: Shape) -> FlatBody | SharedBody:
    return (SharedBody if shape.kind == "shared" else FlatBody)(game, shape.width)


class Network(nn.Module):
    """A body and two linear heads, under the names that Stable-Baselines3's policies use."""

    def __init__(self, game: str, shape: Shape) -> None:
        super().__init__()
        self.game, self.shape = game, shape
        self.features_extractor = body = make_body(game, shape)
        actions = entry_for(game).game.ruleset_type.num_actions
        self.action_net = layer(body.features_dim, actions, 0.01)
        self.value_net = layer(body.features_dim, 1, 0.1)
        with torch.no_grad():
            for score, scored in enumerate(body.scored_actions, shape.width):
                self.action_net.weight[scored, score] = 1.0

    def forward(
        self, observations: Tensor, masks: Tensor, quick: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the value. `quick` is the `Reader`'s."""
        features = self.features_extractor(observations, quick)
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
