"""The shared network's forward pass in NumPy, for a bot that decides in only a few games.

There nearly all the time goes into calling some eighty operations, and a call costs several times
as much in torch. This follows `SharedEncoder` and `Network` line by line, and a test compares them.
"""

from typing import Any

import numpy as np

from agents.nn.network import MASKED, Network
from tabletop.jit import Array

MAX_ROWS = 16


class FewRows:
    """This reads the network's own memory, so it follows the network as that is trained."""

    def __init__(self, network: Network) -> None:
        self._features: Any = network.features_extractor.features
        self._parameters = list(network.parameters())
        self._addresses = [each.data_ptr() for each in self._parameters]
        self._layers: dict[str, list[Array]] = {}
        for name, parameter in network.named_parameters():
            layer = name.removeprefix("features_extractor.").partition(".")[0]
            self._layers.setdefault(layer, []).append(parameter.detach().numpy())

    def is_current(self) -> bool:
        """The weights leave that memory if they move to another device, for example."""
        return self._addresses == [each.data_ptr() for each in self._parameters]

    def _linear(self, layer: str, inputs: Array) -> Array:
        weight, bias = self._layers[layer]
        return inputs @ weight.T + bias

    def _merge(self, layer: str, *inputs: Array, plus: Array | None = None) -> Array:
        total = plus
        for each, weight in zip(inputs, self._layers[layer], strict=True):
            term = (each.reshape(-1, len(weight)) @ weight).reshape(*each.shape[:-1], -1)
            total = term if total is None else term + total
        return np.maximum(total, 0)  # type: ignore[arg-type]

    def __call__(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Return the masked log-probabilities, and the values."""
        seen, rows = self._features(observations, False), len(observations)
        roles = seen.seats[..., :3].copy()
        roles[..., 0] /= np.maximum(roles[..., 0].sum(0), 1)
        pairs = self._merge("pair", seen.pairs)
        seats = self._merge("seat", seen.seats, pairs.sum(0))
        picked = (roles.transpose(1, 2, 0) @ seats.transpose(1, 0, 2)).reshape(rows, -1)
        table = self._merge("table", seen.table, np.concatenate([seats[0], picked], 1))
        context, half, third = self._linear("context", table), seats.shape[-1], pairs.shape[-1]
        items = self._merge("item", seen.items, pairs[:, 0], pairs.sum(1), plus=context[:, :half])
        again = self._merge("seat_again", seats, plus=context[:, half : half + third])
        scores = self._linear("seat_scores", again) * seen.seats[..., :1]
        kinds = self._features.seat_actions
        seat_scores = np.zeros((rows, len(kinds), len(kinds[0])), np.float32)
        seat_scores[..., : len(seats)] = scores.transpose(1, 2, 0)
        encoded = [
            self._merge("summary", table, items.sum(0) / len(items)),
            seat_scores.reshape(rows, -1),
            self._linear("item_scores", items).transpose(1, 2, 0).reshape(rows, -1),
        ]
        if steps := len(self._features.plan_actions):
            plans = self._merge("plan", seen.plans[..., :-steps], plus=context[:, half + third :])
            scores = np.logaddexp(self._linear("plan_score", plans), 0)
            encoded.append((scores * seen.plans[..., -steps:]).max(0))
        joined = np.concatenate(encoded, 1)
        logits = np.where(masks, self._linear("action_net", joined), MASKED)
        logits -= logits.max(1, keepdims=True)
        log_probs = logits - np.log(np.exp(logits).sum(1, keepdims=True))
        return log_probs, self._linear("value_net", joined)[:, 0]
