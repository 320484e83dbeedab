"""Short ways to write a position of Compostate Bien."""

import compost_env

ROLL, SEND, WITHDRAW, ACCEPT, DECLINE, KEEP, PASS = 12, 29, 30, 31, 32, 33, 36
COVER, ANCHOR, SUPPLY, OFFER, GIVE, GET, COMPOST, DIG = 0, 6, 13, 19, 23, 26, 37, 43
DRY, WET, OXYGEN = range(3)
FOUR = ["lettuce", "carrot peel", "pear core", "paper napkin"]  # 14 points
TOMATO_MENU = ["tomato", "eggshell", "twigs"]
LETTUCE_MENU = ["lettuce", "nutshells", "orange"]


def player(dry=0, wet=0, oxygen=0, **more):
    return {"resources": {"dry": dry, "wet": wet, "oxygen": oxygen}, **more}


def game_at(players, options=None, faces=("dry", "wet"), box=None, **position):
    """Each die has one face, so that every roll is known."""
    box = {"dice": {"plain": [faces[0]], "abundance": [faces[1]]}, **(box or {})}
    options = {"num_players": len(players), "components": box, **(options or {})}
    return compost_env.Game(0, position | {"players": players}, **options)


def hands(game):
    return [tuple(each["resources"].values()) for each in game.position()["players"]]


def happened(game, kind):
    return [event for event in game.events() if event["kind"] == kind]


def scores(game, seat=None):
    return [each["score"] for each in game.view(seat).table["players"]]


TRADING = {
    "players": [
        {"resources": {"dry": 4, "wet": 1, "oxygen": 8}},
        {"resources": {"wet": 3, "oxygen": 2}},
        {"resources": {"dry": 1}},
    ],
    "bin": [["tomato"], [], [], [], [], []],
}
"""Seat 0 is to trade, and can make offers to both others."""
