"""Huerta's own networks, and the one way in which any network is called.

A network maps observations (N, F) to logits (N, A) and values (N,). A recurrent one has a
`memory_size`, and also takes and returns a memory (N, memory_size).
"""

from typing import Annotated, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn.checks import checked_tensor, refuse_instance
from agents.nn.policies.entities import AtUsualTables, EntityNetwork
from agents.nn.policies.frozen.all_seats import AllSeatsNetwork, StandardisedMlp
from agents.nn.policies.frozen.shared import SharedEncoder
from agents.nn.policies.perceptron import FlatEncoder, layer
from agents.nn.spec import ENTITIES, NETWORKS, Spec
from agents.user_code.importing import Plugin
from agents.user_code.running import blaming, fault
from tabletop.errors import InputError, shown
from tabletop.ruleset import Ruleset
from tabletop.schema import Schema, one_of, whole
from tabletop.state import MAX_SEATS

MASKED = -1e30
"""An illegal action gets this logit. It is finite, so that no sum over actions gives NaN."""


class Shape(Schema):
    """A shape is all that it takes to build one of Huerta's networks again."""

    kind: Annotated[str, one_of(*NETWORKS)]
    width: Annotated[int, whole(8, 2048)]


def make_encoder(spec: Spec, shape: Shape) -> FlatEncoder | SharedEncoder:
    if shape.kind == "mlp":
        return FlatEncoder(spec.observation_size, shape.width)
    if spec.features is None:
        raise InputError(f"the shared network reads features, and {spec.game} has none")
    return SharedEncoder(spec.features, shape.width, spec.history)


class Network(nn.Module):
    """An encoder and two linear heads, under the names that Stable-Baselines3's policies use."""

    def __init__(self, spec: Spec, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.features_extractor = encoder = make_encoder(spec, shape)
        self.action_net = layer(encoder.features_dim, spec.num_actions, 0.01)
        self.value_net = layer(encoder.features_dim, 1, 0.1)
        with torch.no_grad():
            for score, scored in enumerate(encoder.scored_actions, shape.width):
                self.action_net.weight[scored, score] = 1.0

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.features_extractor(observations)
        return self.action_net(encoded), self.value_net(encoded)[:, 0]


def _make_own(spec: Spec, shape: Shape) -> nn.Module:
    if shape.kind in ("shared", "mlp"):
        return Network(spec, shape)
    makers = {ENTITIES: spec.policy_network, "structured": spec.structured}
    if (make := makers.get(shape.kind, StandardisedMlp)) is None:
        raise InputError(f"{spec.game} has no {shape.kind} network")
    network = make(spec, shape.width)
    network.shape = shape
    return network


def is_own(network: nn.Module) -> bool:
    """Tell whether a network is one of Huerta's, which a `Shape` describes."""
    return type(network) is Network or (
        isinstance(network, AllSeatsNetwork | EntityNetwork) and hasattr(network, "shape")
    )


def narrowed(network: nn.Module, rulesets: list[Ruleset]) -> nn.Module:
    """Return a network that computes the same under these rules, and skips what they lack."""
    if isinstance(network, EntityNetwork) and all(map(network.is_usual, rulesets)):
        return AtUsualTables(network)
    return network


def make_network(spec: Spec, source: Shape | Plugin) -> nn.Module:
    """Build one of Huerta's networks or the user's, with new weights."""
    if isinstance(source, Shape):
        return _make_own(spec, source)
    refuse_instance(make := source.load())
    with blaming(make):
        network = make(spec)
    if not isinstance(network, nn.Module):
        raise fault(make, f"must make a torch.nn.Module, not {shown(network)}")
    if type(size := memory_size(network)) is not int or size < 0:
        raise fault(make, f"must have a whole number as its memory_size, not {shown(size)}")
    if any(map(nn.parameter.is_lazy, network.parameters())):  # a first call gives them their shapes
        blank = [torch.zeros(2, width) for width in (spec.observation_size, size) if width]
        with blaming(network), torch.no_grad():
            network(*blank)
    return network


def memory_size(network: nn.Module) -> int:
    """Return the width of a recurrent network's memory, or 0 for a network that has none."""
    return getattr(network, "memory_size", None) or 0


class Output(NamedTuple):
    log_probs: Tensor
    """(N, A): illegal actions are masked."""
    values: Tensor
    """(N,)."""
    memory: Tensor
    """(N, memory_size): the memory after this decision."""
    acceptance: Tensor
    """(N, offers): the logit that each whole offer is accepted. Most networks give no columns."""


def run_network(
    network: nn.Module,
    observations: Tensor,
    masks: Tensor,
    memory: Tensor | None = None,
) -> Output:
    """Call a network and mask its logits."""
    if memory is None:
        memory = observations.new_zeros(len(observations), memory_size(network))
    acceptance = None
    if isinstance(network, EntityNetwork | AtUsualTables):
        logits, values, acceptance = network.outputs(observations)
    elif getattr(network, "reads_masks", False):
        logits, values = network(observations, masks)
    elif is_own(network):
        logits, values = network(observations)
    else:
        logits, values, memory = _run_users(network, observations, masks.shape, memory)
        if values.dim() == 2:  # some stored agents value every seat, from their own on
            values = values[:, 0]
    penalties = masks.view(torch.uint8).float().sub_(1).mul_(-MASKED)  # `where` is far slower
    if acceptance is None:
        acceptance = observations.new_zeros(len(observations), 0)
    return Output((penalties + logits).log_softmax(1), values, memory, acceptance)


def _run_users(
    network: nn.Module, observations: Tensor, logits_shape: torch.Size, memory: Tensor
) -> list[Tensor]:
    """The network gets copies, so it may change its inputs in place."""
    inputs, shapes = [observations.clone()], {"logits": logits_shape, "values": logits_shape[:1]}
    if memory_size(network):
        inputs.append(memory.clone())
        shapes["memory"] = memory.shape
    with blaming(network):
        returned = network(*inputs)
    if not isinstance(returned, tuple | list) or len(returned) != len(shapes):
        expected = ", ".join(f"{name} of shape {tuple(shape)}" for name, shape in shapes.items())
        many = isinstance(returned, tuple | list)
        found = f"{len(returned)} values" if many else f"one {type(returned).__name__}"
        raise fault(network, f"must return {expected}, not {found}")
    if getattr(returned[1], "shape", None) == (len(observations), MAX_SEATS):
        shapes["values"] = returned[1].shape
    pairs = zip(shapes.items(), returned, strict=True)
    checked = [checked_tensor(network, name, value, shape) for (name, shape), value in pairs]
    if torch.is_grad_enabled() and not any(each.requires_grad for each in checked[:2]):
        raise fault(network, "returns logits and values that have no gradient")
    return checked if memory_size(network) else [*checked, memory]


def sample(probs: Tensor, rng: np.random.Generator | None = None) -> Tensor:
    """Draw one action for each row, by default from torch's own generator.

    An action with no probability is never drawn.
    """
    running, shape = probs.cumsum(1), (len(probs), 1)
    if rng is None:
        uniform = torch.rand(shape, device=probs.device)
    else:
        uniform = torch.from_numpy(rng.random(shape, np.float32)).to(probs.device)
    return (running < (1 - uniform) * running[:, -1:]).sum(1)
