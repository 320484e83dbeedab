"""The actions of Farming Dice. Seats and crops in them are counted from the roller."""

import numpy as np

from farming_env import rules
from farming_env.state import BANK, CROP_NAMES, CROPS, PILES, Face, Setup, State
from tabletop.jit import Record, compiled
from tabletop.state import allow, seat_after

CHOOSE_DICE = 0  # + a bit set of the dice
MOVE_CROP = 64  # + 7 * from + to
HAND_OVER = 113  # + the crop
NUM_ACTIONS = 119

ACTION_TABLE = (
    (CHOOSE_DICE, "choose dice", "a bit set of the dice to roll"),
    (MOVE_CROP, "crop face", "`64 + 7 * from + to`, piles 0-5 being seats and 6 the bank"),
    (HAND_OVER, "Left, Right or Bank face", "which crop to hand over"),
)
DECISION_NAMES = ("crop face", "left face", "right face", "bank face", "choose dice")
"""By the face to play."""

_DICE_IN_SET = np.array([dice.bit_count() for dice in range(1 << CROPS)])


@compiled
def pile_at(state: State, setup: Setup, place: int) -> int:
    """The pile that is `place` seats on from the roller, or the bank."""
    return BANK if place == BANK else seat_after(setup, state.seat, place)


@compiled
def is_open(state: State, setup: Setup, place: int) -> bool:
    """The piles of a crop move are the bank's and those of the farmers who are not out (F7)."""
    return place == BANK or (place < setup.players and not state.out[pile_at(state, setup, place)])


@compiled
def list_actions(state: State, setup: Setup) -> None:
    face = rules.next_face(state)
    if face == Face.BLANK:
        list_dice(state, setup)
    elif face == Face.CROP:
        list_crop_moves(state, setup)
    else:
        for place in range(setup.players):
            if rules.can_hand_over(state, pile_at(state, setup, place)):
                allow(state, HAND_OVER + place)


@compiled
def list_dice(state: State, setup: Setup) -> None:
    gone = 0
    for place in range(setup.players):
        if not is_open(state, setup, place):
            gone |= 1 << place
    count = rules.dice_to_roll(state, setup)
    for dice in range(1 << setup.players):
        if _DICE_IN_SET[dice] == count and not dice & gone:
            allow(state, CHOOSE_DICE + dice)


@compiled
def list_crop_moves(state: State, setup: Setup) -> None:
    """A crop has one die, and crop faces come first, so none of its tokens has moved yet (F4)."""
    crop = rules.next_crop(state, setup)
    for source in range(PILES):
        if is_open(state, setup, source) and state.piles[pile_at(state, setup, source), crop]:
            for target in range(PILES):
                if target != source and is_open(state, setup, target):
                    allow(state, MOVE_CROP + PILES * source + target)


@compiled
def apply(state: State, setup: Setup, action: int, log: Record) -> None:
    if action < MOVE_CROP:
        rules.pick_up(state, action)
        return
    face = rules.next_face(state)
    crop, source, target = token_move(state, setup, action)
    rules.move_token(state, face, crop, source, target, log)
    rules.end_turn_if_played(state, setup, log)


@compiled
def token_move(state: State, setup: Setup, action: int) -> tuple[int, int, int]:
    """The crop that a legal action moves, from which pile and to which."""
    if action < HAND_OVER:
        source, target = divmod(action - MOVE_CROP, PILES)
        crop = rules.next_crop(state, setup)
        return crop, pile_at(state, setup, source), pile_at(state, setup, target)
    crop = pile_at(state, setup, action - HAND_OVER)
    return crop, state.seat, rules.receiver(state, setup, rules.next_face(state))


def pile_name(pile: int) -> str:
    return "the bank" if pile == BANK else f"seat {pile}"


def action_name(state: State, setup: Setup, action: int) -> str:
    def crop(place: int) -> str:
        seated = place < setup.players
        return CROP_NAMES[pile_at(state, setup, place)] if seated else f"absent crop +{place}"

    def pile(place: int) -> str:
        seated = place < setup.players or place == BANK
        return pile_name(pile_at(state, setup, place)) if seated else f"absent seat +{place}"

    face = rules.next_face(state)
    if action < MOVE_CROP:
        dice = [crop(place) for place in range(CROPS) if (action >> place) & 1]
        return f"roll {', '.join(dice) or 'no dice'}"
    if action < HAND_OVER:
        source, target = divmod(action - MOVE_CROP, PILES)
        token = CROP_NAMES[rules.next_crop(state, setup)] if face == Face.CROP else "a token"
        return f"move {token} from {pile(source)} to {pile(target)}"
    if face in (Face.CROP, Face.BLANK):
        return f"hand over {crop(action - HAND_OVER)}"
    return f"give {crop(action - HAND_OVER)} to {pile_name(rules.receiver(state, setup, face))}"
