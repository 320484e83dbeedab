"""What the three frameworks' examples share: their flags, and the measurement that ends them."""

import argparse
from collections.abc import Callable, Sequence

import numpy as np
import torch

import agents
import huerta  # noqa: F401 (it registers the games)


def parse(
    description: str | None, updates: int, arguments: Sequence[str] | None
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--env", default="compost", choices=["compost", "farming"])
    parser.add_argument("--players", type=int, default=3)
    parser.add_argument("--updates", type=int, default=updates)
    parser.add_argument("--steps", type=int, default=1000, help="decisions between two updates")
    parser.add_argument("--games", type=int, default=6000, help="against random, at the end")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args(arguments)
    flags.id = f"huerta/{flags.env}-v0"
    flags.table = {"num_players": flags.players, "whole_offers": flags.env == "compost"}
    flags.spec = agents.spec(flags.env, **flags.table)
    torch.manual_seed(flags.seed)
    torch.set_num_threads(1)
    np.random.seed(flags.seed)  # noqa: NPY002 (the frameworks draw from it)
    return flags


class Trained(agents.ScoringBot):
    """Any function from observations to a score for each action, as a bot."""

    def __init__(self, spec: agents.Spec, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__(spec)
        self.function = function

    def scores(self, observations: np.ndarray) -> torch.Tensor:
        return self.function(torch.from_numpy(observations))


def report(scores: Callable[[torch.Tensor], torch.Tensor], flags: argparse.Namespace) -> None:
    result = agents.arena.evaluate(
        Trained(flags.spec, scores),
        flags.env,
        "random",
        flags.games,
        flags.seed,
        num_players=flags.players,
    )
    low, high = result["win_rate_ci"]
    print(f"Among random it wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}).")
