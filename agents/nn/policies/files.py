"""Builds the policy network of a weights file."""

from pathlib import Path

from torch import nn

from agents.nn.policies.network import Shape, make_network
from agents.nn.spec import Spec
from agents.nn.weights import CUSTOM, LEARNERS, matching, put_weights, read_weights, spec_in
from agents.user_code.importing import Plugin
from agents.user_code.running import seeded_globals
from tabletop.errors import InputError


def load_network(file: Path, spec: Spec, plugin: Plugin | None = None) -> tuple[nn.Module, Spec]:
    """Build a weights file's network, and return it with the spec that it was trained under.

    The class of a user's network must be given as `plugin`.
    """
    tensors, described = read_weights(file, spec)
    spec = spec_in(file, spec).with_whole_offers(bool(described.pop("whole_offers", False)))
    if described.get("kind") == LEARNERS:
        raise InputError(f"{file} holds a network that only its own algorithm can build")
    if described.get("kind") == CUSTOM:
        source: Shape | Plugin = matching(plugin, "network", described.get("class"), file)
    elif plugin is None:
        source = Shape.parse(described)
    else:
        raise InputError(f"{file} holds one of Huerta's own networks, so leave network= out")
    with seeded_globals(0):  # loading an opponent must not move the user's seed
        network = make_network(spec, source)
    put_weights(network, tensors, file)
    return network.eval(), spec
