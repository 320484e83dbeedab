"""Our training beside the stock path, on the same game, opponents and cores.

    python benchmarks/training.py --env compost [--seconds 600] [--plot training.png]

The stock path is MaskablePPO with its default settings on one `seat_env`. It runs again with our
network and number of epochs. Each contender gets the same wall time, evaluation not counted. If
that is less than a whole default run takes, ours is cut off part of the way through its schedules.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import agents
from agents.arena.tables import Table
from tabletop.jit import Array
from tabletop.view import Views
from train.config import TrainConfig
from train.run import build
from train.stock import policy_arguments

POINTS = 6


class Predicting(agents.Bot):
    reads_events = False

    def __init__(self, model: Any) -> None:
        self.model = model

    def act_batch(self, views: Views) -> Array:
        masks = views.action_masks
        return self.model.predict(views.observations, action_masks=masks, deterministic=True)[0]


class Stopwatch(BaseCallback):
    """Measures strength now and then, with the clock stopped, and ends the run when time is up."""

    def __init__(self, game: str, seconds: float) -> None:
        super().__init__()
        self.game, self.seconds = game, seconds
        self.curve: list[tuple[float, float]] = []
        self.steps_a_second = 0.0

    def _on_training_start(self) -> None:
        self._start = time.perf_counter()

    def _on_step(self) -> bool:
        elapsed = time.perf_counter() - self._start
        rollout = self.model.n_steps * self.model.n_envs  # type: ignore[attr-defined]
        if self.model.num_timesteps % rollout <= 1:  # an update has just ended, so it is counted
            self.steps_a_second = self.model.num_timesteps / elapsed
        if elapsed >= self.seconds * (len(self.curve) + 1) / POINTS:
            result = agents.arena.evaluate(Predicting(self.model), self.game, "greedy", 2000)
            self.curve.append((elapsed, result["win_rate"]))
            self._start = time.perf_counter() - elapsed
        return len(self.curve) < POINTS


def contenders(game: str) -> dict[str, Callable[[Stopwatch], Any]]:
    config = TrainConfig.from_flags({"env": game})
    ours = build(config)
    agents.arena.evaluate(Predicting(ours), game, "heuristic", 1)  # compile

    def stock(**settings: Any) -> Callable[[Stopwatch], Any]:
        model = MaskablePPO("MlpPolicy", agents.seat_env(game), seed=0, device="cpu", **settings)
        return lambda stopwatch: model.learn(10**12, stopwatch)

    alike = policy_arguments(game, ours.network.shape)
    return {
        "ours": ours.run,
        "stock": stock(),
        "stock, our network and epochs": stock(policy_kwargs=alike, n_epochs=config.n_epochs),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="compost")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--plot", help="a file for the picture of strength against wall time")
    flags = parser.parse_args()
    watches = {}
    for name, run in contenders(flags.env).items():
        watches[name] = Stopwatch(flags.env, flags.seconds)
        run(watches[name])
    fastest = watches["ours"].steps_a_second
    rows = [
        [
            name,
            f"{w.steps_a_second:,.0f}",
            f"{fastest / w.steps_a_second:.1f}",
            f"{w.curve[-1][1]:.3f}",
        ]
        for name, w in watches.items()
    ]
    columns = ["", "learner steps a second", "ours is this many times as fast", "wins among greedy"]
    print(Table("", columns, rows).markdown())
    if flags.plot:
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for (name, watch), marker in zip(watches.items(), "os^", strict=True):
            axes.plot(*zip(*watch.curve, strict=True), marker=marker, label=name)
        axes.set(xlabel="seconds of training", ylabel="win rate among greedy", title=flags.env)
        axes.legend()
        figure.savefig(flags.plot)


if __name__ == "__main__":
    main()
