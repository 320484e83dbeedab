"""Watches a run: the progress bar, the metrics, checkpoints, and Ctrl-C."""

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
from train.checkpoint import load_checkpoint, save_checkpoint
from train.league import LEAGUE
from train.run_folder import RunFolder
from train.validation import TIMES_A_RUN, validate

LINES = 20
"""How many lines of progress a log file gets, in place of the bar."""


class Monitor(BaseCallback):
    model: FastPPO

    def __init__(self, folder: RunFolder, model: FastPPO) -> None:
        """Restore the model, if the folder has a checkpoint."""
        super().__init__()
        self.folder, self.model = folder, model
        self.interrupted = False
        self._notes: Data = {
            "settings": model.config.fixed_settings(),
            "seconds": 0,
            "validations": [],
        }
        if folder.checkpoint.exists():
            self._notes = load_checkpoint(folder.checkpoint, model)
        folder.drop_metrics_after(model.num_timesteps)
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
        self._saved = time.monotonic()
        self._started = self._saved - self._notes["seconds"]

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def results(self) -> Data:
        return {
            "steps": self.model.num_timesteps,
            "agent_steps": self._kept_steps(),
            "seconds": self._notes["seconds"],
            "validations": self._notes["validations"],
        }

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        curves = SummaryWriter(self.folder.tensorboard, purge_step=self.model.num_timesteps + 1)
        with curves as self._curves, self._stopping_gently(), self._bar:
            try:
                yield
            except BaseException:  # in the middle of a rollout, only the weights are whole
                with contextlib.suppress(OSError):
                    self._save_agent()
                raise

    @contextlib.contextmanager
    def _stopping_gently(self) -> Iterator[None]:
        """Ctrl-C or a polite kill stops the run between two rollouts. A second stops it at once."""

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
        """Between two rollouts."""
        if self.model.losses:
            self._report()
            self._validate()
            due = time.monotonic() - self._saved >= self.model.config.checkpoint_seconds
            if due and not self.interrupted:
                self._save()
        return not self.interrupted

    def _on_training_end(self) -> None:
        if self.model.progress == 1:
            self.interrupted = False
            if self.model.losses:
                self._report()
            self._validate()
        self._save()

    def _validate(self) -> None:
        model, done = self.model, self._notes["validations"]
        last = done[-1]["steps"] if done else 0
        total = model.config.total_timesteps
        if model.num_timesteps * TIMES_A_RUN // total > last * TIMES_A_RUN // total:
            done.append(
                validate(model.network, model.games.ruleset, model.config, model.num_timesteps)
            )
            for name, (value, *_) in done[-1]["against"].items():
                self._curves.add_scalar(f"validation/{name}", value, model.num_timesteps)
            if model.config.opponents == LEAGUE:
                self._save()

    def _kept_steps(self) -> int:
        """A league keeps its best agent, and any other run its latest."""
        done = self._notes["validations"]
        if self.model.config.opponents == LEAGUE and done:
            return max(done, key=lambda each: (each["score"], each["steps"]))["steps"]
        return self.model.num_timesteps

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
        if model.league:
            rewards = zip(model.league.names, model.league.mean_rewards.tolist(), strict=True)
            curves |= {f"league/{name}": reward for name, reward in rewards}
        for name, value in curves.items():
            self._curves.add_scalar(name, value, steps)
        self.folder.add_metrics({"steps": steps, "seconds": round(self.seconds, 2), **curves})
        self._bar.update(self._task, completed=steps, description=words)
        if not self._bar.console.is_terminal and self._lines <= model.progress * LINES < LINES:
            self._lines = int(model.progress * LINES) + 1
            minutes = self.seconds * (1 / model.progress - 1) / 60
            self._bar.console.out(f"{model.progress:4.0%}  {minutes:.1f} min left  {words}")

    def _save_agent(self) -> None:
        steps = self.model.num_timesteps
        if self._kept_steps() == steps:
            options = self.model.games.ruleset.written_options()
            save_network(self.model.network, self.folder.weights, steps=steps, options=options)

    def _save(self) -> None:
        self._save_agent()
        self._notes["seconds"] = round(self.seconds, 1)
        if self.model.num_timesteps:
            save_checkpoint(self.folder.checkpoint, self.model, self._notes)
        self._saved = time.monotonic()
