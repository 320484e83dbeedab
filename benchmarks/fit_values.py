"""Fit a value network for `--luck-adjusted` by TD(lambda), on games between heuristics.

python benchmarks/fit_values.py compost | coop | farming --out FILE [--rounds N]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from variants import ALL_VARIANTS

from agents.arena.analysis.luck import Values, appraisal_for
from agents.nn.lookahead.critic import SEATS, Critic
from agents.nn.lookahead.files import save_critic
from agents.nn.lookahead.search import evaluate
from agents.nn.soap import Soap
from agents.registry import entry_for, ruleset_for
from tabletop.play.pool import Pool, stream_seeds
from tabletop.ruleset import Ruleset
from train.runs.machine import tuned_process
from train.td import fit_values
from train.td_setup.settings import CriticSettings
from train.td_setup.trajectories import Trajectories, Transition

STEPS, GAMES_A_SHARE, WIDTH = 32, 96, 96
COOP = {"mode": "coop", "predator": "random"}
MIXES = {
    "compost": [
        (10, {}),
        (2, {"num_players": 2}),
        (1, {"num_players": 4}),
        (1, {"num_players": 5, "bug_powers": True}),
        (4, ALL_VARIANTS),
        (1, {"num_players": 2, "secret_menu": True, "predator": "random"}),
        *((0.4, {"components": f"generated_v1:{number}"}) for number in range(10)),
    ],
    "coop": [
        (4, COOP),
        (3, COOP | {"predator": "centipede"}),
        (3, COOP | {"num_players": 2}),
        (4, COOP | {"num_players": 4}),
        (2, COOP | {"bug_powers": True, "last_round": True}),
    ],
    "farming": [
        (8, {}),
        *((2, {"num_players": players}) for players in (2, 3, 5)),
        (1, {"num_players": 6}),
        *((1, {"num_players": players, "ending": "last_standing"}) for players in (2, 4, 6)),
    ],
}


class FaceUpCritic(Critic):
    def forward(self, ruleset: Ruleset, states: np.ndarray, seats: np.ndarray, *_: bool) -> Any:
        return super().forward(ruleset, states, seats, face_up=True)


class Games:
    """Games that go from one state that the network values to the next."""

    def __init__(self, ruleset: Ruleset, size: int, seed: int) -> None:
        self.pool, self.values = Pool.empty(ruleset, size), Values(ruleset)
        self.seed, self.episodes = seed, np.zeros(size, np.int64)
        self.seeds, self.is_valued = np.zeros(size, np.uint64), appraisal_for(ruleset).is_valued

    def deal(self, rows: np.ndarray) -> None:
        self.episodes[rows] += 1
        self.seeds[rows] = stream_seeds(self.seed, rows, self.episodes[rows])
        self.pool.begin(rows, self.seeds[rows])
        self.values.play_to_chance(self.pool, rows)

    def step(self, rows: np.ndarray) -> None:
        pool = self.pool
        while len(rows):
            pool.advance(rows, pool.sample(rows, self.seeds[rows]))
            self.values.play_to_chance(pool, rows)
            rows = rows[(pool.states["chance"][rows] != 0) & ~self.is_valued(pool.states)[rows]]

    def play(self, critic: Critic) -> Trajectories:
        pool, table = self.pool, Trajectories(self.pool.ruleset)
        ruleset, states, observers = pool.ruleset, pool.states, np.zeros_like(pool.all_rows)
        for _ in range(STEPS):
            self.deal(np.flatnonzero(states["playing"] == 0))
            self.step(pool.all_rows)
            if "bonus_dice" in states.dtype.names:  # it cannot see how many are still to come
                dice = states["bonus_dice"]
                while len(rows := np.flatnonzero((dice > 0) & (dice < ruleset.num_players))):
                    self.step(rows)
            probabilities, points, _ = evaluate(critic, ruleset, states, observers)
            reached = pool.all_rows, observers, states.take(pool.all_rows), probabilities, points
            ended = np.flatnonzero(states["playing"] == 0)
            returns = states["returns"][ended, : ruleset.num_players]
            table.steps.append(Transition(*reached, ended, returns))
        return table


def fit(mix: str, rounds: int, out: Path) -> None:
    game = "farming" if mix == "farming" else "compost"
    parts = [
        Games(ruleset_for(game, options), int(share * GAMES_A_SHARE), number)
        for number, (share, options) in enumerate(MIXES[mix])
    ]
    torch.manual_seed(0)
    spec, rng = entry_for(game).spec, np.random.default_rng(0)
    critic, settings = FaceUpCritic(spec, SEATS, WIDTH), CriticSettings(td_lambda=0.8)
    optimizer = Soap(critic.parameters())
    for number in range(rounds):
        tables = [part.play(critic) for part in parts]
        losses = fit_values(critic, optimizer, tables, settings, number / rounds, rng)
        if number % 20 == 0:
            print(f"round {number}: loss {losses['value_loss']:.4f}", flush=True)
    games = sum(int(part.episodes.sum()) for part in parts)
    save_critic(critic.state_dict(), critic, spec, WIDTH, out, rounds=rounds, games=games)
    print(f"Wrote {out} after {games:,} games")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mix", choices=MIXES)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=200)
    with tuned_process(1):
        fit(**vars(parser.parse_args()))
