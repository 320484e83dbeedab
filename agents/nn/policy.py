"""A trained network as a bot."""

import hashlib

import numpy as np
import torch
from torch import Tensor, nn

from agents.bots.base import BuiltIn, Opinion
from agents.nn.network import Network, Output, memory_size, run_network, sample
from agents.nn.weights import tensor_bytes
from agents.user_code import file_digest
from tabletop.jit import Array
from tabletop.schema import checked_flag
from tabletop.view import Views


class Policy(BuiltIn):
    """A policy plays its likeliest action or, with `sample=true`, draws one as in training."""

    def __init__(self, game: str, network: nn.Module, sample: bool = False) -> None:
        super().__init__(game)
        self.samples = checked_flag(sample, "sample")
        self.network = network

    def fingerprint(self) -> str:
        parts = [tensor_bytes(each) for each in self.network.state_dict().values()]
        if type(self.network) is not Network:
            parts.append((file_digest(type(self.network)) or "").encode())
        return hashlib.sha256(b"".join(parts)).hexdigest()[:12]

    def _recall(self, views: Views) -> Tensor:
        return torch.zeros(len(views), 0)

    def _remember(self, views: Views, memory: Tensor) -> None:
        """A feed-forward network has nothing to remember."""

    @torch.no_grad()
    def _run(self, views: Views) -> Output:
        self.check(views.ruleset)
        device = next(self.network.parameters()).device
        inputs = (
            *map(torch.from_numpy, (views.observations, views.action_masks)),
            self._recall(views),
        )
        observations, masks, memory = (each.to(device) for each in inputs)
        output = run_network(self.network, observations, masks, memory)
        return Output(*(each.cpu() for each in output))

    def act_batch(self, views: Views) -> Array:
        log_probs, _, memory = self._run(views)
        self._remember(views, memory)
        return (sample(log_probs, self.rng) if self.samples else log_probs.argmax(1)).numpy()

    def opinion(self, views: Views) -> Opinion:
        log_probs, values, _ = self._run(views)
        return Opinion(log_probs.softmax(1).numpy(), values.numpy())

    def action_probabilities(self, views: Views) -> Array | None:
        if memory_size(self.network):
            return None
        log_probs = self._run(views).log_probs.double()
        if self.samples:
            return log_probs.softmax(1).numpy()
        likeliest = log_probs.argmax(1, keepdim=True)
        return torch.zeros_like(log_probs).scatter_(1, likeliest, 1.0).numpy()


class RecurrentPolicy(Policy):
    """A recurrent policy keeps one memory for each slot, which is one seat of one game."""

    def __init__(self, game: str, network: nn.Module, sample: bool = False) -> None:
        super().__init__(game, network, sample)
        self.memories = np.zeros((0, memory_size(network)), np.float32)

    def reset(self, slot: int) -> None:
        self.memories[slot : slot + 1] = 0.0

    def _recall(self, views: Views) -> Tensor:
        if (lacking := int(views.slots.max(initial=0)) + 1 - len(self.memories)) > 0:
            self.memories = np.pad(self.memories, ((0, lacking), (0, 0)))
        return torch.from_numpy(self.memories[views.slots])

    def _remember(self, views: Views, memory: Tensor) -> None:
        self.memories[views.slots] = memory.numpy()


def policy_for(game: str, network: nn.Module, sample: bool = False) -> Policy:
    return (RecurrentPolicy if memory_size(network) else Policy)(game, network, sample)
