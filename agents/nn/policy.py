"""A trained network as a bot."""

import hashlib

import numpy as np
import torch
from torch import Tensor, nn

from agents.bots.base import BuiltIn, Opinion
from agents.nn.few_rows import MAX_ROWS, FewRows
from agents.nn.network import Network, memory_size, run_network, sample
from agents.nn.weights import tensor_bytes
from agents.user_code.locating import file_digest
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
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

    def _recall(self, views: Views) -> Tensor | None:
        return None

    def _remember(self, views: Views, memory: Tensor) -> None:
        """A feed-forward network has nothing to remember."""

    def _few_rows(self, ruleset: Ruleset) -> FewRows | None:
        network = self.network
        shared = type(network) is Network and network.shape.kind == "shared"
        return FewRows(network) if shared and network.value_net.weight.is_cpu else None  # type: ignore[arg-type, union-attr]

    def _run(self, views: Views, remember: bool = False) -> tuple[Array, Array]:
        """Return the log-probabilities and the values."""
        few_rows = self.prepared(views.ruleset, self._few_rows)
        if few_rows and 0 < len(views) <= MAX_ROWS and few_rows.is_current():
            return few_rows(views.observations, views.action_masks)
        device, memory = next(self.network.parameters()).device, self._recall(views)
        inputs = [torch.from_numpy(a).to(device) for a in (views.observations, views.action_masks)]
        with torch.no_grad():
            output = run_network(
                self.network, inputs[0], inputs[1], None if memory is None else memory.to(device)
            )
        if remember:
            self._remember(views, output.memory.cpu())
        return output.log_probs.cpu().numpy(), output.values.cpu().numpy()

    def act_batch(self, views: Views) -> Array:
        log_probs, _ = self._run(views, remember=True)
        if self.samples:
            return sample(torch.from_numpy(log_probs), self.rng).numpy()
        return log_probs.argmax(1)

    def opinion(self, views: Views) -> Opinion:
        log_probs, values = self._run(views)
        return Opinion(np.exp(log_probs), values)

    def action_probabilities(self, views: Views) -> Array | None:
        if memory_size(self.network):
            return None
        log_probs, _ = self._run(views)
        if self.samples:
            return torch.from_numpy(log_probs).double().softmax(1).numpy()
        return np.eye(log_probs.shape[1])[log_probs.argmax(1)]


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
