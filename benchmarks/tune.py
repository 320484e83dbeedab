"""Tune one set of a heuristic's weights by an evolution strategy.

    python benchmarks/tune.py compost "table of 3" --out weights.json

Each pair of games has one seed and opposite changes to the weights, so the dice cancel out.
Tuning deals training seeds only. A released bot never changes, so the file is for a new version.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from variants import ALL_VARIANTS

import agents
from agents.bots.base import Bot
from agents.bots.scripted import TunedBot
from agents.envs.seating import Seating
from agents.registry import ruleset_for
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.rng import HELD_OUT
from tabletop.storage.json_files import write_json

TABLES: dict[tuple[str, str], list[tuple[str, dict[str, Any]]]] = {
    **{
        ("farming", f"{name} {ending}"): [
            (against, {"num_players": players, "ending": ending}) for against, players in tables
        ]
        for ending in ("last_with_tokens", "last_standing")
        for name, tables in (
            ("two", [("self", 2), ("greedy", 2)]),
            ("more", [("greedy", 4), ("self", 4), ("self", 3), ("greedy", 5)]),
        )
    },
    **{
        ("compost", f"table of {players}"): [
            ("greedy", {"num_players": players}),
            ("self", {"num_players": players}),
            ("greedy", {"num_players": players, **ALL_VARIANTS}),
        ]
        for players in (2, 3, 4, 5)
    },
    **{
        ("compost", f"team of {bugs}"): [
            ("self", {"mode": "coop", "num_players": bugs, "predator": predator})
            for predator in (None, "hen", "centipede")
        ]
        for bugs in (2, 3, 4)
    },
}
"""For each set of weights, the opponents and options that it is tuned on."""


class Trial(Bot):
    """The heuristic with other weights: one set for all games, or a set for each."""

    reads_events = False

    def __init__(self, bot: TunedBot, names: list[str], values: Array) -> None:
        self.bot = bot
        self.weights = np.zeros(len(values), bot.weights_dtype)
        for name, column in zip(names, values.T, strict=True):
            self.weights[name] = column

    def act_batch(self, views: Views) -> Array:
        rows = views.slots // views.ruleset.num_players
        chosen = self.weights.take(rows) if len(self.weights) > 1 else self.weights
        return self.bot.act_with(chosen, views)


def paired_rewards(
    game: str, options: dict[str, Any], trial: Trial, opponent: Bot, rng: np.random.Generator
) -> Array:
    """(2, pairs): the trial's rewards with each change, and with its opposite."""
    ruleset, pairs = ruleset_for(game, options), len(trial.weights) // 2
    seating = Seating(ruleset, 2 * pairs)
    rows = seating.pool.all_rows
    seats = rows % pairs % ruleset.num_players
    tried = ruleset.cooperative | (seats[:, None] == np.arange(ruleset.num_players))
    bot_at = np.where(tried, seating.add(trial), seating.add(opponent))
    seating.deal(rows, np.tile(rng.integers(HELD_OUT, size=pairs, dtype=np.uint64), 2), bot_at)
    seating.advance(rows)
    return seating.pool.states["returns"][rows, seats].reshape(2, pairs)


def tune(game: str, name: str, rounds: int, pairs: int, rate: float, seed: int, out: Path) -> None:
    rng = np.random.default_rng(seed)
    bot = agents.load("heuristic", game, seed)
    assert isinstance(bot, TunedBot)
    start = json.loads(bot.weights_file.read_text())["weights"][name]
    names, values = list(start), np.array(list(start.values()))
    momentum = np.zeros(len(names))
    for number in range(rounds):
        spread = 0.15 * np.abs(values) + [0.25 if key in POINTS else 0.02 for key in names]
        gradient, means = np.zeros(len(names)), []
        for against, options in TABLES[game, name]:
            noise = rng.standard_normal((pairs, len(names)))
            trial = Trial(bot, names, values + spread * np.concatenate([noise, -noise]))
            mirror = Trial(bot, names, values[None])
            opponent = mirror if against == "self" else agents.load(against, game, number)
            rewards = paired_rewards(game, options, trial, opponent, rng)
            gain = rewards[0] - rewards[1]
            gradient += gain @ noise / (np.linalg.norm(gain) + 1e-9)
            means.append(rewards.mean())
        # Pure noise gives each weight a gradient of about 1 here. Steps saturate, and then shrink.
        momentum = 0.5 * momentum + 0.5 * gradient / np.sqrt(len(means))
        values += rate * (1 - number / rounds) * spread * np.clip(momentum, -3, 3)
        if number % 10 == 0 or number == rounds - 1:
            print(f"round {number}: mean rewards {np.round(means, 3)}", flush=True)
    saved = json.loads(bot.weights_file.read_text())
    saved["weights"][name] = dict(zip(names, values.round(3).tolist(), strict=True))
    write_json(out, saved)


POINTS = {"bar", "bar_closing", "bar_fourth", "bar_meals", "overtake", "reserve", "finish_margin"}
"""Weights that are whole points, which need larger changes than fractions do."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("weights", choices=sorted({name for _, name in TABLES}))
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--rate", type=float, default=0.3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True)
    flags = parser.parse_args()
    tune(flags.game, flags.weights, flags.rounds, flags.pairs, flags.rate, flags.seed, flags.out)
