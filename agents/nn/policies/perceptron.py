"""The encoder of `mlp`. An encoder is all of a network but its last linear layers."""

from torch import Tensor, nn

INPUT_GAIN = 2.0
"""Most of an observation is far smaller than 1, so a layer that reads it whole starts larger."""


def layer(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    linear = nn.Linear(inputs, outputs)
    nn.init.normal_(linear.weight, std=gain * (2 / inputs) ** 0.5)
    nn.init.zeros_(linear.bias)
    return linear


class FlatEncoder(nn.Module):
    """A plain perceptron over the whole observation."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([layer(size, width, INPUT_GAIN)])
        self.layers.extend([layer(width, width), layer(width, width)])
        self.features_dim = width
        self.scored_actions: list[list[int]] = []

    def forward(self, observations: Tensor) -> Tensor:
        hidden = observations
        for each in self.layers:
            hidden = each(hidden).relu_()
        return hidden
