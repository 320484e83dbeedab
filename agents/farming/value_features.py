"""The hand-made features that `FarmingValues` reads. Seats are counted from the observer.

Stored weights depend on every line here, so a change needs a new version.
"""

from farming_env import rules
from farming_env.state import BANK, TOKENS, Face, Setup, State
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled, kernel, wide
from tabletop.state import seat_after, steps_between

PAIR = Fields(
    Field("held", (TOKENS,), "a holder has at least one to four tokens of an owner's crop"),
    Field("owner_frail", (2,), "how small the owner's pile will soon be, and whether empty"),
    Field("owner_crop", (2,), "the owner's tokens in the bank, and in their own pile"),
    Field("owner_dice", (2,), "the crop's face is still to play, and its die still to roll"),
    Field("owner_rolls", (), "it is the owner's turn"),
    Field("holder_frail", (), "how small the holder's pile will soon be"),
    Field("holder_rolls", (), "it is the holder's turn"),
    Field("constant", (), "1"),
    Field("between", (3,), "the owner is the holder, or their left or right neighbour"),
)
SEAT = Fields(
    Field("at_least", (6,), "the pile will soon have at least one to six tokens"),
    Field("pile", (2,), "its size then, and its share of all piles"),
    Field("own", (2,), "the tokens of the farmer's crop in their pile, and whether none"),
    Field("banked", (3,), "those in the bank, whether none, and whether three or more"),
    Field("cornered", (), "one other pile has the whole crop"),
    Field("dice", (2,), "the crop's face is still to play, and its die still to roll"),
    Field("neighbours", (2, 3), "how frail, how large and whether empty each neighbour will be"),
    Field("role", (3,), "the farmer is the roller, or the roller's left or right neighbour"),
    Field("wait", (2,), "the turns until theirs, and as a share of a round"),
    Field("faces", (3, 3), "each role, times the dice to roll, the crop faces, and any faces"),
    Field("table", (4,), "the farmers left, whether two, whether two have tokens; all tokens"),
    Field("constant", (), "1"),
    Field("last_standing", (2,), "under that ending: the farmer is in, and will soon be empty"),
)


@compiled
def soon(state: State, farmer: int, left: int, right: int) -> int:
    """The size of a pile once the faces that wait are played, given the roller's neighbours."""
    size = rules.pile_size(state, farmer)
    if farmer == state.seat:
        size -= state.faces[Face.LEFT.value] + state.faces[Face.RIGHT.value]
        size -= state.faces[Face.BANK.value]
    size += (farmer == left) * state.faces[Face.LEFT.value]
    return size + (farmer == right) * state.faces[Face.RIGHT.value]


@compiled
def frailty(size: float) -> float:
    return 2 / (1 + max(size, 0))


@compiled
def is_to_roll(state: State, setup: Setup, crop: int) -> int:
    return (state.to_roll >> steps_between(setup, state.seat, crop)) & 1


@compiled
def neighbours_of(state: State, setup: Setup, farmer: int) -> tuple[int, int]:
    left = rules.neighbour(state, setup, farmer, Face.LEFT.value)
    return left, rules.neighbour(state, setup, farmer, Face.RIGHT.value)


@compiled
def describe_pile(state: State, farmer: int, size: int, tokens: int, out: Record) -> None:
    for count in range(len(out.at_least)):
        out.at_least[count] = size > count
    out.pile[0], out.pile[1] = size / 4 - 1, 2 * max(size, 0) / max(tokens, 1)
    own, banked = state.piles[farmer, farmer], state.piles[BANK, farmer]
    out.own[0], out.own[1] = own / 2, own == 0
    out.banked[0], out.banked[1], out.banked[2] = banked / 2, banked == 0, banked >= 3
    out.cornered = rules.crop_is_cornered(state, farmer)


@compiled
def describe_seats(state: State, setup: Setup, own: int, seats: Array) -> None:
    left, right = neighbours_of(state, setup, state.seat)
    farmers = rules.farmers_in(state, setup)
    tokens = with_tokens = to_roll = any_faces = waited = 0
    for farmer in range(setup.players):
        tokens += rules.pile_size(state, farmer)
        with_tokens += rules.pile_size(state, farmer) > 0
        to_roll += is_to_roll(state, setup, farmer)
    for face in range(Face.BLANK.value):
        any_faces |= state.faces[face] > 0

    for step in range(setup.players):
        farmer = seat_after(setup, state.seat, step)
        if state.out[farmer]:
            continue
        out, size = seats[steps_between(setup, own, farmer)], soon(state, farmer, left, right)
        describe_pile(state, farmer, size, tokens, out)
        out.dice[0], out.dice[1] = state.crop_faces[farmer], is_to_roll(state, setup, farmer)
        for side, neighbour in enumerate(neighbours_of(state, setup, farmer)):
            its_size, about = soon(state, neighbour, left, right), out.neighbours[side]
            about[0], about[1], about[2] = frailty(its_size), min(its_size, 4) / 2, its_size <= 0
        for role, has_it in enumerate((farmer == state.seat, farmer == left, farmer == right)):
            out.role[role] = has_it
            out.faces[0, role] = has_it * to_roll / 2
            out.faces[1, role] = has_it * state.faces[Face.CROP.value]
            out.faces[2, role] = has_it * any_faces
        out.wait[0], out.wait[1] = waited / 2, waited / farmers
        waited += 1
        out.table[0], out.table[1] = farmers / 3 - 1, farmers == 2
        out.table[2], out.table[3] = with_tokens == 2, tokens / 8 - 1
        out.constant = 1.0
        if setup.last_standing:
            out.last_standing[0], out.last_standing[1] = 1.0, size <= 0


@compiled
def describe_pairs(state: State, setup: Setup, own: int, pairs: Array) -> None:
    """Only a holder who has some of a crop counts."""
    left, right = neighbours_of(state, setup, state.seat)
    for place in range(setup.players):
        holder = seat_after(setup, own, place)
        on_left, on_right = neighbours_of(state, setup, holder)
        holders_size = soon(state, holder, left, right)
        for owners_place in range(setup.players):
            owner, out = seat_after(setup, own, owners_place), pairs[place, owners_place]
            held = wide(state.piles[holder, owner])
            if held == 0:
                continue
            for count in range(TOKENS):
                out.held[count] = held > count
            size = soon(state, owner, left, right)
            out.owner_frail[0], out.owner_frail[1] = frailty(size), size <= 0
            out.owner_crop[0] = state.piles[BANK, owner] / 2
            out.owner_crop[1] = state.piles[owner, owner] / 2
            out.owner_dice[0] = state.crop_faces[owner] and not state.out[owner]
            out.owner_dice[1] = is_to_roll(state, setup, owner)
            out.owner_rolls, out.holder_rolls = owner == state.seat, holder == state.seat
            out.holder_frail, out.constant = frailty(holders_size), 1.0
            out.between[0] = owner == holder
            out.between[1], out.between[2] = owner == on_left, owner == on_right


@kernel
def features(states: Array, setups: Array, own: Array, seats: Array, pairs: Array) -> None:
    """The arrays are zeroed. A farmer who is out, and a game that is over, stay so."""
    for row in range(len(states)):
        if states[row].playing:
            describe_seats(states[row], setups[0], own[row], seats[row])
            describe_pairs(states[row], setups[0], own[row], pairs[row])
