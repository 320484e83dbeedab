"""The `structured` network: one set of weights for all seats, and one for all bin spaces.

It reads only the observation. A tensor's last axis is the games, and its first the units.
"""

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn.policies.frozen.all_seats import AllSeatsNetwork
from agents.nn.policies.frozen.inputs import InputLayer, weights
from agents.nn.spec import Spec
from compost_env.observation import DRAWN, OBSERVATION_FIELDS
from compost_env.rules import actions
from compost_env.rules.state import RESOURCES, SEATS, SPACES, Phase
from compost_env.whole_offers import BALANCES
from tabletop.jit import Array
from tabletop.state import MAX_SEATS

AT = OBSERVATION_FIELDS.unpack(np.arange(OBSERVATION_FIELDS.size))
"""Each field's places in an observation, in the field's own shape."""
TOPS, UNDER = slice(SPACES), slice(SPACES, DRAWN)


def _by_token(*places: Array) -> Array:
    """Join arrays whose first axis is the tokens into one of (inputs, tokens)."""
    return np.concatenate([each.reshape(len(each), -1) for each in places], axis=1).T


def _cards(names: str, rows: slice) -> list[Array]:
    return [AT[f"card_{name}"][rows] for name in names.split()]


SPACE_INPUTS = _by_token(
    *_cards("present points cost has_event affordable shortfall menu evidence", TOPS),
    *_cards("present points", UNDER),
    *(AT["card_shortfall"][UNDER, 0], AT["card_menu"][UNDER, 0], AT["webbed"]),
)
SEAT_INPUTS = _by_token(
    *(AT[name] for name in ("resources", "active", "partner", "organics", "one_to_go", "score")),
    *(AT[name] for name in ("lead", "declined", "powers", "menu_progress")),
)
TABLE_INPUTS = _by_token(
    *(AT[name][None] for name in ("decision", "seated", "offer_give", "offer_get", "offers_left")),
    *(AT[name][None] for name in ("drawn_event", "rolled", "deck", "mean_roll", "cap", "predator")),
    *(AT[name][None] for name in ("variants", "last_round_turns", "medals", "turns_left")),
    *_cards("present points cost shortfall menu", slice(DRAWN, None)),
)
COMPARED = {
    "cost": (AT["card_cost"][TOPS].T, 4.5),
    "hand": (AT["resources"].T, 4.5),
    "shortfall": (AT["card_shortfall"][TOPS].T, 3),
    "present": (AT["card_present"][TOPS], 1),
    "points": (AT["card_points"][TOPS], 3),
    "give": (AT["offer_give"], 2),
    "get": (AT["offer_get"], 2),
    "composting": (AT["decision"][[Phase.COMPOST]], 1),
    "team": (AT["variants"][:1], 1),
    **{name: (AT[name], 1) for name in ("seated", "active", "partner", "one_to_go")},
}
"""Inputs that meet each other before any layer. Each has its places, and a scale near 1."""

PAIR_INPUTS, PAIR_UNITS, ROLES = 8, 16, RESOURCES + 2
MOST = 2
AMOUNTS = 2 * MOST + 1
SPACE_ACTIONS = 4
TABLE_ACTIONS = [actions.OPEN_OFFER - actions.ROLL, actions.COMPOST - actions.GIVE]
"""So many actions come from the table, before and after those that open an offer."""


class Structured(AllSeatsNetwork):
    """Each action's logit comes from the space, the seat or the table that the action is about."""

    places: Tensor
    scales: Tensor
    amounts: Tensor

    def __init__(self, spec: Spec, width: int) -> None:
        super().__init__()
        seat, space = width // 2, width // 3
        self.whole_offers = spec.whole_offers
        self.pair = weights(PAIR_UNITS, PAIR_INPUTS, 0.7)
        self.seat = InputLayer(SEAT_INPUTS, seat, 0.5)
        self.seat_more = weights(seat, PAIR_UNITS + ROLES, 0.5)
        self.table = InputLayer(np.vstack([TABLE_INPUTS, np.r_[spec.history][:, None]]), width, 0.5)
        self.table_from_seats = nn.ParameterList(
            weights(width, seat, 0.5 * (place == 0)) for place in range(SEATS)
        )  # a place that no training game had then adds nothing
        self.context = weights(seat + space, width, 0.3)
        self.seat_again = weights(seat, seat, 0.7)
        self.space = InputLayer(SPACE_INPUTS, space, 0.7)
        self.space_head = weights(SPACE_ACTIONS, space, 0.01)
        self.table_head = weights(sum(TABLE_ACTIONS), width, 0.01)
        offer_scores = 2 * RESOURCES * AMOUNTS if self.whole_offers else 0
        self.seat_head = weights(3 + offer_scores, seat, 0.03)

        places = [each.ravel() for each, _ in COMPARED.values()]
        scales = np.repeat([scale for _, scale in COMPARED.values()], [*map(len, places)])
        amounts = np.eye(AMOUNTS)[BALANCES + MOST].reshape(len(BALANCES), -1)
        self.register_buffer("places", torch.tensor(np.concatenate(places)), persistent=False)
        self.register_buffer("scales", torch.tensor(scales).float(), persistent=False)
        self.register_buffer("amounts", torch.tensor(amounts).float(), persistent=False)

    @staticmethod
    def _seats_in(observations: Tensor) -> int:
        """Seats that none of these games has cost no time, but an exported graph keeps them all."""
        if torch.compiler.is_compiling() or not len(observations):
            return SEATS
        return max(int(observations[:, OBSERVATION_FIELDS["seated"]].sum(1).max()), 2)

    def _compared(self, observations: Tensor) -> dict[str, Tensor]:
        inputs = (observations.index_select(1, self.places) * self.scales).T.contiguous()
        parts = inputs.split([places.size for places, _ in COMPARED.values()])
        pairs = zip(COMPARED.items(), parts, strict=True)
        return {name: part.view(*places.shape, -1) for (name, (places, _)), part in pairs}

    def _best_cards(self, seen: dict[str, Tensor], seats: int) -> Tensor:
        """Read each pair of a seat and a top card, and keep each unit's largest over the cards."""
        present = seen["present"][:, None]
        each_pair = [
            *(seen["cost"][:, :, None] - seen["hand"][:, None, :seats]).relu(),
            seen["shortfall"][:seats].transpose(0, 1),
            present,
            seen["points"][:, None],
            present * seen["one_to_go"][:seats],
            present * seen["active"][:seats],
        ]
        pairs = torch.stack(torch.broadcast_tensors(*each_pair))
        units = (self.pair @ pairs.flatten(1)).view(1, PAIR_UNITS, SPACES, -1)
        # This is `units.amax(2)`, whose gradient takes longer.
        return nn.functional.max_pool2d(units.permute(0, 3, 1, 2), (1, SPACES)).squeeze((0, 3)).T

    @staticmethod
    def _roles(seen: dict[str, Tensor], seats: int) -> Tensor:
        """Return what the open offer would give each seat, who is next, and who has rolled."""
        active, seated = seen["active"], seen["seated"]
        gains = (seen["get"] - seen["give"])[:, None] * (active - seen["partner"])
        last_is_active = 1 - (active[:-1] * seated[1:]).sum(0, keepdim=True)
        up_next = torch.cat([last_is_active, active[:-1]])
        roles = torch.cat([gains, up_next[None], (active * seen["composting"])[None]])
        return roles[:, :seats].flatten(1)

    def predict(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        count, seen = self._seats_in(observations), self._compared(observations)
        seated = seen["seated"][:count]
        more = torch.cat([self._best_cards(seen, count), self._roles(seen, count)])
        seats = self.seat(observations, count).flatten(1).addmm(self.seat_more, more).relu_()
        table = self.table(observations).squeeze(1)
        by_place = (seats.view(len(seats), count, -1) * seated).unbind(1)
        for weight, seat in zip(self.table_from_seats, by_place, strict=False):
            table = table.addmm(weight, seat)
        table = table.relu_()

        for_seats, for_spaces = (self.context @ table).split([len(seats), len(self.space.weight)])
        seats = (self.seat_again @ seats).view(len(seats), count, -1) + for_seats[:, None]
        spaces = (self.space(observations) + for_spaces[:, None]).relu_()
        by_seat = (self.seat_head @ seats.relu_().flatten(1)).view(len(self.seat_head), count, -1)
        strength, points, opening, offer_scores = by_seat.split([1, 1, 1, len(by_seat) - 3])

        by_space = (self.space_head @ spaces.flatten(1)).view(SPACE_ACTIONS * SPACES, -1)
        before, after = by_space.chunk(2)
        early, late = (self.table_head @ table).split(TABLE_ACTIONS)
        absent = 0, 0, 0, SEATS - count
        logits = [before, early, nn.functional.pad(opening[0, 1:], absent), late, after]
        if self.whole_offers:
            logits.append(
                nn.functional.pad(self._offers(offer_scores), (0, 0, *absent)).flatten(0, 1)
            )
        predictions = torch.stack([self._values(strength[0], seated, seen["team"]), points[0]])
        padded = nn.functional.pad(predictions, (0, 0, 0, MAX_SEATS - count))
        return torch.cat(logits).T, padded.permute(2, 1, 0)

    def _offers(self, scores: Tensor) -> Tensor:
        """Both sides score each amount of each resource, and an offer's logit sums six of those."""
        as_maker, as_partner = scores.chunk(2)
        both = as_maker[:, :1] + as_partner[:, 1:]
        logits = (self.amounts @ both.flatten(1)).view(len(self.amounts), both.shape[1], -1)
        return logits.transpose(0, 1) - 1  # so that offers do not swamp the other actions at first

    @staticmethod
    def _values(strength: Tensor, seated: Tensor, team: Tensor) -> Tensor:
        """Rivals share one win by a softmax. A team's seats have one value between them."""
        players = seated.sum(0).clamp(min=2)
        shares = (strength - 1e4 * (1 - seated)).softmax(0)
        together = (strength * seated).sum(0) / players
        return torch.where(team > 0, together, (players * shares - 1) / (players - 1))
