"""What a farmer sees. Seats and crops are counted from the observer; pile 6 is the bank."""

from farming_env import rules
from farming_env.state import BANK, CROPS, PILES, TOKENS, Face, Setup, State
from tabletop.fields import Field, Fields
from tabletop.jit import Record, compiled
from tabletop.state import seat_after, steps_between

OBSERVATION_FIELDS = Fields(
    Field("seated", (CROPS,), "1 for each seat that the game has"),
    Field("in_play", (CROPS,), "1 for each farmer who is not out"),
    Field("piles", (PILES, CROPS), "tokens of each crop in each pile, over 4"),
    Field("pile_size", (PILES,), "tokens in each pile, over 12, at most 1"),
    Field("empty", (CROPS,), "1 for each farmer who is in, with an empty pile"),
    Field("cornered", (CROPS,), "1 for each crop that is all in the bank or with one other farmer"),
    Field("roller", (CROPS,), "one-hot: whose turn it is"),
    Field("left", (CROPS,), "one-hot: the roller's left neighbour"),
    Field("right", (CROPS,), "one-hot: the roller's right neighbour"),
    Field("decision", (5,), "one-hot: crop face, Left, Right, Bank, choose dice"),
    Field("moving_crop", (CROPS,), "one-hot: the crop face to play now"),
    Field("crop_faces", (CROPS,), "1 for each crop face still to play"),
    Field("faces", (4,), "crop, Left, Right and Bank faces still to play, over 6"),
    Field("moved", (CROPS,), "1 for each crop of which the roller took a token this turn"),
    Field("last_standing", (1,), "1 under that ending"),
)
STATE_FIELDS = Fields(
    *OBSERVATION_FIELDS.table, Field("turn", (1,), "turns finished, over `max_turns`")
)


@compiled
def observe(state: State, setup: Setup, seat: int, out: Record) -> None:
    observe_pile(state, setup, seat, BANK, BANK, out)
    for place in range(setup.players):
        farmer = seat_after(setup, seat, place)
        out.seated[place] = 1.0
        if not state.out[farmer]:
            out.in_play[place] = 1.0
            observe_pile(state, setup, seat, farmer, place, out)
            out.empty[place] = out.pile_size[place] == 0.0
            out.cornered[place] = rules.crop_is_cornered(state, farmer)
            out.crop_faces[place] = state.crop_faces[farmer]
            out.moved[place] = state.moved[farmer]
    out.last_standing[0] = setup.last_standing
    if state.playing:
        observe_turn(state, setup, seat, out)


@compiled
def observe_pile(state: State, setup: Setup, seat: int, pile: int, place: int, out: Record) -> None:
    for crop in range(setup.players):
        out.piles[place, crop] = state.piles[pile, seat_after(setup, seat, crop)] * (1 / TOKENS)
    out.pile_size[place] = min(rules.pile_size(state, pile) * (1 / 12), 1.0)


@compiled
def observe_turn(state: State, setup: Setup, seat: int, out: Record) -> None:
    left = rules.neighbour(state, setup, state.seat, Face.LEFT.value)
    right = rules.neighbour(state, setup, state.seat, Face.RIGHT.value)
    out.roller[steps_between(setup, seat, state.seat)] = 1.0
    out.left[steps_between(setup, seat, left)] = 1.0
    out.right[steps_between(setup, seat, right)] = 1.0
    face = rules.next_face(state)
    out.decision[face] = not state.chance
    if face == Face.CROP:
        out.moving_crop[steps_between(setup, seat, rules.next_crop(state, setup))] = 1.0
    for face in range(Face.BLANK.value):
        out.faces[face] = state.faces[face] * (1 / CROPS)


@compiled
def observe_all(state: State, setup: Setup, out: Record) -> None:
    observe(state, setup, 0, out)
    out.turn[0] = state.turn / setup.max_turns
