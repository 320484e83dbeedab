"""The encoder of the `shared` network, which reads hand-made features."""

import torch
from torch import Tensor, nn

from agents.nn.features import FeatureArrays, Features
from agents.nn.policies.perceptron import layer


class Merge(nn.Module):
    """A rectified layer with several inputs. It saves the copy that joining them takes."""

    def __init__(self, inputs: list[int], outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        spread = gain * (2 / sum(inputs)) ** 0.5
        self.weights = nn.ParameterList(torch.randn(size, outputs) * spread for size in inputs)

    def forward(self, *inputs: Tensor, plus: Tensor | None = None) -> Tensor:
        """An input that is 1 wherever the others are present stands in for a bias."""
        (first, weight), *others = zip(inputs, self.weights, strict=True)
        total = first.flatten(0, -2) @ weight
        for each, weight in others:
            total.addmm_(each.flatten(0, -2), weight)
        shape = *first.shape[:-1], total.shape[1]
        return total.relu_().view(shape) if plus is None else (total.view(shape) + plus).relu_()


class SharedEncoder(nn.Module):
    """An encoder with one set of weights for all seats, and one for all items, pairs and plans.

    It returns a summary of the table, and then a score for each list of `scored_actions`.
    """

    history = slice(0, 0)
    """The table's layer reads this part of the observation as it is."""

    def __init__(self, features: Features, width: int, history: slice = history) -> None:
        super().__init__()
        self.features, self.history = features, history
        table, seats, items, pairs, plans = (fields.size for fields in features.layout)
        half, third = width // 2, width // 3
        self.pair = Merge([pairs], third)
        self.seat = Merge([seats, third], half)
        self.table = Merge([table + history.stop - history.start, 4 * half], width)
        self.context = layer(width, half + 2 * third, 0.5)
        self.item = Merge([items, third, third], half)
        self.item_scores = layer(half, len(features.item_actions), 0.01)
        self.seat_again = Merge([half], third)
        self.seat_scores = layer(third, len(features.seat_actions), 0.01)
        self.summary = Merge([width, half], width)
        if features.plans:
            self.plan = Merge([plans - len(features.plan_actions)], third)
            self.plan_score = layer(third, 1)
        self._context_sizes = [half, third, third]
        kinds = *features.seat_actions, *features.item_actions, [[a] for a in features.plan_actions]
        self.scored_actions = [actions for kind in kinds for actions in kind]
        self.features_dim = width + len(self.scored_actions)

    def forward(self, observations: Tensor) -> Tensor:
        features = self.features
        parts = features(observations.detach().cpu().numpy(), False)
        seen = FeatureArrays(*(torch.from_numpy(part).to(observations.device) for part in parts))
        present, *singled_out = seen.seats[..., :3].split(1, 2)
        share = present / present.sum(0).clamp(min=1)
        pairs = self.pair(seen.pairs)
        seats = self.seat(seen.seats, pairs.sum(0))
        picked = [(seats * weights).sum(0) for weights in (share, *singled_out)]
        table = torch.cat([seen.table, observations[:, self.history]], 1)
        table = self.table(table, torch.cat([seats[0], *picked], 1))
        for_items, for_seats, for_plans = self.context(table).split(self._context_sizes, 1)
        items = self.item(seen.items, pairs[:, 0], pairs.sum(1), plus=for_items)
        seat_scores = self.seat_scores(self.seat_again(seats, plus=for_seats)) * present
        absent = len(features.seat_actions[0]) - len(seats)
        encoded = [
            self.summary(table, items.mean(0)),
            nn.functional.pad(seat_scores.permute(1, 2, 0), (0, absent)).flatten(1),
            self.item_scores(items).permute(1, 2, 0).flatten(1),
        ]
        if features.plans:  # an action is as good as the best plan that it leads on to
            plans, steps = seen.plans.tensor_split([-len(features.plan_actions)], 2)
            scores = self.plan_score(self.plan(plans, plus=for_plans))
            encoded.append((nn.functional.softplus(scores) * steps).amax(0))
        return torch.cat(encoded, 1)
