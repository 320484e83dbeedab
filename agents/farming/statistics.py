"""The behaviour statistics that a run's report counts about a Farming Dice player."""

from collections.abc import Container, Iterator

from farming_env import actions
from farming_env.state import PILES
from tabletop.play.view import View


def behaviour_statistics(
    view: View, action: int, seats: Container[int]
) -> Iterator[tuple[str, float]]:
    """Yield what one decision says about the player in `seats`. Only real choices count."""
    legal = view.legal_actions
    if view.seat not in seats or len(legal) == 1:
        return
    if action < actions.MOVE_CROP:
        yield "share of dice choices with its own die", action & 1
        if any(dice & 2 for dice in legal):
            yield "share of dice choices with the next seat's die", action >> 1 & 1
    elif action < actions.HAND_OVER:
        if any((move - actions.MOVE_CROP) % PILES == 0 for move in legal):
            yield "share of crop faces taken for itself", (action - actions.MOVE_CROP) % PILES == 0
    elif actions.HAND_OVER in legal:
        yield "share of hand-overs of its own crop", action == actions.HAND_OVER
