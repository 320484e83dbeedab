"""PPO's default network at compost. Its entities are the spaces of the bin.

Stored weights depend on which inputs it reads where, so a change needs a new class beside this.
"""

import numpy as np
import torch
from torch import Tensor, nn

from agents.nn.policies.entities import EntityNetwork, Outputs, Reader, head
from agents.nn.spec import Spec
from compost_env.rules import actions
from compost_env.rules.state import RESOURCES, SPACES
from compost_env.whole_offers import BALANCES
from tabletop.jit import Array
from tabletop.ruleset import Ruleset

ON_A_SPACE = actions.COVER, actions.ANCHOR, actions.COMPOST, actions.DIG
USUAL_SEATS, PARTNERS_A_HEAD = 3, 2
BY_SEAT = (
    *("active", "seated", "resources", "organics", "one_to_go"),
    *("score", "lead", "partner", "declined"),
)
OF_VARIANTS = (
    *("powers", "menu_progress", "webbed", "card_menu", "card_evidence"),
    *("rolled", "predator", "variants", "last_round_turns", "medals"),
)
LEAST_WEIGHT, ACCEPTANCE_WEIGHT = 0.3, 4.0
"""An offer's logit is its worth times this weight, which grows with its chance of acceptance."""


class OfferHead(nn.Module):
    """Gives two logits for each offer to two partners: its worth, and that it is accepted.

    Each sums a term for every resource's amount and one for the offer itself, so that similar
    offers learn together.
    """

    terms: Tensor

    def __init__(self, width: int, entity_width: int) -> None:
        super().__init__()
        self.register_buffer("terms", torch.tensor(_offer_terms()).float(), persistent=False)
        self.worth = head(width, PARTNERS_A_HEAD * len(self.terms))
        self.acceptance = nn.Linear(width + entity_width, PARTNERS_A_HEAD * len(self.terms))

    def forward(self, table: Tensor, spaces: Tensor) -> tuple[Tensor, Tensor]:
        """Most offers are declined, and so make no difference, whatever their terms. The policy
        can learn from the few that are not if it is told which those are."""
        acceptance = self._summed(self.acceptance(torch.cat([table, spaces], 1))) / 2 - 2
        weights = LEAST_WEIGHT + ACCEPTANCE_WEIGHT * acceptance.detach().sigmoid()
        return self._summed(self.worth(table)) * weights, acceptance

    def _summed(self, terms: Tensor) -> Tensor:
        return (terms.unflatten(1, (PARTNERS_A_HEAD, -1)) @ self.terms).flatten(1)


class CompostNetwork(EntityNetwork):
    """The moves on a space take their logits from that space."""

    pointed: Tensor

    def __init__(self, spec: Spec, width: int) -> None:
        super().__init__(width)
        every = np.arange(spec.observation_size)
        columns = spec.observation_fields.unpack(every)
        cards = np.column_stack([each for name, each in columns.items() if "card_" in name])
        tops, those_under = cards[:SPACES], cards[SPACES : 2 * SPACES]
        spaces = np.column_stack([tops, those_under, columns["spaces"], columns["webbed"]])
        is_rare = np.isin(every, _rare_columns(columns))
        self.table = Reader(np.setdiff1d(every, spaces), is_rare, width)
        self.space = Reader(spaces, is_rare, self.entity_width)

        pointed = np.add.outer(range(SPACES), ON_A_SPACE).ravel()
        self.register_buffer("pointed", torch.tensor(pointed), persistent=False)
        self.pointer = head(self.entity_width, len(ON_A_SPACE))
        self.actions = head(width, actions.NUM_ACTIONS)
        if spec.whole_offers:
            self.near_offers = OfferHead(width, self.entity_width)
            self.far_offers = OfferHead(width, self.entity_width)
            first = spec.observation_fields["resources"].start
            self.hand = slice(first, first + RESOURCES)

    def is_usual(self, ruleset: Ruleset) -> bool:
        setup = ruleset.setup
        variants = setup.coop, setup.deals_menus, setup.deals_bugs, setup.num_predators
        return ruleset.num_players <= USUAL_SEATS and not (any(variants) or setup.last_round)

    def outputs(self, observations: Tensor, usual_only: bool = False) -> Outputs:
        first_layers = self.table(observations, usual_only), self.space(observations, usual_only)
        table, spaces = self.encode(*first_layers)
        logits = self.actions(table).index_add(1, self.pointed, self.pointer(spaces).flatten(1))
        values = self.value(table)[:, 0]
        if self.hand is None:  # its offers are made step by step
            return Outputs(logits, values)
        pooled = spaces.mean(1)
        offers, acceptance = self.near_offers(table, pooled)
        if usual_only:  # nobody sits further away
            return Outputs(
                torch.cat([logits, offers, torch.zeros_like(offers)], 1), values, acceptance
            )
        far_offers, far_acceptance = self.far_offers(table, pooled)
        logits = torch.cat([logits, offers, far_offers], 1)
        return Outputs(logits, values, torch.cat([acceptance, far_acceptance], 1))


def _rare_columns(columns: dict[str, Array]) -> Array:
    """Return the inputs that are 0 without variants, and with up to three players."""
    rare = [columns[name] for name in OF_VARIANTS]
    rare += [columns[name][USUAL_SEATS:] for name in BY_SEAT]
    rare.append(columns["card_shortfall"][:, USUAL_SEATS:])
    return np.concatenate([each.ravel() for each in rare])


def _offer_terms() -> Array:
    """Return (terms, offers): the weight of each term in each offer to one partner."""
    amounts = [
        BALANCES[:, resource] == amount
        for resource in range(RESOURCES)
        for amount in np.unique(BALANCES)
    ]
    return np.vstack([amounts, np.eye(len(BALANCES)) / 2])
