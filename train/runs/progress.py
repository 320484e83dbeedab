"""Tells how a run is going: a bar with the time left, TensorBoard curves, and the metrics file."""

import contextlib
from collections.abc import Iterator

from rich import progress
from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from tabletop.ruleset import Data
from train.runs.folder import RunFolder

LINES = 20
"""A log file gets this many lines of progress, in place of the bar."""


class Progress:
    def __init__(self, folder: RunFolder, steps: int, total: int) -> None:
        self._folder, self._first_steps, self._total = folder, steps, total
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left  {task.description}"),
            console=Console(stderr=True),
            speed_estimate_period=120,
        )
        self._task = self._bar.add_task("", total=total, completed=steps)
        self._lines = 0

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        """What a killed run logged after its last checkpoint is dropped."""
        steps = self._first_steps
        self._folder.drop_metrics_after(steps)
        # TensorBoard writes from a thread, even while a user's code is in another working folder.
        curves = self._folder.tensorboard.absolute()
        with SummaryWriter(curves, purge_step=steps + 1) as self._curves, self._bar:
            yield

    def log_update(self, steps: int, seconds: float, metrics: dict[str, float]) -> None:
        """Log the round that has just ended."""
        curves, done = metrics | {"time/steps_per_second": steps / seconds}, steps / self._total
        words = f"{steps:,} steps, {steps / seconds:,.0f} a second"
        if "rollout/mean_reward" in curves:
            words += f", mean reward {curves['rollout/mean_reward']:+.2f}"
        for name, value in curves.items():
            self._curves.add_scalar(name, value, steps)
        self._folder.add_metrics({"steps": steps, "seconds": round(seconds, 2), **curves})
        self._bar.update(self._task, completed=steps, description=words)
        if not self._bar.console.is_terminal and self._lines <= done * LINES < LINES:
            self._lines = int(done * LINES) + 1
            minutes = seconds * (1 / done - 1) / 60
            self._bar.console.out(f"{done:4.0%}  {minutes:.1f} min left  {words}")

    def log_validation(self, validation: Data) -> None:
        for name, (value, *_) in validation["against"].items():
            self._curves.add_scalar(f"validation/{name}", value, validation["steps"])
