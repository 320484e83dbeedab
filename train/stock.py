"""Our network inside sb3-contrib's stock policy. Exported files import `Extractor` from here."""

import io
from pathlib import Path
from typing import Any

from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor

from agents import vec_env
from agents.network import Network, Shape, make_body
from tabletop.files import write_atomically


class Extractor(BaseFeaturesExtractor):
    """A network's body, where the stock policy expects it."""

    def __init__(self, observation_space: spaces.Box, game: str, kind: str, width: int) -> None:
        body = make_body(game, Shape.parse({"kind": kind, "width": width}))
        super().__init__(observation_space, body.features_dim)
        self.body = body

    def forward(self, observations: Tensor) -> Tensor:
        return self.body(observations)


def policy_arguments(game: str, shape: Shape) -> dict[str, Any]:
    return {
        "net_arch": [],
        "ortho_init": False,
        "features_extractor_class": Extractor,
        "features_extractor_kwargs": {"game": game, **shape.model_dump()},
    }


def share_layers(network: Network, policy: Any) -> None:
    """Give the policy the network's weights. From then on both call the same layers."""
    layers = {
        "features_extractor": policy.features_extractor.body,
        "action_net": policy.action_net,
        "value_net": policy.value_net,
    }
    for name, layer in layers.items():
        layer.load_state_dict(getattr(network, name).state_dict())
        setattr(network, name, layer)


def export(network: Network, path: Path) -> None:
    """Write a file for `MaskablePPO.load`. It holds the weights, with stock training settings."""
    arguments = policy_arguments(network.game, network.shape)
    env = vec_env(network.game, 1, "random")
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=arguments, device="cpu")
    share_layers(network, model.policy)
    content = io.BytesIO()
    model.save(content)
    write_atomically(path, content.getvalue())
