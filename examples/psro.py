"""A few rounds of PSRO (Lanctot et al., 2017) at two-player compost.

    python examples/psro.py --rounds 3 --out psro

Each round trains a best response to the Nash mixture of the bots so far, and adds it to them.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

import agents
import train


def nash_mixture(payoffs: np.ndarray) -> np.ndarray:
    """Return the mixture that no bot beats, in a symmetric zero-sum game."""
    count = len(payoffs)
    return linprog(np.zeros(count), -payoffs.T, np.zeros(count), np.ones((1, count)), [1]).x


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=500_000, help="for each best response")
    parser.add_argument("--games", type=int, default=1000, help="for each pair of bots")
    parser.add_argument("--out", type=Path, default=Path("psro"))
    flags = parser.parse_args(arguments)
    bots, mixture, init = ["greedy_v0"], np.ones(1), None
    for number in range(1, flags.rounds + 1):
        weighted = [f"{w:.3f}*{bot}" for w, bot in zip(mixture, bots, strict=True) if w > 0.001]
        init = train.learn(
            "compost",
            algorithm="td",
            players=2,
            opponents="+".join(weighted),
            init=init,
            seed=number,
            total_timesteps=flags.steps,
            eval_games=2,
            threads=1,
            out=flags.out / f"round-{number}",
        )["out"]
        bots.append(str(init))
        games = flags.games * len(bots) ** 2 // 2
        result = agents.arena.run(bots, "compost", games, cross_play=True, num_players=2)
        wins = np.array([[result["cross_play"][a][b]["win_rate"] for b in bots] for a in bots])
        print(f"Round {number}: its bot wins {wins[-1, :-1] @ mixture:.3f} against the mixture.")
        mixture = nash_mixture(wins - wins.T)
        print(f"The mixture is now {mixture.round(2)}.")


if __name__ == "__main__":
    main()
