"""Huerta's networks as files for other programs. Those for sb3-contrib name `Extractor`."""

import contextlib
import io
import warnings
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from agents import vec_env
from agents.bots.bargaining import Bargaining
from agents.nn.lookahead.files import KINDS
from agents.nn.policies.entities import EntityNetwork
from agents.nn.policies.files import load_network
from agents.nn.policies.network import Network, Shape, make_encoder, make_network
from agents.nn.spec import ENTITIES, Spec
from agents.nn.weights import CUSTOM, LEARNERS, read_tensors, read_weights
from agents.registry import entry_for
from tabletop.errors import InputError
from tabletop.system.atomic import write_atomically
from tabletop.system.extras import require


class _Outputs(nn.Module):
    """A network that ends in no plain linear heads stands whole in the place of an encoder. Its
    logits and its value are then the features, which the stock heads pass on."""

    def __init__(self, spec: Spec, shape: Shape) -> None:
        super().__init__()
        self.network, self.features_dim = make_network(spec, shape), spec.num_actions + 1

    def forward(self, observations: Tensor) -> Tensor:
        return torch.column_stack(self.network(observations))


class Extractor(BaseFeaturesExtractor):
    """Holds a network's encoder where the stock policy expects it."""

    def __init__(
        self,
        observation_space: spaces.Box,
        game: str,
        kind: str,
        width: int,
        offer_history: int = 0,
        whole_offers: bool = False,
    ) -> None:
        spec = entry_for(game).spec.with_bargaining(Bargaining(offer_history=offer_history))
        shape = Shape.parse({"kind": kind, "width": width})
        encoder: Any = (
            _Outputs(spec.with_whole_offers(whole_offers), shape)
            if kind == ENTITIES
            else make_encoder(spec, shape)
        )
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


def _own_network(weights: Path) -> tuple[nn.Module, Spec]:
    spec = entry_for(read_tensors(weights)[1].get("game")).spec
    if (kind := read_weights(weights, spec)[1].get("kind")) in KINDS:
        problem = f"{weights} holds an agent that cannot play without the simulator"
        raise InputError(f"{problem}; export a run of the default PPO")
    if kind in (CUSTOM, LEARNERS):
        raise InputError(f"{weights} holds a user's network, and only Huerta's can be exported")
    return load_network(weights, spec)


def to_stock(weights: Path, out: Path) -> None:
    """Write a file for `MaskablePPO.load`. It holds the weights, with stock training settings."""
    network, spec = _own_network(weights)
    if not isinstance(network, Network | EntityNetwork):
        raise InputError(
            f"the stock policy cannot hold the network in {weights}; try --out model.onnx"
        )
    options: Any = {"offer_history": offers} if (offers := spec.bargaining.offer_history) else {}
    env = vec_env(spec.game, 1, "random", whole_offers=spec.whole_offers, **options)
    arguments = policy_arguments(spec.game, network.shape)
    arguments["features_extractor_kwargs"] |= options
    if isinstance(network, EntityNetwork):
        arguments["features_extractor_kwargs"]["whole_offers"] = spec.whole_offers
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=arguments, device="cpu")
    _put_in_stock_policy(network, model.policy)
    content = io.BytesIO()
    model.save(content)
    write_atomically(out, content.getvalue())


def _put_in_stock_policy(network: Network | EntityNetwork, policy: Any) -> None:
    body = policy.features_extractor.body
    if isinstance(network, Network):
        body.load_state_dict(network.features_extractor.state_dict())
        policy.action_net.load_state_dict(network.action_net.state_dict())
        policy.value_net.load_state_dict(network.value_net.state_dict())
        return
    body.network.load_state_dict(network.state_dict())
    identity = torch.eye(body.features_dim)
    for layer, weight in (policy.action_net, identity[:-1]), (policy.value_net, identity[-1:]):
        layer.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})


def to_onnx(weights: Path, out: Path) -> None:
    """The graph maps `observations` (N, F) to `logits` (N, A) and `values` (N,), for any N."""
    network, spec = _own_network(weights)
    if isinstance(network, Network) and network.shape.kind == "shared":
        raise InputError(f"the network in {weights} reads features that ONNX cannot compute")
    require("onnx", "An ONNX file", "onnxscript")
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network,
            (torch.zeros(7, spec.observation_size),),
            input_names=["observations"],
            output_names=["logits", "values"],
            dynamic_shapes=({0: "games"},),
            dynamo=True,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # their stack traces name this machine's folders
        del node.metadata_props[:]
    write_atomically(out, model.SerializeToString())
