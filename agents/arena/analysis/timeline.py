"""Every seat's chance to win through one game, with what each die, draw and choice did to it."""

import numpy as np

from agents.arena.analysis.values import values_by_seat
from agents.arena.play.replay import replayed_records
from tabletop.game import Game
from tabletop.jit import from_bytes
from tabletop.ruleset import Data


def timeline(game: Game) -> list[Data]:
    """Return each step with the `chances` after it. A team has its expected reward instead.

    The chances are the mean of what the seats can tell. Dice and draws that come one after another
    are judged together, at the last of them.
    """
    ruleset, moves, states = game.ruleset, 0, []
    pool, replay = replayed_records(ruleset, [game.record()])
    steps: list[Data] = [
        {"cause": "start", "move": 0, "turn": 0, "seat": None, "what": "the start"}
    ]
    for rows, played, at_chance in replay:
        if len(rows):
            state, name = pool.states[0], ruleset.outcome_name if at_chance else ruleset.action_name
            states.append(pool.states.tobytes())
            moves += not at_chance
            step = {"cause": "luck" if at_chance else "choice", "move": moves}
            step |= {"turn": int(state.turn), "seat": int(state.seat)}
            steps.append(step | {"what": name(int(played[0]), state)})
    reached = from_bytes(b"".join([*states, pool.states.tobytes()]), ruleset.state_dtype)
    by_luck = np.array([step["cause"] == "luck" for step in steps])
    judged = ~by_luck | (reached["chance"] == 0)
    if reached["chance"][0]:  # the deal counts as one draw, from an even start
        judged[0] = False
    even = np.full((1, ruleset.num_players), 1 / ruleset.num_players)
    chances = values_by_seat(ruleset, reached.take(np.flatnonzero(judged))).mean(axis=1)
    chances = np.vstack([chances[:1] if ruleset.cooperative else even, chances])[judged.cumsum()]
    chances = (2 * chances - 1 if ruleset.cooperative else chances).round(6).tolist()
    return [step | {"chances": each} for step, each in zip(steps, chances, strict=True)]
