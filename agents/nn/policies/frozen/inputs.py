"""A first layer that standardises its inputs, and never reads those that do not change."""

from typing import Any

import torch
from torch import Tensor, nn

from tabletop.jit import Array


def weights(outputs: int, inputs: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(torch.randn(outputs, inputs) * gain * (2 / inputs) ** 0.5)


class InputLayer(nn.Module):
    """A linear layer with the same weights for each of several tokens, such as the seats.

    Its results are (outputs, tokens, N). With the games last, sums over tokens are quick on a CPU.
    """

    mean: Tensor
    scale: Tensor
    """An input that never changes has a scale of 0."""
    index: Tensor
    _kept: Tensor

    def __init__(self, index: Array, outputs: int, gain: float = 1.0) -> None:
        """`index` is (inputs, tokens): where each token's inputs stand in an observation."""
        super().__init__()
        self.weight = weights(outputs, len(index), gain)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("mean", torch.zeros(len(index)))
        self.register_buffer("scale", torch.ones(len(index)))
        self.register_buffer("index", torch.tensor(index), persistent=False)
        self.register_buffer("_kept", torch.arange(len(index)), persistent=False)

    def _load_from_state_dict(self, *arguments: Any, **keywords: Any) -> None:
        super()._load_from_state_dict(*arguments, **keywords)
        self._kept = self.scale.nonzero()[:, 0]

    def forward(self, observations: Tensor, tokens: int | None = None) -> Tensor:
        """Read only the first `tokens`, if that is given."""
        index = self.index[self._kept, :tokens]
        inputs = observations.index_select(1, index.flatten()).T
        # Standardising the weights costs nothing for each game.
        weight = (self.weight * self.scale).index_select(1, self._kept)
        bias = self.bias - weight @ self.mean[self._kept]
        total = torch.addmm(bias[:, None], weight, inputs.reshape(len(index), -1))
        return total.view(len(total), index.shape[1], -1)
