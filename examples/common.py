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
    parser.add_argument("--env", default="farming", choices=["farming", "compost"])
    parser.add_argument("--players", type=int, default=3)
    parser.add_argument("--updates", type=int, default=updates)
    parser.add_argument("--steps", type=int, default=1000, help="decisions between two updates")
    parser.add_argument("--games", type=int, default=6000, help="against random, at the end")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args(arguments)
    flags.id = f"huerta/{flags.env}-v0"
    torch.manual_seed(flags.seed)
    torch.set_num_threads(1)
    np.random.seed(flags.seed)  # noqa: NPY002 (the frameworks draw from it)
    return flags


class Trained(agents.Bot):
    """Any function from observations to a score for each action, as a bot."""

    reads_events = False

    def __init__(self, scores: Callable[[torch.Tensor], torch.Tensor]) -> None:
        self.scores = scores

    @torch.no_grad()
    def act_batch(self, views: agents.Views) -> np.ndarray:
        scores = self.scores(torch.from_numpy(views.observations)).numpy()
        return np.where(views.action_masks, scores, -np.inf).argmax(1)


def report(scores: Callable[[torch.Tensor], torch.Tensor], flags: argparse.Namespace) -> None:
    result = agents.arena.evaluate(
        Trained(scores), flags.env, "random", flags.games, flags.seed, num_players=flags.players
    )
    low, high = result["win_rate_ci"]
    print(f"Among random it wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}).")
