"""Whole offers, and the actions that build them."""

import itertools
from collections.abc import Iterator, Sequence

from compost_env.rules import actions, resources
from compost_env.rules.resources import by_resource
from compost_env.rules.state import RESOURCES, Phase, Setup, State
from tabletop.ruleset import Offer
from tabletop.state import seat_after


def partners(state: State, setup: Setup) -> dict[int, int]:
    """Map each seat that an offer can be opened to now to the action that opens it."""
    return {
        int(seat_after(setup, state.seat, action - actions.OPEN_OFFER + 1)): action
        for action in state.legal[: state.num_legal].tolist()
        if actions.OPEN_OFFER <= action < actions.GIVE
    }


def building(balance: Sequence[int]) -> list[int]:
    """Return the actions that add `balance` to an open offer and send it. A gift is negative."""
    gives = [actions.GIVE + index for index, count in enumerate(balance) for _ in range(-count)]
    gets = [actions.GET + index for index, count in enumerate(balance) for _ in range(count)]
    return [*gives, *gets, actions.SEND]


def sendable(state: State, setup: Setup) -> Iterator[Offer]:
    """Yield every offer that could be sent now. An open offer can only grow."""
    openings = {partner: [action] for partner, action in partners(state, setup).items()}
    draft = [0] * RESOURCES
    if state.playing and state.phase == Phase.BUILD_OFFER:
        openings, draft = {int(state.partner): []}, (state.get - state.give).tolist()
    for partner, opening in openings.items():
        choices = [_amounts(state, setup, partner, *each) for each in enumerate(draft)]
        for balance in itertools.product(*choices):
            if min(balance) < 0 < max(balance):
                give, get = ([max(side * count, 0) for count in balance] for side in (-1, 1))
                rest = building([count - had for count, had in zip(balance, draft, strict=True)])
                yield Offer(partner, by_resource(give), by_resource(get), opening + rest)


def _amounts(state: State, setup: Setup, partner: int, resource: int, drafted: int) -> range:
    """Return what an offer could add to its maker's stock of one resource."""

    def most(giver: int, taker: int) -> int:
        counts = itertools.count(1)
        passes = (resources.can_pass(state, setup, giver, taker, resource, n) for n in counts)
        return sum(itertools.takewhile(bool, passes))

    lowest, highest = -most(state.seat, partner), most(partner, state.seat)
    return range(drafted if drafted > 0 else lowest, (drafted if drafted < 0 else highest) + 1)
