"""Unmodified MaskablePPO learns compost, with Huerta's network as its policy.

A new policy never wins among `heuristic`, and so would have nothing to learn from. It therefore
begins among weaker bots.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import agents
from train.parts import Soap

SPEC = agents.spec("compost", whole_offers=True)
STAGES = (0.15, ["random", "greedy"]), (0.35, ["greedy", "heuristic"]), (1.0, ["heuristic"])
"""Each stage lasts until this share of the run, among these opponents."""


class Outputs(BaseFeaturesExtractor):
    """The policy's features are the network's logits and its value."""

    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, SPEC.num_actions + 1)
        self.network = agents.default_network(SPEC)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.column_stack(self.network(observations))


def train(steps: int, size: int, seed: int) -> MaskablePPO:
    games = agents.vec_env("compost", size, "random", seed=seed, whole_offers=True)
    policy = {"features_extractor_class": Outputs, "net_arch": [], "ortho_init": False}
    model = MaskablePPO(
        "MlpPolicy",
        games,
        n_steps=32,
        batch_size=2 * size,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.5,
        vf_coef=5.0,
        max_grad_norm=1.0,
        policy_kwargs=policy | {"optimizer_class": Soap},
        seed=seed,
        device="cpu",
    )
    # The policy's own two heads only pass those features on.
    rows = torch.eye(SPEC.num_actions + 1)
    for head, weight in (model.policy.action_net, rows[:-1]), (model.policy.value_net, rows[-1:]):
        head.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})
        head.requires_grad_(False)

    for until, opponents in STAGES:
        games.set_opponents(opponents)
        while (done := model.num_timesteps / steps) < until:
            model.lr_schedule = lambda _, rate=0.003 * (1 - done): rate
            model.ent_coef = 0.1 * max(1 - done, 0.3)
            model.learn(model.n_steps * size, reset_num_timesteps=False)
    return model


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_500_000)
    parser.add_argument("--size", type=int, default=512, help="games at once")
    parser.add_argument("--games", type=int, default=6000, help="among each bot, at the end")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("model.zip"))
    flags = parser.parse_args(arguments)
    if flags.out.exists():
        parser.error(f"{flags.out} exists already; choose another --out")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # tiny numbers are slow on a CPU
    train(flags.steps, flags.size, flags.seed).save(flags.out)
    for bot in ("greedy", "heuristic"):
        result = agents.arena.evaluate(f"sb3:{flags.out}", "compost", bot, flags.games, flags.seed)
        low, high = result["win_rate_ci"]
        print(f"Among {bot} it wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}).")


if __name__ == "__main__":
    main()
