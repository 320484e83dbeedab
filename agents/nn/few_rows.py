"""The shared network's forward pass in compiled code, for a bot that decides in only a few games.

There nearly all of torch's time goes into calling some eighty operations. This follows
`SharedEncoder` and `Network` step by step, one row at a time, and a test compares them.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from agents.nn.encoders import SharedEncoder
from agents.nn.features import FeatureArrays
from agents.nn.network import MASKED, Network
from tabletop.jit import Array, compiled, kernel

MAX_ROWS = 0 if numba.config.DISABLE_JIT else 32
"""Torch is quicker for more rows than this."""


class Layers(NamedTuple):
    """A `Merge` has a matrix for each of its inputs, and a linear layer a matrix and a bias."""

    pair: Any
    seat: Any
    table: Any
    context: Any
    item: Any
    item_scores: Any
    seat_again: Any
    seat_scores: Any
    summary: Any
    plan: Any
    plan_score: Any
    action_net: Any
    value_net: Any


class Work(NamedTuple):
    """These are one row's hidden layers, all zero at first."""

    seats: Array
    pairs_by_seat: Array
    pairs_by_item: Array
    own_pairs: Array
    picked: Array
    table: Array
    context: Array
    hidden: Array
    mean_item: Array


@compiled
def add_product(out: Array, inputs: Array, weight: Array) -> None:
    for index in range(len(weight)):
        value, row = inputs[index], weight[index]
        if value != 0:
            for unit in range(len(out)):
                out[unit] += value * row[unit]


@compiled
def add(out: Array, inputs: Array, share: float) -> None:
    for unit in range(len(out)):
        out[unit] += share * inputs[unit]


@compiled
def merge(out: Array, start: Array, inputs: Array, weight: Array) -> None:
    for unit in range(len(out)):
        out[unit] = start[unit]
    add_product(out, inputs, weight)


@compiled
def rectify(out: Array) -> None:
    for unit in range(len(out)):
        out[unit] = max(out[unit], np.float32(0))


@compiled
def linear(layer: Any, unit: int, inputs: Array) -> float:
    """Return one output of a linear layer."""
    total, row = layer[1][unit], layer[0][unit]
    for index in range(len(row)):
        total += row[index] * inputs[index]
    return total


@compiled
def encode_table(seen: FeatureArrays, row: int, layers: Layers, work: Work) -> None:
    half, third, present = len(work.mean_item), layers.pair[0].shape[1], 0.0
    pair = work.hidden[:third]
    for seat in range(len(seen.seats)):
        present += seen.seats[seat, row, 0]
    for seat in range(len(seen.seats)):
        for item in range(len(seen.items)):
            pair[:] = 0.0
            add_product(pair, seen.pairs[item, seat, row], layers.pair[0])
            rectify(pair)
            add(work.pairs_by_seat[seat, :third], pair, 1.0)
            add(work.pairs_by_item[item, :third], pair, 1.0)
            add(work.own_pairs[item, :third], pair, 1.0 if seat == 0 else 0.0)
        own, features = work.seats[seat, :half], seen.seats[seat, row]
        add_product(own, features, layers.seat[0])
        add_product(own, work.pairs_by_seat[seat], layers.seat[1])
        rectify(own)
        add(work.picked[:half], own, 1.0 if seat == 0 else 0.0)
        for role in range(3):
            share = features[role] / (max(present, 1.0) if role == 0 else 1.0)
            add(work.picked[(role + 1) * half : (role + 2) * half], own, share)
    add_product(work.table, seen.table[row], layers.table[0])
    add_product(work.table, work.picked, layers.table[1])
    rectify(work.table)
    for unit in range(half + 2 * third):
        work.context[unit] = linear(layers.context, unit, work.table)


@compiled
def score_seats(seen: FeatureArrays, row: int, layers: Layers, work: Work, out: Array) -> None:
    hidden, kinds = work.hidden[: layers.pair[0].shape[1]], len(layers.seat_scores[1])
    for seat in range(len(seen.seats)):
        merge(hidden, work.context[len(work.mean_item) :], work.seats[seat], layers.seat_again[0])
        rectify(hidden)
        for kind in range(kinds):
            score = linear(layers.seat_scores, kind, hidden) * seen.seats[seat, row, 0]
            out[kind * (len(out) // kinds) + seat] = score


@compiled
def score_items(seen: FeatureArrays, row: int, layers: Layers, work: Work, out: Array) -> None:
    hidden, count = work.hidden[: len(work.mean_item)], len(seen.items)
    for item in range(count):
        merge(hidden, work.context, seen.items[item, row], layers.item[0])
        add_product(hidden, work.own_pairs[item], layers.item[1])
        add_product(hidden, work.pairs_by_item[item], layers.item[2])
        rectify(hidden)
        add(work.mean_item, hidden, 1 / count)
        for kind in range(len(layers.item_scores[1])):
            out[kind * count + item] = linear(layers.item_scores, kind, hidden)


@compiled
def score_plans(seen: FeatureArrays, row: int, layers: Layers, work: Work, out: Array) -> None:
    hidden, inputs = work.hidden[: layers.pair[0].shape[1]], len(layers.plan[0])
    for plan in range(len(seen.plans)):
        features = seen.plans[plan, row]
        merge(hidden, work.context[len(work.mean_item) + len(hidden) :], features, layers.plan[0])
        rectify(hidden)
        score = linear(layers.plan_score, 0, hidden)
        softplus = max(score, 0.0) + math.log1p(math.exp(-abs(score)))
        for step in range(len(out)):
            out[step] = max(out[step], softplus * features[inputs + step])


@compiled
def encode(seen: FeatureArrays, row: int, layers: Layers, vectors: Array, out: Array) -> None:
    """Fill a zeroed `out` as `SharedEncoder` would. `vectors` are zeroed scratch."""
    width, half, most = len(layers.summary[0]), len(layers.summary[1]), (len(vectors) - 5) // 4
    work = Work(
        vectors[5:],
        vectors[5 + most :],
        vectors[5 + 2 * most :],
        vectors[5 + 3 * most :],
        vectors[0],
        vectors[1, :width],
        vectors[2],
        vectors[3],
        vectors[4, :half],
    )
    first_plan = len(out) - (seen.plans.shape[2] - len(layers.plan[0]))
    first_item = first_plan - len(layers.item_scores[1]) * len(seen.items)
    encode_table(seen, row, layers, work)
    score_seats(seen, row, layers, work, out[width:first_item])
    score_items(seen, row, layers, work, out[first_item:first_plan])
    score_plans(seen, row, layers, work, out[first_plan:])
    add_product(out[:width], work.table, layers.summary[0])
    add_product(out[:width], work.mean_item, layers.summary[1])
    rectify(out[:width])


@kernel
def forward_rows(
    seen: FeatureArrays, masks: Array, layers: Layers, work: Array, encoded: Array, out: Array
) -> None:
    """Each row of `out` gets the masked log-probabilities, and then the value."""
    actions = masks.shape[1]
    for row in range(len(masks)):
        encode(seen, row, layers, work[row], encoded[row])
        logits, best, total = out[row], MASKED, 0.0
        for action in range(actions):
            legal = masks[row, action]
            logits[action] = linear(layers.action_net, action, encoded[row]) if legal else MASKED
            best = max(best, logits[action])
        for action in range(actions):
            total += math.exp(logits[action] - best)
        for action in range(actions):
            logits[action] = logits[action] - best - math.log(total)
        logits[actions] = linear(layers.value_net, 0, encoded[row])


class FewRows:
    """This reads the network's own memory, so it follows the network as that is trained."""

    def __init__(self, network: Network) -> None:
        encoder = network.features_extractor
        assert isinstance(encoder, SharedEncoder)
        self._features = encoder.features
        self._sizes = 2 * network.shape.width, network.action_net.in_features
        self._watched = network.value_net.weight
        self._address = self._watched.data_ptr()
        found: dict[str, tuple[Array, ...]] = {}
        for name, parameter in network.named_parameters():
            layer = name.removeprefix("features_extractor.").partition(".")[0]
            found[layer] = (*found.get(layer, ()), parameter.detach().numpy())
        if not self._features.plans:  # these stand-ins are never read
            found["plan"] = (np.zeros((self._features.layout.plans.size, 1), np.float32),)
            found["plan_score"] = found["value_net"]
        self._layers = Layers(**found)

    def is_current(self) -> bool:
        """The weights leave that memory if they move to another device, for example."""
        return self._watched.data_ptr() == self._address

    def __call__(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Return the masked log-probabilities, and the values."""
        seen, (rows, actions) = self._features(observations, False), masks.shape
        vectors = 5 + 4 * max(len(seen.seats), len(seen.items))
        work = np.zeros((rows, vectors, self._sizes[0]), np.float32)
        encoded = np.zeros((rows, self._sizes[1]), np.float32)
        out = np.empty((rows, actions + 1), np.float32)
        forward_rows(seen, masks, self._layers, work, encoded, out)
        return out[:, :actions], out[:, actions]
