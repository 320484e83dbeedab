"""Huerta's networks inside sb3-contrib's stock policy. Exported files name `Extractor`."""

import io
from pathlib import Path
from typing import Any

from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor

from agents import vec_env
from agents.nn.network import Network, Shape, make_encoder
from agents.nn.weights import CUSTOM, load_network, read_tensors, read_weights
from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.files import write_atomically


class Extractor(BaseFeaturesExtractor):
    """This holds a network's encoder where the stock policy expects it."""

    def __init__(self, observation_space: spaces.Box, game: str, kind: str, width: int) -> None:
        encoder = make_encoder(entry_for(game).spec, Shape.parse({"kind": kind, "width": width}))
        super().__init__(observation_space, encoder.features_dim)
        self.body = encoder  # exported weights have this name

    def forward(self, observations: Tensor) -> Tensor:
        return self.body(observations)


def policy_arguments(game: str, shape: Shape) -> dict[str, Any]:
    return {
        "net_arch": [],
        "ortho_init": False,
        "features_extractor_class": Extractor,
        "features_extractor_kwargs": {"game": game, **shape.model_dump()},
    }


def export(weights: Path, out: Path) -> None:
    """Write a file for `MaskablePPO.load`. It holds the weights, with stock training settings."""
    spec = entry_for(read_tensors(weights)[1].get("game")).spec
    if read_weights(weights, spec)[1].get("kind") == CUSTOM:
        raise InputError(f"{weights} holds a user's network, which the stock policy cannot hold")
    network = load_network(weights, spec)
    assert isinstance(network, Network)
    env, arguments = vec_env(spec.game, 1, "random"), policy_arguments(spec.game, network.shape)
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=arguments, device="cpu")
    policy: Any = model.policy
    policy.features_extractor.body.load_state_dict(network.features_extractor.state_dict())
    policy.action_net.load_state_dict(network.action_net.state_dict())
    policy.value_net.load_state_dict(network.value_net.state_dict())
    content = io.BytesIO()
    model.save(content)
    write_atomically(out, content.getvalue())
