"""Watches a run: the progress bar, the metrics, the saved weights, and Ctrl-C."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

from rich import progress
from rich.console import Console
from stable_baselines3.common.callbacks import BaseCallback
from torch.utils.tensorboard import SummaryWriter

from agents.network import save_network
from tabletop.ruleset import Data
from train.algorithm import FastPPO
from train.run_folder import RunFolder

SAVE_SECONDS = 60
LINES = 20
"""How many lines of progress a log file gets, in place of the bar."""


class Monitor(BaseCallback):
    model: FastPPO

    def __init__(self, folder: RunFolder, total: int) -> None:
        super().__init__()
        self.folder = folder
        self.interrupted = False
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left  {task.description}"),
            console=Console(stderr=True),
            speed_estimate_period=120,
        )
        self._task = self._bar.add_task("", total=total)
        self._lines = 0
        self._started = self._saved = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """However the run ends, what it has learned is saved."""
        with SummaryWriter(self.folder.tensorboard) as self._curves, self._stopping_gently():
            try:
                with self._bar:
                    yield
            finally:
                self._save()

    @contextlib.contextmanager
    def _stopping_gently(self) -> Iterator[None]:
        """Ctrl-C or a polite kill stops the run between two steps, not in the middle of one."""

        def stop(*_: Any) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = True

        main = threading.current_thread() is threading.main_thread()
        before = {n: signal.signal(n, stop) for n in (signal.SIGINT, signal.SIGTERM) if main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_step(self) -> bool:
        return not self.interrupted

    def _on_rollout_start(self) -> None:
        if self.model.losses:
            self._report()
        if time.monotonic() - self._saved > SAVE_SECONDS:
            self._save()

    def _on_training_end(self) -> None:
        if not self.interrupted:
            self._report()

    def _report(self) -> None:
        """Tell of the rollout and the update that have just ended."""
        model, steps = self.model, self.model.num_timesteps
        curves: Data = {f"train/{name}": value for name, value in model.losses.items()}
        curves["time/steps_per_second"] = steps / self.seconds
        words = f"{steps:,} steps, {steps / self.seconds:,.0f} a second"
        if len(model.episode_rewards):
            curves["rollout/mean_reward"] = float(model.episode_rewards.mean())
            curves["rollout/games"] = len(model.episode_rewards)
            words += f", mean reward {curves['rollout/mean_reward']:+.2f}"
        for name, value in curves.items():
            self._curves.add_scalar(name, value, steps)
        self.folder.add_metrics({"steps": steps, "seconds": round(self.seconds, 2), **curves})
        self._bar.update(self._task, completed=steps, description=words)
        if not self._bar.console.is_terminal and self._lines <= model.progress * LINES < LINES:
            self._lines = int(model.progress * LINES) + 1
            minutes = self.seconds * (1 / model.progress - 1) / 60
            self._bar.console.out(f"{model.progress:4.0%}  {minutes:.1f} min left  {words}")

    def _save(self) -> None:
        options = self.model.games.ruleset.written_options()
        steps = self.model.num_timesteps
        save_network(self.model.network, self.folder.weights, steps=steps, options=options)
        self._saved = time.monotonic()
