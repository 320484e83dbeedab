"""Unmodified MaskablePPO learns compost among its own snapshots, with no built-in bot to beat.

Among `heuristic` a new policy never wins, so it has nothing to learn from. Among its own past
selves it wins a third of its games from the start.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

import agents

STEPS, GAMES_AT_ONCE = 600_000, 1024
OFFERS_FROM = 0.85
"""Until this share of the run, games have no offers, and so take far fewer decisions."""


def train(
    steps: int, size: int, seed: int, out: Path, watch: Callable[[float], None] = lambda _: None
) -> None:
    """Each round is one rollout and one update. `watch` is told the share that is done."""
    quiet, trading = (
        agents.vec_env("compost", size, "random", seed=seed, whole_offers=True, **options)
        for options in ({"max_offers_per_turn": 0}, {})
    )
    done = 0.0
    model = MaskablePPO(
        "MlpPolicy",
        quiet,
        learning_rate=lambda _: 2e-3 * (1 - done),
        n_steps=16,
        batch_size=size,
        n_epochs=2,
        gamma=1.0,
        gae_lambda=0.7,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    )
    model.save(out)
    while done < 1:
        if done >= OFFERS_FROM and model.env is quiet:
            model.set_env(trading)
        model.env.set_opponents(f"sb3:{out}:sample=true")
        model.learn(16 * size, reset_num_timesteps=False)
        model.save(out)
        watch(done := model.num_timesteps / steps)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--size", type=int, default=GAMES_AT_ONCE, help="games at once")
    parser.add_argument("--games", type=int, default=20_000, help="among each bot, at the end")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("model.zip"))
    flags = parser.parse_args(arguments)
    if flags.out.exists():
        parser.error(f"{flags.out} exists already; choose another --out")
    torch.set_num_threads(1)
    train(flags.steps, flags.size, flags.seed, flags.out)
    for bot in ("greedy", "heuristic"):
        result = agents.arena.evaluate(f"sb3:{flags.out}", "compost", bot, flags.games, flags.seed)
        low, high = result["win_rate_ci"]
        print(f"Among {bot} it wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}).")


if __name__ == "__main__":
    main()
