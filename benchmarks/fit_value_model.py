"""Fit the model at which the Farming Dice search stops.

    python benchmarks/fit_value_model.py --out FILE

It learns by TD(lambda) from games between heuristics, on training seeds only.
"""

import argparse

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from agents.bots.scripted import best_rated
from agents.farming import heuristic
from agents.farming.search import value_model
from agents.registry import ruleset_for
from farming_env.ruleset import Farming
from farming_env.state import CROPS
from tabletop.jit import Array, kernel, wide
from tabletop.play.pool import Pool
from tabletop.rng import HELD_OUT, below, branch

TABLES = [(players, "last_with_tokens") for players in (4, 2, 4, 3, 4, 5, 4, 6)]
TABLES += [(players, "last_standing") for players in (2, 3, 4, 5)]
GAMES, TURNS = 1024, 8
LAMBDA = 0.6
EXPLORE = 20
"""One move in so many is random, since the search also asks about moves that are never played."""

play_once = Farming.kernels.play_once


@kernel
def play_turn(
    states: Array, setups: Array, logs: Array, weights: Array, scratches: Array, inputs: Array
) -> None:
    """Describe each game, and then play one turn of it."""
    for row in range(len(states)):
        state, turn = states[row], states[row].turn
        value_model.describe(state, setups[0], inputs[row])
        while state.playing and state.turn == turn:
            luck = branch(state.dice[state.seat], state.faces.sum())
            action = wide(state.legal[below(luck, state.num_legal)])
            if state.num_legal > 1 and below(branch(luck, 0), EXPLORE):
                heuristic.rate(state, setups[0], weights[0], scratches[0])
                action = best_rated(state, scratches[0], luck)
            play_once(state, setups[0], action, logs[0])


def log_chances(weights: dict[str, Tensor], inputs: Tensor) -> Tensor:
    """As `value_model.chance_to_win`, for each farmer and then the bank."""
    hidden = (inputs @ weights["first"] + weights["first_bias"]).relu()
    logits = (hidden @ weights["second"] + weights["second_bias"]).relu() @ weights["last"]
    logits = torch.where(inputs[..., -value_model.TABLE] > 0, logits, -1e4)
    return torch.nn.functional.pad(logits, (0, 1)).log_softmax(-1)


class Table:
    def __init__(self, players: int, ending: str, rng: np.random.Generator) -> None:
        ruleset = ruleset_for("farming", {"num_players": players, "ending": ending})
        bot = heuristic.Heuristic("farming")
        self.tools = bot.weights_for(ruleset), bot.scratch_for(ruleset)
        self.pool, self.players, self.rng = Pool.empty(ruleset, GAMES), players, rng

    def td_targets(self, weights: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The inputs of a few turns of every game, and their lambda-returns."""
        pool, states = self.pool, self.pool.states
        inputs = np.zeros((TURNS + 1, GAMES, CROPS, value_model.INPUTS), np.float32)
        ended, results = [], []
        for turn in range(TURNS + 1):
            over = np.flatnonzero(states["playing"] == 0)
            pool.deal(over, self.rng.integers(HELD_OUT, size=len(over), dtype=np.uint64))
            play_turn(states, pool.ruleset.setups, pool.logs, *self.tools, inputs[turn])
            won = states["won"][:, : self.players]
            ended.append(torch.from_numpy(states["playing"] == 0)[:, None])
            results.append(torch.from_numpy(np.column_stack([won, 1 - won.sum(axis=1)])).float())
        seen = torch.from_numpy(inputs[:, :, : self.players].copy())
        with torch.no_grad():
            guesses = log_chances(weights, seen).softmax(-1)
        targets = guesses.clone()
        for turn in reversed(range(TURNS)):
            later = (1 - LAMBDA) * guesses[turn + 1] + LAMBDA * targets[turn + 1]
            targets[turn] = torch.where(ended[turn], results[turn], later)
        return seen[:-1], targets[:-1]


def fit(rounds: int, seed: int, out: str) -> None:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    weights = {
        name: (torch.randn(shape) * ("bias" not in name) / shape[0] ** 0.5).requires_grad_()
        for name, _, shape in value_model.WEIGHT_FIELDS
    }
    optimizer = torch.optim.Adam(weights.values())
    tables = [Table(*table, rng) for table in TABLES]
    for number in range(rounds):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - number / rounds)
        datasets = [table.td_targets(weights) for table in tables]
        for turn in rng.permutation(TURNS):
            losses = [-(t[turn] * log_chances(weights, x[turn])).sum(1).mean() for x, t in datasets]
            optimizer.zero_grad()
            torch.stack(losses).mean().backward()
            optimizer.step()
        if number % 50 == 0:
            print(f"round {number}: cross-entropy {losses[0].item():.4f}", flush=True)
    arrays = {name: tensor.detach().numpy() for name, tensor in weights.items()}
    safetensors.numpy.save_file(arrays, out, {"format_version": "1"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", required=True, help="a new file of weights")
    flags = parser.parse_args()
    fit(flags.rounds, flags.seed, flags.out)
