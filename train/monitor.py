"""What happens between two rollouts: validation, checkpoints, and stopping at Ctrl-C."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from agents.network import save_network
from tabletop.ruleset import Data
from train.algorithm import FastPPO
from train.checkpoint import load_checkpoint, save_checkpoint
from train.config import LEAGUE
from train.progress import Progress
from train.run_folder import RunFolder
from train.validation import TIMES_A_RUN, validate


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
        self._progress = Progress(folder, model)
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
        with self._progress.showing(), self._stopping_gently():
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
            self._progress.tell_update(self.seconds)
            self._validate()
            due = time.monotonic() - self._saved >= self.model.config.checkpoint_seconds
            if due and not self.interrupted:
                self._save()
        return not self.interrupted

    def _on_training_end(self) -> None:
        if self.model.progress == 1:
            self.interrupted = False
            if self.model.losses:
                self._progress.tell_update(self.seconds)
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
            self._progress.tell_validation(done[-1])
            if model.config.opponents == LEAGUE:
                self._save()

    def _kept_steps(self) -> int:
        """A league keeps its best agent, and any other run its latest."""
        done = self._notes["validations"]
        if self.model.config.opponents == LEAGUE and done:
            return max(done, key=lambda each: (each["score"], each["steps"]))["steps"]
        return self.model.num_timesteps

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
