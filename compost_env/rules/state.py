"""The state of a game of Compostate Bien, and the setup that all its games share.

Cards, menus, bugs and predators are numbered from 1. Number 0 is `NONE`, and its row in each table
of the setup has no effect, so that rules need not ask whether there is one.
"""

import enum
from typing import TypeAlias

import numpy as np

from tabletop.jit import Record, record_dtype
from tabletop.ruleset import SETUP_FIELDS
from tabletop.state import COMMON_FIELDS

RESOURCE_NAMES = ("dry", "wet", "oxygen")
RESOURCES = len(RESOURCE_NAMES)
FACE_NAMES = (*RESOURCE_NAMES, "all")
PURPLE = RESOURCES
"""The face that gives one of each."""
DIE_NAMES = ("plain", "abundance")
PLAIN_DIE, ABUNDANCE_DIE = range(2)
RECYCLABLE = "recyclable"
MEDAL_NAMES = (None, "bronze", "silver", "gold")

NONE = 0
SEATS = 5
SPACES = 6
ORGANICS_TO_END = 5
MENU_SIZE = 3
SUPPLY_RATE = 3

# These limits keep a state near 1 KB, and every number inside its field.
MAX_ORGANICS = 100
MAX_EVENTS = 100
MAX_RECYCLABLES = 3
MAX_CARDS = MAX_ORGANICS + MAX_EVENTS + MAX_RECYCLABLES
MAX_MENUS = MAX_ORGANICS // MENU_SIZE
MAX_POWERS = 100
"""The most bugs, and the most predators."""
MAX_FACES = 100
MAX_HISTORY = 16

State: TypeAlias = Record
Setup: TypeAlias = Record
Amounts: TypeAlias = tuple[int, int, int]
"""Dry, wet and oxygen."""


class Phase(enum.IntEnum):
    """The decision that the game waits for."""

    COVER = 0
    ANCHOR = 1
    TRADE = 2
    BUILD_OFFER = 3
    ANSWER_OFFER = 4
    REROLL = 5
    COMPOST = 6


class Chance(enum.IntEnum):
    """What a game waits for between two decisions."""

    PREDATOR = 1
    BUG = 2
    MENU = 3
    CARD = 4
    DIE = 5
    REROLL = 6
    BONUS_DIE = 7


class Kind(enum.IntEnum):
    """What a card does when it is drawn. A recyclable is an anchored event."""

    ORGANIC = 1
    ANCHOR = 2
    DRAWER = 3
    EVERYONE = 4


class Place(enum.IntEnum):
    """Where a card is."""

    GONE = 0
    DECK = 1
    TABLE = 2  # just drawn, or in the bin
    COMPOSTED = 3  # + the seat


class Answer(enum.IntEnum):
    """How an offer that was sent has been met."""

    AWAITED = 0
    ACCEPTED = 1
    DECLINED = 2
    COUNTERED = 3


class Event(enum.IntEnum):
    TURN = 0  # its number
    DRAW = 1  # the card
    PLACE = 2  # the organic, its space, the organic that it covers
    ANCHOR = 3  # the event, the organic, its space
    DISCARD = 4  # the card
    GAIN = 5  # dry, wet, oxygen: a loss is negative
    SUPPLY_TRADE = 6  # the resource paid, how many, the resource taken
    OFFER = 7  # the partner, then dry, wet, oxygen: what the offer gives is negative
    WITHDRAW = 8  # the partner
    ANSWER = 9  # whose offer, whether it is accepted, whether a counter-offer is opened
    ROLL = 10  # the die, its face
    COMPOST = 11  # the organic, its event, its space
    STEAL = 12  # the resource, how many
    EAT = 13  # the organic, its event, its space
    END = 14  # a bit set of the winners
    TRUNCATED = 15


STATE = record_dtype(
    [
        *COMMON_FIELDS,
        ("phase", np.int64),
        ("active", np.int64),  # whose turn it is: the partner decides when an offer is answered
        ("drawn", np.int64),  # the card that waits to cover or be anchored
        ("predator", np.int64),
        ("partner", np.int64),  # whom the open offer is to
        ("deck_size", np.int64),
        ("extra_dice", np.uint64, (SEATS,)),  # bonus dice and rerolls do not shift the main rolls
        ("hands", np.int16, (SEATS, RESOURCES)),
        ("supply", np.int16, (RESOURCES,)),
        ("give", np.int16, (RESOURCES,)),
        ("get", np.int16, (RESOURCES,)),
        ("offers_opened", np.int16),
        ("organics_in_deck", np.int16),
        ("declined", np.int8, (SEATS,)),  # offers that each seat declined this turn
        ("faces", np.int8, (len(DIE_NAMES),)),  # a roll that waits to be kept or rolled again
        ("bug", np.int8, (SEATS,)),
        ("menu", np.int8, (SEATS,)),
        ("num_composted", np.int8, (SEATS,)),
        ("composted", np.uint8, (SEATS, ORGANICS_TO_END)),
        ("top", np.uint8, (SPACES,)),
        ("under", np.uint8, (MAX_ORGANICS + 1,)),  # by organic: the one that it covers
        ("event_on", np.uint8, (MAX_ORGANICS + 1,)),  # by organic
        ("place", np.int8, (MAX_CARDS + 1,)),  # by card
        ("deck", np.uint8, (MAX_CARDS,)),  # the last card is the top one
        ("die", np.int8),  # the die that is being rolled
        ("bonus_dice", np.int8),  # those that are still to roll
        ("counters", np.int8),  # the open offer is this many counter-offers into its haggling
        ("counter_maker", np.int8),  # who makes it, if it is a counter-offer
        ("offers_sent", np.int32),  # in the whole game; the latest stand in a ring, below
        ("past_maker", np.int8, (MAX_HISTORY,)),
        ("past_partner", np.int8, (MAX_HISTORY,)),
        ("past_balance", np.int8, (MAX_HISTORY, RESOURCES)),  # what each adds to its maker's hand
        ("past_answer", np.int8, (MAX_HISTORY,)),
    ]
)

SETUP = record_dtype(
    [
        *SETUP_FIELDS,
        # Options
        ("spaces", np.int64),
        ("max_offers", np.int64),
        ("max_counters", np.int64),
        ("menu_points", np.int64),
        ("coop", np.bool_),
        ("deals_menus", np.bool_),
        ("hard_menus", np.bool_),
        ("deals_bugs", np.bool_),
        ("last_round", np.bool_),
        ("named_bugs", np.int64, (SEATS,)),
        ("medals", np.int64, (len(MEDAL_NAMES),)),  # the least total for each
        ("num_predators", np.int64),
        ("predators", np.int64, (MAX_POWERS,)),  # those that may be dealt
        # The box
        ("supply", np.int64),
        ("num_faces", np.int64, (len(DIE_NAMES),)),
        ("faces", np.int64, (len(DIE_NAMES), MAX_FACES)),
        ("mean_roll", np.float64, (len(DIE_NAMES), RESOURCES)),
        ("resource_unit", np.float64),  # what observations scale by
        ("points_unit", np.float64),
        # By card: organics, then events, then recyclables
        ("num_organics", np.int64),
        ("first_recyclable", np.int64),
        ("num_cards", np.int64),
        ("kind", np.int64, (MAX_CARDS + 1,)),
        ("amounts", np.int64, (MAX_CARDS + 1, RESOURCES)),  # a cost, a change of cost or a gain
        ("points", np.int64, (MAX_CARDS + 1,)),
        ("menu_of", np.int64, (MAX_ORGANICS + 1,)),
        # By menu
        ("num_menus", np.int64),
        ("menu_cards", np.int64, (MAX_MENUS + 1, MENU_SIZE)),
        # By bug
        ("num_bugs", np.int64),
        ("discount", np.int64, (MAX_POWERS + 1, RESOURCES)),
        ("start", np.int64, (MAX_POWERS + 1, RESOURCES)),
        ("supply_rate", np.int64, (MAX_POWERS + 1,)),
        ("digs", np.int64, (MAX_POWERS + 1,)),
        ("rerolls", np.int64, (MAX_POWERS + 1,)),
        ("extra_bonus_dice", np.int64, (MAX_POWERS + 1,)),
        ("points_per_organic", np.int64, (MAX_POWERS + 1,)),
        # By predator
        ("cap", np.int64, (MAX_POWERS + 1,)),
        ("web", np.int64, (MAX_POWERS + 1,)),
        ("steals", np.int64, (MAX_POWERS + 1,)),
        ("eats_every", np.int64, (MAX_POWERS + 1,)),
    ]
)
