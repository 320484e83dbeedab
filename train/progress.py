"""Tells how a run is going: a bar with the time left, TensorBoard curves, and the metrics file."""

import contextlib
from collections.abc import Iterator

from rich import progress
from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from tabletop.ruleset import Data
from train.algorithm import FastPPO
from train.run_folder import RunFolder

LINES = 20
"""How many lines of progress a log file gets, in place of the bar."""


class Progress:
    def __init__(self, folder: RunFolder, model: FastPPO) -> None:
        self._folder, self._model = folder, model
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left  {task.description}"),
            console=Console(stderr=True),
            speed_estimate_period=120,
        )
        total = model.config.total_timesteps
        self._task = self._bar.add_task("", total=total, completed=model.num_timesteps)
        self._lines = 0

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        """What a killed run logged after its last checkpoint is dropped."""
        steps = self._model.num_timesteps
        self._folder.drop_metrics_after(steps)
        with (
            SummaryWriter(self._folder.tensorboard, purge_step=steps + 1) as self._curves,
            self._bar,
        ):
            yield

    def tell_update(self, seconds: float) -> None:
        """Tell of the rollout and the update that have just ended."""
        model, steps = self._model, self._model.num_timesteps
        curves: Data = {f"train/{name}": value for name, value in model.losses.items()}
        curves["time/steps_per_second"] = steps / seconds
        words = f"{steps:,} steps, {steps / seconds:,.0f} a second"
        if len(model.episode_rewards):
            curves["rollout/mean_reward"] = float(model.episode_rewards.mean())
            curves["rollout/games"] = len(model.episode_rewards)
            words += f", mean reward {curves['rollout/mean_reward']:+.2f}"
        if model.league:
            rewards = zip(model.league.names, model.league.mean_rewards.tolist(), strict=True)
            curves |= {f"league/{name}": reward for name, reward in rewards}
        for name, value in curves.items():
            self._curves.add_scalar(name, value, steps)
        self._folder.add_metrics({"steps": steps, "seconds": round(seconds, 2), **curves})
        self._bar.update(self._task, completed=steps, description=words)
        if not self._bar.console.is_terminal and self._lines <= model.progress * LINES < LINES:
            self._lines = int(model.progress * LINES) + 1
            minutes = seconds * (1 / model.progress - 1) / 60
            self._bar.console.out(f"{model.progress:4.0%}  {minutes:.1f} min left  {words}")

    def tell_validation(self, validation: Data) -> None:
        for name, (value, *_) in validation["against"].items():
            self._curves.add_scalar(f"validation/{name}", value, validation["steps"])
