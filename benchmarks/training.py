"""The default run beside the stock path, on the same game, opponents and cores.

    python benchmarks/training.py [--env compost] [--plot training.png]

The stock path is MaskablePPO with its default settings on one `seat_env`, and gets the wall time
that our whole run took. It runs again, more briefly, with our network and number of epochs. No
clock counts compiling or evaluation.
"""

import argparse
import time
from typing import Any

from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

import agents
from agents.arena.tables import Table, with_span
from agents.nn.network import Shape
from agents.nn.policy import Policy
from tabletop.jit import Array
from train.config import TrainConfig
from train.export import policy_arguments
from train.machine import tuned_process
from train.recipes import build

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


class Stopwatch:
    """A stopwatch measures a learner's strength now and then, with its clock stopped."""

    def __init__(self, game: str, bot: agents.Bot) -> None:
        self.game, self.bot = game, bot
        self.curve: list[tuple[float, float, float, float]] = []
        self.steps, self._start = 0, time.perf_counter()

    @property
    def seconds(self) -> float:
        return self.curve[-1][0]

    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def lap(self, steps: int, progress: float, final_games: int) -> None:
        self.steps, seconds = steps, self.elapsed()
        if progress >= 1 or len(self.curve) < sum(mark <= progress for mark in MARKS):
            games = final_games if progress >= 1 else 1500
            result = agents.arena.evaluate(self.bot, self.game, "heuristic", games, SEED)
            self.curve.append((seconds, result["win_rate"], *result["win_rate_ci"]))
            self._start = time.perf_counter() - seconds


def ours(config: TrainConfig) -> Stopwatch:
    ppo = build(config)
    watch = Stopwatch(config.env, Policy(config.env, ppo.network))
    for _ in ppo.learn():
        watch.lap(ppo.steps, ppo.progress, 20_000)
    return watch


def stock(game: str, seconds: float, **settings: Any) -> Stopwatch:
    model = MaskablePPO("MlpPolicy", agents.seat_env(game), seed=0, device="cpu", **settings)
    watch, progress = Stopwatch(game, Predicting(model)), 0.0
    while progress < 1:
        model.learn(model.n_steps, reset_num_timesteps=False)
        watch.lap(model.num_timesteps, progress := watch.elapsed() / seconds, 1500)
    return watch


def race(game: str) -> dict[str, Stopwatch]:
    config = TrainConfig.parse({"env": game})
    with tuned_process(config.threads):
        next(build(config.model_copy(update={"total_timesteps": 1})).learn())  # compile
        watches = {"ours": ours(config)}
        shape = Shape.parse({"kind": config.network, "width": config.width})
        alike = {"policy_kwargs": policy_arguments(game, shape), "n_epochs": config.n_epochs}
        seconds = watches["ours"].seconds
        watches["stock"] = stock(game, seconds)
        watches["stock, our network and epochs"] = stock(game, seconds / 8, **alike)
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
    speeds = {name: watch.steps / watch.seconds for name, watch in watches.items()}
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
