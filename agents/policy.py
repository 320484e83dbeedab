"""A trained network as a bot."""

import hashlib
from pathlib import Path

import torch

from agents.bot import BuiltIn, Opinion
from agents.network import Network, load_network, sample
from tabletop.jit import Array
from tabletop.schema import checked_flag
from tabletop.view import Views


class Policy(BuiltIn):
    """It plays its likeliest action or, with `sample=true`, draws one as it did in training."""

    def __init__(self, game: str, network: Network | Path, sample: bool = False) -> None:
        super().__init__(game)
        self.samples = checked_flag(sample, "sample")
        self.network = load_network(network, game) if isinstance(network, Path) else network

    def fingerprint(self) -> str:
        weights = (each.detach().cpu().numpy().tobytes() for each in self.network.parameters())
        return hashlib.sha256(b"".join(weights)).hexdigest()[:12]

    @torch.inference_mode()
    def _think(self, views: Views) -> list[torch.Tensor]:
        """The log-probabilities, and the values."""
        self.check(views.ruleset)
        device = self.network.value_net.weight.device
        inputs = (torch.from_numpy(a).to(device) for a in (views.observations, views.action_masks))
        return [each.cpu() for each in self.network(*inputs)]

    def act_batch(self, views: Views) -> Array:
        rated = self._think(views)[0]
        return (sample(rated, self.rng) if self.samples else rated.argmax(1)).numpy()

    def opinion(self, views: Views) -> Opinion:
        rated, values = self._think(views)
        return Opinion(rated.softmax(1).numpy(), values.numpy())

    def action_probabilities(self, views: Views) -> Array:
        rated = self._think(views)[0].double()
        if self.samples:
            return rated.softmax(1).numpy()
        return torch.zeros_like(rated).scatter_(1, rated.argmax(1, keepdim=True), 1.0).numpy()
