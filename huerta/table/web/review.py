"""The part of `huerta analyse` that the page shows after a game."""

from agents import arena
from huerta.table.match import Match
from tabletop.errors import printable
from tabletop.ruleset import Data

WORST = 5
LEAST_LOSS = 0.005
"""A smaller loss is not worth a row."""


def review(match: Match) -> Data:
    """Return every seat's chance after each move, and the person's costliest moves, or anyone's."""
    result = arena.analyse(match.game.record(), worst=WORST)
    seats = match.own_seats or range(match.ruleset.num_players)
    moves = [move for seat in seats for move in result["bots"][seat]["worst_moves"]]
    moves = [move for move in moves if move["loss"] >= LEAST_LOSS]
    team = match.ruleset.cooperative
    by_move = {step["move"]: step["chances"][: 1 if team else None] for step in result["timeline"]}
    return {
        "judge": result["judge"],
        "exact": result["exact"],
        "team": team,
        "names": [*map(printable, match.game.credits())],
        "chances": list(by_move.values()),
        "worst": [
            {key: move[key] for key in ("move", "seat", "loss")}
            | {key: printable(move[key]) for key in ("played", "better")}
            | {"step": match.step_after(move["move"])}
            for move in sorted(moves, key=lambda move: -move["loss"])[:WORST]
        ],
    }
