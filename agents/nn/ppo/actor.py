"""The network `afterstates`. It scores each move by what its critic expects the move to gain."""

import math

import torch
from torch import Tensor, nn

from agents.nn.ppo.acceptance import GAIN_SCALE, Acceptance
from agents.nn.spec import Spec
from agents.nn.tastes import Tastes
from agents.nn.values import SEATS, Critic
from tabletop.fields import Field, Fields
from tabletop.state import MAX_SEATS

SHARPNESS = 300.0
"""At first, a move that adds 1/300 to the chance of a win is e times as likely."""
BIAS_WIDTH, BIAS_INPUTS = 32, 10


def prospect_fields(spec: Spec) -> Fields:
    """Lay out what the actor reads about one decision. Seats are counted from the decider."""
    moves = (spec.num_actions,)
    always = [
        Field("value", (1,), "the reward that the critic expects"),
        Field("gains", moves, "what each move adds to the chance of a win; an offer, if accepted"),
    ]
    if spec.macros is None:
        return Fields(*always)
    return Fields(
        *always,
        Field("others_gains", moves, "what a trade adds to the chance of its other side"),
        Field("acceptance", moves, "the chance that an offer is accepted; 1 for any other move"),
        Field("chances", (MAX_SEATS,), "each seat's chance of a win, with no more trading"),
        Field("declined", (MAX_SEATS,), "the offers that each seat declined this turn, over 3"),
        Field("offers_left", (1,), "the offers that may still be opened this turn, over 4"),
        Field("maker", (1,), "the seat whose offer is to be answered, or 0"),
        Field("terms", spec.macros.balances.shape[1:], "what that offer would add to the hand"),
    )


class Bias(nn.Module):
    """A small perceptron that adds to the expected gain of each offer and acceptance.

    It learns what looking one move ahead cannot tell: which offer to try first, and when to hold
    out for a better one.
    """

    partners: Tensor
    balances: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        macros = spec.macros
        assert macros is not None
        self.first, self.accept = macros.first, macros.accept
        self.register_buffer("partners", torch.tensor(macros.partners), persistent=False)
        self.register_buffer("balances", torch.tensor(macros.balances).float(), persistent=False)
        inputs = nn.Linear(BIAS_INPUTS + macros.balances.shape[1], BIAS_WIDTH)
        self.layers = nn.Sequential(inputs, nn.ReLU(), nn.Linear(BIAS_WIDTH, 2))
        for parameter in self.layers[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, seen: dict[str, Tensor], masks: Tensor) -> Tensor:
        """Return (N, A), in chances of a win."""
        trades = masks.clone()
        trades[:, : self.accept] = trades[:, self.accept + 1 : self.first] = False
        rows, moves = trades.nonzero(as_tuple=True)
        accepts, offers = moves == self.accept, (moves - self.first).clamp(min=0)
        others = torch.where(accepts, seen["maker"][rows, 0].long(), self.partners[offers])
        terms = torch.where(accepts[:, None], seen["terms"][rows], self.balances[offers])
        gains, acceptance = GAIN_SCALE * seen["gains"][rows, moves], seen["acceptance"][rows, moves]
        inputs = [
            gains,
            GAIN_SCALE * seen["others_gains"][rows, moves],
            acceptance,
            gains * acceptance,
            seen["chances"][rows, 0],
            seen["chances"][rows, others],
            3 * seen["declined"][rows, others],
            2 * seen["offers_left"][rows, 0],
            seen["maker"][rows, 0].clamp(max=1),
            accepts.float(),
        ]
        as_offer, as_answer = self.layers(torch.cat([torch.stack(inputs, 1), terms / 2], 1)).T
        bias = torch.where(accepts, as_answer, as_offer) / (2 * GAIN_SCALE)
        return torch.zeros_like(seen["gains"]).index_put((rows, moves), bias)


class Actor(Critic):
    """Maps a decision's prospects to logits: sharpness * (gain * acceptance + bias).

    PPO trains the sharpness and the bias. The critic and the model of answers, from which the
    prospects come, have losses of their own.
    """

    reads_masks = True

    def __init__(self, spec: Spec, width: int, tastes: Tastes, version: int | None = None) -> None:
        super().__init__(spec, SEATS, width, version)
        self.tastes = tastes
        self.fields, self.offer_history = prospect_fields(spec), spec.bargaining.offer_history
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(SHARPNESS)))
        self.bias = Bias(spec) if spec.macros else None
        self.acceptance = Acceptance(spec) if spec.macros else None

    def policy_parameters(self) -> list[nn.Parameter]:
        return [self.log_sharpness, *(self.bias.parameters() if self.bias else [])]

    def forward(self, prospects: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.fields.unpack(prospects)
        worth = seen["gains"]
        if self.bias:
            worth = worth * seen["acceptance"] + self.bias(seen, masks)
        return self.log_sharpness.exp() * worth, seen["value"][:, 0]
