"""Fit a value network for `--luck-adjusted` by TD(lambda), on games between heuristics.

python benchmarks/fit_values.py compost | coop | farming --out FILE [--start CRITIC] [--rounds N]
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from variants import ALL_VARIANTS

from agents.arena.analysis.luck import Values, appraisal_for
from agents.nn.critic import Critic
from agents.nn.weights import load_critic, save_critic
from agents.registry import entry_for, ruleset_for
from tabletop.pool import Pool, stream_seeds
from tabletop.ruleset import Ruleset
from train.recipes.guided.critic import Samples, update_critic

LAMBDA, STEPS, GAMES_A_SHARE = 0.8, 24, 64
COOP = {"mode": "coop", "predator": "random"}
MIXES = {
    "compost": [
        (10, {}),
        (2, {"num_players": 2}),
        (1, {"num_players": 4}),
        (1, {"num_players": 5, "bug_powers": True}),
        (4, ALL_VARIANTS),
        (1, {"num_players": 2, "secret_menu": True, "predator": "random"}),
        *((0.5, {"components": f"generated:{number}"}) for number in range(4)),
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
    """These games go from one state that the network values to the next."""

    def __init__(self, ruleset: Ruleset, size: int, critic: Critic, seed: int) -> None:
        self.pool, self.values = Pool.empty(ruleset, size), Values(ruleset, critic.of)
        self.critic, self.seed, self.episodes = critic, seed, np.zeros(size, np.int64)
        self.seeds, self.is_valued = np.zeros(size, np.uint64), appraisal_for(ruleset).is_valued

    def step(self, rows: np.ndarray) -> None:
        pool = self.pool
        while len(rows):
            pool.advance(rows, pool.sample(rows, self.seeds[rows]))
            self.values.play_to_chance(pool, rows)
            rows = rows[(pool.states["chance"][rows] != 0) & ~self.is_valued(pool.states)[rows]]

    def rollout(self) -> Samples:
        pool, trail, seats = self.pool, [], slice(self.pool.ruleset.num_players)
        for step in range(STEPS + 1):
            over = np.flatnonzero(pool.states["playing"] == 0)
            self.episodes[over] += 1
            self.seeds[over] = stream_seeds(self.seed, over, self.episodes[over])
            pool.begin(over, self.seeds[over])
            self.values.play_to_chance(pool, over)
            features = self.values.features(pool.states, pool.all_rows)
            ahead = self.critic.of(*features)
            if step < STEPS:
                self.step(pool.all_rows)
                paid = pool.states["status"][:, seats] != 0
                trail.append((*features, ahead, paid, pool.states["returns"][:, seats].copy()))
        targets = []
        for *_, values, paid, returns in reversed(trail):
            targets.append(np.where(paid, returns, ahead).astype(np.float32))
            ahead = values + LAMBDA * (targets[-1] - values)
        by_seat = np.concatenate([each[0] for each in trail])
        by_item = np.concatenate([each[1].swapaxes(0, 1) for each in trail])
        return Samples(np.zeros(len(by_seat)), by_seat, by_item, np.concatenate(targets[::-1]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mix", choices=MIXES)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--start", type=Path, help="a critic with the same features")
    parser.add_argument("--rounds", type=int, default=400)
    flags = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    game = "farming" if flags.mix == "farming" else "compost"
    rulesets = [(share, ruleset_for(game, options)) for share, options in MIXES[flags.mix]]
    spec, first = entry_for(game).spec, rulesets[0][1]
    critic = Critic(appraisal_for(first), first.cooperative)
    if flags.start:
        load_critic(critic, spec.version, flags.start)
    parts = [
        Games(ruleset, int(share * GAMES_A_SHARE), critic, number)
        for number, (share, ruleset) in enumerate(rulesets)
    ]
    optimizer, rng = torch.optim.Adam(critic.parameters(), fused=True), np.random.default_rng(0)
    for number in range(flags.rounds):
        optimizer.param_groups[0]["lr"] = 0.003 * (1 - number / flags.rounds) + 2e-5
        loss = update_critic(critic, optimizer, [part.rollout() for part in parts], rng)
        if number % 50 == 0:
            print(f"round {number}: loss {loss:.4f}", flush=True)
    games = sum(int(part.episodes.sum()) for part in parts)
    save_critic(
        critic.state_dict(),
        spec,
        critic.features_version,
        flags.out,
        rounds=flags.rounds,
        games=games,
    )
    print(f"Wrote {flags.out} after {games:,} games")
