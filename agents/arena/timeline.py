"""Every seat's chance to win through one game, with what each die, draw and choice did to it."""

from typing import Any

import numpy as np

from agents.arena.luck import Values, in_wins, replayed
from agents.arena.report import as_png
from tabletop.game import Game
from tabletop.jit import Array
from tabletop.pool import Pool
from tabletop.ruleset import Data

MARKED = 0.04
"""The plot marks a step that moves a seat's chance by this much."""


def timeline(game: Game) -> list[Data]:
    """Return each step with the `chances` after it. A team has its expected reward instead.

    The chances are those of an onlooker who knows every menu, if all play on as `heuristic` does.
    """
    ruleset, record = game.ruleset, game.record()
    values, seeds = Values(ruleset), np.array([record["seed"]], np.uint64)
    pool = Pool.empty(ruleset, 1)
    if "position" in record:
        pool.states[:] = ruleset.from_position(record["position"], record["seed"])
    else:
        pool.begin(pool.all_rows, seeds)
    actions, moves, states = np.array(record["actions"], np.int64), 0, []
    steps: list[Data] = [
        {"cause": "start", "move": 0, "turn": 0, "seat": None, "what": "the start"}
    ]
    for rows, played, at_chance in replayed(pool, seeds, actions, np.array([len(actions)])):
        if len(rows):
            state, name = pool.states[0], ruleset.outcome_name if at_chance else ruleset.action_name
            states.append(values.known(pool.states, rows).tobytes())
            moves += not at_chance
            step = {"cause": "luck" if at_chance else "choice", "move": moves}
            step |= {"turn": int(state.turn), "seat": int(state.seat)}
            steps.append(step | {"what": name(int(played[0]), state)})
    states.append(values.known(pool.states, pool.all_rows).tobytes())
    rewards = values.of(np.frombuffer(bytearray(b"".join(states)), ruleset.state_dtype))
    even = 0 if ruleset.cooperative else 1 / ruleset.num_players
    chances = (in_wins(ruleset, rewards) + even).round(6).tolist()
    return [step | {"chances": each} for step, each in zip(steps, chances, strict=True)]


def plot(result: Data) -> bytes:
    """Return a record's analysis as a PNG."""
    from matplotlib.figure import Figure

    steps, team = result["timeline"], result["unit"] == "reward"
    chances = np.array([step["chances"][:1] if team else step["chances"] for step in steps])
    lucky = np.array([step["cause"] == "luck" for step in steps])
    figure = Figure(figsize=(9, 4.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for seat, own in enumerate(chances.T):
        (line,) = axes.plot(own, linewidth=1.3, label="the team" if team else f"seat {seat}")
        big = abs(np.diff(own, prepend=own[0])) >= MARKED
        _mark(axes, own, big & lucky, "o", line.get_color())
        _mark(axes, own, big & ~lucky, "s", line.get_color())
    mistakes = {(m["move"] + 1, m["seat"]) for bot in result["bots"] for m in bot["worst_moves"]}
    for at, step in enumerate(steps):
        if step["cause"] == "choice" and (step["move"], step["seat"]) in mistakes:
            axes.plot(at, chances[at, 0 if team else step["seat"]], "kx", markersize=7)
    for marker, label in (("o", "luck"), ("s", "a choice"), ("x", "a costly move")):
        axes.plot([], [], marker, color="black", fillstyle="none", label=label)
    axes.set(xlabel="dice, draws and decisions", ylabel=f"estimated {result['unit']}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    return as_png(figure)


def _mark(axes: Any, chances: Array, chosen: Array, marker: str, colour: Any) -> None:
    at = np.flatnonzero(chosen)
    axes.plot(at, chances[at], marker, color=colour, markersize=5, fillstyle="none")
