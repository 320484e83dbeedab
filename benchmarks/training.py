"""The default run beside the stock path, on the same game, opponents and cores.

    python benchmarks/training.py [--env compost] [--plot training.png]

The stock path is MaskablePPO with its default settings on one `seat_env`, and gets the wall time
that our whole run took. It runs again, more briefly, with our network and number of epochs. No
clock counts compiling or evaluation.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import agents
from agents.arena.tables import Table, with_span
from tabletop.jit import Array
from train.config import TrainConfig
from train.run import build
from train.stock import policy_arguments

MARKS = (0.03, 0.1, 0.25, 0.5, 0.75)
"""The shares of a run at which its strength is measured, before its end."""
SEED = 2028


class Predicting(agents.Bot):
    reads_events = False

    def __init__(self, model: Any) -> None:
        self.model = model

    def act_batch(self, views: agents.Views) -> Array:
        masks = views.action_masks
        return self.model.predict(views.observations, action_masks=masks, deterministic=True)[0]


class Stopwatch(BaseCallback):
    """Between two rollouts, it measures strength with the clock stopped, or ends the run."""

    model: Any

    def __init__(self, game: str, games: int, progress: Callable[[float], float]) -> None:
        super().__init__()
        self.game, self.games, self.progress = game, games, progress
        self.curve: list[tuple[float, float, float, float]] = []
        self.seconds = 0.0

    def _on_training_start(self) -> None:
        self._start = time.perf_counter()

    def _on_step(self) -> bool:
        if self.model.num_timesteps % (self.model.n_steps * self.model.n_envs) != (
            self.model.n_envs == 1  # the stock path calls after a step, and ours before
        ):
            return True
        progress = self.progress(time.perf_counter() - self._start)
        if len(self.curve) < sum(mark <= progress for mark in MARKS) and progress < 1:
            self._measure(1500)
        return progress < 1

    def _on_training_end(self) -> None:
        self._measure(self.games)

    def _measure(self, games: int) -> None:
        self.seconds = time.perf_counter() - self._start
        result = agents.arena.evaluate(Predicting(self.model), self.game, "heuristic", games, SEED)
        self.curve.append((self.seconds, result["win_rate"], *result["win_rate_ci"]))
        self._start = time.perf_counter() - self.seconds


def race(game: str) -> dict[str, Stopwatch]:
    config = TrainConfig.from_flags({"env": game})
    brief = build(config.model_copy(update={"total_timesteps": 1}))
    brief.run(Stopwatch(game, 1, lambda _: brief.progress))  # compile
    ours = build(config)
    watches = {"ours": Stopwatch(game, 20_000, lambda _: ours.progress)}
    ours.run(watches["ours"])

    def stock(seconds: float, **settings: Any) -> Stopwatch:
        watch = Stopwatch(game, 1500, lambda elapsed: elapsed / seconds)
        model = MaskablePPO("MlpPolicy", agents.seat_env(game), seed=0, device="cpu", **settings)
        model.learn(10**12, watch)
        return watch

    alike = {
        "policy_kwargs": policy_arguments(game, ours.network.shape),
        "n_epochs": config.n_epochs,
    }
    watches["stock"] = stock(watches["ours"].seconds)
    watches["stock, our network and epochs"] = stock(watches["ours"].seconds / 8, **alike)
    return watches


def plot(watches: dict[str, Stopwatch], file: str) -> None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, watch), marker in zip(watches.items(), "os^", strict=True):
        seconds, rates, lows, highs = zip(*watch.curve, strict=True)
        (line,) = axes.plot(seconds, rates, marker=marker, label=name)
        axes.fill_between(seconds, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(xlabel="seconds of training", ylabel="win rate among heuristic")
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="compost")
    parser.add_argument("--plot", help="a file for the picture of strength against wall time")
    flags = parser.parse_args()
    watches = race(flags.env)
    speeds = {name: watch.model.num_timesteps / watch.seconds for name, watch in watches.items()}
    rows = [
        [
            *(name, f"{watch.seconds:.0f}", f"{speeds[name]:,.0f}"),
            *(
                f"{speeds['ours'] / speeds[name]:.1f}",
                with_span(watch.curve[-1][1], watch.curve[-1][2:]),
            ),
        ]
        for name, watch in watches.items()
    ]
    columns = [
        "",
        "seconds",
        "learner steps a second",
        "ours is so many times as fast",
        "among heuristic",
    ]
    print(Table("", columns, rows).markdown())
    if flags.plot:
        plot(watches, flags.plot)


if __name__ == "__main__":
    main()
