"""The features of a Farming Dice observation: by farmer, by crop, and by pair of the two."""

import numpy as np

from agents.nn.features import PRESENT, ROLES, FeatureArrays, Features
from farming_env.actions import CHOOSE_DICE, HAND_OVER, MOVE_CROP
from farming_env.observation import OBSERVATION_FIELDS
from farming_env.state import BANK, CROPS, PILES, TOKENS, Face
from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled, record_dtype, wide

VERSION = 1
"""Saved weights depend on every number that goes into these features, so none may change."""
STANDING = 13
"""A farmer has this many features, which are its crop's too: see `write_standing`."""
COPIED = "decision", "faces", "last_standing"
TABLE_FIELDS = Fields(
    *(field for field in OBSERVATION_FIELDS.table if field.name in COPIED),
    Field(
        "moving", (STANDING + TOKENS,), "the crop face's farmer; one-hot: its tokens in the bank"
    ),
    Field("totals", (6,), "farmers in; 1 if two, if three; those with tokens; tokens; banked"),
)
SEAT_FIELDS = Fields(
    ROLES,
    Field("standing", (STANDING,), "the farmer's"),
    Field("pile", (3,), "its size now; that less the largest; 1 if it is handed a token now"),
    Field("moving", (TOKENS,), "one-hot: how many it holds of the crop face's crop"),
)
ITEM_FIELDS = Fields(
    PRESENT,
    Field("standing", (STANDING,), "its farmer's"),
    Field("holders", (3, TOKENS), "one-hot: its tokens in the bank, the roller's, the receiver's"),
    Field("turn", (2,), "1 if its face is still to play; if the roller has taken one"),
)
PAIR_FIELDS = Fields(
    Field("held", (TOKENS,), "one-hot: how many of the crop the farmer holds, if any"),
    Field("crop", (7,), "own; frailty; that times held; banked; at home; moving; rest all banked"),
    Field("farmer", (5,), "frailty; pile; 1 if left, right, the roller"),
)
SCRATCH = record_dtype(
    [
        ("piles", np.int64, (PILES, CROPS)),
        ("soon", np.float64, (CROPS,)),  # each pile's size once the roller has handed over
    ]
)


@compiled
def mark(one_hot: Array, count: int) -> None:
    if count:
        one_hot[count - 1] = 1.0


@compiled
def write_standing(seen: Record, scratch: Record, farmer: int, out: Array) -> None:
    soon, home, most, place = scratch.soon[farmer], scratch.piles[farmer, farmer], 0, 0.0
    for pile in range(PILES):
        most = max(most, scratch.piles[pile, farmer] * (pile != farmer))
    for other in range(farmer):
        place += seen.in_play[other] / 3
    out[0], out[1], out[2] = seen.roller[farmer], seen.left[farmer], seen.right[farmer]
    out[3], out[4], out[5] = place, soon / 4, 2 / (1 + soon)
    out[6], out[7] = soon < 0.5, 0.5 < soon < 1.5
    out[8], out[9] = most == TOKENS, most == TOKENS - 1
    out[10], out[11], out[12] = home / 2, home > 0, seen.moving_crop[farmer]


@compiled
def write_pair(seen: Record, scratch: Record, farmer: int, crop: int, out: Record) -> None:
    held, banked, frailty = (
        scratch.piles[farmer, crop],
        scratch.piles[BANK, crop],
        1 / (1 + scratch.soon[crop]),
    )
    mark(out.held, held)
    out.crop[0], out.crop[1] = crop == farmer, 2 * frailty
    out.crop[2], out.crop[3] = held * frailty * (crop != farmer), banked / 2
    out.crop[4], out.crop[5] = scratch.piles[crop, crop] > 0, seen.moving_crop[crop]
    out.crop[6] = held + banked == TOKENS
    out.farmer[0], out.farmer[1] = 2 / (1 + scratch.soon[farmer]), scratch.soon[farmer] / 4
    out.farmer[2], out.farmer[3] = seen.left[farmer], seen.right[farmer]
    out.farmer[4] = seen.roller[farmer]


@compiled
def size_up(seen: Record, scratch: Record, table: Record) -> tuple[int, float]:
    """Return the pile that is handed a token now, or -1, and the largest pile's size."""
    to_left, to_right = seen.faces[Face.LEFT.value] * CROPS, seen.faces[Face.RIGHT.value] * CROPS
    owed = to_left + to_right + seen.faces[Face.BANK.value] * CROPS
    receiver, largest, farmers = BANK if seen.decision[Face.BANK.value] else -1, 0.0, 0
    for pile in range(PILES):
        size = 0
        for crop in range(CROPS):
            scratch.piles[pile, crop] = min(max(wide(seen.piles[pile, crop] * TOKENS), 0), TOKENS)
            size += scratch.piles[pile, crop]
        table.totals[4 + wide(pile == BANK)] += size / 8
        if pile < BANK and seen.in_play[pile]:
            left, right = seen.left[pile], seen.right[pile]
            soon = max(size + left * to_left + right * to_right - seen.roller[pile] * owed, 0.0)
            scratch.soon[pile], largest, farmers = soon, max(largest, soon), farmers + 1
            table.totals[3] += (soon > 0.5) / 3
            if left * seen.decision[Face.LEFT.value] + right * seen.decision[Face.RIGHT.value]:
                receiver = pile
    table.totals[0], table.totals[1], table.totals[2] = farmers / 3, farmers == 2, farmers == 3
    return receiver, largest


@compiled
def write_features(
    seen: Record, scratch: Record, quick: bool, out: FeatureArrays, row: int
) -> None:
    table = out.table[row]
    receiver, largest = size_up(seen, scratch, table)
    for farmer in range(len(out.seats)):
        if not seen.in_play[farmer]:
            continue
        seat, item = out.seats[farmer, row], out.items[farmer, row]
        seat.roles[0], seat.roles[1], seat.roles[2] = 1.0, seen.left[farmer], seen.right[farmer]
        write_standing(seen, scratch, farmer, seat.standing)
        seat.pile[0], seat.pile[1] = (
            seen.pile_size[farmer] * 3,
            (scratch.soon[farmer] - largest) / 4,
        )
        seat.pile[2] = farmer == receiver
        item.present[0] = 1.0
        write_standing(seen, scratch, farmer, item.standing)
        mark(item.holders[0], scratch.piles[BANK, farmer])
        mark(item.holders[1], scratch.piles[0, farmer])
        mark(item.holders[2], scratch.piles[receiver, farmer] if receiver >= 0 else 0)
        item.turn[0], item.turn[1] = seen.crop_faces[farmer], seen.moved[farmer]
        if seen.moving_crop[farmer]:
            write_standing(seen, scratch, farmer, table.moving)
            mark(table.moving[STANDING:], scratch.piles[BANK, farmer])
        for crop in range(len(out.seats)):
            if scratch.piles[farmer, crop]:
                write_pair(seen, scratch, farmer, crop, out.pairs[crop, farmer, row])
                mark(seat.moving, scratch.piles[farmer, crop] if seen.moving_crop[crop] else 0)


FEATURES = Features(
    VERSION,
    write_features,
    OBSERVATION_FIELDS,
    FeatureArrays(TABLE_FIELDS, SEAT_FIELDS, ITEM_FIELDS, PAIR_FIELDS, Fields(PRESENT)),
    SCRATCH,
    seat_actions=[
        [[MOVE_CROP + PILES * seat + pile for pile in range(PILES)] for seat in range(CROPS)],
        [[MOVE_CROP + PILES * pile + seat for pile in range(PILES)] for seat in range(CROPS)],
    ],
    item_actions=[
        [[CHOOSE_DICE + d for d in range(1 << CROPS) if d >> crop & 1] for crop in range(CROPS)],
        [[HAND_OVER + crop] for crop in range(CROPS)],
    ],
)
