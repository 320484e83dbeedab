"""The rules of Farming Dice. F1 to F11 are the rulings in docs/farming.md."""

from typing import Any

from farming_env.state import BANK, CROPS, PILES, TOKENS, Event, Face, Setup, State
from tabletop.jit import Record, compiled, wide
from tabletop.log import NOBODY, note
from tabletop.rng import Stream, branch
from tabletop.state import pay, seat_after, truncate

SIDES = 6


@compiled
def deal(state: State, setup: Setup, seed: Any, log: Record) -> None:
    for farmer in range(setup.players):
        state.piles[farmer, farmer] = TOKENS
    seed_dice(state, setup, seed)


@compiled
def seed_dice(state: State, setup: Setup, seed: Any) -> None:
    for farmer in range(setup.players):
        state.dice[farmer] = branch(seed, Stream.DICE + farmer)


@compiled
def conceal(state: State, setup: Setup, seat: int) -> None:
    """Only the dice to come are hidden."""
    state.dice[:] = 0


@compiled
def deal_hidden(state: State, setup: Setup, seed: Any) -> None:
    """The game has no hidden cards to deal."""


# Piles and farmers


@compiled
def pile_size(state: State, pile: int) -> int:
    size = 0
    for crop in range(CROPS):
        size += wide(state.piles[pile, crop])
    return size


@compiled
def farmers_in(state: State, setup: Setup) -> int:
    """Also the number of dice in play."""
    count = 0
    for farmer in range(setup.players):
        if not state.out[farmer]:
            count += 1
    return count


@compiled
def neighbour(state: State, setup: Setup, farmer: int, side: int) -> int:
    """The nearest farmer on that side who is not out (F6)."""
    step = 1 if side == Face.LEFT else setup.players - 1
    other = seat_after(setup, farmer, step)
    while state.out[other] and other != farmer:
        other = seat_after(setup, other, step)
    return other


@compiled
def crop_is_cornered(state: State, farmer: int) -> bool:
    """The bank, or one other farmer, holds the whole crop."""
    for pile in range(PILES):
        if pile != farmer and state.piles[pile, farmer] == TOKENS:
            return True
    return False


@compiled
def must_go_out(state: State, farmer: int) -> bool:
    """A farmer is out with an empty pile and their whole crop in one other pile."""
    return pile_size(state, farmer) == 0 and crop_is_cornered(state, farmer)


# Rolling


@compiled
def dice_to_roll(state: State, setup: Setup) -> int:
    return min(pile_size(state, state.seat), farmers_in(state, setup))


@compiled
def face_on(side: int) -> int:
    """The last two sides are both blank."""
    return min(side, Face.BLANK.value)


@compiled
def pick_up(state: State, dice: int) -> None:
    """The game now waits for these dice, a bit set that counts crops from the roller's."""
    state.to_roll, state.chance = dice, dice != 0


@compiled
def next_die(state: State, setup: Setup) -> int:
    """The crop of the die that rolls next."""
    place = 0
    while not (state.to_roll >> place) & 1:
        place += 1
    return seat_after(setup, state.seat, place)


@compiled
def land_die(state: State, setup: Setup, face: int, log: Record) -> None:
    crop = next_die(state, setup)
    show_face(state, crop, face)
    pick_up(state, wide(state.to_roll) & (wide(state.to_roll) - 1))
    note(log, Event.ROLL.value, state.seat, crop, face, wide(not state.chance))
    if not state.chance:
        end_turn_if_played(state, setup, log)


@compiled
def show_face(state: State, crop: int, face: int) -> None:
    """Put a die down on a face. It is apart from rolling so that a solver can list outcomes."""
    if face != Face.BLANK:
        state.faces[face] += 1
    if face == Face.CROP:
        state.crop_faces[crop] = True


# Playing the faces


@compiled
def next_face(state: State) -> int:
    """The face to play now (F2), or a blank if none is left."""
    for face in range(Face.BLANK.value):
        if state.faces[face]:
            return face
    return Face.BLANK.value


@compiled
def next_crop(state: State, setup: Setup) -> int:
    """The crop face to play now: they go in seat order from the roller's own crop (F2)."""
    crop = state.seat
    while not state.crop_faces[crop]:
        crop = seat_after(setup, crop, 1)
    return crop


@compiled
def can_hand_over(state: State, crop: int) -> bool:
    """No token moves twice in one turn (F3)."""
    return state.piles[state.seat, crop] > state.moved[crop]


@compiled
def receiver(state: State, setup: Setup, face: int) -> int:
    """The pile that a Left, Right or Bank face sends a token to."""
    return BANK if face == Face.BANK else neighbour(state, setup, state.seat, face)


@compiled
def move_token(state: State, face: int, crop: int, source: int, target: int, log: Record) -> None:
    note(log, Event.MOVE.value, state.seat, crop, source, target, face)
    state.piles[source, crop] -= 1
    state.piles[target, crop] += 1
    state.faces[face] -= 1
    if face == Face.CROP:
        state.crop_faces[crop] = False
    if target == state.seat:
        state.moved[crop] += 1


# The end of a turn


@compiled
def end_turn_if_played(state: State, setup: Setup, log: Record) -> None:
    if next_face(state) != Face.BLANK:
        return
    state.moved[:] = 0
    state.turn += 1
    while send_farmers_out(state, setup, log):  # one crop's leaving can empty another pile (F8)
        pass
    if is_over(state, setup):
        pay_survivors(state, setup, log)
    elif state.turn >= setup.max_turns:
        note(log, Event.TRUNCATED.value, NOBODY)
        truncate(state, setup)
    else:
        state.seat = seat_after(setup, state.seat, 1)
        while pile_size(state, state.seat) == 0:
            state.seat = seat_after(setup, state.seat, 1)


@compiled
def send_farmers_out(state: State, setup: Setup, log: Record) -> bool:
    """Everybody who must go out does so at once (F8). Tell whether anybody did."""
    leaving = 0
    for farmer in range(setup.players):
        if must_go_out(state, farmer):
            leaving |= 1 << farmer
    for farmer in range(setup.players):
        if (leaving >> farmer) & 1:
            note(log, Event.OUT.value, farmer)
            go_out(state, setup, farmer)
    return leaving != 0


@compiled
def go_out(state: State, setup: Setup, farmer: int) -> None:
    state.out[farmer] = True
    for pile in range(PILES):
        state.piles[pile, farmer] = 0
    pay(state, farmer, loser_reward(setup))


@compiled
def is_over(state: State, setup: Setup) -> bool:
    holders = 0
    for farmer in range(setup.players):
        if pile_size(state, farmer):
            holders += 1
    if setup.last_standing:  # F10
        return holders == 0 or farmers_in(state, setup) <= 1
    return holders <= 1  # F9


@compiled
def pay_survivors(state: State, setup: Setup, log: Record) -> None:
    """At most one farmer has tokens. That farmer wins, or else the bank."""
    winner = NOBODY
    for farmer in range(setup.players):
        if pile_size(state, farmer):
            winner = farmer
            state.won[farmer] = True
            pay(state, farmer, 1.0)
        elif not state.out[farmer]:
            pay(state, farmer, loser_reward(setup))
    note(log, Event.END.value, winner)


@compiled
def loser_reward(setup: Setup) -> float:
    return -1.0 / (setup.players - 1)
