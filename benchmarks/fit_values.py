"""Fit a value network for `--luck-adjusted` by TD(lambda), on games between heuristics.

python benchmarks/fit_values.py compost | coop | farming --out FILE [--rounds N]
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from variants import ALL_VARIANTS

from agents.arena.analysis.luck import FaceUp, Values, appraisal_for
from agents.nn.lookahead import valued
from agents.nn.value_files import save_critic
from agents.nn.values import SEATS, Critic
from agents.registry import entry_for, ruleset_for
from tabletop.play.pool import Pool, stream_seeds
from tabletop.ruleset import Ruleset
from train.critic import CriticTrainer, Played, Schedule, Trail
from train.runs.machine import tuned_process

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

    def play(self, critic: Critic) -> Trail:
        pool, ruleset, trail = self.pool, self.pool.ruleset, []
        positions = FaceUp(ruleset, pool.states, critic.values.fields_for(ruleset))
        observers = np.zeros(len(positions), np.int64)
        for _ in range(STEPS):
            self.deal(np.flatnonzero(positions.done))
            self.step(pool.all_rows)
            reached, ended = valued(critic, positions, observers), np.flatnonzero(positions.done)
            if "bonus_dice" in pool.states.dtype.names:  # it cannot see how many are still to come
                waiting = pool.states["bonus_dice"]
                reached.fitted[(waiting > 0) & (waiting < ruleset.num_players)] = False
            trail.append(Played(pool.all_rows, observers, reached, ended, positions.returns[ended]))
        return ruleset, trail


def fit(mix: str, rounds: int, out: Path) -> None:
    game = "farming" if mix == "farming" else "compost"
    parts = [
        Games(ruleset_for(game, options), int(share * GAMES_A_SHARE), number)
        for number, (share, options) in enumerate(MIXES[mix])
    ]
    torch.manual_seed(0)
    spec, rng = entry_for(game).spec, np.random.default_rng(0)
    trainer = CriticTrainer(critic := Critic(spec, SEATS, WIDTH), Schedule(td_lambda=0.8))
    for number in range(rounds):
        losses = trainer.learn([part.play(critic) for part in parts], number / rounds, rng)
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
